"""From a flow to the steps that will run, with every fault that can be found before any rows are read."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from nodes.faults import find
from pipelines.flow.graph import Drawn, Findings, Settings, draw, settings_of
from pipelines.flow.reader import Flow
from pipelines.planning.steps import Step, expand, options_of, partition_first
from pipelines.planning.trials import trials


@dataclass(frozen=True, eq=False)
class Plan:
    flow: Flow
    settings: Settings
    drawing: list[Drawn]
    steps: list[Step]  # parents first

    @property
    def comparison(self) -> Step | None:
        return next((step for step in self.steps if step.drawn.type == "assess"), None)

    @property
    def models(self) -> tuple[Step, ...]:
        return self.comparison.parents if self.comparison else ()

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(path for step in self.steps for _, path in step.node.named("file")))

    def seed(self, step: Step) -> int:
        return self.settings.seed if step.node.seed is None else step.node.seed

    def resolved(self) -> dict[str, Any]:
        """The flow with its parents spelt out and its files found, which repeats the run from any folder."""
        nodes: dict[str, dict[str, Any]] = {}
        for drawn in self.drawing:
            entry = self.flow.content["nodes"].get(drawn.id, {})
            first = drawn.variants[0][1]
            varied = {
                key: _distinct([options_of(node, key).get(key) for _, node in drawn.variants])
                for key in entry.get("vary") or {}
            }
            fixed = dict[str, Any]()
            for _, node in drawn.variants:
                fixed |= options_of(node, "type", *(entry.keys() & node.model_fields_set))
            nodes[drawn.id] = {"type": drawn.type} | ({"from": drawn.parents} if first.takes != "nothing" else {})
            nodes[drawn.id] |= fixed | ({"vary": varied} if varied else {})
        return self.settings.model_dump() | {"nodes": nodes}


def plan(flow: Flow, allow_code: bool = False) -> Plan:
    findings = Findings(flow)
    settings = settings_of(flow, findings)
    drawing = draw(flow, findings, allow_code)
    steps = partition_first(expand(drawing, findings), findings)
    _check_columns(steps, findings)
    for step in steps:
        if step.drawn.type == "model" and step.node.tune:
            with findings.about(step.drawn.id):
                trials(step, settings.seed)
    findings.stop_if_any()
    return Plan(flow, settings, drawing, steps)


def _distinct(values: list[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())


def _check_columns(steps: list[Step], findings: Findings) -> None:
    """Below a faulty node there are no steps to check, since the columns that it would add are unknown."""

    @cache
    def offered(step: Step) -> list[str] | None:
        """The columns that a step's options may name. None where a source cannot be read."""
        if not step.parents:
            with findings.about(step.drawn.id):
                return step.node.preview()
            return None
        names: dict[str, None] = {}
        for parent in step.parents:
            if (above := offered(parent)) is None:
                return None
            names |= dict.fromkeys([*above, *parent.node.adds(above)])
        return list(names)

    for step in steps:
        known = offered(step)
        for option, name in step.node.named("column") if known else ():
            with findings.about(step.drawn.id, step.caveat):
                find(name, known or [], option=option)
