"""A fitted model, as it flows from a `model` node to the nodes that take models."""

from dataclasses import dataclass

import numpy as np

from nodes.base import State
from nodes.table import Target
from nodes.values import Storage


@dataclass(frozen=True, eq=False)
class FittedModel:
    """Scores are true probabilities: of the event (n), or of each level (n by levels). Or an interval target's values.

    `decision` is {"cutoff": c} for a binary target (an event at or above it), {"weights": one per level} for a
    multiclass one (the greatest weighted probability wins), and {} for an interval one. A `decision` node may add more.
    """

    target: Target
    needs: dict[str, Storage]  # the source columns that the model reads
    predictor: State  # see predictor.py
    decision: State
    origin: np.ndarray  # the real rows of every partition, as positions in the table's `raw`
    partition: np.ndarray  # for each of them, a position in PARTITIONS
    weight: np.ndarray  # for each of them; a declared prior is not in it
    scores: np.ndarray  # for each of them
    held: np.ndarray  # the positions among them of training rows that were held back; empty if none were needed
    held_back_scores: np.ndarray  # those rows' scores from fits that never saw them

    def shares_rows(self, other: "FittedModel") -> bool:
        same = np.array_equal(self.origin, other.origin) and np.array_equal(self.partition, other.partition)
        return same and self.target == other.target


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model in a comparison."""

    name: str
    learner: str  # what tells it from other models, remedies apart
    remedy: str  # the samplers and class weights on its way, or "none"
    baseline: str | None  # the name of the same model with no remedy, if the flow has it
    fitted: FittedModel
    folds: tuple[
        FittedModel, ...
    ] = ()  # under cross-validation, a fit per fold and repeat; these have the validation rows
