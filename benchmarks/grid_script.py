"""The comparison as a capable analyst writes it by hand: grid_script.py DATA.csv TARGET [SPLIT.csv]

Four remedies by four models, prepared once, resampled once, on every core.
Prints validation ROC AUC and average precision as CSV. SPLIT.csv is a run's
partition.csv; with it, both sides are judged on the same validation rows.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE, RandomOverSampler
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PowerTransformer
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

MODELS = {
    "neural": MLPClassifier((16,), early_stopping=True, random_state=0),
    "boosting": LGBMClassifier(n_jobs=1, verbose=-1, random_state=0),
    "tree": DecisionTreeClassifier(max_depth=6, min_samples_leaf=5, random_state=0),
    "regression": LogisticRegression(max_iter=1000),
}


def fit_and_score(model: BaseEstimator, training: tuple, holdout: np.ndarray) -> np.ndarray:
    warnings.simplefilter("ignore")
    inputs, labels, weights = training
    return clone(model).fit(inputs, labels, sample_weight=weights).predict_proba(holdout)[:, 1]


def main(path: str, target: str, split: str | None = None) -> None:
    table = pd.read_csv(path)
    labels = table.pop(target)
    labels = (labels == labels.value_counts().idxmin()).to_numpy(int)
    if split:
        side = pd.read_csv(split).sort_values("row")["partition"].to_numpy()
        train, valid = np.flatnonzero(side == "train"), np.flatnonzero(side == "validation")
    else:
        train, valid = train_test_split(np.arange(len(table)), test_size=0.3, stratify=labels, random_state=0)

    prepare = make_column_transformer(
        (
            make_pipeline(SimpleImputer(add_indicator=True), PowerTransformer()),
            make_column_selector(dtype_include="number"),
        ),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")),
    )
    x, y = prepare.fit_transform(table.iloc[train]), labels[train]
    holdout = prepare.transform(table.iloc[valid])
    remedies = {
        "none": (x, y, None),
        "random": (*RandomOverSampler(random_state=0).fit_resample(x, y), None),
        "smote": (*SMOTE(random_state=0).fit_resample(x, y), None),
        "weights": (x, y, compute_sample_weight("balanced", y)),
    }
    grid = [(remedy, model) for model in MODELS for remedy in remedies]
    scores = Parallel(n_jobs=-1)(delayed(fit_and_score)(MODELS[m], remedies[r], holdout) for r, m in grid)

    print("remedy,method,roc_auc,pr_auc")
    for (remedy, model), p in zip(grid, scores, strict=True):
        print(f"{remedy},{model},{roc_auc_score(labels[valid], p):.4f},{average_precision_score(labels[valid], p):.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
