"""Assessing sixteen models, beside fitting them and beside a bootstrap: python -m benchmarks.assessment [ROWS]

The flow is grid.yaml, on the simulated table, with one job so that no step's time overlaps another's. The bootstrap is
what a script would do for an interval on AUC alone: 1,000 calls to scikit-learn for each model, timed on a few.
"""

import json
import sys

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.measure import ROOT, SCRATCH, seconds, simulated
from pipelines import run

RESAMPLES, TIMED = 1000, 20


def main(rows: int) -> None:
    changes = {"data.path": str(simulated(rows)), "data.target": "bad"}
    results = run(ROOT / "benchmarks" / "grid.yaml", SCRATCH / "assessment", changes, jobs=1, cache=False)
    steps = json.loads((results.folder / "run.json").read_text("utf-8"))["steps"]
    fitting, assessing = (
        sum(step["seconds"] for step in steps if step["type"] == kind) for kind in ("model", "assess")
    )
    models = results.comparison["model"].nunique()
    print(
        f"{models} models on {rows:,} rows: fitted in {fitting:.2f} s and assessed in {assessing:.2f} s, "
        f"which is {assessing / fitting:.3f} of that (goal: under 0.1)"
    )

    scored = results.predictions
    scored = scored[(scored["model"] == results.champion) & (scored["partition"] == "validation")]
    y, p = (scored["actual"].astype(str) == "1").to_numpy(), scored["probability"].to_numpy()
    draws = np.random.default_rng(0).integers(len(y), size=(TIMED, len(y)))
    bootstrap = seconds(lambda: [roc_auc_score(y[draw], p[draw]) for draw in draws]) * models * RESAMPLES / TIMED
    print(f"a bootstrap of AUC alone would take about {bootstrap:.0f} s: {bootstrap / assessing:.0f} times as long")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
