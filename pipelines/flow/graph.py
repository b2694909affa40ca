"""The graph that a flow draws, checked as a whole so that all its faults are reported at once."""

import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

import networkx as nx

from nodes.base import Fixed, Learning, Node, Observing, Options, Sampling, option
from nodes.faults import Fault, find, unknown
from nodes.registry import TYPES, node_class
from pipelines.flow.reader import Flow
from pipelines.flow.variants import Faults, Variant, each, validated, variants

MOST_NODES = 200
NEEDS_FLAG = "this is code from outside minerflow. If you trust it, add --allow-code (in Python, allow_code=True)."


class Settings(Options):
    """What a flow states beside its nodes."""

    name: str = option("flow", "Names the results folder. Default: the file's name.", pattern=r"^[^./\\][^/\\]*$")
    seed: int = option(12345, "Seeds every node.", ge=0, lt=2**31 - 1)
    language: Literal["en", "ko"] = option("en", "The language of the report and of the terminal's summary.")


@dataclass(frozen=True, eq=False)
class NodeSpec:
    """A node as the flow draws it."""

    id: str
    kind: type[Node]
    type: str
    variants: list[Variant]
    parents: list[str]
    position: int

    @property
    def is_custom(self) -> bool:
        """Whether it is a user's own node."""
        return self.type not in TYPES


class FaultList(list[Fault]):
    """Gathers faults, each led by its place."""

    def __init__(self, flow: Flow) -> None:
        self.flow = flow

    def add(self, node: str, message: object, option: str | None = None) -> None:
        """Record a fault in a node."""
        self.append(self.flow.fault(node, message, option))

    @contextmanager
    def about(self, node: str, more: str = "") -> Iterator[None]:
        """Record any fault that is raised inside as this node's, with `more` after it."""
        try:
            yield
        except Fault as fault:
            for one in each(fault):
                self.add(node, f"{one} {more}".strip(), one.option)

    def stop_if_any(self) -> None:
        """Raise them all, in the order of their lines."""
        if self:
            raise Faults(*sorted(self, key=_line))


def _line(fault: Fault) -> int:
    place = re.match(r"[^:]*:(\d+):", str(fault))
    return int(place[1]) if place else 0


def settings_of(flow: Flow, faults: FaultList) -> Settings:
    """The flow's settings, or the defaults where they are faulty."""
    try:
        return validated(Settings, {key: value for key, value in flow.content.items() if key != "nodes"})
    except Fault as fault:
        faults += (Fault(f"{flow.place(one.option or '')}: {one}") for one in each(fault))
        return Settings()


def read_graph(flow: Flow, faults: FaultList, allow_code: bool) -> list[NodeSpec]:
    """The nodes that could be made out, parents first. One with faulty options may have no variants."""
    entries = flow.content["nodes"]
    if len(entries) > MOST_NODES:
        raise Fault(f"{flow.place('nodes')}: {len(entries):,} nodes are over the limit of {MOST_NODES}. Use `vary:`.")
    if allow_code and str(flow.folder) not in sys.path:
        sys.path.append(str(flow.folder))
    specs: dict[str, NodeSpec] = {}
    for name, entry in entries.items():
        with faults.about(name):
            specs[name] = node = _spec(name, entry, list(specs.values()), allow_code)
            made = _variants(flow, name, node.kind, faults)
            for key, code in (named for _, one in made for named in one.references("code")):
                if isinstance(code, str) and not allow_code:
                    raise Fault(NEEDS_FLAG, key)
            node.variants.extend(made)
    whole = len(specs) == len(entries)
    if not _comparisons(specs):
        _add_comparison(specs, entries)

    graph = nx.DiGraph([(parent, node.id) for node in specs.values() for parent in node.parents if parent in specs])
    graph.add_nodes_from(specs)
    if not nx.is_directed_acyclic_graph(graph):
        circle = [parent for parent, _ in nx.find_cycle(graph)]
        first = min(circle, key=list(specs).index)
        faults.add(first, f"the nodes form a cycle: {' > '.join([*circle, circle[0]])}. Change a `from:`.", "from")
        return []
    for node in specs.values():
        with faults.about(node.id):
            for parent in node.parents:
                if parent not in entries:
                    raise Fault(unknown("parent", parent, entries.keys() - {node.id}), "from")
            if whole and all(parent in specs for parent in node.parents):
                _check_wiring(node, specs)
    return [specs[name] for name in nx.lexicographical_topological_sort(graph, lambda name: specs[name].position)]


