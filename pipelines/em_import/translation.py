"""A whole diagram as one graph of nodes, which may hold several partitions and targets."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from nodes.faults import listed
from nodes.labels import numbered
from nodes.registry import node_class
from pipelines.em_import.counterparts import COUNTERPARTS, WAYS_OUT
from pipelines.em_import.diagram import Spec, Tool
from pipelines.em_import.roles import ROLE_SETTERS, Targets
from pipelines.em_import.rows import data_file
from pipelines.em_import.targets import TargetProfile
from pipelines.em_import.variables import Variables


@dataclass
class Outlet:
    """The nodes whose work leaves a tool. A tool with no counterpart passes on what it was given."""

    tables: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    to_score: list[str] = field(default_factory=list)  # files
    targets: Targets = field(default_factory=dict)
    stacked: bool = False  # the models' predictions have been made inputs


class Graph(dict[str, Spec]):
    """Nodes by their names, parents first. `from` is always a list."""

    def add(self, title: str, spec: Spec, parents: list[str]) -> str:
        """Add a node under a name that is free, and give that."""
        name = next(name for name in numbered(node_name(title)) if name not in self)
        stated = {key: value for key, value in spec.items() if value is not None}
        self[name] = {"type": spec["type"], "from": parents} | stated
        return name

    def bypass(self, name: str) -> None:
        """Take out a node, so that those below it read its parent."""
        [parent] = self.pop(name)["from"]
        for spec in self.values():
            spec["from"] = [parent if each == name else each for each in spec["from"]]

    def branch(self, name: str) -> list[str]:
        """The nodes from the source to this one, by first parents."""
        names = [name]
        while parents := self[names[-1]]["from"]:
            names.append(parents[0])
        return names[::-1]

    def lineage(self, names: list[str]) -> list[str]:
        """These nodes and all that they depend on, in order."""
        wanted = set(names)
        for name in reversed(self):
            if name in wanted:
                wanted.update(self[name]["from"])
        return [name for name in self if name in wanted]

    def above(self, names: list[str], type_: str) -> str | None:
        """The node of a type on the branch of the first of these."""
        return next((each for name in names[:1] for each in self.branch(name) if self[each]["type"] == type_), None)

    def gives(self, name: str) -> str:
        """What leaves a node."""
        return node_class(self[name]["type"]).gives


class Translation:
    """The nodes for a diagram's tools. What cannot be carried over is left in each tool's remarks."""

    def __init__(self, tools: list[Tool]) -> None:
        self.nodes, self.outlets = Graph(), dict[Tool, Outlet]()
        self.makers: dict[str, Tool] = {}  # of each node
        self.targets: dict[str, Targets] = {}  # at each node
        self.endings: list[tuple[Tool, Spec]] = []  # cutoffs, comparisons and scoring, which each flow adds for itself
        # The target of last resort is the one on which models were compared.
        self.compared = next(filter(None, (tool.peek("TargetName") for tool in tools)), "")
        for tool in tools:
            outlet = self.outlets[tool] = self._given(tool)
            if tool.component in ROLE_SETTERS:
                outlet.stacked |= self._stacks(tool)
                specs = ROLE_SETTERS[tool.component](tool, outlet.targets)
                if tool.component == "Decisions":
                    self.targets |= dict.fromkeys(outlet.models, outlet.targets)
            elif tool.component in COUNTERPARTS:
                specs = COUNTERPARTS[tool.component](tool)
            else:
                tool.remarks.append(f"the whole node. {WAYS_OUT.get(tool.component, 'It has no counterpart.')}")
                continue
            if tool.peek("Role") == "SCORE":
                outlet.to_score.append(data_file(tool))
            elif tool.peek("Role"):
                tool.remarks.append(f"the whole node, since its role is {tool.peek('Role')}. See `append` and `score`.")
            elif unused := tool.unused():
                tool.remarks.append(f"{'; '.join(unused)}.")
            self._place(tool, specs)

    def _given(self, tool: Tool) -> Outlet:
        above = [self.outlets[parent] for parent in tool.parents]
        outlet = Outlet(
            list(dict.fromkeys(name for each in above for name in each.tables)),
            list(dict.fromkeys(name for each in above for name in each.models)),
            list(dict.fromkeys(file for each in above for file in each.to_score)),
            {name: profile for each in above for name, profile in each.targets.items()},
            any(each.stacked for each in above),
        )
        tool.partitioned = bool(self.nodes.above(outlet.tables, "partition"))
        tool.variables = Variables.of(parent.variables for parent in tool.parents)
        tool.variables.mentioned.update(name.upper() for values in tool.attributes.values() for name in values)
        return outlet

    def _stacks(self, tool: Tool) -> bool:
        inputs = [name for name, role in tool.attributes.get("NEWROLE", {}).items() if role == "INPUT"]
        return len(self.outlets[tool].models) > 1 and any(tool.variables.ours(name) is None for name in inputs)

    def _place(self, tool: Tool, specs: list[Spec]) -> None:
        outlet = self.outlets[tool]
        for spec in specs:
            main = len(specs) == 1 or spec["type"] in ("model", tool.component.lower())
            if spec["type"] == "model" and not tool.variables.targets:
                outlet.targets = {self.compared.upper(): TargetProfile(self.compared)}
            if spec["type"] in ("decision", "assess", "score"):
                if outlet.models:
                    self.endings.append((tool, spec))
                else:
                    tool.remarks = ["the whole node, since no model reaches it."]
            elif outlet.stacked:
                self._stack(tool, spec)
            elif spec["type"] == "reject_inference":
                self._infer(tool, spec)
            elif spec["type"] == "partition" and tool.partitioned:
                tool.remarks = ["the whole node, since its rows keep the partition that they have."]
            elif spec["type"] == "model" and not outlet.targets:
                tool.remarks = ["the whole node, since no column of the data is its target."]
                outlet.models = []
            elif spec["type"] != "save" or not outlet.models:  # scores are saved as it is
                self._connect(tool, spec, tool.title if main else f"{tool.title} {spec['type']}")

    def _add(self, tool: Tool, title: str, spec: Spec, parents: list[str]) -> str:
        name = self.nodes.add(title, spec, parents)
        self.makers[name], self.targets[name] = tool, self.outlets[tool].targets
        return name

    def _connect(self, tool: Tool, spec: Spec, title: str) -> None:
        kind, outlet = node_class(spec["type"]), self.outlets[tool]
        parents = {"nothing": [], "table": outlet.tables[:1], "tables": outlet.tables}.get(kind.takes, outlet.models)
        if not parents and kind.takes != "nothing":
            tool.remarks.append("the whole node, since nothing that it can use reaches it.")
            return
        if kind.takes == "table" and len(outlet.tables) > 1:
            tool.remarks.append(f"it reads {parents[0]} alone, and not {listed(outlet.tables[1:])}.")
        choosers = [
            name
            for name in outlet.models
            if self.nodes[name].get("selection") or self.nodes[name].get("method") == "tree"
        ]
        if kind.takes == "table" and choosers and spec["type"] != "explore":
            tool.remarks.append(f"it gets every input, and not only those that {listed(choosers)} chose.")
        name = self._add(tool, title, spec, parents)
        if kind.gives == "model":
            outlet.models = [name]
            tool.variables.predicted.update(filter(None, outlet.targets))
        elif spec["type"] not in ("explore", "save"):
            outlet.tables, outlet.models = [name], []

    def _stack(self, tool: Tool, spec: Spec) -> None:
        """Of the models that learn from other models' predictions, only a regression has a counterpart."""
        outlet = self.outlets[tool]
        if spec["type"] == "model" and spec["method"] == "regression" and len(outlet.models) > 1:
            outlet.models = [self._add(tool, tool.title, {"type": "ensemble", "method": "stack"}, outlet.models)]
        elif tool.component not in ROLE_SETTERS:
            tool.remarks = ["the whole node, since its inputs are other models' predictions. See `ensemble`."]
            outlet.models = []

    def _infer(self, tool: Tool, spec: Spec) -> None:
        """It reads the accepts as they leave their partition, since the inputs are grouped again below it."""
        outlet = self.outlets[tool]
        if not ((accepts := self.nodes.above(outlet.tables, "partition")) and outlet.to_score):
            tool.remarks.append("the whole node, since it needs partitioned accepts, and rejects whose role is Score.")
            return
        file = outlet.to_score[0]
        rejects = self._add(tool, Path(file).stem, {"type": "source", "path": file}, [])
        self.outlets[tool] = Outlet([self._add(tool, tool.title, spec, [accepts, rejects])], targets=outlet.targets)


def node_name(title: str) -> str:
    """A title in lower case, with underscores between its words."""
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[A-Za-z])(?=[A-Z][a-z]{2})", " ", title).casefold())
    return "_".join(words)[:40].rstrip("_") or "node"
