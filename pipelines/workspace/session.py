"""The state of a workspace. It is kept in the server, so that a reload of the page loses nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nodes.faults import Fault
from nodes.table import Table
from pipelines.em_import import import_diagram
from pipelines.execution.cache import Cache, unrepeatable
from pipelines.execution.output import StepOutput
from pipelines.execution.runner import Runner
from pipelines.flow.reader import Flow, node_of, parse_flow
from pipelines.output_files import write_text
from pipelines.workspace.bounds import Bounds
from pipelines.workspace.checking import Checked, Checker
from pipelines.workspace.document import Document, free_name
from pipelines.workspace.editing import Editor
from pipelines.workspace.running import Findings, Run


@dataclass(frozen=True, eq=False)
class NodeResult:
    """What a node found when it last ran."""

    steps: list[StepOutput]
    findings: Findings
    signature: str
    key: str = field(default_factory=unrepeatable)  # by which a page asks for it


class OpenFlow:
    """One flow: its text, what checking found, and its nodes' latest results."""

    def __init__(self, path: Path, folder: Path, allow_code: bool) -> None:
        self.document, self.bounds = Document(path), Bounds(folder)
        self.checker = Checker(self.bounds, allow_code)
        self.unreadable: Fault | None = None  # why the text is no flow. `checked` is then that of the last good text
        self.checked: Checked = self.checker.check(Flow({"nodes": {}}, path.parent, {(): path.name}))
        self.selected: str | None = None
        self.results: dict[str, NodeResult] = {}
        self.run: Run | None = None
        self.version = 0  # rises with every change, so that each open page can tell when to redraw
        self._running, self._tables = self.checked, dict[tuple[str, bool], Table]()
        self.changed(opening=True)

    def changed(self, opening: bool = False) -> None:
        """Check the text as it now stands."""
        self.version += 1
        try:
            flow = parse_flow(self.document.text, self.document.path)
            if opening:
                self.bounds.allow_named(flow)
            self.checked, self.unreadable = self.checker.check(flow), None
        except Fault as fault:
            self.unreadable = fault
        if self.run and self.run.state != "running":
            self.run = None

    def edit(self, change: Callable[[Editor], str], place: object = None) -> None:
        """Make one change to the diagram. Changes in a row to one place are undone as one."""
        if self.unreadable:
            raise Fault(f"mend the YAML first, or undo. {self.unreadable}")
        self.document.edit(change(Editor(self.document.text, self.checked)), place)
        self.changed()

    def select(self, node: str | None) -> None:
        """Choose a node, on every page that shows the flow."""
        self.selected = node
        self.version += 1

    def follow_file(self) -> None:
        """Take up a change that another program has made, unless there are edits here too."""
        if not self.document.unsaved and self.document.changed_on_disk:
            self.reload()

    def retype(self, text: str) -> None:
        """Take the text as the user has typed it."""
        self.document.edit(text, "yaml")
        self.changed()

    def reload(self) -> None:
        """Take what the file now holds."""
        self.document.reload()
        self.changed()

    def undo(self) -> None:
        """Go back one edit."""
        self.document.undo()
        self.changed()

    def redo(self) -> None:
        """Go forward one."""
        self.document.redo()
        self.changed()

    def save(self, copy: bool = False) -> None:
        """What is out of bounds is never saved, or opening the file again would allow it."""
        if not self.unreadable and (refused := self.bounds.faults(self.checked.flow)) and self.document.unsaved:
            raise refused[0]
        if copy:
            self.document.save_copy()
        else:
            self.document.save()
        self.changed()

    @property
    def out(self) -> Path:
        """Its results folder, which is where `minerflow run` would write."""
        return self.bounds.inside(Path("runs", self.checked.draft.plan.settings.name))

    def faults_of(self, node: str | None) -> list[Fault]:
        """What checking found in a node, and what stopped the last run there."""
        ran = self.run.faults if self.run else []
        own = [fault for fault in ran if node_of(fault) == node]
        return [*([self.unreadable] if self.unreadable and node is None else []), *self.checked.faults_of(node), *own]

    def start(self, up_to: str | None = None) -> None:
        """Save, and run the whole flow or a part."""
        if self.run and self.run.state == "running":
            return
        self.save()
        if self.unreadable or (self.checked.faults and up_to is None):
            raise self.unreadable or self.checked.faults[0]
        if up_to:
            self.checked.up_to(up_to)
        self._running, self._tables = self.checked, {}
        self.run = Run(self.checked.draft.plan.flow, self.checker.allow_code, self.out, up_to)

    def poll(self) -> None:
        """Take in the news of a run."""
        if self.run and self.run.poll():
            self.version += 1
            for findings in self.run.findings if self.run.state == "finished" else ():
                for node in dict.fromkeys(step.id for step in findings.steps):
                    steps = [step for step in findings.steps if step.id == node]
                    if self._assessed_as_drawn(steps[0]):
                        self.results[node] = NodeResult(steps, findings, self._running.signature(node))

    def _assessed_as_drawn(self, step: StepOutput) -> bool:
        """A run up to a model assesses that model alone, which is not the result of the flow's comparison."""
        assert self.run
        return step.node.gives != "comparison" or self.run.up_to in (None, step.id)

    def stop(self) -> None:
        """Stop any run."""
        if self.run:
            self.run.stop()
            self.version += 1

    def is_current(self, node: str) -> bool:
        """Whether a node has results, and neither it nor any node above it has changed since."""
        return node in self.results and self.results[node].signature == self.checked.signature(node)

    def table(self, node: str, entering: bool = False) -> Table:
        """The rows that leave a node's first run, or enter it. It may take a while, so call it in a thread."""
        checked = self.checked
        plan, step = checked.up_to(node), checked.steps(node)[0]
        step = step.parents[0] if entering else step
        key = checked.signature(step.spec.id), entering
        if (table := self._tables.get(key)) is None:
            table = Runner(plan, Cache()).table(step)
            self._tables = {key: table}
        return table


class Session:
    """The folder, and the flow that is open in it."""

    def __init__(self, folder: Path, allow_code: bool) -> None:
        self.bounds, self.allow_code = Bounds(folder.resolve()), allow_code
        self.flows: set[OpenFlow] = set()  # each keeps its edits while another is open
        self.flow: OpenFlow | None = None
        self.language: str | None = None

    def open(self, path: Path) -> None:
        """Open a flow, or import a diagram and open its first flow."""
        if path.suffix.lower() == ".xml":
            path, *_ = (self.create(path.stem + flow.suffix, flow.text) for flow in import_diagram(path))
        known = (flow for flow in self.flows if flow.document.path == path)
        self.flow = next(known, None) or OpenFlow(path, self.bounds.folder, self.allow_code)
        self.flows.add(self.flow)

    def create(self, name: str, text: str) -> Path:
        """Write a new flow in the folder, under a name that is free."""
        write_text(text, path := self.bounds.inside(free_name(self.bounds.folder / f"{name}.yaml")))
        return path

    def close(self) -> Iterator[Path]:
        """Stop every run, and give the files in which unsaved edits have been kept."""
        for flow in self.flows:
            flow.stop()
            if flow.document.unsaved:
                flow.document.save_copy()
                yield flow.document.path
