"""Models given by their scores alone, for testing what takes models."""

import numpy as np
import pandas as pd

from nodes.assess.assess import Assess
from nodes.context import Context
from nodes.model.fitted import Candidate, FittedModel
from nodes.model.predictor import Predictor
from nodes.model.rule import DecisionRule
from nodes.model.scorers import Layers
from nodes.stats.links import LINKS
from nodes.table import Column, Part, Table, Target


def rows_of(y, part=Part.VALIDATION, weight=None, group=None, prior=None, levels=("no", "yes"), **columns):
    """A table with these outcomes and source columns. With no levels, the target is an interval one."""
    y = np.asarray(y)
    raw = pd.DataFrame({"y": y.astype(float)} | columns, pd.RangeIndex(1, len(y) + 1))
    table = Table.of(raw, {name: Column("target" if name == "y" else "input") for name in raw})
    kind = {0: "interval", 2: "binary"}.get(len(levels), "multiclass")
    return table.replace(
        y=y.astype(np.int32 if levels else float),
        declared_target=Target("y", kind, tuple(levels), prior),
        part=np.broadcast_to(part, len(y)).astype(np.int8),
        weight=table.weight if weight is None else np.asarray(weight, float),
        group=table.group if group is None else group,
        partitioned=True,
    )


def fitted(table, scores, cutoff=0.5):
    """A model with these scores. Its training rows count as held back, with the same scores."""
    scores, target = np.asarray(scores, float), table.target
    decision = {
        "binary": DecisionRule(cutoff),
        "multiclass": DecisionRule(weights=[1.0] * len(target.levels)),
        "interval": DecisionRule(),
    }
    held = np.flatnonzero(table.part == Part.TRAIN)
    rows = table.origin, table.partition, table.weight
    predictor = Predictor(design=[], scorer=Layers([], []), shift=[], link=LINKS[target.kind])
    return FittedModel(target, {}, predictor, decision[target.kind], *rows, scores, held, scores[held])


def candidate(name, model, baseline=None, folds=()):
    return Candidate(name, "regression", "SMOTE" if baseline else "none", baseline, model, tuple(folds))


def logistic(margin):
    return 1 / (1 + np.exp(-margin))


def risks(rows, seed=0, shift=-2.0):
    """Outcomes, and the true log odds from which they were drawn."""
    rng = np.random.default_rng(seed)
    margin = shift + 1.5 * rng.normal(size=rows)
    return (rng.random(rows) < logistic(margin)).astype(int), margin


def compare(table, *candidates, context=None, **options):
    """Assess candidates, or bare scores, which are named m0, m1 and so on."""
    named = [
        each if isinstance(each, Candidate) else candidate(f"m{index}", fitted(table, each))
        for index, each in enumerate(candidates)
    ]
    return Assess(**options).run(context or Context(), named, table)
