"""Run a simulation until its confidence interval is as narrow as you asked.

Start with `estimate`. The public interface is the names listed here, `mcstats.plots` and
`mcstats.cli`; everything else may change.
"""

import lazy_loader

from mcstats.runtime.version import VERSION

__version__ = VERSION

# The names in __init__.pyi load when first used, so that --help does not wait for NumPy.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "plots"]


def __dir__() -> list[str]:
    return [*_names, "__version__"]
