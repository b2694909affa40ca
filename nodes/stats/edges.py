"""Where to cut a number. `ranked` are its values in order, and `running` the weight up to each."""

import math

import numpy as np

TAILS = (0.01, 0.025, 0.975, 0.99)  # further quantiles, since a rare event's risk often lies at the ends
FEWEST_ROWS = 20  # in a group
MOST_CODES = 4  # at either end of a number's range
FEWEST_VALUES = 8  # of an amount, before one far above them is taken for a code
NOISE = 1e-13  # values closer than this share of their size differ by rounding alone
LEEWAY = 0.4  # of the way to the next quantile, within which an edge may move to be round


def round_edges(ranked: np.ndarray, running: np.ndarray, count: int) -> list[float]:
    """Round numbers near so many quantiles and in the tails, and on both sides of each very common value."""
    distinct, sizes = _distinct(ranked)
    shares = np.union1d(np.arange(1, count) / count, TAILS)
    gaps = np.diff(shares, prepend=0, append=1)
    lows, aims, highs = (
        _lows(ranked, running, each) for each in (shares - LEEWAY * gaps[:-1], shares, shares + LEEWAY * gaps[1:])
    )
    common = (sizes >= FEWEST_ROWS) & ((sizes >= 3 * np.median(sizes)) | (len(sizes) <= count))
    spikes = np.flatnonzero(common)[np.argsort(-sizes[common], kind="stable")[:count]]
    beside = distinct[np.append(spikes, np.maximum(spikes - 1, 0))]
    lows, aims, highs = (np.append(each, beside) for each in (lows, aims, highs))
    after = np.searchsorted(distinct, highs, side="right")
    inside = after < len(distinct)
    windows = {*zip(lows[inside].tolist(), aims[inside].tolist(), distinct[after[inside]].tolist(), strict=True)}
    return sorted({_roundest(*window) for window in windows})


def special_codes(ranked: np.ndarray) -> list[float]:
    """Common whole numbers that stand apart from an amount: a few negative ones, or a few far above the rest."""
    distinct, sizes = _distinct(ranked)
    negative = int(np.searchsorted(distinct, 0))
    if negative > min(MOST_CODES, (len(distinct) - 1) / 3):
        negative = 0
    highest = range(len(distinct) - 1, max(len(distinct) - MOST_CODES, negative + FEWEST_VALUES) - 1, -1)
    far = [at for at in highest if distinct[at] - distinct[at - 1] > distinct[at - 1] - distinct[negative]]
    apart = np.r_[:negative, min(far, default=len(distinct)) : len(distinct)]
    if (distinct[apart] % 1).any():
        return []
    return distinct[apart].tolist() if sizes[apart].max(initial=0) >= FEWEST_ROWS else []


def quantile_edges(ranked: np.ndarray, running: np.ndarray, count: int) -> list[float]:
    """For up to so many cells of about equal weight."""
    return _cuts_above(_lows(ranked, running, np.arange(1, count) / count), ranked)


def width_edges(ranked: np.ndarray, count: int) -> list[float]:
    """For so many cells of equal width."""
    if ranked[0] == ranked[-1]:
        return []
    edges = np.array([float(f"{edge:.12g}") for edge in np.linspace(ranked[0], ranked[-1], count + 1)[1:-1]])
    slack = NOISE * np.abs(edges)
    taken = np.searchsorted(ranked, edges - slack) < np.searchsorted(ranked, edges + slack, side="right")
    return sorted({*edges[~taken].tolist(), *_cuts_above(edges[taken], ranked)})


def _distinct(ranked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = np.flatnonzero(np.append(True, ranked[1:] != ranked[:-1]))
    return ranked[starts], np.diff(starts, append=len(ranked))


def _roundest(low: float, aim: float, high: float) -> float:
    """The roundest number that is at least `low` and under `high`; of several, the nearest to `aim`."""
    largest = math.floor(math.log10(max(abs(low), abs(high)))) + 1
    for power in range(largest, largest - 13, -1):
        for step in (10.0**power, 10.0**power / 2):
            near = (float(f"{rounded(aim / step) * step:.14g}") + 0.0 for rounded in (round, math.floor, math.ceil))
            for edge in near:
                if low <= edge < high:
                    return edge
    return aim


def _lows(ranked: np.ndarray, running: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The value at each share of the weight. One that fills the top by itself still gets a cell, by a cut below it."""
    below_top = ranked[max(np.searchsorted(ranked, ranked[-1]) - 1, 0)]
    return np.minimum(ranked[np.searchsorted(running, running[-1] * shares * (1 - 1e-12))], below_top)


def _cuts_above(lows: np.ndarray, ranked: np.ndarray) -> list[float]:
    """An edge between each of these values and the next: exported SQL could round a value across one that it is on."""
    after = np.unique(np.searchsorted(ranked, lows + NOISE * np.abs(lows), side="right"))
    return [_between(float(ranked[at - 1]), float(ranked[at])) for at in after[after < len(ranked)]]


def _between(low: float, high: float) -> float:
    """A short number near the middle."""
    middle = low / 2 + high / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    return next((edge for edge in rounded if abs(edge - middle) < (high - low) / 4), low)
