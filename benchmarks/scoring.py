"""`score` against pandas with a scikit-learn pipeline: python -m benchmarks.scoring [ROWS]

Both sides score a simulated CSV file with 200 boosted trees of 31 leaves, as whole processes. minerflow also works
out drift and fit statistics, which the script does not. It then scores ten times the rows, to show its memory.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import MINERFLOW, ROOT, process, simulated
from pipelines import run

TREES, TRAINING_ROWS, REPEATS = 200, 50_000, 3
SCRIPT = [sys.executable, ROOT / "benchmarks" / "scoring_script.py"]


def repeated(source: Path, times: int, path: Path) -> Path:
    with path.open("wb") as out:
        for turn in range(times):
            with source.open("rb") as file:
                out.write(file.readline() * (turn == 0))
                shutil.copyfileobj(file, out)
    return path


def main(rows: int, folder: Path) -> None:
    train, data, out = simulated(TRAINING_ROWS), simulated(rows), folder / "scores.csv"
    nodes = {
        "data": {"type": "source", "path": str(train), "target": "bad"},
        "split": {"type": "partition", "train": 0.9, "validation": 0.1},
        "learner": {"type": "model", "method": "boosting", "trees": TREES, "leaves": 31},
        "compare": {"type": "assess"},
    }
    ours = [
        *MINERFLOW,
        "score",
        run({"name": "scoring", "nodes": nodes}, folder / "run", cache=False).folder / "champion.mflow",
    ]
    process(*SCRIPT, "fit", train, folder / "model.joblib", TREES)
    pairs = [
        (process(*SCRIPT, "score", data, folder / "model.joblib", out), process(*ours, data, "--out", out))
        for _ in range(REPEATS)
    ]
    script, small = (min(side, key=lambda cost: cost.seconds) for side in zip(*pairs, strict=True))
    large = process(*ours, repeated(data, 10, folder / "large.csv"), "--out", out)
    print("| Scorer | Rows | Seconds | Peak MB |\n|---|---|---|---|")
    for name, count, cost in [("script", rows, script), ("minerflow", rows, small), ("minerflow", 10 * rows, large)]:
        print(f"| {name} | {count:,} | {cost.seconds:.2f} | {cost.megabytes:,.0f} |")
    print(f"\nminerflow is {script.seconds / small.seconds:.2f} times as fast as the script.")
    print(f"Ten times the rows take {large.megabytes / small.megabytes:.2f} times the memory.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, Path(scratch))