def parents_of(entries: dict[str, Any], allow_code: bool) -> dict[str, list[str]]:
    """Each node's parents, whether they are stated or follow from the order. No option is looked at."""
    specs: list[NodeSpec] = []
    for name, entry in entries.items():
        with suppress(Fault):
            specs.append(_spec(name, entry, specs, allow_code))
    return {spec.id: spec.parents for spec in specs}


def _spec(name: str, entry: Any, above: list[NodeSpec], allow_code: bool) -> NodeSpec:
    type_, kind = _kind(entry, allow_code)
    return NodeSpec(name, kind, type_, [], _stated(entry) if entry.get("from") else _implied(kind, above), len(above))


def _variants(flow: Flow, name: str, kind: type[Node], faults: FaultList) -> list[Variant]:
    """A node whose columns are sure goes on without its faulty options, so that the nodes below are checked too."""
    with faults.about(name):
        try:
            return variants(flow, name, kind)
        except Fault as fault:
            faulty = {one.option for one in each(fault)}
            raise
    if (kind.takes == "nothing" or kind.added_columns is not Node.added_columns) and faulty & kind.model_fields.keys():
        return []
    with suppress(Fault):
        return variants(flow, name, kind, faulty)
    return []


def _kind(entry: Any, allow_code: bool) -> tuple[str, type[Node]]:
    if not isinstance(entry, dict) or not entry.get("type"):
        raise Fault(
            "it needs a type, like `{type: impute}`, with a space after the colon. `minerflow nodes` lists them."
        )
    kind = entry["type"]
    if isinstance(kind, str) and ":" not in kind:
        name = find(kind, TYPES, "node type", "type")
        return name, node_class(name)
    if isinstance(kind, str):
        if not allow_code:
            raise Fault(NEEDS_FLAG, "type")
        try:
            kind = resolve_name(kind)
        except (ImportError, AttributeError, ValueError) as error:
            raise Fault(f"cannot load {kind}: {error}. Put the module beside the flow.", "type") from error
    if not (isinstance(kind, type) and issubclass(kind, Fixed | Learning | Sampling | Observing)):
        raise Fault("a type is a name, or a subclass of Fixed, Learning, Sampling or Observing.", "type")
    inherited = {name for base in kind.__mro__ if base.__module__ == Node.__module__ for name in vars(base)}
    if clashing := sorted(inherited & kind.model_fields.keys()):
        raise Fault(f"its option `{clashing[0]}` has the name of a part of every such node. Rename the option.", "type")
    return f"{kind.__module__}:{kind.__name__}", kind


def _stated(entry: dict[str, Any]) -> list[str]:
    return list(dict.fromkeys(map(str, entry["from"] if isinstance(entry["from"], list) else [entry["from"]])))


def _comparisons(specs: dict[str, NodeSpec]) -> list[NodeSpec]:
    return [node for node in specs.values() if node.kind.gives == "comparison"]


def _add_comparison(specs: dict[str, NodeSpec], taken: Collection[str]) -> None:
    """A flow with models gets an `assess` node if it has none."""
    name, kind = "assess", node_class("assess")
    while name in taken:
        name += "_"
    if models := _implied(kind, list(specs.values())):
        specs[name] = NodeSpec(name, kind, "assess", [((), kind())], models, len(specs))


def _implied(kind: type[Node], above: list[NodeSpec]) -> list[str]:
    """The parents of a node with no `from:`."""
    if kind.takes in ("nothing", "table", "tables"):
        return [node.id for node in above if node.kind.gives == "table" and kind.takes != "nothing"][-1:]
    if kind.gives == "nothing" and (judges := [node.id for node in above if node.kind.gives == "comparison"]):
        return judges
    peers = [node for node in above if node.kind is not kind and node.kind.gives == "model"]
    decided = {parent for node in peers if node.kind.takes == "model" for parent in node.parents}
    return [node.id for node in peers if node.id not in decided]


def _check_wiring(node: NodeSpec, specs: dict[str, NodeSpec]) -> None:
    takes = node.kind.takes.removesuffix("s")
    if takes == "nothing" and node.parents:
        raise Fault(f"a {node.type} has no parent. Remove `from:`.", "from")
    if takes != "nothing" and not node.parents:
        above = "a source" if takes == "table" else "a model"
        raise Fault(f"no node above it gives a {takes}. Put {above} above it, or name one under `from:`.")
    for parent in map(specs.__getitem__, node.parents):
        if parent.kind.gives != takes and (parent.kind.gives, node.kind.gives) != ("comparison", "nothing"):
            raise Fault(f'it takes a {takes}, and "{parent.id}" gives none. Name another parent.', "from")
    if node.kind.gives == "comparison" and (node is not _comparisons(specs)[0] or len(node.variants) > 1):
        raise Fault("a flow has one comparison. Keep one `assess` node, without `vary:`.")
