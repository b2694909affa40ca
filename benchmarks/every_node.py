"""How each node's time grows with the rows: python -m benchmarks.every_node [ROWS]

One flow holds every node type. It runs on ROWS simulated rows (300,000) and on ten times as many, so a node whose work
is in step with the rows grows about 10 times, and one that sorts, a little more.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import yaml

from benchmarks.measure import MINERFLOW, process, simulated
from nodes.registry import TYPES

BELOW_PARTITION = {
    "sample": {},
    "oversample": {},
    "undersample": {},
    "reweight": {"shares": {"kind0": {"k0": 0.5, "k1": 0.5}}},
    "filter": {"rare": 0.01},
    "explore": {},
    "cluster": {},
    "save": {"file": "table.parquet"},
    "replace": {"vary": {"method": ["std", "mad", "percentile"]}},
    "impute": {},
    "transform": {},
    "bin": {"vary": {"method": ["optimal", "quantile", "width"]}},
    "pool": {"share": 0.05},
    "encode": {"columns": ["kind0", "kind1"], "counts": True, "pairs": 1},
    "select": {"vary": {"method": ["r2", "chi_square", "iv", "importance"]}},
    "pca": {"components": 5},
    "model": {"vary": {"method": ["regression", "scorecard", "tree"]}},
}
FORMULAS = {"ratio": "ln(amount12 / amount14)", "kind": "kind0 || '-' || kind1"}


def every_node(data: Path, lookup: Path) -> dict:
    nodes = {
        "source": {"path": str(data), "target": "bad"},
        "lookup": {"type": "source", "path": str(lookup)},
        "formula": {"from": "source", "columns": FORMULAS},
        "where": {"from": "source", "condition": "x0 > -1 AND kind1 <> 'k0'"},
        "roles": {"from": "source", "reject": ["x1"]},
        "join": {"from": ["source", "lookup"], "by": ["amount12"]},
        "append": {"from": ["where", "roles"]},
        "partition": {"from": "source"},
        **{name: {"from": "partition", **options} for name, options in BELOW_PARTITION.items()},
        "rejects": {"type": "source", "path": str(data), "reject": ["bad"]},
        "reject_inference": {"from": ["partition", "rejects"], "vary": {"method": ["fuzzy", "parceling"]}},
        "rival": {"type": "model", "from": "partition", "method": "column", "column": "x0"},
        "ensemble": {"from": "model"},
        "decision": {"from": "ensemble", "costs": {"false_negative": 10, "false_positive": 1}},
        "assess": {"from": ["model", "decision"]},
        "score": {"from": "assess", "path": str(data), "file": "scores.parquet"},
    }
    assert nodes.keys() >= TYPES.keys(), "a node type is not timed"
    return {"nodes": {name: {"type": name} | options for name, options in nodes.items()}}


def timed(rows: int) -> pd.Series:
    data = simulated(rows)
    with TemporaryDirectory() as scratch:
        flow, lookup, out = (Path(scratch, name) for name in ("flow.yaml", "lookup.parquet", "out"))
        keys = pd.read_csv(data, usecols=["amount12"]).drop_duplicates()
        keys.assign(extra=np.sqrt(keys.amount12)).to_parquet(lookup, index=False)
        flow.write_text(yaml.safe_dump(every_node(data, lookup), sort_keys=False), "utf-8")
        cost = process(*MINERFLOW, "run", flow, "--out", out, "--jobs", 1, "--no-cache")
        steps = json.loads((out / "run.json").read_text("utf-8"))["steps"]
    seconds = {step["name"]: step["seconds"] for step in steps}
    return pd.Series({**seconds, "whole run": cost.seconds, "peak megabytes": cost.megabytes})


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 300_000
    small, large = timed(rows), timed(10 * rows)
    table = pd.DataFrame({f"{rows:,} rows": small, f"{10 * rows:,} rows": large, "growth": large / small})
    print(table.loc[small.index].to_string(float_format="{:.2f}".format))
