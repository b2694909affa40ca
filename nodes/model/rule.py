"""From scores to decisions. A decision is plain data, so that it is saved and exported with its model.

| Key | Holds |
|---|---|
| cutoff | For a binary target: a score at or above it predicts the event. None where it differs from row to row |
| weights | For a multiclass target, one per level: the greatest weighted probability wins, and the first of equals |
| matrix | Only where the flow states costs or profits |

| Key of `matrix` | Holds |
|---|---|
| unit | `cost`, where least is best, or `profit` |
| names | The decisions |
| amounts | For each decision, an expression per target level, over source columns. None is ever missing |
| predicts | For each decision, the position of the level that it stands for; or None if they stand for no levels |

A decision's expected amount is the sum over levels of probability times amount. The best is taken, and the first of
equals. With a cutoff, the cutoff predicts, and only the decisions that stand for its prediction compete. Otherwise all
compete, and the prediction is what the winner stands for, or else that of `weights`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nodes.base import State
from nodes.expression import Expression, evaluate, reads


@dataclass(frozen=True, eq=False)
class Decisions:
    predicted: np.ndarray  # positions in the target's levels; for an interval target, the values
    choice: np.ndarray | None = None  # positions in `names`, where there is a matrix
    names: tuple[str, ...] = ()
    expected: np.ndarray | None = None  # the choice's expected cost or profit


def decide(decision: State, scores: np.ndarray, raw: pd.DataFrame) -> Decisions:
    """Decide on rows, given their scores and whichever source columns the amounts read."""
    cutoff, matrix = decision.get("cutoff"), decision.get("matrix")
    if cutoff is not None:
        predicted = (scores >= cutoff).astype(np.int32)
    elif "weights" in decision:
        predicted = (scores * decision["weights"]).argmax(axis=1)
    else:
        predicted = scores
    if matrix is None:
        return Decisions(predicted)
    choice, expected = choose(matrix, scores, raw, None if cutoff is None else predicted)
    if matrix["predicts"] is not None:
        predicted = np.take(matrix["predicts"], choice)
    return Decisions(predicted, choice, tuple(matrix["names"]), expected)


def choose(
    matrix: State, scores: np.ndarray, raw: pd.DataFrame, predicted: np.ndarray | int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's best decision and its expected amount; if `predicted` is given, among those that stand for it."""
    chances = scores.T if scores.ndim > 1 else (1 - scores, scores)
    sign = -1.0 if matrix["unit"] == "cost" else 1.0
    choice, best = np.zeros(len(scores), np.int32), np.full(len(scores), -np.inf)
    for index, amounts in enumerate(matrix["amounts"]):
        gain = sign * sum(chance * evaluate(amount, raw) for chance, amount in zip(chances, amounts, strict=True))
        wins = gain > best
        if predicted is not None and matrix["predicts"] is not None:
            wins &= predicted == matrix["predicts"][index]
        choice, best = np.where(wins, index, choice), np.where(wins, gain, best)
    return choice, sign * best


def realised(matrix: State, choice: np.ndarray, y: np.ndarray, raw: pd.DataFrame) -> np.ndarray:
    """What each row's decision cost or earned, given its actual level."""
    amounts: list[Expression] = [amount for each in matrix["amounts"] for amount in each]
    cell = choice * len(matrix["amounts"][0]) + y
    values = np.array([0.0 if isinstance(amount, list) else amount for amount in amounts]).take(cell)
    for index, amount in enumerate(amounts):
        if isinstance(amount, list):
            values = np.where(cell == index, evaluate(amount, raw), values)
    return values


def columns_read(matrix: State | None) -> list[str]:
    """The source columns that a matrix's amounts read."""
    return sorted({name for each in (matrix["amounts"] if matrix else ()) for amount in each for name in reads(amount)})
