"""Runs on a simulated table with awkward names and levels, whose saved models the tests share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nodes.context import Context
from nodes.registry import LEARNERS
from pipelines import run
from pipelines.execution.executors import executor
from pipelines.scoring.files import score_file
from tests.tables import loans

JOB, AMOUNT, TARGET = '직업 "구분"', "it's; --%s {0}", "연체 여부"
JOBS = {"office": "사무직", "sales": 'O\'Neil \\ "&x" %y', "self": "'); DROP TABLE t; */"}
SMALL = {
    "neural": {"hidden": [4, 3], "passes": 8},
    **{method: {"trees": 6} for method in ("boosting", "xgboost", "rusboost")},
    **{method: {"trees": 3} for method in ("forest", "underbagging", "balanced_forest")},
    "easy_ensemble": {"trees": 1, "leaves": 3},
    "estimator": {"estimator": "sklearn.naive_bayes:GaussianNB"},
}
UNEXPORTABLE = ("svm", "knn", "estimator")
PROFIT = {
    "승인": {"정상": {"column": AMOUNT, "times": 0.1}, "부도'": {"column": AMOUNT, "times": -0.5}},
    "review": {"정상": 150, "부도'": -300},
    "refuse": {"정상": 0, "부도'": 0},
}


def awkward(rows=400, seed=0):
    """With a binary target, a `grade` of three classes and a `loss` that is an amount."""
    frame, rng = loans(rows, seed, rate=0.3), np.random.default_rng(seed + 100)
    return pd.DataFrame(
        {
            "id": [f"{number:05}" for number in range(rows)],
            "ratio": frame["ratio"],
            AMOUNT: frame["amount"],
            "select": frame["lines"],
            "owner": frame["owner"],
            JOB: frame["job"].map(JOBS),
            TARGET: frame["bad"].map({0: "정상", 1: "부도'"}),
            "grade": np.array(["a", "b", "다"])[np.digitize(frame["ratio"] + rng.normal(size=rows), [-0.5, 0.7])],
            "loss": (50 * frame["ratio"] + 5 * frame["lines"] + rng.normal(0, 10, rows)).round(2),
        }
    )


def strange(rows=120):
    """New rows, with unseen levels, padding, gaps of every kind, and values far out of range."""
    frame = awkward(rows, seed=1)
    frame.loc[::7, JOB] = "처음 보는 '직업'"
    frame.loc[1::19, JOB], frame.loc[2::19, JOB], frame.loc[4::19, JOB] = " 사무직  ", "", "unknown"
    frame.loc[6::23, "select"] = -999
    frame.loc[::11, ["ratio", "select", "owner"]] = np.nan
    frame.loc[3::13, AMOUNT] *= -1e4
    frame.loc[5::17, "ratio"] *= 1e5
    return frame


def flow_of(path, target=TARGET, **nodes):
    reject = [name for name in (TARGET, "grade", "loss") if name != target]
    source = {"type": "source", "path": str(path), "target": target, "id": ["id"], "reject": reject}
    source["missing"] = ["unknown", "-999"]
    split = {"type": "partition", "train": 0.7, "validation": 0.3}
    return {"name": "test", "nodes": {"data": source, "split": split, **nodes, "compare": {"type": "assess"}}}


def models(methods, parent):
    return {name: {"type": "model", "from": parent, "method": name, **SMALL.get(name, {})} for name in methods}


def ensembles(methods, members):
    return {name: {"type": "ensemble", "from": members, "method": name} for name in methods}


def binary_nodes():
    def decided(parent, **rule):
        return {"type": "decision", "from": parent, **rule}

    plain = {"type": "model", "from": "split"}
    return {
        "impute": {"type": "impute"},
        "normal": {"type": "transform", "method": "max_normal"},
        "balance": {"type": "oversample", "method": "random"},
        **models(LEARNERS, "balance"),
        **ensembles(["average", "vote", "stack"], ["regression", "tree", "neural"]),
        "gappy": plain | {"method": "boosting", "trees": 8},
        "caps": {"type": "replace", "from": "split"},
        "bins": {"type": "bin"},
        "pool": {"type": "pool"},
        "binned": {"type": "model"},
        "pca": {"type": "pca", "from": "impute"},
        "reduced": {"type": "model"},
        "plain": plain,
        "costs": decided("plain", costs={"false_negative": 5, "false_positive": 1}),
        "profit": decided("plain", profit=PROFIT),
        "capped": decided("plain", profit=PROFIT, cutoff={"top": 0.2}),
    }


def multiclass_nodes():
    profit = {"keep": {"a": 3, "b": 0, "다": -4}, "drop": {"a": 0, "b": 0.5, "다": 0}}
    return {
        "balance": {"type": "oversample", "method": "random"},
        **models(["regression", "tree", "neural", "boosting", "auto", "forest", *UNEXPORTABLE], "balance"),
        **ensembles(["average", "vote", "stack"], ["regression", "boosting"]),
        "plain": {"type": "model", "from": "split"},
        "profit": {"type": "decision", "from": "plain", "profit": profit},
    }


def interval_nodes():
    return {
        **models(["regression", "tree", "neural", "boosting", "auto", "forest", "svm", "knn"], "split"),
        **ensembles(["average", "stack"], ["regression", "boosting"]),
    }


KINDS = {
    "binary": (TARGET, binary_nodes()),
    "multiclass": ("grade", multiclass_nodes()),
    "interval": ("loss", interval_nodes()),
}


@dataclass
class Made:
    folder: Path
    data: Path
    predictions: pd.DataFrame

    @classmethod
    def of(cls, folder, frame, target, nodes):
        frame.to_csv(folder / "data.csv", index=False)
        results = run(flow_of(folder / "data.csv", target, **nodes), folder / "run", cache=False, allow_code=True)
        return cls(results.folder, folder / "data.csv", results.predictions)

    @property
    def names(self):
        return self.predictions["model"].unique().tolist()

    def __getitem__(self, name):
        return self.folder / "models" / f"{name}.mflow"


def score(model, data, out, jobs=1, **options):
    """What the command would print."""
    context = Context()
    with executor(jobs) as pool:
        score_file(model, data, out, context, pool, **options)
    return context
