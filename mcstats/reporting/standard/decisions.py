"""The sections for a verdict, a choice among options, and a study of methods."""

from typing import Any

from mcstats.reporting.document import Figure, Section
from mcstats.reporting.plots.decisions import MOST_CONDITIONS_NAMED, MOST_OPTIONS_DRAWN, TITLES
from mcstats.reporting.standard.runs import of_run
from mcstats.results.decisions import Choice, Decision
from mcstats.results.methods import MethodStudy
from mcstats.results.tables import Table
from mcstats.runtime.text import percent, short_percent

_MEANINGS = {
    "bias": "The bias is the mean of the estimates less the truth.",
    "empirical_se": "The empirical standard error is the standard deviation of the estimates.",
    "model_se": (
        "The model standard error is the root mean square of those that the method reports. It "
        "should be near the empirical one."
    ),
    "rmse": "The root mean squared error joins the bias and the spread of the estimates.",
    "coverage": "The coverage is the share of a method's intervals that hold the truth.",
    "power": (
        "The power is the share of a method's intervals that leave out {null:g}, or of its "
        "p-values that are significant. Where there is no effect, it is the rate of false alarms."
    ),
}


def on_verdicts(level: float) -> str:
    return (
        "The interval was checked again and again as the draws came in. It is wider than an "
        "ordinary one, so that it holds at all those checks at once. The chance of a wrong verdict "
        f'is then at most {short_percent(1 - level)}. "Cannot tell" means that the true value may '
        "lie on either side of the threshold."
    )


def of_decision(result: Decision) -> list[Section]:
    return [Section("The verdict", [on_verdicts(result.confidence_level)]), *of_run(result)]


def of_choice(result: Choice) -> list[Section]:
    count = min(len(result.estimates), MOST_OPTIONS_DRAWN)
    cut = f" Only the last {count} are drawn." if count < len(result.estimates) else ""
    height = 1.5 + 0.25 * count
    shown = f"Each option's {result.quantity}. Those that lasted longest are at the top.{cut}"
    caution = (
        "The intervals are only a guide. They may overlap although the choice is clear, since the "
        "options shared their luck and were ranked by their differences. And the leader tends to "
        "have been lucky, so estimate it afresh for a figure to quote."
    )
    table = result.to_table().with_caption(
        f"Each option's {result.quantity}, in a {percent(result.confidence_level)} interval, and "
        "the draws n that it had before it was dropped or the run ended."
    )
    most = max(x.n for x in result.estimates.values())
    method = (
        "All the options were given the same random numbers. One was dropped as soon as another "
        "was too far ahead of it for chance, by Kim and Nelson's procedure. That took "
        f"{result.n:,} draws, where keeping every option to the end would have taken "
        f"{most * len(result.estimates):,}."
    )
    lasted = Figure("dropouts", f"The draws that each option was given.{cut}", height=height)
    return [
        Section("The options", [Figure("options", shown, height=height), caution, table]),
        Section("When each was dropped", [lasted, method]),
    ]


def of_method_study(result: MethodStudy) -> list[Section]:
    level = percent(result.settings.get("confidence_level", 0.95))
    names = list(filter(result.rows_of, dict.fromkeys(("coverage", *TITLES))))
    conditions = {result.conditions_of(x) for name in names for x in result.rows_of(name)}
    count = min(len(conditions), MOST_CONDITIONS_NAMED)
    height = min(1.5 + count * (0.15 + 0.1 * len(result.methods)), 10)
    columns = [x for x in result.measures.columns if x != "measure"]
    sections = []
    for name in names:
        caption = f"Each method's {TITLES[name]}, in its {level} confidence interval."
        listed = (
            f"The {TITLES[name]}, with its Monte Carlo standard error. The data sets on which a "
            "method failed are left out of its figures."
        )
        parts: list[Any] = [
            _MEANINGS[name].format(null=result.settings.get("null", 0)),
            Figure("measure", caption, options={"name": name}, height=height),
            Table(columns, [[x[k] for k in columns] for x in result.rows_of(name)], listed),
        ]
        sections.append(Section(TITLES[name].capitalize(), parts))
    if result.messages.rows:
        caption = "The commonest ways in which each method failed, with a call that repeats one."
        sections.append(Section("Failures", [result.messages.with_caption(caption)]))
    return sections
