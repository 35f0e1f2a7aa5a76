"""Control variates: correcting a mean by how far outputs of known mean strayed from theirs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mcstats.inference.estimator import Inspection, Tally
from mcstats.inference.means import Means, worth
from mcstats.runtime import checks
from mcstats.runtime.text import listing, significant
from mcstats.runtime.warning_codes import Coded
from mcstats.samplers.base import Draws, Labels, numbers_of
from mcstats.statistics.intervals import Reading, t_quantile, t_reading
from mcstats.summaries.regressions import Regressions, inverse

#: The summary grows as the fourth power of their number.
MOST_CONTROLS = 16

# How seldom a true mean would be refused at one look, and warned about at the end.
_CHANCE_TO_REFUSE = 1e-9
_CHANCE_TO_WARN = 1e-4


def checked_controls(controls: object) -> dict[str, float]:
    if not isinstance(controls, Mapping) or not 1 <= len(controls) <= MOST_CONTROLS:
        raise ValueError(
            f"controls must be a dict of 1 to {MOST_CONTROLS} outputs and their known means, "
            f"got {controls!r}"
        )
    return {str(k): checks.number(f"the mean of {k!r}", mean) for k, mean in controls.items()}


class Controlled(Means):
    """Each other numeric output, and each label among the `targets`, is regressed on them."""

    def __init__(self, controls: dict[str, float], targets: list[str], **settings: Any) -> None:
        super().__init__(**settings)
        self.controls, self.targets = controls, targets

    def summarise(self, draws: Draws, start: int) -> Tally:
        tally = super().summarise(draws, start)
        known = super().names(tally)
        if (unknown := [x for x in self.controls if x not in known]) and not self.open_labels:
            raise ValueError(
                f"the control {unknown[0]!r} is not among the outputs {listing(known)}"
            )
        numeric = [name for name, x in draws.items() if not isinstance(x, Labels)]
        if not (others := [x for x in (*numeric, *self.targets) if x not in self.controls]):
            raise ValueError("every output is a control, so there is nothing left to estimate")
        columns = {name: numbers_of(draws, name) for name in (*self.controls, *others)}
        filled = {name: np.zeros(tally.n) if x is None else x for name, x in columns.items()}
        x = [filled[name] for name in self.controls]
        return replace(tally, joint=Regressions.of({name: [*x, filled[name]] for name in others}))

    def default_targets(self, total: Tally) -> list[str]:
        return list(total.joint.names)

    def check(self, total: Tally) -> None:
        for name in self.controls if total.n > 1 else ():
            if not super().read(total, name, 0.5).std:
                raise ValueError(
                    f"the control {name!r} was constant over {total.n:,} draws, so it can correct "
                    "nothing: leave it out, or raise min_n if it is merely rare"
                )
            if problem := self._contradiction(total, name, _CHANCE_TO_REFUSE):
                raise ValueError(f"{problem}: check the stated mean")

    def read(self, total: Tally, name: str, level: float) -> Reading:
        joint: Regressions = total.joint
        if name not in joint.rows:
            return super().read(total, name, level)
        row, n, fitted = joint.rows[name], total.n, len(self.controls) + 1
        scale, slopes = joint.scale[row], joint.slopes[row]
        with np.errstate(over="ignore", invalid="ignore"):  # until a control has left zero
            strayed = joint.mean[row, :-1] - np.array(list(self.controls.values())) / scale[:-1]
        strayed[~np.isfinite(strayed) | ~joint.sums[row, 0, 0].diagonal()[1:-1].astype(bool)] = 0
        value = float((joint.mean[row, -1] - slopes @ strayed) * scale[-1])
        squares, kurtosis = joint.spread(name, slopes)
        # The slopes are estimates too, and their error grows with the distance extrapolated.
        leverage = n * float(strayed @ inverse(joint.sums[row, 0, 0, 1:-1, 1:-1]) @ strayed)
        std = math.sqrt(squares / max(n - fitted, 1) * (1 + leverage)) * float(scale[-1])
        found = t_reading(
            "mean", value, std, kurtosis, n, level, sequential=self.sequential, fitted=fitted
        )
        own_std = super().read(total, name, level).std
        statistic = "controlled mean" if found.constant and own_std else "mean"
        method = f"control variates, {found.method}"
        return replace(found, statistic=statistic, std=own_std, method=method)

    def inspect(self, total: Tally, name: str) -> Inspection:
        found = super().inspect(total, name)
        if name in total.joint.rows:
            return replace(found, fields=found.fields | worth(self.read(total, name, 0.5)))
        if name in self.controls and (problem := self._contradiction(total, name, _CHANCE_TO_WARN)):
            doubt = Coded(
                "control_mismatch", f"If the stated mean is wrong, so is the estimate: {problem}."
            )
            return replace(found, warnings=[*found.warnings, doubt])
        return found

    def _contradiction(self, total: Tally, name: str, chance: float) -> str | None:
        seen, stated = super().read(total, name, 0.5), self.controls[name]
        if not seen.standard_error > 0:
            return None
        errors = abs(seen.value - stated) / seen.standard_error
        # The t statistic of a skewed control strays further, by about its variance's error.
        doubt = seen.variance_error
        if doubt is None:  # an event
            doubt = abs(1 - 2 * seen.value) / (seen.standard_error * total.n)
        if errors <= t_quantile(total.n - 1, 1 - chance) * (1 + 3 * doubt):
            return None
        return (
            f"the control {name!r} is said to have the mean {significant(stated)}, but its draws "
            f"average {significant(seen.value)}, which is {errors:.1f} standard errors away"
        )
