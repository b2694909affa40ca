"""The population stability index."""

import numpy as np

LARGE, MODERATE = 0.25, 0.1
BY_CHANCE = 1e-4  # an index that chance reaches more often than this is not named


def stability(before: np.ndarray, after: np.ndarray) -> tuple[float, str]:
    """The index between two sets of counts, and a word for it. A shift that chance could give is not named."""
    used = (before > 0) | (after > 0)
    n, m = before.sum(), after.sum()
    p, q = before[used] / n, after[used] / m
    # An empty bin stands for half a row, which keeps the logarithm finite.
    p, q = np.where(p > 0, p, np.minimum(0.5 / n, q)), np.where(q > 0, q, np.minimum(0.5 / m, p))
    index = float(((q - p) * np.log(q / p)).sum())
    if index < MODERATE:
        return index, "none"
    from scipy.special import chdtri

    # Without drift, index / (1/n + 1/m) is chi-square.
    if index < chdtri(max(used.sum() - 1, 1), BY_CHANCE) * (1 / n + 1 / m):
        return index, "too few rows"
    return index, "large" if index >= LARGE else "moderate"
