"""What the report costs: its share of a run of sixteen models, and its size. python -m benchmarks.report [ROWS...]"""

import sys
import tempfile
from pathlib import Path

from benchmarks.grid import ours
from benchmarks.measure import simulated
from pipelines import Results


def main(sizes: list[int]) -> None:
    print(f"{'rows':>9} {'run s':>7} {'report s':>9} {'share':>6} {'report.html MB':>15} {'results.xlsx MB':>16}")
    for rows in sizes:
        with tempfile.TemporaryDirectory() as name:
            run = ours(simulated(rows), "bad", name, "--no-cache")
            folder = Path(name)
            report = Results(folder).record["seconds"]["report"]
            page, book = ((folder / file).stat().st_size / 1e6 for file in ("report.html", "results.xlsx"))
        print(f"{rows:9,} {run.seconds:7.2f} {report:9.2f} {report / run.seconds:6.1%} {page:15.2f} {book:16.2f}")


if __name__ == "__main__":
    main([int(rows) for rows in sys.argv[1:]] or [6_000, 300_000])
