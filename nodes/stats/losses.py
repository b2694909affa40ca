"""How far probabilities are from the outcomes."""

import numpy as np

from nodes.stats.curve import roc_auc
from nodes.table import Target

LEAST = np.finfo(float).eps  # no probability counts as less, so that a sure miss has a finite loss


def log_losses(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's log loss, from the event's probability alone or from rows by levels."""
    by_level = probabilities.reshape(len(y), -1)
    if by_level.shape[1] == 1:
        of_actual = np.where(y == 1, by_level[:, 0], 1 - by_level[:, 0])
    else:
        of_actual = by_level[np.arange(len(y)), y]
    return -np.log(np.maximum(of_actual, LEAST))


def model_loss(target: Target, scores: np.ndarray, y: np.ndarray, weight: np.ndarray, ranked: bool = True) -> float:
    """For scores as rows by outputs: the mean squared error, the mean log loss, or for `ranked` events less the AUC."""
    if target.kind == "interval":
        return float(np.average((scores[:, 0] - y) ** 2, weights=weight))
    if target.kind == "binary" and ranked:
        return -roc_auc(scores[:, 0], y, weight)
    return float(np.average(log_losses(scores, y), weights=weight))
