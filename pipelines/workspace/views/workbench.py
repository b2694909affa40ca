"""The main page: the palette, the diagram, the chosen node's options and results, and the YAML."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from nicegui import ui

from nodes.faults import Fault
from pipelines.flow.reader import node_of
from pipelines.report.words import Translator
from pipelines.workspace.document import ChangedOnDisk
from pipelines.workspace.editing import Edge, Editor
from pipelines.workspace.session import OpenFlow, Session
from pipelines.workspace.views import diagram, dialogs
from pipelines.workspace.views.inspector import Inspector
from pipelines.workspace.views.palette import entries, palette
from pipelines.workspace.views.results import ResultsView
from pipelines.workspace.views.toolbar import Toolbar
from pipelines.workspace.views.widgets import box, button, icon_button, named, notifying

TICK = 0.25  # seconds between looks at the run and at the file


class Workbench:
    """Every change goes through `act`, after which each view follows the flow."""

    def __init__(self, session: Session, flow: OpenFlow, words: Translator) -> None:
        self.flow, self.words, self.shown = flow, words, -1
        self.edge: Edge | None = None  # a chosen edge takes the place of the chosen node
        ui.page_title(f"{flow.document.path.name} · minerflow")
        self.toolbar = Toolbar(session, flow, words, self.act)
        with box("workbench") as self.root:
            with box("palette"):
                self.branching = ui.toggle({False: words("Insert"), True: words("Branch")}, value=False)
                self.branching.props("dense no-caps unelevated spread toggle-color=blue-1 toggle-text-color=primary")
                self.branching.props["title"] = words(
                    "A new node goes between the chosen node and those below it, or starts a branch."
                )
                palette(lambda entry: self.act(partial(self._add, entry)), words)
            with ui.splitter(value=31, reverse=True, limits=(18, 70)).classes("grow") as across:
                with across.before, ui.splitter(horizontal=True, value=46, limits=(15, 85)) as down:
                    with down.before:
                        self._canvas()
                    with down.after:
                        self.results = ResultsView(flow, words, self.act)
                with across.after:
                    self._side()
        ui.on("workspace", lambda event: self.act(partial(self._command, **event.args)))
        ui.timer(TICK, self._tick)
        self.refresh()

    def _canvas(self) -> None:
        words = self.words
        with box("drawing"):
            self.canvas = named(
                ui.html(sanitize=False).classes("canvas").props("tabindex=0 role=application"), words("Diagram")
            )
            with box("tools"):
                self.tools = [
                    icon_button("content_copy", words("Copy the node (Ctrl+D)"), lambda: self.act(self._copy)),
                    icon_button("delete_outline", words("Delete (Del)"), lambda: self.act(self._delete)),
                ]
                icon_button("fit_screen", words("Show the whole diagram"), lambda: self.canvas.classes(toggle="whole"))
            self.problems = box("problems")

    def _side(self) -> None:
        with box("side"):
            with ui.tabs().props("dense no-caps align=left").classes("bar") as tabs:
                ui.tab("options", self.words("Options"))
                ui.tab("yaml", "YAML")
            self.inspector = Inspector(self.flow, self.words, self.act)
            self.editor = ui.codemirror(
                self.flow.document.text, language="YAML", indent="  ", line_wrapping=True, theme="githubLight"
            )
            self.editor.on_value_change(lambda event: self.act(partial(self._typed, event.value))).set_visibility(False)

        def switch(tab: str) -> None:
            self.inspector.body.set_visibility(tab == "options")
            self.editor.set_visibility(tab == "yaml")
            self.refresh()

        tabs.set_value("options").on_value_change(lambda event: switch(event.value))

    def act(self, action: Callable[[], object]) -> None:
        """Do something, show any fault, and bring every view up to date."""
        with self.root:  # the element that asked may be gone by the end
            with notifying():
                try:
                    action()
                except ChangedOnDisk:
                    self._conflict()
            self.refresh()

    def refresh(self) -> None:
        """Bring every view up to date."""
        flow, self.shown = self.flow, self.flow.version
        if flow.selected not in flow.checked.names:
            flow.selected = None
        self.drawn = diagram.laid_out(flow, self.words)
        self.canvas.set_content(diagram.svg(flow, self.drawn, self.edge))
        for tool in self.tools:
            tool.set_enabled(bool(flow.selected))
        self.editor.set_value(flow.document.text)
        self._show_problems()
        self.toolbar.refresh()
        self.results.refresh()
        if self.inspector.body.visible:
            self.inspector.refresh()

    def _tick(self) -> None:
        self.flow.poll()
        with suppress(Fault):  # an editor may be in the middle of writing the file
            self.flow.follow_file()
        if self.shown != self.flow.version:
            self.refresh()

    def _show_problems(self) -> None:
        flow = self.flow
        faults = [fault for node in [None, *flow.checked.names] for fault in flow.faults_of(node)]
        lines = {int(line) for fault in faults if (line := [*str(fault).split(":"), ""][1]).isdecimal()}
        last = flow.document.text.count("\n") + 1
        self.editor.decorations = [
            {"kind": "line", "line": line, "class": "faulty"} for line in sorted(lines) if line <= last
        ]
        with self.problems.clear():
            for fault in faults[:3]:
                ui.label(str(fault)).on("click", partial(self.act, partial(self._choose, node_of(fault))))

    def _conflict(self) -> None:
        words, flow = self.words, self.flow

        def settle(action: Callable[[], None]) -> None:
            asking.close()
            self.act(action)

        with dialogs.dialog(words("The file has changed"), words) as asking:
            ui.label(
                words(
                    "Another program changed {file} while you were editing it here, so it was not overwritten.",
                    file=flow.document.path.name,
                )
            )
            with box("line"):
                button(words("Save mine as a copy"), partial(settle, partial(flow.save, copy=True)), main=True)
                button(words("Load the file (undo brings mine back)"), partial(settle, flow.reload))

    def _typed(self, text: str) -> None:
        if text != self.flow.document.text:
            self.flow.retype(text)

    def _command(self, do: str, node: str | None = None, edge: list[str] | None = None, **more: Any) -> None:
        """What workspace.js sends for the mouse and the keyboard."""
        flow = self.flow
        match do:
            case "choose":
                self._choose(node, edge)
            case "step":
                self._choose(diagram.neighbour(self.drawn, flow.selected, more["key"]))
            case "connect" if node in flow.checked.specs and more["parent"] in flow.checked.specs:
                flow.edit(lambda editor: editor.connected(more["parent"], str(node)))
            case "drop":
                self._choose(node or flow.selected, edge)
                self._add(next(entry for name, entry, _ in entries() if name == more["item"]))
            case _:
                actions = {
                    "delete": self._delete,
                    "copy": self._copy,
                    "undo": flow.undo,
                    "redo": flow.redo,
                    "save": flow.save,
                    "run": flow.start,
                }
                actions.get(do, lambda: None)()

    def _choose(self, node: str | None, edge: list[str] | None = None) -> None:
        self.edge = (edge[0], edge[1]) if edge else None
        self.flow.select(edge[0] if edge else node)

    def _edit_and_choose(self, change: Callable[[Editor], tuple[str, str]]) -> None:
        def edit(editor: Editor) -> str:
            text, name = change(editor)
            self._choose(name)
            return text

        self.flow.edit(edit)

    def _add(self, entry: dict[str, str]) -> None:
        below, specs = self.flow.selected, self.flow.checked.specs
        children = [] if self.branching.value else [name for name, spec in specs.items() if below in spec.parents]
        children = [self.edge[1]] if self.edge and self.edge[1] in specs else children
        self._edit_and_choose(lambda editor: editor.added(entry, below, children))

    def _copy(self) -> None:
        if (node := self.flow.selected or "") in self.flow.checked.specs:
            self._edit_and_choose(lambda editor: editor.copied(node))

    def _delete(self) -> None:
        flow, edge, node = self.flow, self.edge, self.flow.selected
        if edge and edge[1] in flow.checked.specs:
            others = [each for each in flow.checked.specs[edge[1]].parents if each != edge[0]]
            flow.edit(lambda editor: editor.with_parents(edge[1], others))
            self.edge = None
        elif node:
            parents = flow.checked.specs[node].parents if node in flow.checked.specs else []
            flow.edit(lambda editor: editor.deleted(node))
            self._choose(next(iter(parents), None))
