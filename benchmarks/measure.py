"""Side-by-side timing, shared by the benchmarks. Each prints ratios measured in one run."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parent.parent
PUBLIC = Path(os.environ.get("MINERFLOW_DATA", ROOT.parent / "shared" / "data"))
SCRATCH = Path(tempfile.gettempdir()) / "minerflow-benchmarks"
MINERFLOW = [sys.executable, ROOT / "cli.py"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # the peak of the largest process
    output: str


def simulated(rows: int, seed: int = 7) -> Path:
    """The yardstick's simulated table as a CSV file, made once."""
    path = SCRATCH / f"simulated-{rows}-{seed}.csv"
    if not path.exists():
        SCRATCH.mkdir(exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        process(sys.executable, ROOT / "benchmarks" / "make_table.py", rows, seed, partial)
        partial.replace(path)
    return path


def process(*command: object) -> Cost:
    """Run a whole process, watching its memory and that of its children."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
        start, peak = time.perf_counter(), 0
        child = psutil.Popen([str(word) for word in command], stdout=output, stderr=subprocess.STDOUT)
        while child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, *(each.memory_info().rss for each in [child, *child.children()]))
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        output.seek(0)
        if child.returncode:
            raise RuntimeError(f"{command} failed:\n{output.read()}")
        return Cost(seconds, peak / 2**20, output.read())


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The best time of a call in this process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)
