"""Interactive grouping: one input's classes as a chart of their weights of evidence, on which they can be changed."""

from collections.abc import Callable
from functools import partial

import numpy as np
from nicegui import ui

from nodes.context import Context
from nodes.faults import Fault
from nodes.labels import label
from nodes.modify.bin import Bin
from nodes.modify.classes import StatedClasses
from nodes.modify.regrouping import Regrouping, Stated
from nodes.stats.binner import need_binary
from nodes.stats.design import MISSING, OTHER
from nodes.table import Table
from pipelines.report.words import Translator
from pipelines.workspace.editing import Editor
from pipelines.workspace.session import OpenFlow
from pipelines.workspace.views.widgets import FIELD, Act, box, button, icon_button, named

DRAG = "(event) => event.dataTransfer.setData('text/plain', '{cell}')"
DROP = "(event) => { event.preventDefault(); emit(event.dataTransfer.getData('text/plain')); }"


class GroupingView:
    """Each change is written to the node's options at once, and the chart is drawn from those."""

    def __init__(self, flow: OpenFlow, node: str, train: Table, words: Translator, act: Act) -> None:
        self.flow, self.node, self.train, self.words, self.act = flow, node, train, words, act
        self.drawn: tuple[str, str] | None = None
        with box("grouping"):
            with box("line"):
                self.input = ui.select(
                    train.inputs, value=next(iter(train.inputs), None), with_input=True, on_change=self.refresh
                )
                named(self.input.props(f"{FIELD} options-dense"), words("Input"))
                self.worth = ui.label().classes("note grow")
                button(words("Learn its classes again"), partial(self._write, dict), "restart_alt")
            self.chart = box("classes")
        self.refresh()

    def refresh(self) -> None:
        """Follow the flow."""
        steps = self.flow.checked.steps(self.node)
        if self.drawn == (self.input.value, self.flow.document.text) or not (steps and self.input.value):
            return
        self.drawn, node = (self.input.value, self.flow.document.text), steps[0].node
        assert isinstance(node, Bin)
        with self.chart.clear():
            try:
                need_binary(self.train, "weight of evidence", "target")
                [binning] = node.binnings(self.train, Context(), self.input.value)
            except Fault as fault:
                ui.label(str(fault)).classes("fault")
                return
            self.worth.set_text(
                self.words(
                    "Information value {value:.3f}, on {rows:,} training rows",
                    value=binning.evidence[1],
                    rows=len(self.train),
                )
            )
            classes = Regrouping(self.train, binning)
            ordinary = len(binning.keys) + 1 if classes.ordered else len(set(binning.groups[: len(binning.keys)]))
            for place in range(len(binning.labels)):
                self._class(classes, place, place < ordinary)
                if place + 1 < ordinary:
                    self._border(classes, place)

    def _write(self, change: Callable[[], Stated]) -> None:
        """Make the options say just this of the input."""

        def edit(editor: Editor) -> str:
            stated, name, values = change(), self.input.value, dict[tuple[str, ...], object]()
            for key in StatedClasses.model_fields:
                given = editor.checked.entries[self.node].get(key) or {}
                own = {name: stated[key]} if key in stated else {}
                others = {typed: each for typed, each in given.items() if self.train.find(typed) != name}
                values[(key,)] = others | own or None
            return editor.with_options(self.node, values)

        self.act(partial(self.flow.edit, edit))

    def _class(self, classes: Regrouping, place: int, splits: bool) -> None:
        binning, words = classes.binning, self.words
        woe, (rows, weight, _, events) = binning.evidence[0], binning.totals[place]
        column = box("class").on("dragover", js_handler="(event) => event.preventDefault()")
        column.on("drop", lambda event: self._dropped(classes, str(event.args), place), js_handler=DROP)
        with column:
            with box("plot"):
                bar = box("woe safe" if woe[place] >= 0 else "woe risky")
                with bar.style(f"height: {40 * abs(woe[place]) / (np.abs(woe).max() or 1):.1f}%"):
                    ui.label(f"{woe[place]:+z.2f}")
            if classes.ordered:
                ui.label(words.said(binning.labels[place])).classes("range")
            rate = f"{events / weight:.1%}" if weight else "–"
            ui.label(words("{rows:,} rows\n{rate} events", rows=int(rows), rate=rate)).classes("note")
            names = [*map(label, binning.keys), words.said(OTHER)] if not classes.ordered else []
            for cell, name in {**dict(enumerate(names)), len(binning.groups) - 1: words.said(MISSING)}.items():
                if binning.groups[cell] == place:
                    self._chip(classes, cell, name)
            if splits and (classes.ordered or np.sum(binning.groups[: len(binning.keys)] == place) > 1):
                button(words("Split"), partial(self._write, partial(classes.split, place)), "call_split")

    def _dropped(self, classes: Regrouping, cell: str, place: int) -> None:
        if cell.isdecimal() and int(cell) < len(classes.binning.groups):
            self._write(partial(classes.moved, int(cell), place))

    def _chip(self, classes: Regrouping, cell: int, name: str) -> None:
        """A level, which is moved by dragging it or from its menu."""
        chip = (
            button(name, None)
            .classes("level")
            .props("draggable=true")
            .on("dragstart", js_handler=DRAG.format(cell=cell))
        )
        with chip, ui.menu():
            for place, words in enumerate(classes.binning.labels):
                if place != classes.binning.groups[cell]:
                    ui.menu_item(
                        f"→ {self.words.said(words)[:60]}", partial(self._write, partial(classes.moved, cell, place))
                    )
            ui.menu_item(self.words("A class of its own"), partial(self._write, partial(classes.moved, cell, None)))

    def _border(self, classes: Regrouping, place: int) -> None:
        words = self.words
        with box("border"):
            icon_button(
                "merge", words("Merge these classes"), partial(self._write, partial(classes.merged, place, place + 1))
            )
            if classes.ordered:
                edge = named(
                    ui.number(value=classes.binning.keys[place], format="%.15g").props("dense borderless"),
                    words("Edge"),
                )
                edge.on("change", lambda: self._write(partial(classes.with_edge, place, edge.value)))
                with box("line"):
                    for icon, name, up in (
                        ("chevron_left", words("Lower the edge"), False),
                        ("chevron_right", words("Raise the edge"), True),
                    ):
                        icon_button(icon, name, partial(self._write, partial(classes.nudged, place, up)))
