"""One model's figures and tables on one set of cases."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from nodes.stats.cases import Cases, ratio
from nodes.stats.curve import Counts, Curve
from nodes.stats.reliability import calibration_line

Rows: TypeAlias = dict[str, Any]  # some rows of a frame: columns, and lone values that hold for them all

POINTS = 200
POINTS_PER_LEVEL = 50
EPSILON = np.finfo(float).eps


@dataclass(eq=False)
class Evaluation:
    cases: Cases
    metrics: dict[str, np.ndarray] = field(default_factory=dict)  # the exact value, then any draws
    frames: defaultdict[str, list[Rows]] = field(default_factory=lambda: defaultdict(list))  # by Assessment's field
    equal_recall: Callable[[float], np.ndarray] | None = None  # recall when a given share of the rows is flagged

    def __getitem__(self, name: str) -> float:
        return float(self.metrics[name][0])

    def margin(self, name: str) -> float:
        return self.cases.margin(self.metrics[name])

    def note(self, **metrics: Any) -> None:
        self.metrics |= {name: np.atleast_1d(value) for name, value in metrics.items()}


@dataclass(frozen=True, eq=False)
class RowAmounts:
    """Each row's cost or profit: as decided, and where a cutoff could decide, if left alone and if flagged."""

    unit: str
    decided: np.ndarray
    sides: tuple[np.ndarray, ...] = ()


def measure(
    cases: Cases,
    scores: np.ndarray,
    predicted: np.ndarray,
    cutoff: float | None = None,
    amounts: RowAmounts | None = None,
) -> Evaluation:
    evaluation = Evaluation(cases)
    if cases.target.kind == "interval":
        _errors(evaluation, scores)
        return evaluation
    _classified(evaluation, predicted)
    if cases.target.kind == "binary":
        _binary(evaluation, scores, cutoff, amounts)
    else:
        _multiclass(evaluation, scores)
    if amounts:
        evaluation.note(**{amounts.unit: cases.mean(amounts.decided)})
    return evaluation


def _errors(evaluation: Evaluation, scores: np.ndarray) -> None:
    cases = evaluation.cases
    error, centred = scores - cases.y, cases.y - cases.y[0]
    squared, variance = cases.mean(error**2), cases.mean(centred**2) - cases.mean(centred) ** 2
    evaluation.note(rmse=np.sqrt(squared), mae=cases.mean(np.abs(error)), r2=1 - ratio(squared, variance))
    evaluation.note(bias=cases.mean(error), max_error=np.abs(error).max())
    _binned(evaluation, Curve.of(scores, cases), cases.target.name)


def _classified(evaluation: Evaluation, predicted: np.ndarray) -> None:
    """All that follows from the confusion matrix."""
    cases, levels = evaluation.cases, evaluation.cases.target.levels
    confusion = cases.tally(cases.weight, predicted, len(levels))
    right, actual, called = np.einsum("dkk->dk", confusion), confusion.sum(axis=2), confusion.sum(axis=1)
    total = actual.sum(axis=1)
    each = {"precision": ratio(right, called), "recall": ratio(right, actual), "f1": ratio(2 * right, actual + called)}
    accuracy, recall = ratio(right.sum(axis=1), total), each["recall"]
    if cases.target.kind == "binary":
        evaluation.note(**{name: values[:, 1] for name, values in each.items()}, specificity=recall[:, 0])
        evaluation.note(flagged=ratio(called[:, 1], total), event_rate=ratio(actual[:, 1], total))
    else:
        evaluation.note(**{name: _macro(values, cases) for name, values in each.items()})
    present = int(np.count_nonzero(actual[0]))
    comparable = 1.0 if present > 1 else np.nan
    spreads = [np.vecdot(side, side.sum(axis=1, keepdims=True) - side) for side in (actual, called)]
    evaluation.note(
        misclassification=1 - accuracy,
        accuracy=accuracy,
        majority_accuracy=ratio(actual.max(axis=1), total),
        balanced_accuracy=comparable * _macro(recall, cases),
        g_mean=comparable * np.nanprod(_trusted(recall, cases) ** (1 / max(present, 1)), axis=1),
        mcc=ratio(right.sum(axis=1) * total - np.vecdot(actual, called), np.sqrt(spreads[0] * spreads[1])),
    )
    evaluation.note(**{f"recall[{level}]": recall[0, index] for index, level in enumerate(levels)})
    pairs = {"actual": np.repeat(levels, len(levels)), "predicted": np.tile(levels, len(levels))}
    evaluation.frames["confusion"].append(pairs | {"weight": confusion[0].ravel()})
    by_name = {name: values[0] for name, values in each.items()}
    evaluation.frames["classes"].append({"level": np.array(levels), "rows": cases.rows} | by_name)


