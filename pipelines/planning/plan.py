"""From a flow to the steps that will run, with every fault that can be found before any rows are read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from nodes.assess.assess import Assess
from nodes.faults import Fault, find
from nodes.model.model import Model
from nodes.read.source import Source
from pipelines.flow.graph import FaultList, NodeSpec, Settings, read_graph, settings_of
from pipelines.flow.reader import Flow
from pipelines.planning.steps import Step, expand, options_of, partition_first, steps_of
from pipelines.planning.trials import trials

MOST_FITS = 100_000

type ColumnNames = Callable[[Source], list[str]]


@dataclass(frozen=True, eq=False)
class Plan:
    """A checked flow, and its steps."""

    flow: Flow
    settings: Settings
    specs: list[NodeSpec]
    steps: list[Step]  # parents first

    @property
    def comparison(self) -> Step[Assess] | None:
        """The `assess` step, if the flow has models."""
        return next(iter(steps_of(Assess, self.steps)), None)

    @property
    def models(self) -> tuple[Step, ...]:
        """The steps whose models are compared."""
        return self.comparison.parents if self.comparison else ()

    @cached_property
    def files(self) -> list[str]:
        """Every file that the run reads."""
        return list(dict.fromkeys(path for step in self.steps for _, path in step.node.references("file")))

    def up_to(self, node: str) -> Plan:
        """The part that a node depends on. Its own models, if it gives any, are assessed."""
        own = tuple(step for step in self.steps if step.spec.id == node)
        needed = set[Step]().union(*(step.lineage() for step in own))
        steps = [step for step in self.steps if step in needed]
        if own and own[0].node.gives == "model" and self.comparison:
            steps.append(replace(self.comparison, node=Assess(), parents=own))
        ids = {step.spec.id for step in steps}
        return replace(self, specs=[spec for spec in self.specs if spec.id in ids], steps=steps)

    def seed(self, step: Step) -> int:
        """A step's own seed, or else the flow's."""
        return self.settings.seed if step.node.seed is None else step.node.seed

    def without_folders(self, value: Any) -> Any:
        """Plain data, with each file as the flow names it, or by its name alone if that is a path from the root."""
        if isinstance(value, dict):
            return {self.without_folders(key): self.without_folders(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self.without_folders, value))
        if not (isinstance(value, str) and value in self.files):
            return value
        found, folder = Path(value), self.flow.folder.absolute()
        return found.relative_to(folder).as_posix() if found.is_relative_to(folder) else found.name

    def resolved(self) -> dict[str, Any]:
        """The flow with its parents spelt out and its files found, which repeats the run from any folder."""
        nodes: dict[str, dict[str, Any]] = {}
        for spec in self.specs:
            entry = self.flow.content["nodes"].get(spec.id, {})
            first = spec.variants[0][1]
            varied = {
                key: _distinct([options_of(node, [key]).get(key) for _, node in spec.variants])
                for key in entry.get("vary") or {}
            }
            fixed = dict[str, Any]()
            for _, node in spec.variants:
                fixed |= options_of(node, entry.keys() & node.model_fields_set)
            nodes[spec.id] = {"type": spec.type} | ({"from": spec.parents} if first.takes != "nothing" else {})
            nodes[spec.id] |= fixed | ({"vary": varied} if varied else {})
        return self.settings.model_dump() | {"nodes": nodes}


@dataclass(frozen=True)
class Draft:
    """As much of a plan as a flow's faults allow."""

    plan: Plan
    faults: FaultList
    columns: dict[str, list[str]]  # that each node's options may name, where they are known


def plan(flow: Flow, allow_code: bool = False) -> Plan:
    """Check a flow, and make its steps. All its faults are raised together."""
    made = draft(flow, allow_code)
    made.faults.stop_if_any()
    return made.plan


def draft(flow: Flow, allow_code: bool = False, column_names: ColumnNames = Source.column_names) -> Draft:
    """Check a flow, and make the steps that have no fault above them."""
    faults = FaultList(flow)
    settings = settings_of(flow, faults)
    specs = read_graph(flow, faults, allow_code)
    steps = partition_first(expand(specs, faults), faults)
    columns = _check_columns(steps, faults, column_names)
    fewest_fits = 0
    for model in steps_of(Model, steps):
        with faults.about(model.spec.id):
            folds = model.partition.node.repeats * (model.partition.node.folds or 0) if model.partition else 0
            fewest_fits += (1 + folds) * max(len(trials(model, settings.seed)), 1)
    if fewest_fits > MOST_FITS:
        faults.append(too_many_fits(flow))
    return Draft(Plan(flow, settings, specs, steps), faults, columns)


def too_many_fits(flow: Flow) -> Fault:
    """The fault of a flow that is over the limit."""
    return Fault(f"{flow.place()}: it could make more fits than the limit of {MOST_FITS:,}. Vary, tune or repeat less.")


def _distinct(values: list[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _check_columns(steps: list[Step], faults: FaultList, column_names: ColumnNames) -> dict[str, list[str]]:
    """Gives the columns on offer at each node.

    Below a faulty node there are no steps to check, since the columns that it would add are unknown.
    """

    @cache
    def offered(step: Step) -> list[str] | None:
        """The columns that a step's options may name. None where a source cannot be read."""
        if isinstance(step.node, Source):
            with faults.about(step.spec.id):
                return column_names(step.node)
        if not step.parents:
            return None
        names: dict[str, None] = {}
        for parent in step.parents:
            if (above := offered(parent)) is None:
                return None
            names |= dict.fromkeys([*above, *parent.node.added_columns(above)])
        return list(names)

    for step in steps:
        if not (known := offered(step)):
            continue
        for option, name in step.node.references("column"):
            with faults.about(step.spec.id, step.caveat):
                find(name, known, option=option)
    return {step.spec.id: offered(step) or [] for step in steps}
