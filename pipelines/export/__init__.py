"""Score code: a saved model as one SQL query or one SAS DATA step."""

from collections.abc import Sequence
from pathlib import Path

from nodes.faults import Fault, find
from pipelines.scoring.archive import damage_in, open_model

OPENING = r"WITH minerflow_1 AS |/\* Score code from minerflow"  # how exported code starts


def export(
    model_path: str | Path,
    to: str = "sql",
    dialect: str | None = None,
    table: str | None = None,
    keep: Sequence[str] = (),
) -> str:
    """Code that scores the rows of a table, and gives the columns that the `score` command does."""
    from pipelines.export.sas import data_step
    from pipelines.export.score_code import exportable, score_code
    from pipelines.export.sql import DIALECTS, query

    to, parts = find(to, ("sql", "sas"), "language"), (table or "new_data").split(".")
    if to == "sas" and dialect:
        raise Fault("--dialect applies to SQL only. Leave it out with --to sas.")
    if not all(parts):
        raise Fault(f'"{table}" is not the name of a table. Write it like loans, or like sales.loans.')
    dialect = find(dialect or "duckdb", DIALECTS, "dialect")
    with damage_in(model_path):
        code = score_code(open_model(model_path, exportable), keep)
        return query(code, dialect, parts) if to == "sql" else data_step(code, parts)
