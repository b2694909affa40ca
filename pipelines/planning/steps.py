"""Steps: each run of a node, for one parent and one combination under `vary:`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from math import prod
from typing import Any, cast

from nodes.base import Fixed, Node, Trainable
from nodes.faults import Fault
from nodes.model.reject_inference import RejectInference
from nodes.sample.partition import Partition
from pipelines.flow.graph import FaultList, NodeSpec

MOST_MODELS = 1000


@dataclass(frozen=True, eq=False)
class Step[AnyNode: Node = Node]:
    """One run of one node."""

    spec: NodeSpec
    node: AnyNode
    parents: tuple[Step, ...]
    labels: tuple[str, ...] = ()  # what varied at this node
    moved_above: str | None = None  # for a partition that acts earlier than it is drawn

    def of[Kind: Node](self, kind: type[Kind]) -> Step[Kind] | None:
        """Itself, if its node is of this class."""
        return cast("Step[Kind]", self) if isinstance(self.node, kind) else None

    def on_branch[Kind: Node](self, kind: type[Kind]) -> list[Step[Kind]]:
        """The steps of its branch whose nodes are of this class."""
        return steps_of(kind, self.branch)

    @cached_property
    def branch(self) -> tuple[Step, ...]:
        """The steps from the source to this one, by first parents."""
        return (*(self.parents[0].branch if self.parents else ()), self)

    @cached_property
    def varied(self) -> dict[str, int]:
        """All that varied on its way, with the place in the flow of the node where it did."""
        inherited = () if self.node.takes == "models" else self.parents
        own = dict.fromkeys(self.labels, self.spec.position)
        return {label: position for parent in inherited for label, position in parent.varied.items()} | own

    @cached_property
    def name(self) -> str:
        """Its node's id, then what varied on its way."""
        return named(self.spec.id, sorted(self.varied, key=self.varied.__getitem__))

    @cached_property
    def partition(self) -> Step[Partition] | None:
        """The step that splits its rows."""
        return next(iter(self.on_branch(Partition)), None)

    @cached_property
    def first_trainable(self) -> Step | None:
        """The first step of its branch that learns or samples."""
        return next(iter(self.on_branch(Trainable)), None)

    @cached_property
    def last_fixed(self) -> Step[Fixed]:
        """The last step that can settle which real rows a model has."""
        return self.on_branch(Fixed)[-1]

    @property
    def caveat(self) -> str:
        """What a fault in this step should add."""
        above = self.moved_above
        return f'The partition acts before "{above}", so it sees only what is made above that.' if above else ""

    @property
    def cacheable(self) -> bool:
        """Whether its result stays the same for as long as the flow and its files do."""
        return not (self.spec.is_custom or any(self.node.references("database")) or any(self.node.references("code")))

    def lineage(self) -> set[Step]:
        """Itself, and every step that it depends on."""
        return set[Step]([self]).union(*(parent.lineage() for parent in self.parents))


def steps_of[Kind: Node](kind: type[Kind], steps: Iterable[Step]) -> list[Step[Kind]]:
    """The steps whose nodes are of this class."""
    return [typed for step in steps if (typed := step.of(kind))]


def named(stem: str, labels: list[str]) -> str:
    """A name with its labels in brackets."""
    return f"{stem}[{', '.join(labels)}]" if labels else stem


def options_of(node: Node, keys: Collection[str] | None = None) -> dict[str, Any]:
    """These options, or else all that differ from the defaults, as plain values. None that could hold a secret."""
    shown = {key for key, field in type(node).model_fields.items() if field.repr and (keys is None or key in keys)}
    return node.model_dump(mode="json", include=shown, exclude_defaults=keys is None, fallback=repr)


def expand(specs: list[NodeSpec], faults: FaultList) -> list[Step]:
    """Every step as drawn, parents first."""
    steps: dict[str, list[Step]] = {}
    for spec in specs:
        steps[spec.id] = []
        with faults.about(spec.id):
            for parents, labels in _feeds(spec, [steps.get(parent, []) for parent in spec.parents]):
                made = [Step(spec, node, parents, labels + varied) for varied, node in spec.variants]
                if made:
                    _check_branch(made[0])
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
        decided = {step.parents[0] for step in every if step.node.takes == "model"}
        return [(tuple(step for step in every if step not in decided), ())]
    return [((step,), (f"{spec.id}.from={step.spec.id}",) if len(fed) > 1 else ()) for step in every]


def _may_set_target(step: Step) -> bool:
    return step.spec.is_custom or dict(step.node).get("target") is not None


def _check_branch(step: Step) -> None:
    node = step.node
    if (node.takes, node.gives) == ("table", "model") and not step.partition:
        raise Fault("a model needs a partition upstream. Add `split: {type: partition}` above it.")
    if (node.takes, node.gives) == ("table", "model") and not any(map(_may_set_target, step.branch)):
        raise Fault(f'a model needs a target. Name its column with `target:` on "{step.branch[0].spec.id}".')
    if len(partitions := step.on_branch(Partition)) > 1 and partitions[-1] is step:
        raise Fault(f'"{partitions[0].spec.id}" has already partitioned these rows. Keep one partition.')
    if isinstance(node, RejectInference) and len(step.parents) != 2:
        raise Fault("it needs two tables, the accepts and then the rejects. List them under `from:`.", "from")
    if node.takes == "tables":
        stacks = isinstance(node, Fixed) and not node.keeps_first_rows
        for side in step.parents if stacks else step.parents[1:]:
            if early := side.partition or side.first_trainable:
                raise Fault(f'"{early.spec.id}" learns from or splits a table that it brings in. Move that below it.')


def partition_first(steps: list[Step], faults: FaultList) -> list[Step]:
    """The same steps, with each partition just above the first learning step of its branch. Equal ones become one."""
    acts_before: dict[Step, Step] = {}
    for step in steps:
        if step.of(Partition) and (first := step.first_trainable):
            other = acts_before.setdefault(first, step)
            if options_of(other.node) != options_of(step.node):
                message = f'"{first.spec.id}" leads to two different partitions, and models must share one. Keep one.'
                faults.add(step.spec.id, message)
    partitions: dict[tuple[str, Step], Step] = {}
    made: dict[tuple[str, tuple[str, ...], tuple[Step, ...]], Step] = {}

    def shared(step: Step) -> Step:
        return partitions.setdefault((repr(options_of(step.node)), step.parents[0]), step)

    @cache
    def moved(step: Step) -> Step:
        parents = tuple(map(moved, step.parents))
        if step in acts_before:
            early = replace(acts_before[step], parents=parents[:1], labels=(), moved_above=step.spec.id)
            parents = (shared(early), *parents[1:])
        if step.node.reads_source:
            parents = (parents[0].last_fixed,)
        if step.node.takes == "models":
            parents = tuple(dict.fromkeys(parents))
        if not step.of(Partition):
            return made.setdefault((step.spec.id, step.labels, parents), replace(step, parents=parents))
        return parents[0] if parents[0].partition else shared(replace(step, parents=parents))

    return list(dict.fromkeys(each for step in steps for each in moved(step).branch))
