"""Control variates: correcting a mean by how far outputs of known mean strayed from theirs."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mcstats.designs.base import effective_size
from mcstats.designs.independent import Independent
from mcstats.designs.tally import Needs, Tally
from mcstats.naming.keys import Output, name_in_stream
from mcstats.runtime.text import significant
from mcstats.runtime.warning_codes import Coded
from mcstats.statistics.base import ColumnKey, Rows, Statistic, column_of
from mcstats.statistics.intervals import ConfidenceInterval, t_interval, t_quantile
from mcstats.statistics.smooth import Mean
from mcstats.summaries.moments import Moments
from mcstats.summaries.regressions import Regressions, inverse

# How seldom a true mean would be refused at one look, and warned about at the end.
_CHANCE_TO_REFUSE = 1e-9
_CHANCE_TO_WARN = 1e-4


@dataclass(frozen=True)
class Controlled(Independent):
    """The mean of each other output, and of each label that is a target, is regressed on them."""

    controls: dict[Output, float] = field(default_factory=dict)
    #: The keys of the tolerances, which may make targets of labels.
    named: tuple[str, ...] = ()

    def summarise(self, rows: Rows, start: int, needs: Needs) -> Tally:
        tally = super().summarise(rows, start, needs)
        controls = set(map(name_in_stream, self.controls))
        means = (x for x in needs.estimands if x.is_mean and x.key.output not in controls)
        others = [x.column for x in means if x.is_target or x.column in rows]
        x = [column_of(rows, name) for name in self.controls]
        variables = {name: [*x, column_of(rows, name)] for name in others}
        return replace(tally, controls=Regressions.of(variables) if others else None)

    def parameters(self) -> Any:
        return self.named or None

    def check(self, total: Tally) -> None:
        for name in self.controls if total.n > 1 else ():
            if not super().mean(total, name, 0.5).std:
                raise ValueError(
                    f"the control {name!r} was constant over {total.n:,} draws, so it can correct "
                    "nothing: leave it out, or raise min_n if it is merely rare"
                )
            if problem := self._contradiction(total, name, _CHANCE_TO_REFUSE):
                raise ValueError(f"{problem}: check the stated mean")

    def mean(self, total: Tally, key: ColumnKey, level: float) -> ConfidenceInterval:
        joint = total.controls
        if joint is None or key not in joint.rows:
            return super().mean(total, key, level)
        row, n, fitted = joint.rows[key], total.n, len(self.controls) + 1
        scale, slopes = joint.scale[row], joint.slopes[row]
        with np.errstate(over="ignore", invalid="ignore"):  # until a control has left zero
            strayed = joint.mean[row, :-1] - np.array(list(self.controls.values())) / scale[:-1]
        strayed[~np.isfinite(strayed) | ~joint.sums[row, 0, 0].diagonal()[1:-1].astype(bool)] = 0
        value = float((joint.mean[row, -1] - slopes @ strayed) * scale[-1])
        spread, skewness, kurtosis = joint.scaled_spread(key, [*(-slopes).tolist(), 1.0])
        # The slopes are estimates too, and their error grows with the distance extrapolated.
        leverage = n * float(strayed @ inverse(joint.sums[row, 0, 0, 1:-1, 1:-1]) @ strayed)
        std = spread * math.sqrt((1 + leverage) / max(n - fitted, 1)) * float(scale[-1])
        figures = value, std, skewness, kurtosis, n
        found = t_interval("mean", *figures, level, sequential=self.sequential, fitted=fitted)
        own_std = super().mean(total, key, level).std
        statistic = "controlled mean" if found.constant and own_std else "mean"
        method = f"control variates, {found.method}"
        return found.replaced(statistic=statistic, std=own_std, method=method)

    def pooled_moments(self, total: Tally, statistic: Statistic) -> Moments | None:
        return None

    def fields(
        self, total: Tally, statistic: Statistic, interval: ConfidenceInterval
    ) -> dict[str, Any]:
        rows = total.controls.rows if total.controls else {}
        is_controlled = isinstance(statistic, Mean) and statistic.keys[0] in rows
        return effective_size(interval) if is_controlled else {}

    def output_warnings(self, total: Tally, output: Output) -> list[str]:
        found = super().output_warnings(total, output)
        is_corrected = total.controls is not None and output in total.controls.rows
        for name in self.controls if is_corrected else ():
            if problem := self._contradiction(total, name, _CHANCE_TO_WARN):
                text = f"If the stated mean is wrong, so is the estimate: {problem}."
                found.append(Coded("control_mismatch", text))
        return found

    def _contradiction(self, total: Tally, name: Output, chance: float) -> str | None:
        seen, stated = super().mean(total, name, 0.5), self.controls[name]
        if not seen.standard_error > 0:
            return None
        errors = abs(seen.value - stated) / seen.standard_error
        # The t statistic of a skewed control strays further, by about its variance's error.
        error = seen.variance_error
        if error is None:  # an event
            error = abs(1 - 2 * seen.value) / (seen.standard_error * total.n)
        if errors <= t_quantile(total.n - 1, 1 - chance) * (1 + 3 * error):
            return None
        return (
            f"the control {name!r} is said to have the mean {significant(stated)}, but its draws "
            f"average {significant(seen.value)}, which is {errors:.1f} standard errors away"
        )
