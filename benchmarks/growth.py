"""The grid flow on ten times the rows, and run again from the cache: python -m benchmarks.growth [ROWS]"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.grid import ours
from benchmarks.measure import simulated
from pipelines import Results


def main(rows: int, folder: Path) -> None:
    os.environ["MINERFLOW_CACHE"] = str(folder / "cache")
    small, large = (ours(simulated(count), "bad", folder / "run", "--no-cache") for count in (rows, 10 * rows))
    print(f"{rows:,} rows: {small.seconds:.1f} s, {small.megabytes:,.0f} MB")
    print(f"{10 * rows:,} rows: {large.seconds / small.seconds:.1f} times as long, {large.megabytes:,.0f} MB")

    def fits() -> str:
        return "{made} of {planned} fits".format(**Results(folder / "run").record["fits"])

    first = ours(simulated(rows), "bad", folder / "run")
    print(f"first run with the cache: {first.seconds:.1f} s, {fits()}")
    for name, changes in {"unchanged": [], "one node's networks changed": ["--set", "weighted.hidden=16"]}.items():
        again = ours(simulated(rows), "bad", folder / "run", *changes)
        print(f"{name}: {again.seconds / first.seconds:.3f} of the first run, {fits()}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 300_000, Path(scratch))
