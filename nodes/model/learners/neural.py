"""The neural network."""

from typing import Annotated

import numpy as np
from pydantic import Field

from nodes.base import option
from nodes.model.model import Model
from nodes.model.scorers import Layers
from nodes.model.stopping import EarlyStopping, steps_without_stopping
from nodes.model.training import THIN, LearnerFit, TrainingData
from nodes.stats.design import Feature, centres, linear_features, standardised, unstandardised
from nodes.stats.links import inverse_link, log_odds
from nodes.stats.network import Adam, Network
from nodes.stats.priors import class_shares

MOST_PASSES, UNWATCHED_PASSES, PATIENCE = 100, 20, 4
DECAY = 3.0  # divided by the number of records
LARGEST_BATCH, MOST_STEPS = 1024, 64  # in a pass
Width = Annotated[int, Field(ge=1, le=1024)]


class Neural(Model):
    """A network of tanh layers, trained by Adam and stopped on held-back records."""

    slow = True

    hidden: Width | Annotated[list[Width], Field(min_length=1, max_length=8)] = option(
        32, "Units in the hidden layer, or in each."
    )
    learning_rate: float = option(0.02, "Step size.", gt=0, le=1)
    decay: float | None = option(None, "Penalty on squared weights. By default, less as rows grow.", ge=0)
    passes: int | None = option(None, "Passes of training. By default, it stops early.", ge=1, le=10_000)
    thin: bool = option(True, THIN)

    @property
    def stops_early(self) -> bool:
        """Unless the passes are given."""
        return not self.passes

    def fit(self, data: TrainingData) -> LearnerFit:
        """Train on standardised inputs, and give the layers for the inputs as they are."""
        rng, records = np.random.default_rng(data.context.seed), int(data.train.real.sum())
        data = data.thinned() if self.thin else data
        features, hidden = linear_features(data.train), np.atleast_1d(self.hidden).tolist()
        batches = Batches(data, features, records, rng)
        network = _initial([len(features), *hidden, len(data.mean)], data, rng)
        adam = Adam(network, self.learning_rate, DECAY / records if self.decay is None else self.decay, batches.steps)
        if self.passes or data.held_back is None:
            passes = self.passes or steps_without_stopping(data, UNWATCHED_PASSES)
            for done in range(1, passes + 1):
                batches.run_pass(adam)
                data.context.progress(done / passes)
            best = adam.mean.flat
        else:
            best, passes = _best_pass(data, batches, adam, standardised(features, data.held_back, np.float32)[:, 1:])
        data.context.show("Fit", [{"hidden_units": " + ".join(map(str, hidden)), "passes_kept": passes}])

        layers = Network(network.widths, best.astype(float)).layers
        layers[0] = unstandardised(features, np.vstack(layers[0][::-1]))
        layers[-1] = layers[-1][0] * batches.spread, layers[-1][1] * batches.spread + batches.centre
        scorer = Layers([weights for weights, _ in layers], [biases for _, biases in layers], centres(features))
        return LearnerFit([feature.expression for feature in features], scorer, size=passes)


class Batches:
    """The training rows in random batches. A rare class is drawn more often and counted less, which quiets noise."""

    def __init__(self, data: TrainingData, features: list[Feature], records: int, rng: np.random.Generator) -> None:
        self.link, self.rng = data.link, rng
        self.size = int(np.clip(records // 16, 32, LARGEST_BATCH))
        self.steps = int(np.clip(records // 3000, 24, MOST_STEPS))
        self.x = np.ascontiguousarray(standardised(features, data.train, np.float32)[:, 1:])
        if data.link == "identity":
            self.centre, self.spread = data.mean, data.y_matrix.std() or 1.0
            chances = data.weight
        else:
            self.centre, self.spread = np.zeros(1), 1.0
            shares = class_shares(data.train.target, data.train.y, data.weight)
            chances = data.weight / np.sqrt(shares[data.train.y].clip(1e-12))
        chances = chances / chances.sum()
        self.y = ((data.y_matrix - self.centre) / self.spread).astype(np.float32)
        self.reach = np.cumsum(chances)
        self.weight = (data.weight / data.weight.sum() / chances.clip(1e-300) / self.size).astype(np.float32)

    def run_pass(self, adam: Adam) -> None:
        """Take a step on each batch of one draw."""
        count = self.size * self.steps
        drawn = np.searchsorted(self.reach, (np.arange(count) + self.rng.random()) / count * self.reach[-1])
        for rows in self.rng.permutation(drawn).reshape(self.steps, self.size):
            values = adam.network.forward(self.x.take(rows, axis=0))
            error = inverse_link(values[-1], self.link) - self.y.take(rows, axis=0)
            adam.step(values, error * self.weight.take(rows)[:, None])


def _initial(widths: list[int], data: TrainingData, rng: np.random.Generator) -> Network:
    network = Network(widths)
    for weights, biases in network.layers:
        weights[:] = rng.normal(0, 0.7 / np.sqrt(max(len(weights), 1)), weights.shape)
        biases[:] = rng.normal(0, 0.5, len(biases))
    network.layers[-1][1][:] = 0 if data.link == "identity" else log_odds(data.mean[None])[0]
    return network


def _best_pass(data: TrainingData, batches: Batches, adam: Adam, held_back: np.ndarray) -> tuple[np.ndarray, int]:
    """Train until the held-back loss stops falling. Gives the best weights, and the pass that reached them."""
    stopping, best = EarlyStopping(PATIENCE), adam.mean.flat
    for done in range(1, MOST_PASSES + 1):
        batches.run_pass(adam)
        data.context.progress(done / (done + 15))
        if stopping.improved(done, data.loss(adam.mean.forward(held_back)[-1] * batches.spread + batches.centre)):
            best = adam.mean.flat.copy()
        elif stopping.spent(done):
            break
    return best, stopping.best
