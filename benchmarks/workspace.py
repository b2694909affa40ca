"""How long the workspace takes over one edit: python -m benchmarks.workspace

An edit changes the text, checks the flow and lays out the diagram. `minerflow check`'s work is timed beside it.
"""

import tempfile
from itertools import count
from pathlib import Path

from benchmarks.measure import seconds, simulated
from pipelines.flow.reader import read_flow
from pipelines.planning.plan import plan
from pipelines.report.words import Translator
from pipelines.workspace.session import OpenFlow
from pipelines.workspace.views import diagram

REPEATS = 20
BRANCH = ["impute, from: split", "transform", "oversample", "model, method: tree"]


def timed(folder: Path, rows: int, nodes: int) -> tuple[float, float]:
    lines = [f"data: {{type: source, path: '{simulated(rows)}', target: bad}}", "split: {type: partition}"]
    lines += [f"node{place}: {{type: {BRANCH[place % len(BRANCH)]}}}" for place in range(nodes - 2)]
    (path := folder / "flow.yaml").write_text("nodes:\n" + "".join(f"  {line}\n" for line in lines))
    flow, seeds = OpenFlow(path, folder, allow_code=False), count()
    assert not flow.checked.faults

    def edit() -> None:
        flow.edit(lambda editor: editor.with_option("split", ["seed"], next(seeds)))
        diagram.svg(flow, diagram.laid_out(flow, Translator("en")), None)

    return seconds(edit, REPEATS), seconds(lambda: plan(read_flow(path)), REPEATS)


if __name__ == "__main__":
    print("| Rows | Nodes | An edit, ms | Against the first | `check`, ms |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        times = {size: timed(Path(scratch), *size) for size in [(3_000, 6), (300_000, 6), (3_000, 50), (300_000, 50)]}
    for (rows, nodes), (edit, check) in times.items():
        print(f"| {rows:,} | {nodes} | {1000 * edit:.0f} | {edit / times[3_000, 6][0]:.1f} | {1000 * check:.0f} |")
