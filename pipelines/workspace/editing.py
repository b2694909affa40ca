"""What can be done to a diagram, as changes to its flow's text."""

from collections.abc import Mapping
from typing import Any

import networkx as nx

from nodes.base import Node
from nodes.faults import Fault
from nodes.labels import numbered
from nodes.registry import node_class
from pipelines.flow.graph import parents_of
from pipelines.flow.reader import parsed
from pipelines.workspace.checking import Checked
from pipelines.workspace.yaml_edits import unfolded, with_key, with_value

type Edge = tuple[str, str]  # a parent and its child
type Wiring = dict[str, list[str]]  # each node's parents

# The order in which nodes stand in a file, so that those with no `from:` take the models above them.
STAGES = (("table", "model"), ("models", "model"), ("model", "model"), ("models", "comparison"), ("model", "nothing"))


class Editor:
    """Each method gives the flow's text after one change."""

    def __init__(self, text: str, checked: Checked) -> None:
        self.text, self.checked, self.specs = text, checked, checked.specs
        self.wiring: Wiring = {name: list(spec.parents) for name, spec in self.specs.items()}

    def with_option(self, node: str, trail: list[str], value: Any) -> str:
        """With an option set, or under None left out. A comparison that the flow got unasked is written first."""
        if node not in self.checked.entries:
            self.text = with_value(self.text, ["nodes", node], {"type": self.specs[node].type})
        text = with_value(self.text, ["nodes", node, *trail], value, "type" if trail == ["from"] else None)
        return text if text == self.text else unfolded(unfolded(text, ["nodes", node]), ["nodes", node, trail[0]])

    def with_options(self, node: str, values: Mapping[tuple[str, ...], Any]) -> str:
        """The same for several options, by their trails."""
        for trail, value in values.items():
            self.text = self.with_option(node, list(trail), value)
        return self.text

    def added(self, entry: Mapping[str, str], below: str | None, children: list[str]) -> tuple[str, str]:
        """With a new node below another, and between that and these children of it. Also gives the new name."""
        kind = node_class(entry["type"])
        name = self._free_name(entry.get("method", entry["type"]), kind)
        parent = self._giver(below, kind)
        fellows = [
            each
            for each, spec in self.specs.items()
            if each in self.checked.entries and _stage(spec.kind) <= _stage(kind)
        ]
        last = max(fellows, key=lambda each: self.specs[each].position, default=None)
        after = parent if kind.gives == "table" and parent else last
        self.text = with_value(self.text, ["nodes", name], entry, after)
        if parent and kind.takes.startswith("table"):
            self.wiring[name] = [parent]
        for child in children if kind.gives == "table" and parent == below else ():
            self.wiring[child] = [name if each == parent else each for each in self.wiring[child]]
        self._assessed(name, kind)
        return self._wired(), name

    def copied(self, node: str) -> tuple[str, str]:
        """With a copy of a node beside it. Also gives the copy's name."""
        name = self._free_name(node, self.specs[node].kind)
        self.text = with_value(self.text, ["nodes", name], self._entry(node), node)
        self.wiring[name] = self.wiring[node]
        self._assessed(name, self.specs[node].kind)
        return self._wired(), name

    def deleted(self, node: str) -> str:
        """Without a node. Its children take its parents, where those give the same."""
        self._entry(node)
        if len(self.checked.entries) == 1:
            raise Fault("a flow needs at least one node.")
        kind = self.specs[node].kind if node in self.specs else Node
        heirs = self.wiring.pop(node, [])
        if kind.gives == "table":
            heirs = heirs[:1]
        elif not kind.takes.startswith("model"):
            heirs = []
        for child, parents in self.wiring.items():
            self.wiring[child] = list(
                dict.fromkeys(new for old in parents for new in (heirs if old == node else [old]))
            )
        self.text = with_value(self.text, ["nodes", node], None)
        return self._wired()

    def renamed(self, node: str, name: str) -> str:
        """With a node under another name."""
        self._entry(node)
        if not name or name in self.checked.entries:
            raise Fault(f'a node needs a name of its own, and "{name}" is empty or taken.')
        self.text = with_key(self.text, ["nodes", node], name)
        self.wiring = {
            name if child == node else child: [name if each == node else each for each in parents]
            for child, parents in self.wiring.items()
        }
        return self._wired()

    def connected(self, parent: str, child: str) -> str:
        """With an edge. It takes the place of the edge that a node of one table had."""
        takes, gives = self.specs[child].kind.takes, self.specs[parent].kind.gives
        if takes.removesuffix("s") != gives and (gives, self.specs[child].kind.gives) != ("comparison", "nothing"):
            raise Fault(f'"{child}" cannot take what "{parent}" gives.')
        single = takes == "table" or self.specs[child].kind.gives == "nothing"
        return self.with_parents(child, [parent] if single else list(dict.fromkeys([*self.wiring[child], parent])))

    def with_parents(self, node: str, parents: list[str]) -> str:
        """With just these edges into a node."""
        if not parents:
            raise Fault(f'"{node}" needs a parent. Connect another first, or delete the node.')
        if not nx.is_directed_acyclic_graph(nx.DiGraph(self.wiring | {node: parents})):
            raise Fault("that would make a cycle.")
        return self.with_option(node, ["from"], _stated(parents))

    def _entry(self, node: str) -> Any:
        if node not in self.checked.entries:
            raise Fault("a flow with models always has a comparison.")
        return self.checked.entries[node]

    def _free_name(self, stem: str, kind: type[Node]) -> str:
        taken = {*self.checked.entries, *(() if kind.gives == "comparison" else self.specs)}
        return next(name for name in numbered(stem) if name not in taken)

    def _giver(self, below: str | None, kind: type[Node]) -> str | None:
        """The table that a new node reads: the nearest at or above a node, or else the last."""
        if not kind.takes.startswith("table"):
            return None
        while below in self.specs and self.specs[below].kind.gives != "table":
            below = next(iter(self.wiring[below]), None)
        tables = [
            name for name in self.checked.entries if name in self.specs and self.specs[name].kind.gives == "table"
        ]
        return below if below in tables else next(reversed(tables), None)

    def _assessed(self, name: str, kind: type[Node]) -> None:
        """A new model joins a comparison that lists its models."""
        for node, spec in self.specs.items():
            if kind.gives == "model" and spec.kind.gives == "comparison":
                self.wiring[node].append(name)

    def _wired(self) -> str:
        """The text with `from:` wherever it is needed to give the wiring. A node that takes all models stays so."""
        entries = parsed(self.text, "flow", {})["nodes"]
        for node, now in parents_of(entries, self.checked.allow_code).items():
            wanted, kind = self.wiring.get(node), self.specs[node].kind if node in self.specs else Node
            if wanted not in (None, now) and (entries[node].get("from") or kind.takes.startswith("table")):
                self.text = with_value(self.text, ["nodes", node, "from"], _stated(wanted or []), after="type")
        return self.text


def _stage(kind: type[Node]) -> int:
    return STAGES.index((kind.takes, kind.gives)) if (kind.takes, kind.gives) in STAGES else -1


def _stated(parents: list[str]) -> str | list[str] | None:
    return parents[0] if len(parents) == 1 else parents or None
