"""Bringing a checkpoint's runs up to date while they are packed, so that no class is needed."""

from typing import Any

from mcstats.storage.packing import pack, unpack


def upgraded(runs: dict[str, Any], version: int) -> dict[str, Any]:
    """The packed `runs` of a file of this version, as the latest would have packed them."""
    if version == 1:
        runs = {name: _run_from_1(run) for name, run in runs.items()}
    if version <= 2:
        runs = {name: _run_from_2(run) for name, run in runs.items()}
    return runs


def _run_from_2(packed: Any) -> Any:
    """Only the first block has the size that it had, so only its digest can still be checked."""
    run = _items(packed)
    state, digests = _items(run["state"]), unpack(run["first_draws"], {})[:1]
    if "tally" in state:  # and not replicates
        units = _fields(state["tally"]).get("units") or []
        if "standings" in units[:2] and "missing" in _items(run["question"]):
            # A block of options now counts its gaps too, so only the model's code is checked.
            digests, state["keys"] = [], [*state["keys"], "gaps"]
        state.pop("early", None)  # draws that are in the tally too
        run["state"] = _dict({"forms": pack({}, {}), "width": 0} | state)
    # A run that went on after an edit was doubted, and stays so.
    edited = unpack(run["edited"], {}) if "edited" in run else []
    added = {"edited": edited, "is_mixed": bool(edited), "extreme": None, "is_migrated": True}
    return _dict(run | {k: pack(x, {}) for k, x in (added | {"first_draws": digests}).items()})


def _run_from_1(packed: Any) -> Any:
    """Version 1 kept whatever was not one output's own summary in one field, `joint`."""
    run = _items(packed)
    state = _items(run["state"]) if ["run"] in (x[:1] for x in run["state"][1:]) else None
    if state is None:  # replicates, which have not changed
        return packed
    old = _fields(state.pop("run"))
    tally, numeric, labels = _tally_from_1(old["total"], unpack(run["question"], {}))
    state |= {
        "block": old["last"][2],
        "keys": old["keys"],
        "tally": tally,
        "outputs": pack({"numeric": tuple(numeric), "labels": tuple(labels)}, {}),
        "origins": pack({}, {}),
        "rule": old["watch"],
        "history": old["history"],
        "lead": None,
    }
    return _dict(run | {"state": _dict(state)})


def _tally_from_1(packed: Any, question: dict[str, Any]) -> tuple[Any, list[str], list[str]]:
    """The tally, and the names of its numeric outputs and of its labels."""
    old = _fields(packed)
    parts, joint = _items(old["parts"]), old["joint"]
    numeric = [name for name, part in parts.items() if part[1] != "label-counts"]
    counted = [_fields(part)["counts"] for part in parts.values() if part[1] == "label-counts"]
    labels = [label for counts in counted for label in _items(counts)]
    new = {"n": old["n"], "columns": old["parts"]}
    match joint:
        case ["record", "tally", _]:
            new["units"] = _tally_from_1(joint, question)[0]
        case ["record", "replicate-means", _]:
            new["units"] = joint
        case ["record", "regressions", _] if "controls" in question:
            new["controls"] = joint
        case ["record", "regressions", _]:
            fields, ratios = _fields(joint), question.get("ratios", {})
            names = unpack(fields["names"], {})
            rows = [tuple(ratios[x][::-1]) if x in ratios else ("visits", x) for x in names]
            if not parts:  # a process, whose first row stands in for unvisited labels
                rows[0] = ("visits", ("visits", "none"))
                numeric, labels = ["steps", "visits"], [x for x in names[1:] if x not in ratios]
            fields["names"] = pack(rows, {})
            new["joint"] = _dict({2: _record("regressions", fields)})
        case ["dict", *_] if "quantile" in question:
            keys = [(output, level) for output in numeric for level in question["quantile"]]
            new["windows"] = _dict(dict(zip(keys, _items(joint).values(), strict=True)))
        case ["dict", *_]:
            new["bets"] = joint
    return _record("tally", new), numeric, labels


def _items(packed: Any) -> dict[Any, Any]:
    """A packed dict, with its values still packed."""
    return {unpack(key, {}): value for key, value in packed[1:]}


def _fields(record: Any) -> dict[str, Any]:
    return _items(record[2])


def _dict(items: dict[Any, Any]) -> list[Any]:
    return ["dict", *([pack(key, {}), value] for key, value in items.items())]


def _record(kind: str, fields: dict[str, Any]) -> list[Any]:
    return ["record", kind, _dict(fields)]
