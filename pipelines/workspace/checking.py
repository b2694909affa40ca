"""A flow's text, checked as `minerflow check` does it, with what the diagram and the forms need to know."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from nodes.base import Node
from nodes.faults import Fault
from nodes.paths import files_at
from nodes.read.options import ReadOptions
from nodes.read.source import Source
from pipelines.execution.cache import digest
from pipelines.flow.graph import NodeSpec
from pipelines.flow.reader import Flow, node_of
from pipelines.planning.plan import Draft, Plan, draft
from pipelines.planning.steps import Step, options_of
from pipelines.workspace.bounds import Bounds


@dataclass(frozen=True)
class Checked:
    """A flow as written, and what could be planned of it."""

    flow: Flow
    draft: Draft
    faults: list[Fault]
    allow_code: bool

    @property
    def entries(self) -> dict[str, Any]:
        """Each node as it is written."""
        return self.flow.content["nodes"]

    @cached_property
    def specs(self) -> dict[str, NodeSpec]:
        """The nodes that could be made out, parents first, with the comparison that a flow gets unasked."""
        return {spec.id: spec for spec in self.draft.plan.specs}

    @property
    def names(self) -> list[str]:
        """Every node of the diagram: those that could be made out, and then the rest."""
        return list(dict.fromkeys([*self.specs, *self.entries]))

    def steps(self, node: str) -> list[Step]:
        """Each run of a node. There is none below a fault."""
        return [step for step in self.draft.plan.steps if step.spec.id == node]

    def faults_of(self, node: str | None) -> list[Fault]:
        """A node's faults, or those of no node."""
        return [fault for fault in self.faults if node_of(fault) == node]

    def columns(self, node: str) -> list[str]:
        """The columns that a node's options may name. One that has no steps yet is offered its parents'."""
        if known := self.draft.columns.get(node):
            return known
        parents = self.specs[node].parents if node in self.specs else []
        return next((self.columns(parent) for parent in parents if parent in self.specs), [])

    def up_to(self, node: str) -> Plan:
        """The plan for a node and all that it depends on, which must have no fault. Nor may a partition."""
        plan = self.draft.plan.up_to(node)
        needed = {spec.id for spec in plan.specs} | {
            name for name, spec in self.specs.items() if spec.type == "partition"
        }
        faults = [fault for name in (None, *needed) for fault in self.faults_of(name)] if plan.steps else self.faults
        if faults:
            raise faults[0]
        return plan

    def signature(self, node: str) -> str:
        """Equal for as long as the node's results would be."""
        return digest(self.draft.plan.settings.seed, [self._signatures[step] for step in self.steps(node)])

    @cached_property
    def _signatures(self) -> dict[Step, str]:
        found: dict[Step, str] = {}
        for step in self.draft.plan.steps:
            found[step] = digest(
                step.name, options_of(step.node), _stamps(step.node), [found[each] for each in step.parents]
            )
        return found


class Checker:
    """Checks flows. It reads a source's column names again only when the source or its files have changed."""

    def __init__(self, bounds: Bounds, allow_code: bool) -> None:
        self.bounds, self.allow_code = bounds, allow_code
        self._columns: dict[str, list[str] | Fault] = {}

    def check(self, flow: Flow) -> Checked:
        """A node that goes out of bounds is planned with a faulty `vary` and no option, so nothing is read."""
        refused, safe = self.bounds.faults(flow), replace(flow, content=deepcopy(flow.content))
        barred = {fault.node for fault in refused}
        for node in barred:
            entry = safe.content["nodes"][node]
            safe.content["nodes"][node] = {"type": entry.get("type"), "from": entry.get("from"), "vary": "barred"}
        made = draft(safe, self.allow_code, self._column_names)
        others = [fault for fault in made.faults if node_of(fault) not in barred]
        return Checked(flow, made, list({str(fault): fault for fault in [*refused, *others]}.values()), self.allow_code)

    def _column_names(self, source: Source) -> list[str]:
        key = digest(options_of(source, [*ReadOptions.model_fields, "target"]), source.url, _stamps(source))
        if key not in self._columns:
            try:
                self._columns[key] = source.column_names()
            except Fault as fault:
                self._columns[key] = fault
        if isinstance(found := self._columns[key], Fault):
            raise found
        return found


def _stamps(node: Node) -> list[tuple[str, int, int]]:
    """What tells whether a node's files have changed, without reading them."""
    with suppress(Fault, OSError):
        files = [file for _, path in node.references("file") for file in files_at(path)]
        return [(str(file), file.stat().st_mtime_ns, file.stat().st_size) for file in files]
    return []
