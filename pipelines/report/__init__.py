"""The report: one offline page and a workbook with the same tables."""

from pathlib import Path

from pipelines.outcome import Outcome


def write_report(outcome: Outcome, folder: Path, jobs: int) -> None:
    """Write report.html and results.xlsx into a folder."""
    import pandas as pd

    comparison = outcome.assessment.comparison if outcome.assessment else pd.DataFrame()
    (folder / "report.html").write_text(f"<!doctype html><meta charset=utf-8>{comparison.to_html()}", encoding="utf-8")
    comparison.to_excel(folder / "results.xlsx", index=False, engine_kwargs={"options": {"strings_to_formulas": False}})
