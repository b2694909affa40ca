"""Joining neighbouring cells into the runs that best explain the target.

A cell is a row of sums: its weight, then the weight of each class, or else the sum of a standardised interval target.
"""

from collections.abc import Callable
from itertools import groupby
from typing import Literal

import numpy as np

# The log-likelihood that a cut must gain. Asking for a significant one makes coarse bins, which rank new rows worse.
PRICE = 0.2
PRICE_OF_TURN = 7  # chance gives a turn this much in about one input of a hundred

Trend = Literal["up", "down", "auto", "peak", "valley", "turn", "none"]
Cuts = tuple[float, list[int]]  # their worth, and the cells at which runs start
# The ways in which rates may go under each trend: up for 1, down for -1, and freely for 0.
PHASES: dict[Trend, list[tuple[int, ...]]] = {
    "up": [(1,)],
    "down": [(-1,)],
    "auto": [(1,), (-1,)],
    "peak": [(1, -1)],
    "valley": [(-1, 1)],
    "turn": [(1, -1), (-1, 1)],
    "none": [(0,)],
}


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


def follows(cells: np.ndarray, trend: Trend) -> bool:
    """Whether the cells' rates go as a trend allows."""
    steps = np.sign(np.diff(rates(cells[cells[:, 0] > 0])))
    way = [sign for sign, _ in groupby(steps[steps != 0])]
    return trend == "none" or any(
        way == [*phases] or (len(way) < 2 and set(way) <= set(phases)) for phases in PHASES[trend]
    )


def best_runs(
    cells: np.ndarray, most: int, allowed: Callable[[np.ndarray], np.ndarray], trend: Trend | None
) -> np.ndarray:
    """Each cell's run, among all ways to cut the cells into at most so many runs that are `allowed`.

    With no `trend`, the runs' rates only rise or only fall, unless a turn gains far more than chance would.
    """
    count = len(cells)
    running = np.vstack([np.zeros_like(cells[:1]), cells.cumsum(axis=0)])
    runs = np.triu(np.ones((count + 1,) * 2), 1)[..., None] * (running[None] - running[:, None])  # by start and end
    worth = np.where(allowed(runs) & (runs[..., 0] > 0), likelihood(runs) - PRICE, -np.inf)
    worth[0, count] = likelihood(running[-1]) - PRICE  # one run is always allowed
    rate = runs[..., -1] / np.maximum(runs[..., 0], 1e-300)
    steps = np.sign(rate[None] - rate[..., None])  # from run (i, j) to run (j, k)

    def best(trend: Trend) -> Cuts:
        return max((_best_cuts(worth, steps, min(most, count), phases) for phases in PHASES[trend]), key=_worth)

    if trend:
        chosen = best(trend)
    elif (free := best("none"))[0] - (chosen := best("auto"))[0] > PRICE_OF_TURN:
        turning = best("turn")
        chosen = max(
            chosen, (turning[0] - PRICE_OF_TURN, turning[1]), (free[0] - 2 * PRICE_OF_TURN, free[1]), key=_worth
        )
    return np.searchsorted(chosen[1], np.arange(count), side="right")


def _worth(cuts: Cuts) -> float:
    return cuts[0]


def _best_cuts(worth: np.ndarray, steps: np.ndarray, most: int, phases: tuple[int, ...]) -> Cuts:
    """By dynamic programming over the last run's phase, start and end."""
    count, against = len(worth) - 1, [np.where(sign * steps < 0, -np.inf, 0) for sign in phases]
    best = np.full((len(phases), *worth.shape), -np.inf)
    best[0, 0] = worth[0]
    found: list[Cuts] = [(worth[0, count], [])]
    earlier = []
    for _ in range(most - 1):
        reach = np.maximum.accumulate(best)  # a run may follow one of its own phase, or of the one before
        before = reach[..., None] + against
        earlier.append((before.argmax(axis=1), best < reach))
        best = before.max(axis=1) + worth
        phase, start = divmod(int(best[..., count].argmax()), count + 1)
        value, end, cuts = best[phase, start, count], count, list[int]()
        for starts, from_phase_before in reversed(earlier):
            cuts.insert(0, start)
            start, end = starts[phase, start, end], start
            phase -= int(from_phase_before[phase, start, end])
        found.append((value, cuts))
    return max(found, key=_worth)
