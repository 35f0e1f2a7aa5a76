"""Writing and reading ``results.json``."""

import dataclasses
import json
import os
from pathlib import Path
from typing import Any

# A kind of record can be read only once its class is defined, and these define them all.
import mcstats.analysis.bootstrap.intervals
import mcstats.reporting.standard  # noqa: F401
from mcstats.results.base import BaseResult, own_keys
from mcstats.runtime.version import RESULTS_FORMAT
from mcstats.storage.records import decode
from mcstats.storage.results_migrations import upgraded

RESULTS_FILE = "results.json"
#: Ours are nested about 15 deep. Several hundred would overflow Python's stack.
MOST_DEPTH = 100


def to_json(result: BaseResult) -> str:
    """A top-level key on each line, so that the answer is easy to find among the long lists."""
    stored = result.to_dict()
    lines = [
        f"  {json.dumps(key)}: {json.dumps(stored[key], allow_nan=False)}"
        for key in sorted(stored, key=lambda key: isinstance(stored[key], dict | list))
    ]
    return "{\n" + ",\n".join(lines) + "\n}\n"


def load(path: str | os.PathLike[str]) -> Any:
    """Read a result back from a ``results.json``, or from the folder that holds one.

    The file is only ever read as data. Passing the result to `report` makes its report again.

    Examples
    --------
    >>> import tempfile
    >>> import mcstats as mc
    >>> result = mc.estimate(lambda rng: rng.exponential(), tol=0.05, seed=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     page = mc.report(result, folder)
    ...     mc.load(folder).value == result.value
    True
    """
    path = Path(path)
    path = path / RESULTS_FILE if path.is_dir() else path
    try:
        stored = json.loads(path.read_bytes())
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON, or is cut short: {error}") from None
    if not (isinstance(stored, dict) and type(stored.get("format")) is int and "kind" in stored):
        raise ValueError(f"{path} is not a results file of mcstats")
    if stored["format"] > RESULTS_FORMAT:
        raise ValueError(
            f"{path} has format {stored['format']}, but this mcstats reads only up to "
            f"{RESULTS_FORMAT}: upgrade it"
        )
    if _depth(stored) > MOST_DEPTH:
        raise ValueError(f"{path} is damaged: it is nested more than {MOST_DEPTH} deep")
    try:
        return _result(upgraded(stored))
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _depth(data: Any) -> int:
    depth, level = 0, [data]
    while level:
        inside = (x.values() if isinstance(x, dict) else x for x in level)
        depth, level = depth + 1, [x for items in inside for x in items if type(x) in (dict, list)]
    return depth


def _result(stored: dict[str, Any]) -> BaseResult:
    displaced = stored["extras"]["displaced"]
    # Where the result had no value of its own under a user's key, it has the default.
    fields = {k: x for k, x in (stored | displaced).items() if k not in displaced or x is not None}
    result: BaseResult = decode(fields, BaseResult, "its result")
    own = own_keys(result).difference(displaced)
    return dataclasses.replace(result, extras={k: x for k, x in stored.items() if k not in own})
