"""The accuracy yardstick: what AutoGluon makes of a table with no tuning by its user.

accuracy_peer.py split FOLDER     writes NAME.train.csv and NAME.test.csv for each table, with the target `event`
accuracy_peer.py peer TRAIN TEST  prints AutoGluon's test AUC and average precision

AutoGluon needs an environment of its own: pip install "autogluon.tabular[lightgbm,catboost]" xgboost-cpu
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(os.environ.get("MINERFLOW_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def headless(name):
    table = pd.read_csv(DATA / name, header=None, skipinitialspace=True)
    return table.set_axis([*(f"x{place}" for place in range(1, table.shape[1])), "y"], axis=1)


def tables():
    """Each table's name, rows, target and event."""
    yield "german", headless("german.csv"), "y", 2
    yield "hmeq", pd.read_csv(DATA / "hmeq.csv"), "BAD", 1
    yield "phoneme", headless("phoneme.csv"), "y", 1
    telco = pd.read_csv(DATA / "Telco-Customer-Churn.csv", na_values=[" "])
    yield "telco", telco.drop(columns="customerID"), "Churn", "Yes"
    yield "mammography", headless("mammography.csv"), "y", "'1'"
    yield "adult", headless("adult-train.csv"), "y", ">50K"
    yield "amazon", "c" + pd.read_csv(DATA / "amazon_access.csv").astype(str), "ACTION", "c0"
    yield "bank", pd.read_csv(DATA / "bank-full.csv", sep=";"), "y", "yes"


def split(folder, name, table, target, event):
    """70/30, with equal inputs on one side."""
    inputs = table.drop(columns=target)
    pattern = inputs.groupby(list(inputs), dropna=False, sort=False).ngroup().to_numpy()
    test = np.random.default_rng(1).random(pattern.max() + 1)[pattern] < 0.3
    rows = inputs.assign(event=(table[target] == event).astype(int))
    rows[~test].to_csv(Path(folder, f"{name}.train.csv"), index=False)
    rows[test].to_csv(Path(folder, f"{name}.test.csv"), index=False)


def peer(train, test):
    from autogluon.tabular import TabularPredictor
    from sklearn.metrics import average_precision_score, roc_auc_score

    test = pd.read_csv(test)
    actual = test.pop("event")
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor("event", eval_metric="roc_auc", path=folder, verbosity=0)
        predictor.fit(pd.read_csv(train), num_cpus=1, excluded_model_types=["NN_TORCH", "FASTAI"])
        scores = predictor.predict_proba(test)[1]
    print(f"{roc_auc_score(actual, scores):.4f} {average_precision_score(actual, scores):.4f}")


if __name__ == "__main__":
    if sys.argv[1] == "split":
        Path(sys.argv[2]).mkdir(parents=True, exist_ok=True)
        for each in tables():
            split(sys.argv[2], *each)
    else:
        peer(*sys.argv[2:])
