"""The default scorecard against optbinning's monotone one, on the same splits: python -m benchmarks.scorecard [SEEDS]

Seconds are those of fitting and scoring, in a process that has its libraries loaded. `flow_seconds` are ours with
reading, partitioning and assessing too.
"""

import sys
import time

import numpy as np
import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy_peer import tables
from tests.flows import entry, metrics, outcome, step


def compared(frame: pd.DataFrame, seed: int) -> dict[str, float]:
    start = time.perf_counter()
    split = entry("partition", train=0.7, validation=0.3, seed=seed)
    found = outcome(frame, {"event": "1"}, split=split, card=entry("model", "scorecard"))
    middle, train = time.perf_counter(), found.table.part == 0
    x = frame.drop(columns="bad").astype(dict.fromkeys(frame.select_dtypes("str"), object))
    trends = {name: {"monotonic_trend": "auto_asc_desc"} for name in x}
    binning = BinningProcess(
        list(x), categorical_variables=list(x.select_dtypes(exclude="number")), binning_fit_params=trends
    )
    theirs = Scorecard(binning, LogisticRegression(max_iter=1000)).fit(
        x[train], frame.bad[train], metric_missing="empirical"
    )
    scores = theirs.predict_proba(x[~train])[:, 1]
    return {
        "auc": metrics(found).roc_auc.item(),
        "their_auc": roc_auc_score(frame.bad[~train], scores),
        "seconds": step(found, "card").seconds,
        "flow_seconds": middle - start,
        "their_seconds": time.perf_counter() - middle,
    }


def main(seeds: str = "20") -> None:
    rows = {}
    for name, table, target, event in tables():
        frame = table.drop(columns=target).assign(bad=np.where(table[target] == event, 1, 0))
        if name != "amazon":  # all its inputs are long lists of codes
            compared(frame, 0)
            rows[name] = pd.DataFrame([compared(frame, seed) for seed in range(int(seeds))]).mean()
    print(pd.DataFrame(rows).T.round(4).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
