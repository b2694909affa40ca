"""From a learner's outputs to true probabilities: one slope, and a shift for each level."""

import numpy as np

from nodes.stats.links import inverse_link
from nodes.stats.losses import log_losses
from nodes.stats.newton import minimise

FEW_GROUPS = 20  # with fewer event groups, a free slope can come out upside down
LEAST_SLOPE = 0.02
STEADYING = 0.02  # a slight pull towards no change, which keeps the fit finite when the classes separate


def calibrate(outputs: np.ndarray, y: np.ndarray, weight: np.ndarray, event_groups: int) -> tuple[float, np.ndarray]:
    """The slope and shifts that fit these real rows best. The slope is positive, so the order of scores is kept."""
    binary = outputs.shape[1] == 1
    margins, weight = np.insert(outputs, 0, 0, axis=1) if binary else outputs, weight / weight.mean()
    slope, shift = _fit(margins, y, weight, None if event_groups >= FEW_GROUPS else 1.0)
    if slope < LEAST_SLOPE:
        slope, shift = _fit(margins, y, weight, LEAST_SLOPE)
    return slope, shift[1:] - shift[0] if binary else shift


def _fit(margins: np.ndarray, y: np.ndarray, weight: np.ndarray, slope: float | None) -> tuple[float, np.ndarray]:
    """The slope, unless it is given, and a shift for each level. The levels share the slope, unlike a regression's."""
    levels, rows = margins.shape[1], np.arange(len(y))
    home = np.array([1.0 if slope is None else slope, *[0.0] * levels])
    moving = slice(0 if slope is None else 1, None)

    def propose(theta: np.ndarray) -> tuple[float, np.ndarray, bool, np.ndarray]:
        p = inverse_link(theta[0] * margins + theta[1:], "softmax")
        loss = STEADYING * np.sum((theta - home) ** 2) / 2 + weight @ log_losses(p, y)
        spread, mass = margins - (p * margins).sum(axis=1, keepdims=True), p * weight[:, None]
        gradient = np.append(-weight @ spread[rows, y], mass.sum(axis=0) - np.bincount(y, weight, levels))
        gradient += STEADYING * (theta - home)
        hessian = STEADYING * np.eye(levels + 1)
        hessian[0, 0] += np.sum(mass * spread**2)
        hessian[0, 1:] = hessian[1:, 0] = (mass * spread).sum(axis=0)
        hessian[1:, 1:] += np.diag(mass.sum(axis=0)) - mass.T @ p
        step = np.zeros(levels + 1)
        step[moving] = -np.linalg.solve(hessian[moving, moving], gradient[moving])
        return loss, step, -step @ gradient < 1e-8, theta

    theta, _ = minimise(propose, home)
    return float(theta[0]), theta[1:]
