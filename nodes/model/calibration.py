"""From a learner's outputs to true probabilities: one slope, and a shift for each level."""

import numpy as np

from nodes.stats.links import inverse_link

FEW_GROUPS = 20  # with fewer event groups, a free slope can come out upside down
LEAST_SLOPE = 0.02
STEADYING = 0.02  # a slight pull towards no change, which keeps the fit finite when the classes separate


def calibrate(outputs: np.ndarray, y: np.ndarray, weight: np.ndarray, event_groups: int) -> tuple[float, np.ndarray]:
    """The slope and shifts that fit these real rows best. The slope is positive, so the order of scores is kept."""
    binary = outputs.shape[1] == 1
    margins, weight = np.pad(outputs, ((0, 0), (int(binary), 0))), weight / weight.mean()
    slope, shift = _fit(margins, y, weight, None if event_groups >= FEW_GROUPS else 1.0)
    if slope < LEAST_SLOPE:
        slope, shift = _fit(margins, y, weight, LEAST_SLOPE)
    return slope, shift[1:] - shift[0] if binary else shift


def _fit(margins: np.ndarray, y: np.ndarray, weight: np.ndarray, slope: float | None) -> tuple[float, np.ndarray]:
    levels, rows = margins.shape[1], np.arange(len(y))
    home = np.array([1.0 if slope is None else slope, *[0.0] * levels])
    moving = slice(0 if slope is None else 1, None)
    theta, step, best = home, np.zeros(levels + 1), np.inf
    for _ in range(100):
        trial = theta + step
        p = inverse_link(trial[0] * margins + trial[1:], "softmax")
        loss = STEADYING * np.sum((trial - home) ** 2) / 2 - weight @ np.log(np.maximum(p[rows, y], 1e-300))
        if loss > best:
            step = step / 2
            continue
        theta, best = trial, loss
        spread, mass = margins - (p * margins).sum(axis=1, keepdims=True), p * weight[:, None]
        gradient = np.append(-weight @ spread[rows, y], mass.sum(axis=0) - np.bincount(y, weight, levels))
        hessian = STEADYING * np.eye(levels + 1)
        hessian[0, 0] += np.sum(mass * spread**2)
        hessian[0, 1:] = hessian[1:, 0] = (mass * spread).sum(axis=0)
        hessian[1:, 1:] += np.diag(mass.sum(axis=0)) - mass.T @ p
        gradient += STEADYING * (theta - home)
        step = np.zeros(levels + 1)
        step[moving] = -np.linalg.solve(hessian[moving, moving], gradient[moving])
        if -step @ gradient < 1e-8:
            break
    return float(theta[0]), theta[1:]
