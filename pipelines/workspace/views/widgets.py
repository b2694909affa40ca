"""Small parts that several views use. Text from the user or the data is always escaped."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
from markupsafe import Markup, escape
from nicegui import ui

from nodes.faults import Fault
from nodes.labels import label
from nodes.table import PARTITIONS, Table
from pipelines.report.words import Translator
from pipelines.workspace.session import Session

type Act = Callable[[Callable[[], object]], None]  # does something, shows any fault, and brings every view up to date

FIELD = "dense outlined"  # Quasar's look for an input
FIRST_ROWS, FIRST_COLUMNS, LONGEST_CELL = 20, 200, 200


def box(classes: str) -> ui.element:
    """A plain container."""
    return ui.element("div").classes(classes)


def named[Element: ui.element](element: Element, name: str) -> Element:
    """The element, with the name that a screen reader gives it."""
    element.props["aria-label"] = name
    return element


def button(text: str, action: Callable[..., Any] | None, icon: str | None = None, main: bool = False) -> ui.button:
    """A button with a text."""
    look = "unelevated" if main else "flat"
    return ui.button(text, on_click=action, icon=icon, color="primary" if main else None).props(
        f"{look} dense no-caps no-wrap"
    )


def icon_button(icon: str, name: str, action: Callable[..., Any] | None) -> ui.button:
    """A button with an icon, whose name shows under the pointer."""
    made = named(ui.button(icon=icon, on_click=action, color=None).props("flat dense").classes("icon"), name)
    made.props["title"] = name
    return made


def prose(text: str, classes: str = "note") -> ui.html:
    """A sentence of the manual's, in which backticks mark code."""
    text = re.sub(r"\[(\w+)\]\(\w+\.md\)", r"\1", text)  # a link to another page of it
    return ui.html(re.sub("`([^`]*)`", r"<code>\1</code>", escape(text)), sanitize=False).classes(classes)


@contextmanager
def notifying() -> Iterator[None]:
    """Show any fault that is raised inside."""
    try:
        yield
    except Fault as fault:
        ui.notify(str(fault), type="negative", timeout=8000)


def brand(words: Translator) -> None:
    """The left end of every page's bar."""
    ui.link("minerflow", "/start").classes("brand").props["title"] = words("Open another flow")


def language_switch(session: Session) -> None:
    """A button for the other language."""
    other, name = ("en", "English") if session.language == "ko" else ("ko", "한국어")

    def switch() -> None:
        session.language = other
        ui.navigate.reload()

    button(name, switch)


def frame_view(frame: pd.DataFrame, notes: dict[str, str] | None = None) -> None:
    """A frame as a table, with a note under some headings."""

    def cell(value: Any) -> Markup:
        if pd.isna(value):
            return Markup("<td></td>")
        if isinstance(value, float | int):
            return Markup('<td class="n">{}</td>').format(label(value) if value % 1 == 0 else f"{value:.7g}")
        text = str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)
        return Markup("<td>{}</td>").format(text[:LONGEST_CELL])

    heading = Markup("<th>{}<small>{}</small></th>")
    head = Markup().join(heading.format(name, (notes or {}).get(name, "")) for name in frame)
    rows = (Markup("<tr>{}</tr>").format(Markup().join(map(cell, row))) for row in frame.astype(object).to_numpy())
    html = Markup("<table><thead><tr>{}</tr></thead><tbody>{}</tbody></table>").format(head, Markup().join(rows))
    ui.html(str(html), sanitize=False).classes("rows")


def first_rows(table: Table, words: Translator) -> None:
    """A table's first rows, with each column's role, and each row's partition and copies where it has those."""
    first = table.take(pd.RangeIndex(min(len(table), FIRST_ROWS)).to_numpy())
    frame = first.frame.iloc[:, :FIRST_COLUMNS]
    if table.resampled:
        frame.insert(0, words("copies"), first.frequency, allow_duplicates=True)
    if table.partitioned:
        frame.insert(
            0, words("partition"), [words.term(PARTITIONS[side]) for side in first.partition], allow_duplicates=True
        )
    frame_view(frame, {name: words.sense(column.role, "column") for name, column in table.columns.items()})
