"""Early stopping on held-back records."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nodes.model.training import TrainingData

MOST_ROUNDS, UNWATCHED_ROUNDS, LOOK_EVERY, PATIENCE = 1000, 100, 5, 20
MORE_ROWS = 1.2  # a final fit has more rows than the folds had, so it can use this many times their steps


@dataclass
class EarlyStopping:
    """Early stopping: remembers the best step, and says when too many have passed without a better one."""

    steps: int
    best: int = 0
    least: float = np.inf

    def improved(self, step: int, loss: float) -> bool:
        """Record a step's loss, and say whether it is the best so far."""
        if loss < self.least - 5e-5 * abs(loss):
            self.best, self.least = step, loss
        return self.best == step

    def spent(self, step: int) -> bool:
        """Whether it is time to stop."""
        return step - self.best >= self.steps


def steps_without_stopping(data: TrainingData, default: int) -> int:
    """The rounds or passes of a fit that has no held-back rows."""
    return round(MORE_ROWS * data.size) if data.size else default


def boost(data: TrainingData, rounds: int | None, grow: Callable[[], object], loss: Callable[[], float]) -> int:
    """Grow so many rounds, or else until the held-back loss stops falling. Gives the rounds to keep."""
    if rounds or data.held_back is None:
        rounds = rounds or steps_without_stopping(data, UNWATCHED_ROUNDS)
        for done in range(rounds):
            grow()
            data.context.progress(done / rounds)
    else:
        stopping = EarlyStopping(PATIENCE)
        for done in range(1, MOST_ROUNDS + 1):
            grow()
            if done % LOOK_EVERY == 0 and not stopping.improved(done, loss()) and stopping.spent(done):
                break
            data.context.progress(done / (done + 100))
        rounds = stopping.best
    data.context.show("Fit", [{"rounds_kept": rounds}])
    return rounds
