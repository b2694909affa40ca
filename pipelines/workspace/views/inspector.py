"""The chosen node's name, parents and options; with none chosen, the flow's own settings."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile
from typing import Any

from nicegui import ui

from nodes.paths import COMPRESSED, TABLES
from pipelines.flow.graph import Settings
from pipelines.report.words import Translator
from pipelines.workspace.editing import Editor
from pipelines.workspace.session import OpenFlow
from pipelines.workspace.views.form import Form
from pipelines.workspace.views.palette import summary
from pipelines.workspace.views.widgets import FIELD, Act, box, named, prose
from pipelines.workspace.yaml_edits import with_value


class Inspector:
    """It is drawn anew only when another view has changed the flow, so that typing in it is never interrupted."""

    def __init__(self, flow: OpenFlow, words: Translator, act: Act) -> None:
        self.flow, self.words, self.act = flow, words, act
        self.body = box("inspector")
        self.form: Form | None = None
        self.drawn: tuple[str | None, str] | None = None  # the node and the text that it shows

    def refresh(self) -> None:
        """Follow the flow."""
        flow = self.flow
        if self.drawn != (flow.selected, flow.document.text):
            self.drawn, self.form = (flow.selected, flow.document.text), None
            with self.body.clear():
                self._draw(flow.selected)
        if self.form:
            self.form.show(flow.faults_of(flow.selected))

    def _draw(self, node: str | None) -> None:
        flow, words, spec = self.flow, self.words, self.flow.checked.specs.get(node or "")
        if flow.unreadable:
            ui.label(str(flow.unreadable)).classes("fault")
        elif node is None:
            lines = takewhile(lambda line: line.startswith("#"), flow.document.text.splitlines())
            if comments := "\n".join(line.lstrip("# ") for line in lines):  # as what an import did not carry over
                ui.label(comments).classes("note comments")
            ui.label(words("The flow's settings")).classes("heading")
            self.form = Form(
                Settings, lambda: flow.checked.flow.content, self._set_setting, lambda _: [], words, ["nodes"]
            )
        elif spec is None:
            ui.label("\n".join(map(str, flow.faults_of(node)))).classes("fault")
        else:
            name = named(ui.input(value=node).props("dense borderless").classes("node-name"), words("The node's name"))
            name.on("change", lambda: self.act(partial(self._rename, node, name.value.strip())))
            prose(f"`{spec.type}` {summary(spec.kind, words)}", "note about")
            if spec.kind.takes != "nothing":
                self._parents(node)
            self.form = Form(
                spec.kind, partial(self._entry, node), partial(self._set, node), partial(self._choices, node), words
            )

    def _parents(self, node: str) -> None:
        specs = self.flow.checked.specs
        others = dict.fromkeys([*(name for name in self.flow.checked.entries if name != node), *specs[node].parents])

        def connect(parents: list[str]) -> None:
            self.drawn = None
            self.act(lambda: self.flow.edit(lambda editor: editor.with_parents(node, parents)))

        with box("option"):
            ui.label("from").classes("key")
            chips = ui.select(
                list(others),
                value=specs[node].parents,
                multiple=True,
                on_change=lambda event: connect(list(event.value)),
            )
            named(chips.props(f"{FIELD} options-dense use-chips"), "from")

    def _entry(self, node: str) -> dict[str, Any]:
        return self.flow.checked.entries.get(node) or {}

    def _choices(self, node: str, what: str) -> list[str]:
        if what == "column":
            return self.flow.checked.columns(node)
        folder, beside = self.flow.bounds.folder, self.flow.document.path.resolve().parent
        found = self.flow.bounds.files(f"{TABLES} {COMPRESSED} mflow") if what == "file" else []
        return [
            (folder / path).relative_to(beside, walk_up=True).as_posix()
            for path in found
            if folder.anchor == beside.anchor
        ]

    def _rename(self, node: str, name: str) -> None:
        self.drawn = None
        if name != node and node in self.flow.checked.specs:
            self.flow.edit(lambda editor: editor.renamed(node, name))
            self.flow.select(name)

    def _set(self, node: str, values: dict[tuple[str, ...], Any]) -> None:
        if node in self.flow.checked.specs:
            self._own_edit(lambda editor: editor.with_options(node, values), (node, *values))

    def _set_setting(self, values: dict[tuple[str, ...], Any]) -> None:
        [(trail, value)] = values.items()
        self._own_edit(lambda editor: with_value(editor.text, trail, value, after="name"), trail)

    def _own_edit(self, change: Callable[[Editor], str], field: object) -> None:
        def edit() -> None:
            self.flow.edit(change, field)
            self.drawn = self.drawn and (self.drawn[0], self.flow.document.text)

        self.act(edit)
