"""Every command, small and large, beside `import sklearn.linear_model`: python -m benchmarks.commands"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import pandas as pd

from benchmarks.measure import MINERFLOW, PUBLIC, ROOT, process, simulated

TURNS = 3


def best(*command: object) -> float:
    return min(process(*command).seconds for _ in range(TURNS))


def until_serving(model: str) -> float:
    start = time.perf_counter()
    with subprocess.Popen([*MINERFLOW, "serve", model, "--port", "0"], stdout=subprocess.PIPE) as service:
        service.stdout.readline()
        service.kill()
        return time.perf_counter() - start


def on_table(rows: int) -> dict[str, float]:
    data, flow, model = simulated(rows), f"{rows}.yaml", "run/champion.mflow"
    times = {"init": process(*MINERFLOW, "init", data, "--target", "bad", "--out", flow).seconds}
    times["run"] = process(*MINERFLOW, "run", flow, "--no-cache", "--out", "run").seconds
    script = f"import pipelines; pipelines.run({flow!r}, 'run', cache=False)"
    times["run, from Python"] = process(sys.executable, "-c", script).seconds
    loading = f"import pandas, pipelines; rows = pandas.read_csv({str(data)!r}); pipelines.load_model({model!r})"
    scoring = [*MINERFLOW, "score", model, data, "--out", "scores.csv"]
    dated, frame = "dated.csv", pd.read_csv(data)
    frame.assign(day=pd.date_range("2025-01-01", "2025-12-31", len(frame)).date).to_csv(dated, index=False)
    return times | {
        "check": best(*MINERFLOW, "check", flow),
        "score": best(*scoring),
        "score, from Python": best(sys.executable, "-c", f"{loading}.predict_proba(rows)"),
        "score --reasons 3": process(*scoring, "--reasons", 3).seconds,
        "score --contributions": process(*scoring, "--contributions").seconds,
        "contributions, from Python": process(
            sys.executable, "-c", f"{loading}.score(rows, contributions=True)"
        ).seconds,
        "monitor": best(*MINERFLOW, "monitor", model, dated, "--by", "day", "--out", "monitored"),
        "serve, until it listens": until_serving(model),
        "diff": best(*MINERFLOW, "diff", "run", "run"),
        "export --check": best(*MINERFLOW, "export", model, "--to", "sql", "--check", data),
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
