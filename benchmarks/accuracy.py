"""A first model against AutoGluon's, as whole processes: python -m benchmarks.accuracy PYTHON [EFFORT]

PYTHON is the interpreter of an environment that has AutoGluon (see accuracy_peer.py). Each tool is given a table's
training file and no tuning, and both are judged on its test file. Ours is `init`, `run` and `score`, with no edit.
"""

import os
import resource
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks import accuracy_peer
from benchmarks.measure import MINERFLOW, process


def timed(*commands: list[object]) -> tuple[float, str]:
    """The processor seconds of some commands, and what the last one printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    outputs = [process(*command).output for command in commands]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, outputs[-1]


def ours(train: Path, test: Path, effort: str) -> dict[str, float]:
    flow, out, scored = train.with_suffix(".yaml"), train.with_suffix(".run"), test.with_suffix(".scores.csv")
    seconds, _ = timed(
        [*MINERFLOW, "init", train, "--target", "event", "--out", flow],
        [*MINERFLOW, "run", flow, "--out", out, "--set", f"auto.effort={effort}"],
        [*MINERFLOW, "score", out / "final.mflow", test, "--out", scored],
    )
    actual, scores = pd.read_csv(test).event, pd.read_csv(scored)
    return {
        "auc": roc_auc_score(actual, scores.P_event1),
        "ap": average_precision_score(actual, scores.P_event1),
        "seconds": seconds,
        "recall": scores.I_event[actual == 1].mean(),
        "mean_over_rate": scores.P_event1.mean() / actual.mean(),
    }


def theirs(python: str, train: Path, test: Path) -> dict[str, float]:
    seconds, printed = timed([python, accuracy_peer.__file__, "peer", train, test])
    auc, ap = map(float, printed.split()[-2:])
    return {"their_auc": auc, "their_ap": ap, "their_seconds": seconds}


def main(python: str, effort: str = "normal") -> None:
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # as for any installed package
        os.environ["MINERFLOW_CACHE"] = str(Path(folder, "cache"))
        for name, *table in accuracy_peer.tables():
            accuracy_peer.split(folder, name, *table)
            train, test = (Path(folder, f"{name}.{side}.csv") for side in ("train", "test"))
            rows[name] = ours(train, test, effort) | theirs(python, train, test)
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(table.round(4).to_string())
    print(f"Our share of their processor time: {table.seconds['mean'] / table.their_seconds['mean']:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
