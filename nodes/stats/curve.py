"""What happens as the cutoff falls: all that follows from sorting rows by score."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nodes.stats.cases import Cases, ratio

GAINS_BINS = 20
TOP_DEPTHS = np.array([0.1, 0.2, 0.5, 1, 2])  # percent, where budgets for alerts lie
CALIBRATION_BINS = 10
SCORE_EDGES = np.linspace(0, 1, 51)


@dataclass(frozen=True, eq=False)
class Counts:
    """Running weights from no row flagged to all, as draws by points."""

    flagged: np.ndarray
    hits: np.ndarray  # events among them

    def roc_auc(self) -> np.ndarray:
        """The chance that an event outranks another row, with ties as half."""
        others, gained = self.flagged - self.hits, np.diff(self.hits)
        outranked = np.vecdot(gained, others[:, 1:]) + np.vecdot(gained, others[:, :-1])
        return 1 - ratio(outranked, 2 * self._pairs)

    def pr_auc(self) -> np.ndarray:
        """Average precision."""
        precision = self.hits[:, 1:] / np.maximum(self.flagged[:, 1:], 1e-300)
        return ratio(np.vecdot(np.diff(self.hits), precision), np.where(self._pairs > 0, self.hits[:, -1], 0))

    def ks(self) -> np.ndarray:
        """The widest gap between the two classes' distributions."""
        return ratio(np.abs(self.apart()).max(axis=1), self._pairs)

    @property
    def _pairs(self) -> np.ndarray:
        return self.hits[:, -1] * (self.flagged[:, -1] - self.hits[:, -1])

    def apart(self) -> np.ndarray:
        """Recall less the false positive rate, times the weights of both classes."""
        return self.hits * self.flagged[:, -1:] - self.flagged * self.hits[:, -1:]

    def recall(self, share: float) -> np.ndarray:
        """Recall when this share of the rows is flagged. Tied rows share their events pro rata."""
        draw, wanted = np.arange(len(self.hits)), share * self.flagged[:, -1]
        after = np.maximum((self.flagged < wanted[:, None]).sum(axis=1), 1)
        (start, end), (low, high) = ((each[draw, after - 1], each[draw, after]) for each in (self.flagged, self.hits))
        return ratio(low + (high - low) * ratio(wanted - start, end - start), self.hits[:, -1])


@dataclass(frozen=True, eq=False)
class Curve:
    """A point per distinct score, highest first, after one at which no row is flagged."""

    order: np.ndarray  # the rows, highest score first
    ends: np.ndarray  # how many of them each point flags
    cutoffs: np.ndarray
    flagged: np.ndarray
    hits: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, y: np.ndarray, weight: np.ndarray) -> Self:
        """The curve of these scores. For an interval target, `hits` sums its values."""
        order = np.argsort(-scores)
        ranked = np.concatenate([[np.nextafter(scores[order[0]], np.inf)], scores.take(order)])
        ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
        flagged, hits = (_running(amounts, order, ends) for amounts in (weight, weight * y))
        return cls(order, ends, ranked.take(ends), flagged, hits)

    @property
    def counts(self) -> Counts:
        """The exact counts, as one draw."""
        return Counts(self.flagged[None], self.hits[None])

    def running(self, amounts: np.ndarray, points: np.ndarray) -> np.ndarray:
        """The sum of amounts over the rows flagged at these points."""
        return _running(amounts, self.order, self.ends[points])

    def at(self, cutoffs: np.ndarray) -> np.ndarray:
        """The points that these cutoffs give."""
        return np.maximum(np.searchsorted(-self.cutoffs, -cutoffs, side="right") - 1, 0)

    def thinned(self, size: int) -> np.ndarray:
        """Points at even steps along the ROC curve, so that a rare class is drawn as finely as a common one."""
        events, rest = self.hits[-1], self.flagged[-1] - self.hits[-1]
        along = self.hits / (events or 1) + (self.flagged - self.hits) / (rest or 1)
        steps = np.searchsorted(along, np.linspace(0, along[-1], size)[:-1])
        return np.unique(np.append(steps, len(along) - 1))

    def drawn(self, points: np.ndarray, cases: Cases) -> Counts:
        """The counts at these points in every draw."""
        key = np.empty(len(self.order), np.intp)
        key[self.order] = np.repeat(np.arange(1, len(points)), np.diff(self.ends[points]))
        running = cases.tally(cases.weight, key, len(points)).cumsum(axis=2)
        return Counts(running[:, 0] + running[:, 1], running[:, 1])

    def bins(self, whole: bool) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """The gains table, by Enterprise Miner's rule, and the calibration bins, which join its bins in pairs."""
        total, depth = self.flagged[-1], np.arange(GAINS_BINS + 1) * 100 // GAINS_BINS
        edges = np.ceil(np.round(total * depth / 100, 4)) if whole else total * depth / 100
        hits = np.interp(edges, self.flagged, self.hits)
        scores = np.interp(edges, self.flagged, np.cumsum(np.diff(self.flagged, prepend=0) * self.cutoffs))
        weight, events, rate = np.diff(edges), np.diff(hits), ratio(self.hits[-1], total)
        gains = {
            "depth": depth[1:],
            "weight": weight,
            "events": events,
            "mean_score": ratio(np.diff(scores), weight),
            "lowest_score": self.cutoffs[np.searchsorted(self.flagged, edges[1:] * (1 - 1e-9))],
            "response": ratio(events, weight),
            "cumulative_response": ratio(hits, edges)[1:],
            "lift": ratio(events, weight * rate),
            "cumulative_lift": ratio(hits, edges * rate)[1:],
            "captured": ratio(events, hits[-1]),
            "cumulative_captured": ratio(hits, hits[-1])[1:],
        }
        weight, scores, hits = (
            np.diff(each[:: GAINS_BINS // CALIBRATION_BINS])[::-1] for each in (edges, scores, hits)
        )
        return gains, {"weight": weight, "predicted": ratio(scores, weight), "actual": ratio(hits, weight)}

    def top_gains(self, rows: float) -> dict[str, np.ndarray]:
        """The cumulative gains above the first bin, at each depth that holds a row or more of so many."""
        depth = TOP_DEPTHS[rows * TOP_DEPTHS >= 100]
        edges = self.flagged[-1] * depth / 100
        hits = np.interp(edges, self.flagged, self.hits)
        return {
            "depth": depth,
            "lowest_score": self.cutoffs[np.searchsorted(self.flagged, edges * (1 - 1e-9))],
            "cumulative_response": ratio(hits, edges),
            "cumulative_lift": ratio(hits * self.flagged[-1], edges * self.hits[-1]),
            "cumulative_captured": ratio(hits, self.hits[-1]),
        }

    def distribution(self) -> dict[str, np.ndarray]:
        """The weight of each class between the SCORE_EDGES."""
        points = np.append(self.at(SCORE_EDGES[:-1]), 0)
        weight, events = (np.abs(np.diff(each[points])) for each in (self.flagged, self.hits))
        others = np.maximum(weight - events, 0)
        return {"low": SCORE_EDGES[:-1], "high": SCORE_EDGES[1:], "events": events, "others": others}


def _running(amounts: np.ndarray, order: np.ndarray, ends: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(order) + 1)
    np.cumsum(amounts.take(order), out=sums[1:])
    return sums.take(ends)


def roc_auc(scores: np.ndarray, y: np.ndarray, weight: np.ndarray) -> float:
    """The area under the ROC curve, or NaN where a class is absent."""
    return float(Curve.of(scores, y, weight).counts.roc_auc()[0])
