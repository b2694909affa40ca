"""A constrained score never goes the other way, over the whole saved model."""

import numpy as np
import pandas as pd
import pytest

from nodes.faults import Fault
from pipelines import load_model, run
from tests.flows import entry, flow, metrics, outcome

SPLIT = entry("partition", train=0.7, validation=0.3)
LEARNERS = ["tree", "boosting", "xgboost", "auto"]
WAYS = {"use": "up", "late": "up", "income": "down"}
ABOVE = {
    "nothing": {},
    "filled and reshaped": {
        "a": entry("replace"),
        "b": entry("impute"),
        "c": entry("transform"),
        "d": entry("oversample", "smote"),
    },
    "powers": {"a": entry("transform", columns={"use": "yeo_johnson", "income": "log", "late": "standardize"})},
    "weights of evidence": {"a": entry("bin", output="woe", monotone="auto")},
    "formulas": {"a": entry("formula", columns={"spare": "(100 - use) / 2 + other", "use": "sqrt(greatest(USE, 0))"})},
}


def wavy(rows, seed, interval=False):
    """Simulated rows whose risk, in places, goes against the constraints."""
    rng = np.random.default_rng(seed)
    use, late, income, other = (
        rng.uniform(0, 100, rows),
        rng.poisson(2, rows),
        rng.lognormal(8, 1, rows),
        rng.normal(size=rows),
    )
    job = rng.choice(list("abcde"), rows)
    risk = (
        use / 40
        + np.sin(use / 8) * other
        + 0.3 * late
        + (late % 2) * np.where(job < "c", 1.5, -1.5)
        - np.log(income) / 2
    )
    risk += rng.logistic(size=rows)
    frame = pd.DataFrame({"use": use, "late": late, "income": income, "other": other, "job": job})
    return frame.mask(rng.random(frame.shape) < 0.05).assign(bad=risk if interval else (risk > -0.5) * 1)


def worst_fall(model, rows, name, sign):
    grid = np.r_[-50, np.nanquantile(rows[name], np.linspace(0, 1, 25)), 1e7]
    swept = rows.loc[rows.index.repeat(len(grid))].assign(**{name: np.tile(grid, len(rows))})
    return (sign * np.diff(model.score(swept).iloc[:, 0].to_numpy().reshape(len(rows), -1))).min()


@pytest.mark.parametrize(("seed", "above"), list(enumerate(ABOVE)))
@pytest.mark.parametrize("interval", [False, True])
def test_no_score_falls(tmp_path, seed, above, interval):
    nodes = {
        name: node for name, node in ABOVE[above].items() if not interval or node["type"] not in ("oversample", "bin")
    }
    nodes |= {"held": entry("model", monotone=WAYS, vary={"method": LEARNERS}), "free": entry("model", "boosting")}
    nodes["compare"] = entry("assess", refit=True, **{"from": ["held"]} if seed else {})
    results = run(flow(wavy(2000, seed, interval), split=SPLIT, **nodes), tmp_path, jobs=1)
    rows = wavy(150, seed + 50)
    for path in [*(tmp_path / "models").iterdir(), *[results.model_to_use] * bool(seed)]:
        model = load_model(path)
        falls = [worst_fall(model, rows, name, 1 if way == "up" else -1) for name, way in WAYS.items()]
        assert (min(falls) > -1e-12) == (path.stem != "free"), path.name
        assert model.score(rows).iloc[:, 0].nunique() > 3


def test_a_true_constraint_costs_nothing_even_at_thorough_effort(tmp_path):
    models = entry("model", "auto", effort="thorough", vary={"monotone": [{}, {"income": "down"}]})
    results = run(flow(wavy(1500, 0), split=SPLIT, m=models), tmp_path, jobs=1)
    free, held = results.comparison.query("partition == 'validation'").itertuples()
    assert held.roc_auc > free.roc_auc - 0.015
    assert worst_fall(load_model(tmp_path / results.record["models"][held.model]), wavy(100, 1), "income", -1) > -1e-12


def test_a_formulas_own_column_may_be_constrained():
    ratio = entry("formula", columns={"burden": "use / income"})
    assert (
        metrics(
            outcome(wavy(500, 0), f=ratio, split=SPLIT, m=entry("model", "tree", monotone={"burden": "up"}))
        ).roc_auc.item()
        > 0.5
    )


@pytest.mark.parametrize(
    "above",
    [
        entry("formula", columns={"burden": "use / income"}),
        entry("formula", columns={"square": "(use - 50) ** 2"}),
        entry("formula", columns={"band": "CASE WHEN use BETWEEN 10 AND 20 THEN 1 ELSE 0 END"}),
        entry("formula", columns={"logged": "ln(use)"}),
        entry("bin"),
        entry("bin", output="woe", edges={"use": list(range(2, 100, 2))}),
    ],
    ids=str,
)
def test_it_is_refused_where_it_cannot_hold(above):
    with pytest.raises(Fault, match='cannot be held to one way with "use"'):
        outcome(wavy(500, 0).round(), a=above, split=SPLIT, m=entry("model", "boosting", monotone={"use": "up"}))
