"""One model's scores on some cases, with the working that its metrics and tables share.

As in cases.py, a metric is an array: its exact value, and then its value in each draw, if there are draws.
"""

from collections.abc import Callable, Mapping

import numpy as np

from nodes.stats.cases import Cases, ratio
from nodes.stats.curve import Counts, Curve
from nodes.stats.losses import LEAST
from nodes.stats.reliability import calibration_line

POINTS, POINTS_PER_LEVEL = 200, 50  # on a thinned curve


class Confusion:
    """The weights of each actual and predicted level. Its arrays are draws by levels."""

    def __init__(self, cases: Cases, predicted: np.ndarray) -> None:
        self.matrix = cases.tally(cases.weight, predicted, cases.classes)  # draws by actual by predicted
        self.right = np.einsum("dkk->dk", self.matrix)
        self.actual, self.predicted = self.matrix.sum(axis=2), self.matrix.sum(axis=1)
        self.total = self.actual.sum(axis=1)
        self.precision, self.recall = ratio(self.right, self.predicted), ratio(self.right, self.actual)
        self.f1 = ratio(2 * self.right, self.actual + self.predicted)
        self.accuracy = ratio(self.right.sum(axis=1), self.total)
        self.levels_present = int(np.count_nonzero(self.actual[0]))


class Ranking:
    """The event, or one level against the rest, as the cutoff falls."""

    def __init__(self, cases: Cases, scores: np.ndarray, size: int) -> None:
        self.cases, self.curve = cases, Curve.of(scores, cases.y, cases.weight)
        self.points = self.curve.thinned(size)
        self._draws = None if cases.block is None else self.curve.drawn(self.points, cases)
        self.gains, self.calibration = self.curve.bins(cases.whole)

    def measure(self, metric: Callable[[Counts], np.ndarray], exact: np.ndarray | None = None) -> np.ndarray:
        """A metric of the curve. Its draws come from the thinned one, moved to stand about the exact value."""
        exact = metric(self.curve.counts) if exact is None else exact
        if self._draws is None:
            return exact
        draws = metric(self._draws)
        return exact + (draws - draws[0])


class Scored:
    """Scores and predictions beside the truth. `amounts` are each row's cost or profit, under its unit."""

    def __init__(
        self,
        cases: Cases,
        scores: np.ndarray,
        predicted: np.ndarray,
        cutoff: float | None = None,
        amounts: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        self.cases, self.scores, self.cutoff, self.amounts = cases, scores, cutoff, amounts or {}
        self.kind = cases.target.kind
        if self.kind == "interval":
            self.errors = scores - cases.y
            return
        self.confusion = Confusion(cases, predicted)
        if self.kind == "binary":
            self.rankings = [Ranking(cases, scores, POINTS)]
            log_odds = np.log(np.maximum(scores, LEAST)) - np.log(np.maximum(1 - scores, LEAST))
            self.calibration_slope, self.calibration_intercept = calibration_line(log_odds, cases)
        else:
            levels = range(cases.classes)
            self.rankings = [Ranking(cases.against_rest(k), scores[:, k], POINTS_PER_LEVEL) for k in levels]

    def trusted(self, by_level: np.ndarray) -> np.ndarray:
        """No draws where a level is scarce: its one or two rows would look certain, and count as much as any level."""
        return by_level[:1] if self.cases.scarce else by_level

    def macro(self, by_level: np.ndarray) -> np.ndarray:
        """The mean over the levels for which a metric exists."""
        by_level = self.trusted(by_level)
        return ratio(np.nansum(by_level, axis=1), np.count_nonzero(~np.isnan(by_level), axis=1))

    def of_event(self, by_level: np.ndarray) -> np.ndarray:
        """The event's value of a metric, or with several classes their mean."""
        return by_level[:, 1] if self.kind == "binary" else self.macro(by_level)

    def ranked(self, metric: Callable[[Counts], np.ndarray]) -> np.ndarray:
        """A metric of the event's curve, or with several classes the mean over theirs."""
        by_level = [ranking.measure(metric) for ranking in self.rankings]
        return by_level[0] if self.kind == "binary" else self.macro(np.transpose(by_level))

    def equal_recall(self, share: float) -> np.ndarray:
        """Recall when this share of the rows is flagged. Several classes are instead treated as equally common."""
        if self.kind == "binary":
            return self.ranked(lambda counts: counts.recall(share))
        cases = self.cases
        evened = (self.scores / np.where(cases.totals[0] > 0, cases.totals[0], np.inf)).argmax(axis=1)
        return self.macro(ratio(cases.tally(cases.weight * (evened == cases.label))[:, :, 0], cases.totals))
