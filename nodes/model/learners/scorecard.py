"""A logistic regression on weights of evidence, shown as points that add up to a score."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from nodes.base import State
from nodes.faults import Fault, listed
from nodes.model.learners.regression import regress
from nodes.model.training import LearnerFit, TrainingData
from nodes.stats.binning import Binner, Binning, described
from nodes.stats.design import Feature
from nodes.values import storage

LEAST_INFORMATION = 0.02
Groups = tuple[Binning, list[str | None]]  # with each group's label; None where no row can fall in it


def learn(data: TrainingData) -> LearnerFit:
    options, context, train = data.options, data.context, data.train
    if not train.inputs:
        raise Fault("no input is left for the scorecard. Reject fewer columns, or loosen the nodes above.")
    binner = Binner(train if train.real.all() else train.take(train.real))
    groups = {name: _groups(binner, name) for name in train.inputs}
    values = {name: binning.evidence[1] for name, (binning, _) in groups.items()}
    context.show("Information value", [{"input": name, "information_value": values[name]} for name in values])
    if weak := [name for name in values if values[name] < min(LEAST_INFORMATION, max(values.values()))]:
        context.notice(f"Left out, with an information value under {LEAST_INFORMATION}: {listed(weak)}.")
    features = [
        Feature(name, name, binning.expression(binning.evidence[0].tolist()))
        for name, (binning, _) in groups.items()
        if name not in weak
    ]
    fit = regress(data, features)
    kept = {feature.input: groups[feature.input] for feature in features if feature.expression in fit.design}
    factor = -options.double / math.log(2)  # a margin is the log odds of the event, and points count against it
    scaling = {"factor": factor, "offset": options.points + factor * math.log(options.odds)}

    def describe(predictor: State) -> None:
        slopes = predictor["slope"] * fit.scorer["weights"][0][:, 0]
        margin = predictor["slope"] * fit.scorer["biases"][0][0] + predictor["shift"][0]
        context.show("Scorecard", _card(kept, factor * slopes, scaling["offset"] + factor * margin))
        if against := [name for name, slope in zip(kept, slopes, strict=True) if slope > 0]:
            context.notice(
                f"Given the other inputs, the points of these run against their own evidence: {listed(against)}. "
                "Consider rejecting them."
            )
        fit.describe(predictor)

    return replace(fit, more={"points": scaling}, describe=describe)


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
