"""The tables that a validation committee asks for. A flagged row counts as declined, and an event as bad."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from nodes.assess.evaluation import Evaluation, Rows
from nodes.model.predictor import PointScale
from nodes.stats.cases import Cases, ratio
from nodes.stats.curve import Curve
from nodes.stats.design import OTHER
from nodes.stats.scored import Scored
from nodes.stats.stability import stability

APPROVAL_STEPS = 20
MOST_PERIODS, BANDS_OF_TIME = 24, 12
FEWEST_TO_COMPARE = 30  # rows, in the segment that the others are set against
SWAPS = ("both approve", "swapped in", "swapped out", "both decline")


def approvals(scored: Scored, scale: PointScale | None) -> Rows:
    """The bad rate among the approved, as more and more are; `own` marks the model's cutoff."""
    curve = scored.rankings[0].curve
    total, bads = curve.flagged[-1], curve.hits[-1]
    own = curve.at(np.array([] if scored.cutoff is None else [scored.cutoff]))
    points = np.union1d(_nearest(curve, np.arange(APPROVAL_STEPS) / APPROVAL_STEPS), own)[::-1]
    flagged, hits = curve.flagged[points], curve.hits[points]
    cutoffs = np.where(points > 0, curve.cutoffs[points], np.nan)
    return {
        "approved_share": 1 - flagged / total,
        "bad_rate": ratio(bads - hits, total - flagged),
        "bad_rate_of_declined": ratio(hits, flagged),
        "cutoff": cutoffs,
        **({"cutoff_points": scale.of(cutoffs)} if scale else {}),
        "own": np.isin(points, own),
    }


def _nearest(curve: Curve, shares: np.ndarray) -> np.ndarray:
    """The points that come nearest to flagging these shares of the rows. Equal scores are never parted."""
    return np.interp(shares * curve.flagged[-1], curve.flagged, np.arange(len(curve.flagged))).round().astype(int)


def grade_limits(stated: int | list[float] | dict[str, float], training_scores: np.ndarray) -> dict[str, float]:
    """Each grade's name and highest probability. The last reaches 1."""
    if isinstance(stated, int):
        stated = list(map(float, np.quantile(training_scores, np.arange(1, stated) / stated)))
    if isinstance(stated, list):
        return {str(number): limit for number, limit in enumerate(sorted({*stated, 1.0}), 1)}
    return stated if max(stated.values()) == 1 else stated | {OTHER: 1.0}


def grades(scored: Scored, limits: Mapping[str, float], scale: PointScale | None) -> Rows:
    """Each grade's outcomes, and the binomial chance of so many events or more if its probabilities are true."""
    from scipy.special import betainc

    cases, highest = scored.cases, np.array(list(limits.values()))
    grade = np.searchsorted(highest, scored.scores)
    rows, events, weight, hits, expected, squares = (
        np.bincount(grade, each, len(highest))
        for each in (
            cases.count,
            cases.count * cases.y,
            cases.weight,
            cases.weight * cases.y,
            cases.weight * scored.scores,
            cases.weight**2 / cases.count,
        )
    )
    rate, probability = ratio(hits, weight), ratio(expected, weight)
    trials = ratio(weight**2, squares)  # uneven weights make the rows count as fewer
    chance = np.where(rate == 0, 1, betainc(rate * trials, (1 - rate) * trials + 1, probability))
    return {
        "grade": np.array(list(limits)),
        "highest_probability": highest,
        **({"limit_points": np.array([_riskiest(scale, each) for each in highest])} if scale else {}),
        "rows": rows.round(),
        "share": weight / weight.sum(),
        "events": events.round(),
        "mean_probability": probability,
        "event_rate": rate,
        "p_value": chance,
    }


def _riskiest(scale: PointScale, highest: float) -> float:
    """The riskiest points that a grade holds."""
    if highest == 1:
        return np.nan
    return scale.of_cutoff(highest + 1e-9) - np.sign(scale.factor) if scale.whole else scale.of_cutoff(highest)


def periods_of(time: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Each row's period, and their names in order: days, months, quarters or years, or values or bands of a number."""
    if time.dtype.kind == "M":
        distinct, row = np.unique(time.astype("datetime64[D]"), return_inverse=True)
        spans = [pd.DatetimeIndex(distinct).to_period(unit) for unit in "DMQY"]
        codes, found = pd.factorize(next((each for each in spans if each.nunique() <= MOST_PERIODS), spans[-1]))
        return codes[row], list(found.astype(str))
    ends = np.unique(time)
    if len(ends) <= MOST_PERIODS:
        return np.searchsorted(ends, time), [f"{end:.15g}" for end in ends]
    ends = np.unique(np.quantile(time, np.arange(1, BANDS_OF_TIME + 1) / BANDS_OF_TIME, method="lower"))
    return np.searchsorted(ends, time), [f"<= {end:.6g}" for end in ends]


def by_period(scored: Scored, period: np.ndarray, names: list[str], training_scores: np.ndarray) -> Iterator[Rows]:
    """Each period's ranking and calibration, and how far its scores have moved from the training rows'."""
    deciles = np.unique(np.quantile(training_scores, np.arange(1, 10) / 10, method="lower"))

    def counted(scores: np.ndarray) -> np.ndarray:
        return np.bincount(np.searchsorted(deciles, scores), minlength=len(deciles) + 1)

    before = counted(training_scores)
    for code in np.unique(period):
        cases, scores = scored.cases.take(period == code), scored.scores[period == code]
        counts, (index, drift) = Curve.of(scores, cases.y, cases.weight).counts, stability(before, counted(scores))
        rate, probability = np.average([cases.y, scores], axis=1, weights=cases.weight)
        yield {
            "period": names[code],
            "rows": cases.rows.sum(),
            "events": cases.rows[1],
            "event_rate": rate,
            "mean_probability": probability,
            "roc_auc": counts.roc_auc()[0],
            "ks": counts.ks()[0],
            "psi": index,
            "drift": drift,
        }


def adverse_impact(segments: list[Rows]) -> list[Rows]:
    """The segments' rows, each with its rates against those of its column's segment that is flagged least."""
    compared = []
    for row in segments:
        peers = [each for each in segments if each["column"] == row["column"]]
        large = [each for each in peers if each["rows"] >= FEWEST_TO_COMPARE] or peers
        least = np.fmin.reduce([each["flagged"] for each in large])
        ratios = {
            "flag_ratio": ratio(row["flagged"], least),
            "adverse_impact_ratio": ratio(1 - row["flagged"], 1 - least),
        }
        compared.append(row | {name: float(value) for name, value in ratios.items()})
    return compared


def swap_sets(validation: Mapping[str, Evaluation], against: str) -> Iterator[Rows]:
    """Whom each model treats otherwise than one of them does, when both decline as many rows as that one does."""
    share = np.array([validation[against]["flagged"]])

    def declined(evaluation: Evaluation) -> np.ndarray:
        assert evaluation.scored
        curve = evaluation.scored.rankings[0].curve
        return evaluation.scored.scores >= curve.cutoffs[_nearest(curve, share)]

    theirs = declined(validation[against])
    for name, evaluation in validation.items():
        if name != against:
            yield {"model": name, "against": against} | _by_swap(evaluation.cases, 2 * declined(evaluation) + theirs)


def _by_swap(cases: Cases, swap: np.ndarray) -> Rows:
    rows, weight, bads = (np.bincount(swap, each, 4) for each in (cases.count, cases.weight, cases.weight * cases.y))
    return {
        "set": np.array(SWAPS),
        "rows": rows.round(),
        "share": weight / weight.sum(),
        "bad_rate": ratio(bads, weight),
    }
