"""What a node is given besides rows, and where it leaves its notices, tables and files."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from string.templatelib import Template
from typing import Any, Literal

import pandas as pd

from nodes.messages import Message, message

type ChartKind = Literal["tree", "sampling", "distribution"]  # the drawings that the report knows how to make


@dataclass(frozen=True)
class Notice:
    """A sentence for the terminal and the report."""

    text: str
    urgent: bool = False  # needs action, so it heads the report


@dataclass
class Context:
    """What a node is given besides rows, and where it leaves what it has to say."""

    seed: int = 12345
    threads: int = 1  # results must not depend on it
    progress: Callable[[float], None] = lambda share: None
    notices: list[Notice] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    charts: dict[ChartKind, pd.DataFrame] = field(default_factory=dict)
    files: dict[str, pd.DataFrame | str] = field(default_factory=dict)

    def notice(self, text: Template | str, urgent: bool = False) -> None:
        """Say something that the reader should know. A template string can be translated."""
        self.notices.append(Notice(message(text), urgent))

    def show(self, title: str, rows: Any) -> None:
        """Hand the report a table. It must hold no raw record and no id."""
        if len(rows):
            self.tables[title] = frame_of(rows)

    def chart(self, kind: ChartKind, rows: Any) -> None:
        """Hand the report the numbers behind one of its drawings."""
        if len(rows):
            self.charts[kind] = frame_of(rows)

    def between(self, start: float, end: float) -> Context:
        """The context for one part of a longer job, in which progress only goes forward."""
        reached = start

        def progress(share: float) -> None:
            nonlocal reached
            reached = max(reached, start + share * (end - start))
            self.progress(reached)

        return replace(self, progress=progress)

    def write(self, name: str, content: pd.DataFrame | str) -> None:
        """Ask for a .csv or .parquet file among the run's results, or for a text."""
        self.files[name] = content


def frame_of(rows: Any) -> pd.DataFrame:
    """As pandas makes it, but that a column of Messages keeps them, where pandas would keep only their English."""
    frame = pd.DataFrame(rows)
    if len(texts := frame.select_dtypes("str").columns) and not isinstance(rows, pd.DataFrame):
        cells = pd.DataFrame(rows, dtype=object)
        for name in texts:
            if any(isinstance(cell, Message) for cell in cells[name].tolist()):
                frame[name] = cells[name]
    return frame
