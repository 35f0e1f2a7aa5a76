"""Bringing a checkpoint's runs up to date while they are packed, so that no class is needed."""

import ast
import json
import re
from typing import Any, TypeVar

from mcstats.storage.packing import pack, unpack

T = TypeVar("T")

_FIGURES = "statistic", "value", "low", "high", "standard_error", "std", "method", "constant"
_FLAGS = "is_probability", "is_binomial"

_COMPARISON = re.compile(
    r"(?P<rivals>compare\(.*), target=(?P<outputs>None|\[.*?\])(?P<labels>, labels=\[.*\])?\)"
)


def upgraded(body: dict[str, Any], version: int) -> dict[str, Any]:
    """A file of this version as the latest would have it, with its runs still packed."""
    model, runs = str(body["model"]), {**body["runs"]}
    if version == 1:
        runs = {name: _run_from_1(run) for name, run in runs.items()}
    if version <= 2:
        model, asked = _model_from_2(model)
        runs = {name: _run_from_2(run, model, asked) for name, run in runs.items()}
    return {"model": model, "seed": int(body["seed"]), "runs": runs}


def with_keys(
    packed: Any, first_block: dict[Any, T], outputs: dict[str, Any]
) -> tuple[Any, dict[Any, T]]:
    """A run of rivals with a key for each column, and its first block under the names that it had.

    Those names do not say which output they are of. But the columns come in the same order.
    """
    run = _items(packed)
    if not run["is_migrated"]:
        return packed, first_block
    state, keys = _items(run["state"]), list(first_block)
    tally = _fields(state["tally"])
    if "standings" in (tally.get("units") or [])[:2]:
        gaps = unpack(tally.get("missing", ["dict"]), {})
        missing = {key: gaps[key.stream] for key in keys if key.stream in gaps}
        state["tally"] = _record("tally", tally | {"missing": pack(missing, {})})
        state |= {"keys": pack(keys, {}), "outputs": pack(outputs, {})}
    elif len(names := unpack(state["keys"], {})) == len(keys):
        first_block = dict(zip(names, first_block.values(), strict=True))
        renamed = {name: pack(key, {}) for name, key in zip(names, keys, strict=True)}
        for name, key in zip(names, keys, strict=True):
            renamed[f"total beside {name}"] = f"total beside {key.output}"
        for part in ("keys", "forms", "tally", "origins"):
            state[part] = _renamed(state[part], renamed)
        forms = _items(state["outputs"])
        state["outputs"] = _dict({form: _renamed(x, renamed) for form, x in forms.items()})
    # Whatever it picked by name is taken to have been seen.
    state["labels"] = pack([key.output for key in keys], {})
    return _dict(run | {"state": _dict(state)}), first_block


def _renamed(packed: Any, names: dict[str, Any]) -> Any:
    """A name may also be a word of the packing, such as "dict", or the name of a field."""
    match packed:
        case str():
            return names.get(packed, packed)
        case ["record", kind, _]:
            return _record(kind, {k: _renamed(x, names) for k, x in _fields(packed).items()})
        case ["dict", *pairs]:
            return ["dict", *([_renamed(x, names) for x in pair] for pair in pairs)]
        case [("list" | "tuple") as kind, *items]:
            return [kind, *(_renamed(x, names) for x in items)]
    return packed


def _model_from_2(model: str) -> tuple[str, dict[str, Any]]:
    """A comparison's name held its outputs. If it was of means alone, its question did not."""
    if not (match := _COMPARISON.fullmatch(model)):
        return model, {}
    targets = None if match["labels"] else ast.literal_eval(match["outputs"])
    return f"{match['rivals']})", {"target": targets} if targets else {}


def _run_from_2(packed: Any, model: str, asked: dict[str, Any]) -> Any:
    """Only the first block has the size that it had, so only its digest can still be checked."""
    run = _items(packed)
    state, digests = _items(run["state"]), unpack(run["first_draws"], {})[:1]
    question = unpack(run["question"], {}) | asked
    if model.startswith("method_study("):
        question = {k: x for k, x in question.items() if k != "statistics"}
    run["parameters"] = state.pop("tuning", None)
    if "tally" in state:  # and not replicates
        state.pop("early", None)  # draws that are in the tally too
        states = json.loads(state.pop("chain"))
        if not (model.startswith("compare(") or question.get("chains", 1) > 1):
            states = ["list", states]
        state = {"forms": ["dict"], "width": 0, "labels": ["list"]} | state
        state["states"] = json.dumps(states)
        if "quantile" in question:  # whose estimates now have other names
            state["lead"] = None
        if "standings" in (_fields(state["tally"]).get("units") or [])[:2]:
            # A block of options holds other columns now, so only the model's code is checked.
            digests, state = [], _race_from_2(state)
        run["state"] = _dict(state)
    if model.startswith(("monopoly(", "dicecoin(")):  # whose code has changed with the release
        run["code"] = ["dict"]
    # A run that went on after an edit was doubted, and stays so.
    edited = unpack(run["edited"], {}) if "edited" in run else []
    added = {"edited": edited, "is_mixed": bool(edited), "extreme": None, "is_migrated": True}
    added |= {"first_calls": [], "audit": None, "shares": None, "calls": None}
    added |= {"first_draws": digests, "question": question, "is_from_earlier": True}
    return _dict(run | {k: pack(x, {}) for k, x in added.items()})


def _race_from_2(state: dict[str, Any]) -> dict[str, Any]:
    """The standings held who had tied with whom, which the rule now does."""
    tally = _fields(state["tally"])
    standings, names = _fields(tally["units"]), unpack(state["outputs"], {})["numeric"]
    dropped = unpack(standings["dropped"], {})
    ties = {names[k]: None if x is None else names[x] for k, (_, x, _) in dropped.items()}
    figures = {
        k: (n, {key: last[key] for key in _FIGURES + _FLAGS}) for k, (n, _, last) in dropped.items()
    }
    standings["dropped"] = pack(figures, {})
    standings["flags"] = pack(unpack(standings["flags"], {})[:, :2], {})
    return state | {
        "tally": _record("tally", tally | {"units": _record("standings", standings)}),
        "rule": _record("watch", _fields(state["rule"]) | {"dropped": pack(ties, {})}),
    }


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