def _binary(evaluation: Evaluation, scores: np.ndarray, cutoff: float | None, amounts: RowAmounts | None) -> None:
    cases, curve = evaluation.cases, Curve.of(scores, evaluation.cases)
    points, exact = curve.thinned(POINTS), curve.counts
    drawn = None if cases.block is None else curve.drawn(points, cases)

    def recall(share: float) -> np.ndarray:
        return _centred(exact.recall(share), drawn.recall(share)) if drawn else exact.recall(share)

    evaluation.equal_recall = recall
    evaluation.note(**_ranking(curve, drawn))
    widest = np.abs(exact.apart()[0]).argmax()
    lift = _tables(evaluation, curve, points, cases, cutoff, amounts)["cumulative_lift"][1]
    evaluation.note(
        lift_10=_centred(lift, drawn.recall(0.1) * 10) if drawn else lift,
        gini=2 * evaluation.metrics["roc_auc"] - 1,
        ks_cutoff=curve.cutoffs[widest] if evaluation["ks"] > 0 else np.nan,
        cutoff=np.nan if cutoff is None else cutoff,
    )
    log_event, log_other = np.log(np.maximum(scores, EPSILON)), np.log(np.maximum(1 - scores, EPSILON))
    log_odds = log_event - log_other
    evaluation.note(
        brier=cases.mean((scores - cases.label) ** 2), log_loss=-cases.mean(log_other + cases.label * log_odds)
    )
    evaluation.note(
        mean_probability=ratio(cases.weight @ scores, curve.flagged[-1]), **calibration_line(log_odds, cases)
    )


def _multiclass(evaluation: Evaluation, scores: np.ndarray) -> None:
    cases, rankings = evaluation.cases, []
    for level in range(cases.classes):
        alone = cases.against_rest(level)
        curve = Curve.of(scores[:, level], alone)
        points = curve.thinned(POINTS_PER_LEVEL)
        rankings.append(_ranking(curve, None if cases.block is None else curve.drawn(points, alone)))
        _tables(evaluation, curve, points, alone)
    for name in ("roc_auc", "pr_auc"):
        evaluation.metrics[name] = _macro(np.transpose([each[name] for each in rankings]), cases)
    of_actual = scores[np.arange(len(scores)), cases.label]
    evaluation.note(
        brier=cases.mean(np.vecdot(scores, scores) - 2 * of_actual + 1),
        log_loss=-cases.mean(np.log(np.maximum(of_actual, EPSILON))),
    )

    def recall(_: float) -> np.ndarray:
        """With several classes, the equal choice is the one that treats them as equally common."""
        evened = (scores / np.where(cases.totals[0] > 0, cases.totals[0], np.inf)).argmax(axis=1)
        return _macro(ratio(cases.tally(cases.weight * (evened == cases.label))[:, :, 0], cases.totals), cases)

    evaluation.equal_recall = recall


def _ranking(curve: Curve, drawn: Counts | None) -> dict[str, np.ndarray]:
    exact = curve.counts.ranking()
    return {name: _centred(exact[name], values) for name, values in drawn.ranking().items()} if drawn else exact


def _tables(
    evaluation: Evaluation,
    curve: Curve,
    points: np.ndarray,
    cases: Cases,
    cutoff: float | None = None,
    amounts: RowAmounts | None = None,
) -> Rows:
    """Add one level's curve, distribution and bins, and return its gains."""
    level, cutoffs = cases.target.levels[1], curve.cutoffs[points]
    if cutoff is not None:
        cutoffs = np.union1d(cutoffs, [cutoff])[::-1]
        points = curve.at(cutoffs)
    tp = curve.hits[points]
    fp = np.maximum.accumulate(curve.flagged[points] - tp)
    part_rows = {"level": level, "cutoff": cutoffs, "tp": tp, "fp": fp, "fn": tp[-1] - tp, "tn": fp[-1] - fp}
    part_rows["own"] = cutoffs == (np.nan if cutoff is None else cutoff)
    if amounts and amounts.sides:
        alone, flagged = (cases.weight * side for side in amounts.sides)
        part_rows[amounts.unit] = ratio(alone.sum() + curve.running(flagged - alone, points), curve.flagged[-1])
    evaluation.frames["curves"].append(part_rows)
    evaluation.frames["distributions"].append({"level": level} | curve.distribution())
    return _binned(evaluation, curve, level)


def _binned(evaluation: Evaluation, curve: Curve, level: str) -> Rows:
    gains, calibration = curve.bins(evaluation.cases.whole)
    evaluation.frames["gains"].append({"level": level} | gains)
    evaluation.frames["calibration"].append({"level": level} | calibration)
    return gains


def _centred(exact: np.ndarray, binned: np.ndarray) -> np.ndarray:
    """Draws worked out on a thinned curve, moved to stand about the exact figure."""
    return exact + (binned - binned[0])


def _trusted(by_level: np.ndarray, cases: Cases) -> np.ndarray:
    """No draws where a level is scarce: its one or two rows would look certain, and count as much as any level."""
    return by_level[:1] if cases.scarce else by_level


def _macro(by_level: np.ndarray, cases: Cases) -> np.ndarray:
    """The mean over the levels for which the figure exists."""
    by_level = _trusted(by_level, cases)
    return ratio(np.nansum(by_level, axis=1), np.count_nonzero(~np.isnan(by_level), axis=1))
