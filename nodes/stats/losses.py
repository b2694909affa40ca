"""How far probabilities are from the outcomes."""

import numpy as np

LEAST = np.finfo(float).eps  # no probability counts as less, so that a sure miss has a finite loss


def log_losses(probabilities: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each row's log loss, from the event's probability alone or from rows by levels."""
    by_level = probabilities.reshape(len(y), -1)
    if by_level.shape[1] == 1:
        of_actual = np.where(y == 1, by_level[:, 0], 1 - by_level[:, 0])
    else:
        of_actual = by_level[np.arange(len(y)), y]
    return -np.log(np.maximum(of_actual, LEAST))
