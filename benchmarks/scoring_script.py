"""Scoring as an analyst writes it by hand, with pandas and a scikit-learn pipeline around LightGBM.

scoring_script.py fit DATA.csv MODEL.joblib TREES
scoring_script.py score DATA.csv MODEL.joblib OUT.csv
"""

import sys

import joblib
import pandas as pd


def fit(data: str, model: str, trees: str) -> None:
    from lightgbm import LGBMClassifier
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OrdinalEncoder

    table = pd.read_csv(data)
    labels = table.pop("bad")
    text = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    prepare = make_column_transformer((text, make_column_selector(dtype_exclude="number")), remainder="passthrough")
    joblib.dump(make_pipeline(prepare, LGBMClassifier(n_estimators=int(trees), verbose=-1)).fit(table, labels), model)


def score(data: str, model: str, out: str) -> None:
    p = joblib.load(model).predict_proba(pd.read_csv(data))
    pd.DataFrame({"P_bad1": p[:, 1], "P_bad0": p[:, 0], "I_bad": (p[:, 1] >= 0.5).astype(int)}).to_csv(out, index=False)


if __name__ == "__main__":
    {"fit": fit, "score": score}[sys.argv[1]](*sys.argv[2:])
