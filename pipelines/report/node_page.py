"""One node's findings as a page of their own, for the workspace."""

import pandas as pd

from nodes.stats.metrics import HEADLINE
from pipelines.execution.output import StepOutput
from pipelines.report import answer, charts, drawings
from pipelines.report.html import render
from pipelines.report.words import Translator

SIDES = ["validation", "test", "train"]


def node_page(steps: list[StepOutput], kind: str | None, comparison: pd.DataFrame | None, words: Translator) -> bytes:
    """`steps` are the node's runs, and `kind` is that of the target."""
    figures = None
    if comparison is not None and kind and steps[0].node.gives != "table":
        compares = steps[0].node.gives == "comparison"
        own = comparison["model"].isin([step.model for step in steps]) | compares
        names = ["model", "partition", *(["champion"] if compares else []), *HEADLINE[kind]]
        order = comparison.assign(side=comparison["partition"].map(SIDES.index))
        order = order[own].sort_values(["side", "champion"], ascending=[True, False], kind="stable")
        figures = order[names] if own.any() else None
    given = {"steps": steps, "kind": kind, "figures": figures, "answer": answer, "charts": charts, "drawings": drawings}
    return render("node.html", words, given, {})
