"""Bringing a stored result up to date, as JSON, before it is decoded."""

from typing import Any

from mcstats.storage.schema import RESULTS

# The first release stored its warnings without codes. These are words from each of its sentences,
# which can no longer change. The first match wins.
_FIRST_RELEASE: list[tuple[str, str]] = [
    (" failed: ", "point_failed"),
    ("looked narrow enough after", "run_extended"),
    ("The run reached max_n", "max_n"),
    ("The run gave up on max_n", "max_n"),
    ("The run reached max_time", "max_time"),
    ("unfinished (max_time)", "max_time"),
    ("interrupted", "interrupted"),
    ("The sweep is unfinished", "interrupted"),
    ("is not settling", "unsettled"),
    ("has not settled", "unsettled"),
    ("have drifted", "unsettled"),
    ("The run gave up", "mean_near_zero"),
    ("do not meet the tolerance", "not_enough_data"),
    ("too short to judge", "unsettled"),
    ("that it divides by", "denominator_near_zero"),
    ("the interval means nothing", "constant"),
    ("did not vary at", "constant"),
    ("only one distinct value", "constant"),
    ("All the values are the same", "constant"),
    ("one and the same value", "constant"),
    ("There are too few", "few_draws"),
    ("only one value", "few_draws"),
    ("are often too narrow", "few_draws"),
    ("known only roughly", "uncertain_variance"),
    ("tail is too heavy", "heavy_tail"),
    ("are correlated", "correlated"),
    ("No game has ended as", "event_not_seen"),
    ("If the stated mean is wrong", "control_mismatch"),
    ("could not be saved", "checkpoint_not_saved"),
    ("so the interval has no width", "few_draws"),
    ("was undefined on", "resamples_undefined"),
    ("this is the percentile interval", "few_draws"),
    ("under 5 resamples", "few_resamples"),
    ("The data hold ties", "ties"),
    ("the distribution cannot give", "impossible_values"),
    ("Poisson limit", "poisson_limit"),
    ("clearly below the nominal", "low_coverage"),
    ("cannot be reached within", "power_not_reached"),
    ("The trials ran out", "power_not_reached"),
    ("Fresh trials at that n", "power_not_confirmed"),
    ("does not rise smoothly", "power_not_smooth"),
    ("are missing, and", "missing_values"),
    ("has no value of", "missing_values"),
    ("--keep-totals", "totals_row"),
    ("a totals row", "totals_row"),
]


def upgraded(stored: dict[str, Any]) -> dict[str, Any]:
    """`stored` as this version would have written it."""
    if "extras" in stored:  # which the first release never wrote
        return stored
    # Where the file has a key that was added later, that is a user's own.
    added = RESULTS[stored["kind"]].added.split() if str(stored["kind"]) in RESULTS else []
    users = {key: stored[key] for key in added if key in stored}
    own: dict[str, Any] = _from_first_release(
        {key: x for key, x in stored.items() if key not in users}
    )
    displaced = {key: own.get(key) for key in users}
    return own | users | {"extras": {"displaced": displaced}}


def _from_first_release(data: Any) -> Any:
    if isinstance(data, list):
        return [_from_first_release(x) if isinstance(x, list | dict) else x for x in data]
    if not isinstance(data, dict):
        return data
    found = {key: _from_first_release(item) for key, item in data.items()}
    kind = str(data.get("kind"))
    if kind in RESULTS and "warnings" in data:
        found["warning_codes"] = [_code(text) for text in data["warnings"]]
    if kind in ("estimate", "result") and (level := data.get("quantile")) is not None:
        found["output"] = data["name"].removesuffix(f" {level}")
        found["statistic_name"] = "median" if level == 0.5 else f"{100 * level:.13g}%"
    if kind == "comparison":
        found["compared"] = {name: _compared(data, name) for name in data["outputs"]}
    return found


def _compared(comparison: dict[str, Any], name: str) -> list[str]:
    """The first release compared only means, and stored only names such as "new wait"."""
    baseline = comparison["baseline"]
    own = (x for x in comparison["means"] if x not in comparison["outputs"] and x != baseline)
    outputs = (x.removeprefix(baseline) for x in own)
    output = max(filter(name.endswith, outputs), key=len, default="")
    return [name.removesuffix(output), f"mean of{output}" if output else "mean"]


def _code(text: str) -> str:
    return next((code for words, code in _FIRST_RELEASE if words in text), "other")
