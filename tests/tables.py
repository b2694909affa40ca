"""Small simulated tables for the tests."""

import numpy as np
import pandas as pd

from nodes.table import Column, Part, Table, Target
from pipelines.execution import actions


def loans(rows=400, seed=0, rate=0.2):
    """Numbers, counts, a flag and text, with gaps, and a target `bad` that depends on them."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 3))
    job = rng.choice(["office", "sales", "self"], rows, p=[0.5, 0.3, 0.2])
    risk = 1.2 * z[:, 0] - 0.8 * z[:, 1] + 0.7 * (job == "self") + rng.logistic(size=rows)
    frame = pd.DataFrame(
        {
            "ratio": z[:, 0].round(5),
            "amount": np.exp(8 + z[:, 1]).round(2),
            "lines": rng.poisson(3 * np.exp(0.4 * z[:, 2])).astype(float),
            "owner": (rng.random(rows) < 0.6).astype(float),
            "job": job,
        }
    )
    for name in ["amount", "job"]:
        frame[name] = frame[name].mask(rng.random(rows) < 0.1)
    return frame.assign(bad=(risk > np.quantile(risk, 1 - rate)).astype(int))


def table_of(frame, target="bad", validation=0.0):
    """A table whose last rows are validation rows. Classes are sorted, so the later of two is the event."""
    numeric = {name: pd.api.types.is_numeric_dtype(frame[name]) for name in frame}
    raw = frame.astype({name: float if numeric[name] else "category" for name in frame})
    raw.index = pd.RangeIndex(1, len(raw) + 1)
    levels = {
        name: "binary" if raw[name].nunique() == 2 else "interval" if numeric[name] else "nominal" for name in raw
    }
    columns = {name: Column("target" if name == target else "input", levels[name], name != target) for name in raw}
    y, classes = pd.factorize(frame[target], sort=True)
    if len(classes) > 20:
        y, target = raw[target].to_numpy(), Target(target, "interval")
    else:
        target = Target(target, "binary" if len(classes) == 2 else "multiclass", tuple(map(str, classes)))
    part = np.where(np.arange(len(raw)) < len(raw) * (1 - validation), Part.TRAIN, Part.VALIDATION).astype(np.int8)
    return Table.of(raw, columns).replace(y=y, declared_target=target, part=part, partitioned=validation > 0)


def fit_apply(node, table, context):
    """A trainable node's table, by the two actions that a run would take."""
    return actions.apply(node, context, actions.fit(node, context, table), table)
