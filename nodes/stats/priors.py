"""Class shares, and moving weights or log odds from one set of shares to another."""

from collections.abc import Sequence

import numpy as np

from nodes.table import Target


def class_shares(target: Target, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Each class's share of the weight."""
    return np.bincount(y, weight, len(target.levels)) / weight.sum()


def at_shares(y: np.ndarray, weight: np.ndarray, shares: Sequence[float] | np.ndarray) -> np.ndarray:
    """Weights with the same total, under which the classes that are present have these shares."""
    totals = np.bincount(y, weight, len(shares))
    wanted = np.where(totals > 0, shares, 0)
    factors = np.divide(wanted * totals.sum(), totals * wanted.sum(), out=np.zeros(len(totals)), where=wanted > 0)
    return weight * factors[y]


def at_prior(target: Target, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Weights that stand for the population: at the declared prior, if there is one."""
    return weight if target.prior is None else at_shares(y, weight, target.prior)


def prior_shift(target: Target, y: np.ndarray, weight: np.ndarray) -> np.ndarray | float:
    """The textbook correction from these rows' class shares to the declared prior."""
    if target.prior is None:
        return 0.0
    shift = np.log(np.array(target.prior) / np.maximum(class_shares(target, y, weight), 1e-12))
    return shift[1:] - shift[0] if target.kind == "binary" else shift
