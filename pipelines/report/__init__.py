"""The report: one offline page, and a workbook with the same tables. It is computed, then plotted, then rendered."""

from pathlib import Path

from pipelines.execution.output import RunOutput


def prepare_report() -> None:
    """Load and compile what every report needs. It can be done beside the fitting."""
    import scipy.special  # noqa: F401
    import xlsxwriter  # noqa: F401

    from pipelines.report.html import compile_templates

    compile_templates()


def write_report(output: RunOutput, folder: Path) -> str:
    """Write report.html and results.xlsx into a folder, and give the summary for the terminal."""
    from pipelines.report.contents import report_data
    from pipelines.report.page import page
    from pipelines.report.summary import summary
    from pipelines.report.workbook import write_workbook

    contents = report_data(output)
    (folder / "report.html").write_bytes(page(contents))
    write_workbook(contents.sheets(), folder / "results.xlsx")
    return summary(contents)
