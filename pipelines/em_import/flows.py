"""From a diagram's graph to flows. The models of one flow share their rows, their partition and their target."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from nodes.base import Fixed
from nodes.faults import listed
from nodes.registry import node_class
from nodes.stats.metrics import METRICS
from pipelines.em_import.diagram import Spec, Tool
from pipelines.em_import.targets import TargetProfile
from pipelines.em_import.translation import Graph, Translation

CHOOSE_ROWS = ("source", "where", "append")


@dataclass
class Share:
    """The part of a diagram that becomes one flow."""

    target: TargetProfile | None
    ends: list[str] = field(default_factory=list)  # nodes that it must have, with all that they depend on


def shares(diagram: Translation) -> list[Share]:
    """The diagram's parts, those with most models first. A branch with no model joins the first part that suits it."""
    nodes, found = diagram.nodes, dict[tuple[object, ...], Share]()
    models = [name for name in nodes if nodes.gives(name) == "model"]
    for name in models:
        for target in diagram.targets[name].values():
            found.setdefault((*_rows(nodes, name), target.name.upper()), Share(target)).ends.append(name)
    found = dict(sorted(found.items(), key=lambda pair: -len(pair[1].ends)))
    read = {parent for spec in nodes.values() for parent in spec["from"]}
    for name in [name for name in nodes if name not in read and name not in models]:
        if nodes[name]["type"] == "roles":
            [name] = nodes[name]["from"]
        if nodes[name]["type"] != "source" or not read:
            source, _, partition = rows = _rows(nodes, name)
            suits = (share for key, share in found.items() if key[0] == source and partition in (None, key[2]))
            share = next(suits, None) or found.setdefault(rows, Share(next(iter(diagram.targets[name].values()), None)))
            share.ends.append(name)
    return list(found.values())


def _rows(nodes: Graph, name: str) -> tuple[str, tuple[str, ...], str | None]:
    """What decides a node's rows: its source, the nodes that add or drop rows, and how they are partitioned."""
    source, *choosing = (each for each in nodes.branch(name) if nodes[each]["type"] in CHOOSE_ROWS)
    partition = nodes.above([name], "partition")
    return source, tuple(choosing), partition and repr(nodes[partition] | {"from": None})


