"""Steps: each run of a node, for one parent and one combination under `vary:`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from math import prod
from typing import Any

from nodes.base import Fixed, Learning, Node
from nodes.faults import Fault
from pipelines.flow.graph import FaultList, NodeSpec

MOST_MODELS = 1000


@dataclass(frozen=True, eq=False)
class Step:
    spec: NodeSpec
    node: Any  # a Node; which kind, `drawn` tells
    parents: tuple["Step", ...]
    labels: tuple[str, ...] = ()  # what varied at this node
    moved_above: str | None = None  # for a partition that acts earlier than it is drawn

    @cached_property
    def branch(self) -> tuple["Step", ...]:
        """The steps from the source to this one, by first parents."""
        return (*(self.parents[0].branch if self.parents else ()), self)

    @cached_property
    def varied(self) -> dict[str, int]:
        """All that varied on its way, with the place in the flow of the node where it did."""
        inherited = () if self.spec.kind.takes == "models" else self.parents
        own = dict.fromkeys(self.labels, self.spec.position)
        return {label: position for parent in inherited for label, position in parent.varied.items()} | own

    @cached_property
    def name(self) -> str:
        return named(self.spec.id, sorted(self.varied, key=self.varied.__getitem__))

    @cached_property
    def partition(self) -> "Step | None":
        return next((step for step in self.branch if step.spec.type == "partition"), None)

    @cached_property
    def last_fixed(self) -> "Step":
        """The last step that can settle which real rows a model has."""
        return next(step for step in reversed(self.branch) if isinstance(step.node, Fixed))

    @property
    def caveat(self) -> str:
        """What a fault in this step should add."""
        above = self.moved_above
        return f'The partition acts before "{above}", so it sees only what is made above that.' if above else ""

    @property
    def is_live(self) -> bool:
        """Whether its result can change while the flow and its files stay the same."""
        return self.spec.is_custom or any(getattr(self.node, key, None) is not None for key in ("url", "estimator"))

    def learning(self) -> Iterator["Step"]:
        return (step for step in self.branch if isinstance(step.node, Learning))

    def lineage(self) -> set["Step"]:
        return {self}.union(*(parent.lineage() for parent in self.parents))


def named(stem: str, labels: list[str]) -> str:
    return f"{stem}[{', '.join(labels)}]" if labels else stem


def options_of(node: Node, *keys: str) -> dict[str, Any]:
    """These options, or else all that differ from the defaults, as plain values. None that could hold a secret."""
    shown = {key for key, field in type(node).model_fields.items() if field.repr and key in (keys or [key])}
    return node.model_dump(mode="json", include=shown, exclude_defaults=not keys, fallback=repr)


def expand(specs: list[NodeSpec], faults: FaultList) -> list[Step]:
    """Every step as drawn, parents first."""
    steps: dict[str, list[Step]] = {}
    for spec in specs:
        steps[spec.id] = []
        with faults.about(spec.id):
            for parents, labels in _feeds(spec, [steps.get(parent, []) for parent in spec.parents]):
                made = [Step(spec, node, parents, labels + varied) for varied, node in spec.variants]
                _check_branch(made[:1])
                steps[spec.id] += made
    return [step for made in steps.values() for step in made]


def _feeds(spec: NodeSpec, fed: list[list[Step]]) -> list[tuple[tuple[Step, ...], tuple[str, ...]]]:
    """The parents of each run of a node, and a label where that is one of several."""
    takes = spec.kind.takes
    size = prod(map(len, fed)) if takes == "tables" else sum(map(len, fed))
    if (size := size * (1 if takes == "models" else len(spec.variants))) > MOST_MODELS:
        raise Fault(f"it would have {size:,} branches or models, and the limit is {MOST_MODELS:,}. Vary less.")
    if not all(fed) or (takes != "nothing" and not fed):
        return []
    if takes in ("nothing", "tables"):
        return [(parents, ()) for parents in product(*fed)]
    every = [step for steps in fed for step in steps]
    if takes == "models":
        decided = {step.parents[0] for step in every if step.spec.kind.takes == "model"}
        return [(tuple(step for step in every if step not in decided), ())]
    return [((step,), (f"{spec.id}.from={step.spec.id}",) * (len(fed) > 1)) for step in every]


def _check_branch(steps: list[Step]) -> None:
    for step in steps:
        if step.spec.type == "model" and not step.partition:
            raise Fault("a model needs a partition upstream. Add `split: {type: partition}` above it.")
        if step.spec.type == "partition" and step.partition and step.partition is not step:
            raise Fault(f'"{step.partition.spec.id}" has already partitioned these rows. Keep one partition.')
        for side in step.parents[step.spec.type == "join" :] if step.spec.kind.takes == "tables" else ():
            if early := side.partition or next(side.learning(), None):
                raise Fault(f'"{early.spec.id}" learns from or splits a table that it brings in. Move that below it.')


def partition_first(steps: list[Step], faults: FaultList) -> list[Step]:
    """The same steps, with each partition just above the first learning step of its branch. Equal ones become one."""
    acts_before: dict[Step, Step] = {}
    for step in steps:
        if step.spec.type == "partition" and (first := next(step.learning(), None)):
            other = acts_before.setdefault(first, step)
            if options_of(other.node) != options_of(step.node):
                message = f'"{first.spec.id}" leads to two different partitions, and models must share one. Keep one.'
                faults.add(step.spec.id, message)
    partitions: dict[tuple[str, Step], Step] = {}

    def shared(step: Step) -> Step:
        return partitions.setdefault((repr(options_of(step.node)), step.parents[0]), step)

    @cache
    def moved(step: Step) -> Step:
        parents = tuple(map(moved, step.parents))
        if step in acts_before:
            parents = (shared(replace(acts_before[step], parents=parents, labels=(), moved_above=step.spec.id)),)
        if step.spec.type != "partition":
            return replace(step, parents=parents)
        return parents[0] if parents[0].partition else shared(replace(step, parents=parents))

    return list(dict.fromkeys(each for step in steps for each in moved(step).branch))
