"""Packages that only some features need."""

from importlib.util import find_spec


def require(module: str, *, extra: str, purpose: str) -> None:
    """Raise `ValueError`, naming the command that installs `module`, if it is missing."""
    if find_spec(module) is None:
        raise ValueError(
            f"{purpose} needs {module}: run pip install {module}, "
            f"or pip install '.[{extra}]' in a checkout of mcstats"
        )
