"""Runs on a simulated table with awkward names and levels, whose saved models the tests share."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from nodes.context import Context
from nodes.registry import LEARNERS
from nodes.score.columns import Extras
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


def dated(frame):
    opened = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(frame)) * 31 % 9000, "h")
    return frame.assign(opened=opened.where(np.arange(len(frame)) % 9 > 0))


CHANNELS = ["Web", "web", "wéb", "${x} $(y)", "a\\", "R&D <b>", "two\nlines", "방문 😀"]


def hard(rows=1500, seed=0, new=False):
    """Booleans, gaps, dates, codes, and levels that a database could merge or act on. `new` rows bring others."""
    rng = np.random.default_rng(seed)
    frame = dated(awkward(rows, seed)[["id", "ratio", "select"]]).assign(
        member=rng.random(rows) < 0.5,
        owner=rng.integers(0, 2, rows),
        channel=rng.choice(CHANNELS, rows),
        branch=rng.choice([10.0, 20.0, 3e7], rows),
        office=rng.choice(["01", "02", "10"], rows),
        shop=[f"s{number}" for number in rng.integers(0, 150, rows)],
    )
    effects = [
        frame.ratio,
        frame.member,
        frame.owner,
        frame.branch == 10,
        frame.office == "01",
        frame.opened.dt.month > 6,
    ]
    effects += [frame.channel.map(CHANNELS.index) % 2 * 2, frame.shop.str[-1].astype(int) / 4]
    frame["bad"] = (sum(each - each.mean() for each in effects) + rng.logistic(size=rows) > 1.5).astype(int)
    frame.loc[::11, ["ratio", "channel"]] = np.nan
    if new:
        frame.loc[1::13, "channel"], frame.loc[2::13, "channel"], frame.loc[3::29, "channel"] = "WEB", "\tweb\u3000", ""
        frame.loc[4::17, ["branch", "shop"]] = [99.0, "S1"]
        frame = frame.astype({"owner": bool})
    return frame


def hard_nodes():
    """A model of each family, at its default size."""
    families = ["regression", "scorecard", "tree", "neural", "forest", "auto"]
    return {
        "typed": {"type": "roles", "levels": {"branch": "nominal"}},
        **{name: {"type": "model", "from": "typed", "method": name} for name in families},
        "boosting": {"type": "model", "from": "typed", "method": "boosting", "trees": 200, "leaves": 31},
        "whole": {"type": "model", "from": "typed", "method": "scorecard", "round": True},
        "compare": {"type": "assess", "reason_codes": {"Ratio": {"code": "R01", "text": "부채 비율이 높음's"}}},
    }


def assert_alike(got, wanted, name=""):
    assert list(got) == list(wanted), name
    for column in wanted:
        if wanted[column].dtype.kind == "f":
            np.testing.assert_allclose(
                got[column].astype(float), wanted[column], 1e-9, 1e-9, err_msg=f"{name} {column}"
            )
        else:
            texts = [each[column].astype("str").fillna("").tolist() for each in (got, wanted)]
            assert texts[0] == texts[1], (name, column)


def flow_of(path, target=TARGET, **nodes):
    reject = [name for name in (TARGET, "grade", "loss") if name != target and target != "bad"]
    source = {"type": "source", "path": str(path), "target": target, "id": ["id"], "reject": reject}
    source["missing"] = ["unknown", "-999"]
    split = {"type": "partition", "train": 0.7, "validation": 0.3}
    return {
        "name": "test",
        "nodes": {"data": source, "split": split, **nodes, "compare": nodes.get("compare", {"type": "assess"})},
    }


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
        "cluster": {"type": "cluster", "from": "split", "clusters": 12},
        "segmented": {"type": "model"},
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


def score(model, data, out, jobs=1, keep=(), reasons=0, contributions=False, **options):
    """What the command would print."""
    context = Context()
    with executor(jobs) as pool:
        score_file(model, data, out, context, pool, Extras(keep, reasons, contributions), **options)
    return context
