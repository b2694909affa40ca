"""The credit scorecard."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Self

import numpy as np
from pydantic import model_validator

from nodes.base import option
from nodes.context import Context
from nodes.faults import Fault, listed
from nodes.model.learners.regression import Regression
from nodes.model.predictor import PointScale, Predictor
from nodes.model.scorers import Layers
from nodes.model.training import LearnerFit, TrainingData
from nodes.stats.binning import MOST_LEVELS, Binner, Binning, described
from nodes.stats.design import Feature
from nodes.table import Table
from nodes.values import storage

LEAST_INFORMATION = 0.02
Groups = tuple[Binning, list[str | None]]  # with each group's label; None where no row can fall in it


class Scorecard(Regression):
    """A logistic regression on weights of evidence, shown as points for each bin that add up to a score."""

    target_kinds = ("binary",)
    most_levels = MOST_LEVELS  # it groups that many by itself, and its card then names them
    overfits = True  # its bins are learned from the target

    points: float = option(200, "The score at the stated odds.")
    odds: float = option(50, "Non-events for each event at that score.", gt=0)
    double: float = option(20, "Points that double the odds; negative to make high scores risky.")

    @model_validator(mode="after")
    def _has_a_scale(self) -> Self:
        if not self.double:
            raise ValueError("`double` cannot be 0.")
        return self

    def fit(self, data: TrainingData) -> LearnerFit:
        """Bin the inputs, regress on their weights of evidence, and scale the result."""
        groups = _informative(data.train, data.context)
        features = [
            Feature(name, name, binning.expression(binning.evidence[0].tolist()), supervised=True)
            for name, (binning, _) in groups.items()
        ]
        fit = self.regress(data, features)
        kept = {feature.input: groups[feature.input] for feature in features if feature.expression in fit.design}
        factor = -self.double / math.log(2)  # a margin is the log odds of the event, and points count against it
        scale = PointScale(factor, self.points + factor * math.log(self.odds))

        def describe(predictor: Predictor) -> None:
            assert isinstance(predictor.scorer, Layers)
            slopes = predictor.slope * predictor.scorer.weights[0][:, 0]
            margin = predictor.slope * predictor.scorer.biases[0][0] + predictor.shift[0]
            data.context.show("Scorecard", _card(kept, factor * slopes, scale.offset + factor * margin))
            if against := [name for name, slope in zip(kept, slopes, strict=True) if slope > 0]:
                data.context.notice(
                    f"Given the other inputs, the points of these run against their own evidence: {listed(against)}. "
                    "Consider rejecting them."
                )
            fit.describe(predictor)

        return replace(fit, points=scale, describe=describe)


def _informative(train: Table, context: Context) -> dict[str, Groups]:
    """The groups of each input whose information value is high enough."""
    if not train.inputs:
        raise Fault("no input is left for the scorecard. Reject fewer columns, or loosen the nodes above.")
    binner = Binner(train if train.real.all() else train.take(train.real))
    groups = {name: _groups(binner, name) for name in train.inputs}
    values = {name: binning.evidence[1] for name, (binning, _) in groups.items()}
    context.show("Information value", [{"input": name, "information_value": values[name]} for name in values])
    if weak := [name for name in values if values[name] < min(LEAST_INFORMATION, max(values.values()))]:
        context.notice(f"Left out, with an information value under {LEAST_INFORMATION}: {listed(weak)}.")
    return {name: each for name, each in groups.items() if name not in weak}


def _groups(binner: Binner, name: str) -> Groups:
    """The groups that a node above has made of an input, or else optimal ones."""
    made = next((stage[name] for stage in reversed(binner.train.recipe) if name in stage), None)
    if not (isinstance(made, list) and made[0] in ("bins", "lookup")):
        binning = binner.fine(name).merged()
        return binning, list(binning.labels)
    words = described(made)
    keys = [key for key in words if key is not None]
    if storage(binner.train[name]) == "text":
        return binner.levels(name, keys), [*(words[key] for key in keys), None, words.get(None)]
    keys.sort()  # weights of evidence; a synthetic row's lies between two, and takes the nearer
    edges = [(low + high) / 2 for low, high in pairwise(keys)]
    return binner.intervals(name, edges), [*(words[key] for key in keys), None]


def _card(kept: dict[str, Groups], slopes: np.ndarray, base: float) -> list[dict[str, object]]:
    """The points of each bin. The base is shared out among the inputs, so a row's bins add up to its score."""
    rows = [
        {"input": name, "bin": label, "rows": int(count), "woe": woe, "points": base / len(kept) + slope * woe}
        for (name, (binning, labels)), slope in zip(kept.items(), slopes, strict=True)
        for label, count, woe in zip(labels, binning.totals[:, 0], binning.evidence[0], strict=True)
        if label is not None
    ]
    return rows or [{"input": "(none)", "bin": "every row", "rows": np.nan, "woe": 0.0, "points": base}]
