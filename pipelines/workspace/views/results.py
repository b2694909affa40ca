"""What the chosen node found, its first rows, and for a `bin` node its classes."""

from functools import partial

from nicegui import background_tasks, run, ui

from nodes.faults import Fault
from nodes.modify.bin import Bin
from pipelines.report.words import Translator
from pipelines.workspace.session import OpenFlow
from pipelines.workspace.views.grouping import GroupingView
from pipelines.workspace.views.widgets import Act, box, button, first_rows, named


class ResultsView:
    """A bar of tabs over one body."""

    def __init__(self, flow: OpenFlow, words: Translator, act: Act) -> None:
        self.flow, self.words, self.act = flow, words, act
        with box("results"):
            with box("bar"):
                with ui.tabs().props("dense no-caps align=left") as self.tabs:
                    ui.tab("findings", words("Results"))
                    self.rows_tab, self.grouping_tab = (
                        ui.tab("rows", words("First rows")),
                        ui.tab("grouping", words("Grouping")),
                    )
                self.note = ui.label().classes("note grow")
                self.run_here = button(
                    words("Run up to here"), lambda: act(partial(flow.start, flow.selected)), "skip_next"
                )
            self.body = box("body")
        self.tabs.set_value("findings").on_value_change(self.refresh)
        self.grouping: GroupingView | None = None
        self.drawn: tuple[object, ...] = ()

    def refresh(self) -> None:
        """Follow the flow."""
        flow, node = self.flow, self.flow.selected or ""
        spec, result = flow.checked.specs.get(node), flow.results.get(node)
        offered = {
            "findings": True,
            "rows": bool(spec and spec.kind.gives == "table"),
            "grouping": bool(spec and issubclass(spec.kind, Bin)),
        }
        self.rows_tab.set_visibility(offered["rows"])
        self.grouping_tab.set_visibility(offered["grouping"])
        self.run_here.set_visibility(bool(spec))
        if not offered[tab := str(self.tabs.value)]:
            self.tabs.set_value("findings")
            return
        stale = tab == "findings" and result and not flow.is_current(node)
        self.note.set_text(self.words("The flow has changed since this ran.") if stale else "")
        shown = {"findings": result, "rows": flow.is_current(node) and result, "grouping": self._above(node)}[tab]
        if self.drawn != (node, tab, shown):
            self.drawn, self.grouping = (node, tab, shown), None
            with self.body.clear():
                self._draw(node, tab)
        elif self.grouping:
            self.grouping.refresh()

    def _above(self, node: str) -> str | None:
        """The signature of the rows that enter a node. Its own options may change while they stay."""
        steps = self.flow.checked.steps(node)
        return self.flow.checked.signature(steps[0].parents[0].spec.id) if steps and steps[0].parents else None

    def _draw(self, node: str, tab: str) -> None:
        flow, words = self.flow, self.words
        if not node:
            ui.label(
                words(
                    "Choose a node to see its options and results. To add one below it, click or drag it from the left."
                )
            ).classes("empty")
        elif tab == "findings" and node in flow.results:
            frame = named(ui.element("iframe"), words("Results"))
            frame.props["src"] = f"node?key={flow.results[node].key}"
        elif (tab == "rows" and flow.is_current(node)) or tab == "grouping":
            ui.spinner().classes("empty")
            background_tasks.create(self._load(node, tab, self.drawn))
        else:
            ui.label(words("This node has not run as it now stands.")).classes("empty")

    async def _load(self, node: str, tab: str, wanted: tuple[object, ...]) -> None:
        try:
            table = await run.io_bound(self.flow.table, node, tab == "grouping")
        except Fault as fault:
            if self.drawn == wanted and not self.body.is_deleted:
                with self.body.clear():
                    ui.label(str(fault)).classes("empty fault")
            return
        if table is not None and self.drawn == wanted and not self.body.is_deleted:
            with self.body.clear():
                if tab == "rows":
                    first_rows(table, self.words)
                elif not table.partitioned:  # or the user would fit classes to rows that later judge them
                    ui.label(
                        self.words("Grouping looks at training rows only. Add a partition to this branch.")
                    ).classes("empty")
                else:
                    self.grouping = GroupingView(
                        self.flow, node, table.take(table.training_records), self.words, self.act
                    )
