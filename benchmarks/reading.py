"""Reading against plain pandas, and a table larger than memory: python -m benchmarks.reading [SCALE]

At SCALE 1 the simulated tables are of 50 MB and of 2 GB.
"""

import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import yaml

from benchmarks.make_table import make_table
from benchmarks.measure import MINERFLOW, SCRATCH, process, seconds, simulated
from nodes.context import Context
from nodes.read.source import Source
from pipelines.execution.executors import cores

ROWS = 285_000
BLOCKS, TURNS = 40, 15
SAVED = {  # how pandas writes the file, and what it must then be told to read it
    "clean": ({}, {}),
    "SAS's `.` for missing": ({"na_rep": "."}, {"na_values": "."}),
    "semicolons, decimal commas": ({"sep": ";", "decimal": ","}, {"sep": ";", "decimal": ","}),
    "quoted, CRLF": ({"quoting": 1, "lineterminator": "\r\n"}, {}),
}


def against_pandas(rows: int) -> None:
    frame = pd.read_csv(simulated(rows))
    path = SCRATCH / "reading.csv"
    for name, (writing, reading) in SAVED.items():
        frame.to_csv(path, index=False, **writing)
        ours = seconds(partial(Source(path=str(path), target="bad").run, Context(threads=cores())), TURNS)
        theirs = seconds(partial(pd.read_csv, path, **reading), TURNS)
        size = path.stat().st_size / 1e6
        print(f"{name}, {size:.0f} MB: {ours:.2f} s with roles and target, {ours / theirs:.2f} times pandas.read_csv")
    path.unlink()


def large_table(rows: int) -> Path:
    """Each block is the simulated table with its first input shifted a little, so that no row repeats another."""
    path, block = SCRATCH / "reading-large.csv", make_table(rows, 7)
    with path.open("wb") as file:
        for place in range(BLOCKS):
            shifted = pa.Table.from_pandas(block.assign(x0=(block.x0 + place / 1e4).round(4)))
            pyarrow.csv.write_csv(shifted, file, pyarrow.csv.WriteOptions(include_header=not place))
    return path


def larger_than_memory(rows: int) -> None:
    path, flow = large_table(rows), SCRATCH / "reading.yaml"
    nodes = {
        "data": {"type": "source", "path": path.name, "target": "bad", "event": 1, "non_events": 0.02},
        "split": {"type": "partition"},
        "learner": {"type": "model", "vary": {"method": ["regression", "boosting"]}},
        "compare": {"type": "assess"},
    }
    flow.write_text(yaml.safe_dump({"nodes": nodes}, sort_keys=False))
    out, size = SCRATCH / "reading", path.stat().st_size / 2**20
    commands = {
        "training": ["run", flow, "--no-cache", "--out", out],
        "scoring": ["score", out / "champion.mflow", path, "--out", out / "scores.parquet"],
    }
    for name, words in commands.items():
        cost = process(*MINERFLOW, *words)
        print(
            f"{name}, {rows * BLOCKS:,} rows, {size:,.0f} MB: {cost.seconds:.1f} s and {cost.megabytes:,.0f} MB at the "
            f"peak; the table is {size / cost.megabytes:.2f} times that"
        )
    path.unlink()


if __name__ == "__main__":
    scale = float(sys.argv[1]) if sys.argv[1:] else 1
    against_pandas(int(ROWS * scale))
    larger_than_memory(int(ROWS * scale))
