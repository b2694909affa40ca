"""Every command, small and large, beside `import sklearn.linear_model`: python -m benchmarks.commands"""

import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from benchmarks.measure import MINERFLOW, PUBLIC, ROOT, process, simulated

TURNS = 3


def best(*command: object) -> float:
    return min(process(*command).seconds for _ in range(TURNS))


def on_table(rows: int) -> dict[str, float]:
    data, flow, model = simulated(rows), f"{rows}.yaml", "run/champion.mflow"
    times = {"init": process(*MINERFLOW, "init", data, "--target", "bad", "--out", flow).seconds}
    times["run"] = process(*MINERFLOW, "run", flow, "--no-cache", "--out", "run").seconds
    script = f"import pipelines; pipelines.run({flow!r}, 'run', cache=False)"
    times["run, from Python"] = process(sys.executable, "-c", script).seconds
    script = f"import pandas, pipelines; pipelines.load_model({model!r}).predict_proba(pandas.read_csv({str(data)!r}))"
    return times | {
        "check": best(*MINERFLOW, "check", flow),
        "score": best(*MINERFLOW, "score", model, data, "--out", "scores.csv"),
        "score --reasons 3": best(*MINERFLOW, "score", model, data, "--out", "scores.csv", "--reasons", 3),
        "score, from Python": best(sys.executable, "-c", script),
        "export": best(*MINERFLOW, "export", model, "--to", "sql", "--dialect", "postgres", "--table", "t"),
    }


def main() -> None:
    yardstick = best(sys.executable, "-c", "import sklearn.linear_model")
    print(f"import sklearn.linear_model: {yardstick:.2f} s")
    diagrams = [["import", path] for path in sorted(PUBLIC.glob("em_diagrams/*.xml"))[:1]]
    for words in (["--help"], ["nodes"], ["schema"], ["example"], ["cache", "clear"], *diagrams):
        seconds = best(*MINERFLOW, *words)
        print(f"{words[0]}: {seconds:.2f} s, {seconds / yardstick:.2f} of that")
    small, large = on_table(3_000), on_table(300_000)
    print("| Command | 3,000 rows, s | 300,000 rows, s |\n|---|---|---|")
    print("\n".join(f"| {name} | {small[name]:.2f} | {large[name]:.2f} |" for name in small))


if __name__ == "__main__":
    os.environ["PYTHONPATH"] = str(ROOT)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["MINERFLOW_CACHE"] = str(Path(scratch, "cache"))
        main()
