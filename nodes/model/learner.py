"""What a learner is given and what it gives back. A learner is a function `learn(lesson) -> Learnt`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nodes.base import Context, State
from nodes.expression import Expression
from nodes.model.predictor import linked
from nodes.table import Table, Target

if TYPE_CHECKING:
    from nodes.model.model import Model

LINKS = {"binary": "logistic", "multiclass": "softmax", "interval": "identity"}


def answers_of(target: Target, y: np.ndarray) -> np.ndarray:
    """The target as rows by outputs: 0/1 for the event, 0/1 for each level, or the value."""
    return np.eye(len(target.levels))[y] if target.kind == "multiclass" else y.astype(float)[:, None]


def class_shares(target: Target, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.bincount(y, weight, len(target.levels)) / weight.sum()


@dataclass(eq=False)
class Lesson:
    options: "Model"
    train: Table  # the rows to learn from, synthetic ones included
    weight: np.ndarray  # for each of them: copies, times weight (scaled to a mean of 1), times class weight
    held: Table | None  # real rows to stop or prune on
    size: float | None  # in a final fit, which has no held rows: the mean of the sizes that the inner folds chose
    corrected: bool  # outputs will be calibrated afterwards
    context: Context

    @property
    def link(self) -> str:
        return LINKS[self.train.goal.kind]

    @cached_property
    def answers(self) -> np.ndarray:
        return answers_of(self.train.goal, self.train.y)

    @cached_property
    def mean(self) -> np.ndarray:
        return self.weight @ self.answers / self.weight.sum()

    @property
    def ranked(self) -> bool:
        """Whether only the order of the outputs matters, since calibration will set their scale."""
        return self.corrected and self.link == "logistic"

    @cached_property
    def held_weight(self) -> np.ndarray:
        """Weights that put the held rows on the scale that the learner is trained on."""
        assert self.held is not None
        target, y, weight = self.held.goal, self.held.y, self.held.weight
        if not self.corrected or self.ranked:
            return weight
        return weight * class_shares(target, self.train.y, self.weight)[y] / class_shares(target, y, weight)[y]

    def loss(self, margins: np.ndarray) -> float:
        """How badly these margins fit the held rows."""
        assert self.held is not None
        y, weight = self.held.y, self.held_weight
        if self.ranked:
            return -concordance(margins[:, 0], y, weight)
        scores = linked(margins.astype(float), self.link)
        if self.link == "identity":
            return float(weight @ (scores[:, 0] - y) ** 2)
        right = np.abs(1 - y - scores[:, 0]) if self.link == "logistic" else scores[np.arange(len(y)), y]
        return float(-weight @ np.log(np.maximum(right, 1e-12)))


def concordance(score: np.ndarray, event: np.ndarray, weight: np.ndarray) -> float:
    """The area under the ROC curve."""
    rank = np.unique(score, return_inverse=True)[1]
    events, others = np.bincount(rank, weight * event), np.bincount(rank, weight * (1 - event))
    return float(events @ (np.cumsum(others) - others / 2) / max(events.sum() * others.sum(), 1e-300))


@dataclass(frozen=True)
class Learnt:
    design: list[Expression]
    scorer: State
    size: float | None = None  # what the held rows chose: rounds, passes or a penalty
    more: State = field(default_factory=dict)  # further keys of the predictor, such as `odds` and `points`
    describe: Callable[[State], None] = lambda predictor: None  # shows tables, given the calibrated predictor


@dataclass
class Patience:
    """Early stopping: remembers the best step, and says when too many have passed without a better one."""

    steps: int
    best: int = 0
    least: float = np.inf

    def improved(self, step: int, loss: float) -> bool:
        if loss < self.least - 5e-5 * abs(loss):
            self.best, self.least = step, loss
        return self.best == step

    def spent(self, step: int) -> bool:
        return step - self.best >= self.steps
