"""Any frame as the text that a page shows, so that a new node needs nothing from the report."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeAlias

import pandas as pd

from pipelines.report.words import ABSENT, Words, is_absent, is_number, number

ROWS, COLUMNS = 150, 30  # the workbook holds the rest
TERMS = ("partition", "verdict", "metric", "role")  # columns whose cells are the product's words, not the user's

Columns: TypeAlias = Any  # a frame, or a dict of lists or arrays


@dataclass(frozen=True)
class Shown:
    headings: list[tuple[str, str]]  # each with its class in report.css
    rows: list[tuple[tuple[str, bool], ...]]  # each cell with whether it is set as a number
    cut: str  # says what was left out, if anything was


def by_model(frame: pd.DataFrame, partition: str) -> dict[str, Columns]:
    """One partition of one of the assessment's frames, cut up by model."""
    frame = frame[frame["partition"] == partition].dropna(axis="columns", how="all")
    columns = {name: frame[name].to_numpy() for name in frame if name not in ("model", "partition")}
    groups = frame.groupby("model").indices if len(frame) else {}
    return {model: {name: values[rows] for name, values in columns.items()} for model, rows in groups.items()}


def only(table: Columns, names: list[str]) -> Columns:
    return {name: table[name] for name in names if name in table}


def matrix(confusion: Columns) -> dict[str, list[tuple[str, float]]]:
    """For each actual level, each predicted level's count and its share of them."""
    levels = list(dict.fromkeys(confusion["actual"]))
    weights = dict(zip(zip(confusion["actual"], confusion["predicted"], strict=True), confusion["weight"], strict=True))
    rows = {actual: [weights[actual, predicted] for predicted in levels] for actual in levels}
    return {
        actual: [(f"{weight:,.1f}".removesuffix(".0"), round(weight / (sum(row) or 1), 2)) for weight in row]
        for actual, row in rows.items()
    }


def shown(table: Columns, words: Words) -> Shown:
    headings, columns, length = [], [], 0
    for name, series in islice(table.items(), COLUMNS):
        values, length = (series if isinstance(series, list) else series.tolist())[:ROWS], len(series)
        present = [value for value in values if not is_absent(value)]
        numbers = [value for value in present if is_number(value)]
        whole = all(float(value).is_integer() and abs(value) < 1e15 for value in numbers)
        numeric = len(numbers) == len(present)
        headings.append((words.term(name), "n" * numeric))
        columns.append([(words.term(each) if name in TERMS else _cell(each, whole, words), numeric) for each in values])
    cut = ""
    if length > ROWS or len(table.keys()) > COLUMNS:
        text = "The whole table, {rows:,} rows by {columns:,} columns, is in results.xlsx."
        cut = words(text, rows=length, columns=len(table.keys()))
    return Shown(headings, list(zip(*columns, strict=True)), cut)


def _cell(value: Any, whole: bool, words: Words) -> str:
    if is_absent(value):
        return ABSENT
    if isinstance(value, bool):
        return words("yes") if value else words("no")
    return number(int(value) if whole else value) if is_number(value) else str(value)
