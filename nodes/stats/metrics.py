"""Every metric of the comparison. To add one, add a record to METRICS."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from nodes.stats.cases import ratio
from nodes.stats.curve import Counts
from nodes.stats.losses import log_losses
from nodes.stats.scored import Scored
from nodes.table import TargetKind

BINARY: tuple[TargetKind, ...] = ("binary",)
CLASSES: tuple[TargetKind, ...] = ("binary", "multiclass")
INTERVAL: tuple[TargetKind, ...] = ("interval",)
POSITIVE, UNBOUNDED = (0, math.inf), (-math.inf, math.inf)


@dataclass(frozen=True)
class Metric:
    """A column of comparison.csv. One that has a direction can pick the champion."""

    name: str
    label: str  # in the report
    target_kinds: tuple[TargetKind, ...]
    better: Literal["higher", "lower"] | None
    compute: Callable[[Scored], Any]  # its value, alone or before its draws; None where it does not apply
    range: tuple[float, float] = (0, 1)  # its intervals stay within this
    is_maximum: bool = False  # it is the greatest of many gaps, so chance inflates it

    @property
    def sign(self) -> int:
        """What turns it, or a difference in it, so that more is better."""
        return -1 if self.better == "lower" else 1


def _balanced_accuracy(s: Scored) -> np.ndarray:
    return s.macro(s.confusion.recall) * (1 if s.confusion.levels_present > 1 else np.nan)


def _g_mean(s: Scored) -> np.ndarray:
    present = s.confusion.levels_present
    return np.nanprod(s.trusted(s.confusion.recall) ** (1 / max(present, 1)), axis=1) * (1 if present > 1 else np.nan)


def _mcc(s: Scored) -> np.ndarray:
    counts = s.confusion
    spreads = [np.vecdot(side, side.sum(axis=1, keepdims=True) - side) for side in (counts.actual, counts.predicted)]
    agreement = counts.right.sum(axis=1) * counts.total - np.vecdot(counts.actual, counts.predicted)
    return ratio(agreement, np.sqrt(spreads[0] * spreads[1]))


def _lift_10(s: Scored) -> np.ndarray:
    [ranking] = s.rankings
    return ranking.measure(lambda counts: counts.recall(0.1) * 10, exact=ranking.gains["cumulative_lift"][1:2])


def _ks_cutoff(s: Scored) -> float:
    curve = s.rankings[0].curve
    return curve.cutoffs[np.abs(curve.counts.apart()[0]).argmax()] if curve.counts.ks()[0] > 0 else np.nan


def _brier(s: Scored) -> np.ndarray:
    if s.kind == "binary":
        return s.cases.mean((s.scores - s.cases.label) ** 2)
    return s.cases.mean(np.vecdot(s.scores, s.scores) - 2 * s.scores[np.arange(len(s.scores)), s.cases.label] + 1)


def _mean_probability(s: Scored) -> np.ndarray:
    return ratio(s.cases.weight @ s.scores, s.rankings[0].curve.flagged[-1])


def _r2(s: Scored) -> np.ndarray:
    centred = s.cases.y - s.cases.y[0]
    return 1 - ratio(s.cases.mean(s.errors**2), s.cases.mean(centred**2) - s.cases.mean(centred) ** 2)


def _amount(unit: str) -> Callable[[Scored], np.ndarray | None]:
    return lambda s: s.cases.mean(s.amounts[unit]) if unit in s.amounts else None


METRICS = {
    metric.name: metric
    for metric in [
        # At the model's own decisions.
        Metric("precision", "precision", CLASSES, "higher", lambda s: s.of_event(s.confusion.precision)),
        Metric("recall", "recall", CLASSES, "higher", lambda s: s.of_event(s.confusion.recall)),
        Metric("f1", "F1", CLASSES, "higher", lambda s: s.of_event(s.confusion.f1)),
        Metric("specificity", "specificity", BINARY, "higher", lambda s: s.confusion.recall[:, 0]),
        Metric("flagged", "flagged", BINARY, None, lambda s: ratio(s.confusion.predicted[:, 1], s.confusion.total)),
        Metric("event_rate", "event rate", BINARY, None, lambda s: ratio(s.confusion.actual[:, 1], s.confusion.total)),
        Metric("misclassification", "misclassification", CLASSES, "lower", lambda s: 1 - s.confusion.accuracy),
        Metric("accuracy", "accuracy", CLASSES, "higher", lambda s: s.confusion.accuracy),
        Metric(
            "majority_accuracy",
            "accuracy of always guessing",
            CLASSES,
            None,
            lambda s: ratio(s.confusion.actual.max(axis=1), s.confusion.total),
        ),
        Metric("balanced_accuracy", "balanced accuracy", CLASSES, "higher", _balanced_accuracy),
        Metric("g_mean", "G-mean", CLASSES, "higher", _g_mean),
        Metric("mcc", "MCC", CLASSES, "higher", _mcc, (-1, 1)),
        Metric("recall[{level}]", "recall of {level}", CLASSES, None, lambda s: s.confusion.recall[0]),
        # Of the order of the scores.
        Metric("roc_auc", "ROC AUC", CLASSES, "higher", lambda s: s.ranked(Counts.roc_auc)),
        Metric("pr_auc", "PR AUC", CLASSES, "higher", lambda s: s.ranked(Counts.pr_auc)),
        Metric("ks", "KS", BINARY, "higher", lambda s: s.ranked(Counts.ks), is_maximum=True),
        Metric("lift_10", "lift at 10%", BINARY, "higher", _lift_10, POSITIVE),
        Metric("gini", "Gini", BINARY, "higher", lambda s: 2 * s.ranked(Counts.roc_auc) - 1, (-1, 1)),
        Metric("ks_cutoff", "KS cutoff", BINARY, None, _ks_cutoff),
        Metric("cutoff", "cutoff", BINARY, None, lambda s: np.nan if s.cutoff is None else s.cutoff),
        # Of the probabilities.
        Metric("brier", "Brier", CLASSES, "lower", _brier, POSITIVE),
        Metric(
            "log_loss",
            "log loss",
            CLASSES,
            "lower",
            lambda s: s.cases.mean(log_losses(s.scores, s.cases.label)),
            POSITIVE,
        ),
        Metric("mean_probability", "mean probability", BINARY, None, _mean_probability),
        Metric("calibration_slope", "calibration slope", BINARY, None, lambda s: s.calibration_slope),
        Metric("calibration_intercept", "calibration intercept", BINARY, None, lambda s: s.calibration_intercept),
        # Of an interval target.
        Metric("rmse", "RMSE", INTERVAL, "lower", lambda s: np.sqrt(s.cases.mean(s.errors**2)), POSITIVE),
        Metric("mae", "MAE", INTERVAL, "lower", lambda s: s.cases.mean(np.abs(s.errors)), POSITIVE),
        Metric("r2", "R²", INTERVAL, "higher", _r2, (-math.inf, 1)),
        Metric("bias", "bias", INTERVAL, None, lambda s: s.cases.mean(s.errors)),
        Metric("max_error", "max error", INTERVAL, None, lambda s: np.abs(s.errors).max()),
        # Where the flow states amounts.
        Metric("cost", "cost", CLASSES, "lower", _amount("cost"), UNBOUNDED),
        Metric("profit", "profit", CLASSES, "higher", _amount("profit"), UNBOUNDED),
    ]
}
# These have intervals in comparison.csv, and the first picks the champion by default.
HEADLINE = {
    "binary": ("roc_auc", "pr_auc", "ks", "brier", "log_loss", "misclassification", "precision", "recall", "f1"),
    "multiclass": ("log_loss", "roc_auc", "pr_auc", "misclassification", "balanced_accuracy", "f1"),
    "interval": ("rmse", "mae", "r2"),
}


def measure(scored: Scored) -> dict[str, np.ndarray]:
    """Every metric that applies. One whose name holds `{level}` gives a value for each level."""
    found = {}
    for metric in METRICS.values():
        if scored.kind not in metric.target_kinds or (values := metric.compute(scored)) is None:
            continue
        if "{level}" in metric.name:
            for level, value in zip(scored.cases.target.levels, values, strict=True):
                found[metric.name.format(level=level)] = np.atleast_1d(value)
        else:
            found[metric.name] = np.atleast_1d(values)
    return found
