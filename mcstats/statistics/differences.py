"""One rival's statistic less another's, on the same random numbers."""

from mcstats.statistics.base import Statistic
from mcstats.statistics.curves import CurveDifference, OfCurve
from mcstats.statistics.joined import Joined
from mcstats.statistics.smooth import Composite, Linear, Means, Probability, Smooth, chained


def difference(rival: Statistic, baseline: Statistic) -> Statistic:
    if isinstance(rival, Smooth) and isinstance(baseline, Smooth):
        return SmoothDifference([rival, baseline])
    if isinstance(rival, OfCurve) and isinstance(baseline, OfCurve):
        return CurveDifference(rival, baseline)
    if not (isinstance(rival, Joined) and isinstance(baseline, Joined)):
        return Joined("difference", lambda x: x[0] - x[1], [rival, baseline])
    one, other, count = rival.function, baseline.function, len(rival.parts)
    return Joined(
        "difference", lambda x: one(x[:count]) - other(x[count:]), rival.parts + baseline.parts
    )


class SmoothDifference(Composite):
    label = "difference"

    @property
    def is_of_events(self) -> bool:
        return all(isinstance(part, Probability) for part in self.parts)

    def linearise(self, means: Means) -> Linear:
        rival, baseline = parts = self.linearised_parts(means)
        return chained(rival.value - baseline.value, [1, -1], parts)
