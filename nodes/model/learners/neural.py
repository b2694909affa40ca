"""A neural network of tanh layers, trained by Adam and stopped on held-back records."""

from itertools import pairwise

import numpy as np

from nodes.model.training import EarlyStopping, LearnerFit, TrainingData, class_shares
from nodes.stats.design import linear_features, standardised, unstandardised
from nodes.stats.links import inverse_link, log_odds

MOST_PASSES, UNWATCHED_PASSES, PATIENCE = 100, 20, 4
RATE, DECAY = 0.02, 3.0  # the decay is divided by the number of records
LARGEST_BATCH, MOST_STEPS = 1024, 64  # in a pass
Layers = list[tuple[np.ndarray, np.ndarray]]


def _layers(flat: np.ndarray, widths: list[int]) -> Layers:
    """Each layer's weights and biases, as views of one vector, so that a step updates them all at once."""
    ends = np.cumsum([(before + 1) * after for before, after in pairwise(widths)])
    blocks = [block.reshape(-1, after) for block, after in zip(np.split(flat, ends[:-1]), widths[1:], strict=True)]
    return [(block[1:], block[0]) for block in blocks]


def _forward(layers: Layers, x: np.ndarray) -> list[np.ndarray]:
    values = [x]
    for depth, (weights, biases) in enumerate(layers, 1):
        value = values[-1] @ weights
        value += biases
        values.append(np.tanh(value, out=value) if depth < len(layers) else value)
    return values


def _backward(layers: Layers, values: list[np.ndarray], error: np.ndarray, gradients: Layers) -> None:
    for depth in reversed(range(len(layers))):
        np.matmul(values[depth].T, error, out=gradients[depth][0])
        np.matmul(np.ones(len(error), error.dtype), error, out=gradients[depth][1])
        if depth:
            error = np.dot(error, layers[depth][0].T)
            error *= 1 - values[depth] ** 2


def _chances(data: TrainingData) -> np.ndarray:
    """How often each row is drawn. A rare class is drawn more often and counted less, which only quiets the noise."""
    if data.link == "identity":
        return data.weight / data.weight.sum()
    y = data.train.y
    chances = data.weight / np.sqrt(class_shares(data.train.target, y, data.weight)[y].clip(1e-12))
    return chances / chances.sum()


def learn(data: TrainingData) -> LearnerFit:
    options, rng, records = data.options, np.random.default_rng(data.context.seed), int(data.train.real.sum())
    data = data.thinned()
    features = linear_features(data.train)
    x = np.ascontiguousarray(standardised(features, data.train, np.float32)[:, 1:])
    held = None if data.held is None else standardised(features, data.held, np.float32)[:, 1:]
    centre, spread = (data.mean, data.answers.std() or 1.0) if data.link == "identity" else (0.0, 1.0)
    y = ((data.answers - centre) / spread).astype(np.float32)

    widths = [len(features), *np.atleast_1d(options.hidden).tolist(), y.shape[1]]
    flat, gradient, first, second = np.zeros((4, sum((a + 1) * b for a, b in pairwise(widths))), np.float32)
    layers, gradients = _layers(flat, widths), _layers(gradient, widths)
    shrinking = np.zeros_like(flat)
    for (weights, biases), (marks, _) in zip(layers, _layers(shrinking, widths), strict=True):
        weights[:] = rng.normal(0, 0.7 / np.sqrt(max(len(weights), 1)), weights.shape)
        biases[:], marks[:] = rng.normal(0, 0.5, len(biases)), 1
    layers[-1][1][:] = 0 if data.link == "identity" else log_odds(data.mean[None])[0]

    batch, steps = int(np.clip(records // 16, 32, LARGEST_BATCH)), int(np.clip(records // 3000, 24, MOST_STEPS))
    rate = options.learning_rate or RATE
    shrinking *= options.decay if options.decay is not None else DECAY / records
    chances = _chances(data)
    reach, counts = (
        np.cumsum(chances),
        (data.weight / data.weight.sum() / chances.clip(1e-300) / batch).astype(np.float32),
    )

    watched = held is not None and not options.passes
    passes = options.passes or (MOST_PASSES if watched else round(1.2 * data.size) if data.size else UNWATCHED_PASSES)
    # The running mean of the weights is what is judged and kept: it is steadier than the weights at any one step.
    mean, stopping, taken = flat.copy(), EarlyStopping(PATIENCE), 0
    best = mean
    for done in range(1, passes + 1):
        drawn = np.searchsorted(reach, (np.arange(batch * steps) + rng.random()) / (batch * steps) * reach[-1])
        for rows in rng.permutation(drawn).reshape(steps, batch):
            values = _forward(layers, x.take(rows, axis=0))
            error = (inverse_link(values[-1], data.link) - y.take(rows, axis=0)) * counts.take(rows)[:, None]
            _backward(layers, values, error, gradients)
            gradient += shrinking * flat
            taken += 1
            first += 0.1 * (gradient - first)
            second += max(0.01, 1 / taken) * (gradient * gradient - second)
            flat -= rate * first / (np.sqrt(second) + 1e-8)
            mean += (flat - mean) * max(0.7 / steps, 4 / (taken + 3))
        data.context.progress(done / (done + 15))
        if watched and held is not None:
            if stopping.improved(done, data.loss(_forward(_layers(mean, widths), held)[-1] * spread + centre)):
                best = mean.copy()
            elif stopping.spent(done):
                break

    kept = _layers(best.astype(float), widths)
    kept[0] = unstandardised(features, np.vstack(kept[0][::-1]))
    kept[-1] = kept[-1][0] * spread, kept[-1][1] * spread + centre
    scorer = {"kind": "layers", "weights": [each[0] for each in kept], "biases": [each[1] for each in kept]}
    size = stopping.best if watched else passes
    data.context.show("Fit", [{"hidden_units": " + ".join(map(str, widths[1:-1])), "passes_kept": size}])
    return LearnerFit([feature.expression for feature in features], scorer, size)
