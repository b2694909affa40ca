"""How far probabilities can be taken at their word."""

import numpy as np

from nodes.stats.cases import Cases
from nodes.stats.linear import logistic
from nodes.stats.newton import inverse, minimise

BINS = 4096


def calibration_line(log_odds: np.ndarray, cases: Cases) -> tuple[float, float]:
    """The slope of a logistic regression on the log odds, and its intercept when the slope is held at 1.

    Rows of one class whose log odds all but agree are merged first, so the fit takes the same time for any row count.
    """
    low, span = log_odds.min(), np.ptp(log_odds)
    cell = ((log_odds - low) * ((BINS - 1) / (span or 1))).astype(np.intp) * 2 + cases.label
    weight = np.bincount(cell, cases.weight)
    filled = np.flatnonzero(weight)
    x, y, weight = np.bincount(cell, cases.weight * log_odds)[filled] / weight[filled], filled % 2, weight[filled]
    events, others, ones = x[y == 1], x[y == 0], np.ones_like(x)
    slope = intercept = np.nan
    if len(events) and len(others):
        intercept = _logistic(ones[None], x, y, weight)[0]
        if events.min() < others.max() - 1e-9 and others.min() < events.max() - 1e-9:  # or else it has no bound
            slope = _logistic(np.stack([ones, x - x.mean()]), 0 * x, y, weight)[1]
    return slope, intercept


def _logistic(x: np.ndarray, offset: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The coefficients of the rows of `x`, or NaN where they do not settle."""

    def propose(beta: np.ndarray) -> tuple[float, np.ndarray, bool, np.ndarray]:
        losses, slopes, curvature = logistic((beta @ x + offset)[:, None], y[:, None])
        step = -inverse((x * (weight * curvature(0, 0))) @ x.T) @ (x @ (weight * slopes[:, 0]))
        return weight @ losses, step, np.abs(step).max() < 1e-5, beta + step

    beta, converged = minimise(propose, np.zeros(len(x)))
    return beta if converged else np.full(len(x), np.nan)
