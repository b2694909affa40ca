"""Draws of training rows for one tree or one bag."""

import numpy as np

from nodes.model.training import TrainingData

MOST_DRAWS = 50_000  # for one tree; the trees together still see a large table whole


def _draw(chances: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Positions drawn with replacement. Weights and copies act through the chances, just as real copies would."""
    reach = np.cumsum(chances)
    return np.searchsorted(reach, np.sort(rng.random(count)) * reach[-1], side="right")


def bootstrap(data: TrainingData, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows drawn, and how often each was."""
    return np.unique(_draw(data.weight, min(data.train.frequency.sum(), MOST_DRAWS), rng), return_counts=True)


def balanced_draw(data: TrainingData, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """As many draws from each class as the rarest has rows. Class weights then count on top."""
    y = data.train.y
    sizes = np.bincount(y, data.train.frequency)
    each = min(sizes[sizes > 0].min(), MOST_DRAWS // 2)
    tilt = np.bincount(y, data.weight) / np.maximum(np.bincount(y, data.train.frequency * data.train.weight), 1e-300)
    counts = np.ceil(each * tilt / tilt[sizes > 0].min()).clip(max=MOST_DRAWS).astype(int)
    drawn = [_draw(data.weight * (y == level), counts[level], rng) for level in np.flatnonzero(sizes)]
    return np.unique(np.concatenate(drawn), return_counts=True)
