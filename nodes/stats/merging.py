"""Joining neighbouring cells into the runs that best explain the target.

A cell is a row of sums: its weight, then the weight of each class, or else the sum of a standardised interval target.
"""

from collections.abc import Callable

import numpy as np

PRICE = 1.92  # the log-likelihood that a cut must gain: a chi-square of 3.84, which is the 5% level


def likelihood(cells: np.ndarray) -> np.ndarray:
    """The log-likelihood of each cell's rows, given the cell's own rates or mean."""
    weight, sums = np.maximum(cells[..., :1], 1e-300), cells[..., 1:]
    if sums.shape[-1] == 1:
        return (sums**2 / weight / 2).sum(axis=-1)
    return (sums * np.log(np.maximum(sums / weight, 1e-300))).sum(axis=-1)


def gain(cells: np.ndarray) -> float:
    """What telling these cells apart adds to the log-likelihood."""
    return float(likelihood(cells).sum() - likelihood(cells.sum(axis=0)))


def rates(cells: np.ndarray) -> np.ndarray:
    """The event rate or the mean. With several classes, the position along the way in which cells differ most."""
    shares = cells[:, 1:] / cells[:, :1]
    if shares.shape[1] <= 2:
        return shares[:, -1]
    spread = (shares - np.average(shares, axis=0, weights=cells[:, 0])) * np.sqrt(cells[:, :1])
    direction = np.linalg.svd(spread, full_matrices=False)[2][0]
    return shares @ direction * np.sign(direction[np.abs(direction).argmax()])


def best_runs(cells: np.ndarray, most: int, allowed: Callable[[np.ndarray], np.ndarray], monotone: bool) -> np.ndarray:
    """Each cell's run, among all ways to cut the cells into at most so many runs that are `allowed`."""
    count = len(cells)
    running = np.vstack([np.zeros_like(cells[:1]), cells.cumsum(axis=0)])
    runs = np.triu(np.ones((count + 1,) * 2), 1)[..., None] * (running[None] - running[:, None])  # by start and end
    worth = np.where(allowed(runs) & (runs[..., 0] > 0), likelihood(runs) - PRICE, -np.inf)
    rate = runs[..., -1] / np.maximum(runs[..., 0], 1e-300)
    found: list[tuple[float, list[int]]] = [(float(likelihood(running[-1])) - PRICE, [])]
    for sign in (1, -1) if monotone else (0,):
        follows = sign * (rate[None] - rate[..., None]) >= 0  # whether run (j, k) may come after run (i, j)
        best = np.where(np.arange(count + 1)[:, None] == 0, worth, -np.inf)  # by the start and end of the last run
        earlier = []
        for _ in range(min(most, count) - 1):
            before = np.where(follows, best[..., None], -np.inf)
            earlier.append(before.argmax(axis=0))
            best = before.max(axis=0) + worth
            cuts = [count, int(best[:, count].argmax())]
            for starts in reversed(earlier[1:]):
                cuts.append(starts[cuts[-1], cuts[-2]])
            found.append((best[cuts[1], count], cuts[:0:-1]))
    return np.searchsorted(max(found, key=lambda each: each[0])[1], np.arange(count), side="right")
