"""A predictor is the whole path from source columns to a score, as plain data.

| Key | Holds |
|---|---|
| members | An ensemble's predictors. Their scores become the columns that `member_column` names |
| recipe | Stages of expressions that prepare the columns |
| design | An expression for each of the scorer's numeric inputs |
| scorer | Turns the design into outputs: one, or one per level of a multiclass target. Its `kind` is a key of SCORERS |
| odds | True where the outputs are probabilities: they are clipped by FLOOR and made log odds (multiclass: logs) |
| slope, shift | The calibration: margin = slope * output + shift, with a shift per output |
| link | `logistic`, `softmax` or `identity`: from margins to scores |
| points | A scorecard's scaling: points = offset + factor * margin |

The `layers` scorer holds `weights` (inputs by outputs) and `biases` for each layer, with tanh between layers; a
regression has one layer. For `trees`, see trees.py.
"""

from collections.abc import Sequence
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from nodes.base import State
from nodes.expression import Expression, assign
from nodes.stats.design import CELLS_AT_ONCE, matrix
from nodes.stats.links import inverse_link, log_odds

SCORERS = {
    "layers": "nodes.model.predictor:through_layers",
    "trees": "nodes.stats.trees:through_trees",
    "kernel": "nodes.model.learners.svm:through_kernel",
    "neighbours": "nodes.model.learners.knn:through_neighbours",
    "estimator": "nodes.model.learners.estimator:through_estimator",
}


def member_column(member: int, output: int) -> str:
    return f"member{member}_{output}"


def member_frame(scores: Sequence[np.ndarray]) -> pd.DataFrame:
    """The columns that an ensemble's design reads."""
    columns = [each.T if each.ndim > 1 else [each] for each in scores]
    return pd.DataFrame({member_column(m, k): x for m, each in enumerate(columns) for k, x in enumerate(each)})


def predictor_of(design: list[Expression], scorer: State, link: str, outputs: int = 1, **more: object) -> State:
    plain = {"members": [], "recipe": [], "odds": False, "slope": 1.0, "shift": [0.0] * outputs}
    return plain | {"design": design, "scorer": scorer, "link": link} | more


def through_layers(scorer: State, x: np.ndarray) -> np.ndarray:
    for depth, (weights, biases) in enumerate(zip(scorer["weights"], scorer["biases"], strict=True)):
        x = (np.tanh(x, out=x) if depth else x) @ weights
        x += biases
    return x


def outputs_of(predictor: State, prepared: pd.DataFrame) -> np.ndarray:
    """The learner's outputs before calibration, for rows that have been through the recipe."""
    design, scorer = predictor["design"], predictor["scorer"]
    through = resolve_name(SCORERS[scorer["kind"]])
    outputs = np.empty((len(prepared), len(predictor["shift"])))
    step = max(CELLS_AT_ONCE // max(len(design), 1), 20_000)
    for start in range(0, len(prepared), step):
        outputs[start : start + step] = through(scorer, matrix(design, prepared.iloc[start : start + step]))
    return log_odds(outputs) if predictor["odds"] else outputs


def scores_of(predictor: State, outputs: np.ndarray) -> np.ndarray:
    scores = inverse_link(predictor["slope"] * outputs + predictor["shift"], predictor["link"])
    return scores[:, 0] if scores.shape[1] == 1 else scores


def predict(predictor: State, raw: pd.DataFrame) -> np.ndarray:
    """Scores for rows as read."""
    frame = member_frame([predict(member, raw) for member in predictor["members"]]) if predictor["members"] else raw
    for stage in predictor["recipe"]:
        frame = assign(frame, stage)
    return scores_of(predictor, outputs_of(predictor, frame))