class ImportedFlow:
    """One flow's nodes, and what its tools could not carry over."""

    def __init__(self, diagram: Translation, share: Share) -> None:
        self.diagram, self.target, self.notes = diagram, share.target, list[str]()
        self.nodes = Graph(deepcopy(diagram.nodes))
        self.models = [name for name in share.ends if self.nodes.gives(name) == "model"]
        for name in self.models:
            self._keep_own_members(name)
        self.nodes = Graph({name: self.nodes[name] for name in self.nodes.lineage(share.ends)})
        self.tools = {diagram.makers[name] for name in self.nodes}
        self._set_target(self.nodes.branch(share.ends[0])[0])
        if self.models and not self.nodes.above(self.models, "partition"):
            self._add_partition()
        if self.models:
            self._add_endings()

    def left_out(self, used: Collection[str]) -> list[str]:
        """A line for each thing that matters to this flow and is not carried over. `used` are all the flows' nodes."""

        def hangs_here(tables: list[str]) -> bool:
            above = [name for table in tables[:1] for name in self.diagram.nodes.branch(table) if name in used]
            return not above or above[-1] in self.nodes

        makers = {*self.diagram.makers.values(), *(tool for tool, _ in self.diagram.endings)}
        lines = [
            f'"{tool.title}" ({tool.component}): {remark}'
            for tool, outlet in self.diagram.outlets.items()
            if tool in self.tools or (tool not in makers and hangs_here(outlet.tables))
            for remark in tool.remarks
        ]
        return list(dict.fromkeys(lines + self.notes))

    def _keep_own_members(self, name: str) -> None:
        spec = self.nodes[name]
        if spec["type"] == "ensemble" and (others := [each for each in spec["from"] if each not in self.models]):
            spec["from"] = [each for each in spec["from"] if each not in others]
            self.notes.append(f"{name} is without {listed(others)}, whose rows or target differ.")

    def _set_target(self, source: str) -> None:
        if self.target is None:
            return
        if not self.target.name:
            self.notes.append(f'The diagram does not name its target. Set `target` on "{source}".')
            return
        name, level, spec = self.target.name, self.target.level, self.nodes[source]
        others = [each.name for each in self.diagram.targets[source].values() if each.name.upper() != name.upper()]
        spec["reject"] = [*spec.get("reject", []), *others]
        for key, node in list(self.nodes.items()):
            for role in {"reject", "input"} & node.keys():
                node[role] = [each for each in node[role] if each.upper() != name.upper()]
            if node["type"] == "roles" and not any(node[option] for option in node.keys() - {"type", "from"}):
                self.nodes.bypass(key)
        makers = (node for node in self.nodes.values() if node["type"] == "formula" and name in node["columns"])
        spec = next(makers, spec)
        spec |= {"target": name, "event": self.target.event, "prior": self.target.prior}
        if level not in (None, "binary"):
            spec["levels"] = spec.get("levels", {}) | {name: level}

    def _add_partition(self) -> None:
        """Below the nodes that all models share and that learn nothing, since some of those must stand above it."""
        branches = [self.nodes.branch(name) for name in self.models]
        last = branches[0][0]
        for first, *others in zip(*branches, strict=False):
            if set(others) - {first} or not issubclass(node_class(self.nodes[first]["type"]), Fixed):
                break
            last = first
        name = self.nodes.add("split", {"type": "partition"}, [last])
        for child in {branch[branch.index(last) + 1] for branch in branches}:
            self.nodes[child]["from"] = [name, *self.nodes[child]["from"][1:]]
        order = [each for node in list(self.nodes)[:-1] for each in ([node, name] if node == last else [node])]
        self.nodes = Graph({each: self.nodes[each] for each in order})
        self.notes.append(f'The models have no Data Partition above them, so "{name}" was added.')

    def _endings(self, type_: str) -> list[tuple[Tool, Spec, list[str]]]:
        """The tools of a type that this flow's models reach, each with those models."""
        return [
            (tool, spec, reaching)
            for tool, spec in self.diagram.endings
            if spec["type"] == type_
            and (reaching := [name for name in self.diagram.outlets[tool].models if name in self.models])
        ]

    def _add_endings(self) -> None:
        """Each model's decision, one comparison of them all, and any scoring."""
        assert self.target
        cutoffs = {name: spec for _, spec, reaching in self._endings("decision") for name in reaching}
        self.tools.update(tool for tool, _, _ in self._endings("decision"))
        decided = {}
        for name in self.models:
            rule = {"profit": self.diagram.targets[name][self.target.name.upper()].profit} | cutoffs.get(name, {})
            decided[name] = (
                self.nodes.add(f"{name} decision", rule | {"type": "decision"}, [name]) if any(rule.values()) else name
            )
        title, spec = "compare", dict[str, Any](type="assess")
        for tool, stated, _ in self._endings("assess")[-1:]:
            title, spec = tool.title, stated
            self.tools.add(tool)
        kind = {"interval": "interval", "binary": "binary", None: "binary"}.get(self.target.level, "multiclass")
        if spec.get("select") and kind not in METRICS[spec["select"]].target_kinds:
            spec = spec | {"select": None}
        comparison = self.nodes.add(title, spec, list(decided.values()))
        read = {node["path"] for node in self.nodes.values() if node["type"] == "source"}
        for tool, spec, reaching in self._endings("score"):
            for file in [file for file in self.diagram.outlets[tool].to_score if file not in read]:
                self.nodes.add(
                    tool.title, spec | {"path": file}, [decided[reaching[0]] if len(reaching) == 1 else comparison]
                )
