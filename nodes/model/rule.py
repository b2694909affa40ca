"""From scores to decisions. A rule is plain data, so that it is saved and exported with its model.

A decision's expected amount is the sum over levels of probability times amount. The best is taken, and the first of
equals. With a cutoff, the cutoff predicts, and only the decisions that stand for its prediction compete. Otherwise all
compete, and the prediction is what the winner stands for, or else that of `weights`.
"""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from nodes.expression import Expression, evaluate, reads
from nodes.model.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Estimate:
    """An amount that is known only after the outcome, and the model that stands in for it when deciding."""

    name: str  # by which the matrix's amounts read it
    actual: Expression  # over source columns
    predictor: Predictor


@dataclass(frozen=True)
class AmountMatrix:
    """What each decision costs or earns at each level of the target."""

    unit: Literal["cost", "profit"]
    names: list[str]  # of the decisions
    amounts: list[list[Expression]]  # decisions by levels, over source columns. None is ever missing
    predicts: list[int] | None  # the level that each decision stands for, if they stand for levels
    estimates: list[Estimate] = field(default_factory=list, compare=False)

    @property
    def sign(self) -> float:
        """What turns an amount into a gain."""
        return -1.0 if self.unit == "cost" else 1.0

    @property
    def columns(self) -> list[str]:
        """The source columns that deciding reads."""
        read = {name for each in self.amounts for amount in each for name in reads(amount)}
        read -= {estimate.name for estimate in self.estimates}
        return sorted(read.union(*(estimate.predictor.columns for estimate in self.estimates)))

    @property
    def priced_by(self) -> list[str]:
        """The source columns that `realised` reads."""
        return sorted(set(self.columns).union(*(reads(estimate.actual) for estimate in self.estimates)))

    @property
    def varies(self) -> bool:
        """Whether the amounts differ from row to row."""
        return any(reads(amount) for each in self.amounts for amount in each)

    def choose(
        self, scores: np.ndarray, raw: pd.DataFrame, predicted: np.ndarray | int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row's best decision and its expected amount; if `predicted` is given, among those that stand for it."""
        raw = raw.assign(**{each.name: each.predictor.predict(raw) for each in self.estimates})
        chances = scores.T if scores.ndim > 1 else (1 - scores, scores)
        choice, best = np.zeros(len(scores), np.int32), np.full(len(scores), -np.inf)
        for index, amounts in enumerate(self.amounts):
            expected = sum(chance * evaluate(amount, raw) for chance, amount in zip(chances, amounts, strict=True))
            gain = self.sign * expected
            wins = gain > best
            if predicted is not None and self.predicts is not None:
                wins &= predicted == self.predicts[index]
            choice, best = np.where(wins, index, choice), np.where(wins, gain, best)
        return choice, self.sign * best

    def realised(self, choice: np.ndarray, y: np.ndarray, raw: pd.DataFrame) -> np.ndarray:
        """What each row's decision cost or earned, given its actual level and, where known, its actual amounts."""
        for estimate in self.estimates:
            actual = evaluate(estimate.actual, raw)
            raw = raw.assign(**{estimate.name: np.where(np.isnan(actual), estimate.predictor.predict(raw), actual)})
        amounts = [amount for each in self.amounts for amount in each]
        cell = choice * len(self.amounts[0]) + y
        values = np.array([0.0 if isinstance(amount, list) else amount for amount in amounts]).take(cell)
        for index, amount in enumerate(amounts):
            if isinstance(amount, list):
                values = np.where(cell == index, evaluate(amount, raw), values)
        return values


@dataclass(frozen=True, eq=False)
class Decisions:
    """What a rule made of some rows."""

    predicted: np.ndarray  # positions in the target's levels; for an interval target, the values
    choice: np.ndarray | None = None  # positions in `names`, where there is a matrix
    names: tuple[str, ...] = ()
    expected: np.ndarray | None = None  # the choice's expected cost or profit


@dataclass(frozen=True)
class DecisionRule:
    """How a model decides. An interval target's rule is empty."""

    cutoff: float | None = None  # binary: a score at or above it predicts the event. None where it differs by row
    weights: list[float] | None = None  # multiclass: the greatest weighted probability wins, and the first of equals
    matrix: AmountMatrix | None = None  # where the flow states costs or profits

    @property
    def columns(self) -> list[str]:
        """The source columns that it reads."""
        return self.matrix.columns if self.matrix else []

    def decide(self, scores: np.ndarray, raw: pd.DataFrame) -> Decisions:
        """Decide on rows, given their scores and the source columns that it reads."""
        if self.cutoff is not None:
            predicted = (scores >= self.cutoff).astype(np.int32)
        elif self.weights is not None:
            predicted = (scores * self.weights).argmax(axis=1)
        else:
            predicted = scores
        if self.matrix is None:
            return Decisions(predicted)
        choice, expected = self.matrix.choose(scores, raw, None if self.cutoff is None else predicted)
        if self.matrix.predicts is not None:
            predicted = np.take(self.matrix.predicts, choice)
        return Decisions(predicted, choice, tuple(self.matrix.names), expected)


def default_rule(predictor: Predictor) -> DecisionRule:
    """Decide as the learner would have on the scale that it was trained on, in terms of true probabilities."""
    if predictor.link == "logistic":
        return DecisionRule(cutoff=float(predictor.scores(np.zeros((1, 1)))[0]))
    if predictor.link == "softmax":
        return DecisionRule(weights=np.exp(-np.array(predictor.shift)).tolist())
    return DecisionRule()
