"""Turn a diagram exported from Enterprise Miner into a flow."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from nodes.faults import Fault, listed
from nodes.registry import node_class
from pipelines.em_import.counterparts import COUNTERPARTS, WAYS_OUT, Spec, data_file, decision
from pipelines.em_import.diagram import Tool, read_tools

OPENING = "# From the Enterprise Miner diagram"


@dataclass
class Outlet:
    """The nodes whose work leaves a tool. A tool with no counterpart passes on what it was given."""

    tables: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    to_score: list[str] = field(default_factory=list)  # files


def import_diagram(path: str | Path) -> tuple[str, list[str]]:
    """The flow as YAML, and a line for each node or changed setting that is not carried over."""
    path = Path(path)
    tools = read_tools(path)
    nodes = Translation(tools).nodes
    types = [spec["type"] for spec in nodes.values()]
    if "source" not in types:
        raise Fault(f"{path.name} has no training data. Connect a data source whose role is Train or Raw.")
    left_out = [f'"{tool.title}" ({tool.component}): {remark}' for tool in tools for remark in tool.remarks]
    if "model" in types and "partition" not in types:
        left_out.append("The diagram has no Data Partition, and a model here needs one. Add a `partition` node.")
    left_out = [_one_line(line) for line in left_out]
    lines = [
        f"{OPENING} {_one_line(path.name)}. Set each `path` to its data file.",
        *(f"# Not carried over: {line}" for line in left_out),
        f"name: {_name(path.stem)}",
        "nodes:",
        *(f"  {_inline([name])[1:-1]}: {_inline(spec)}" for name, spec in nodes.items()),
    ]
    return "\n".join(lines) + "\n", left_out


class Translation:
    """The nodes for a diagram's tools. What cannot be carried over is left in each tool's remarks."""

    def __init__(self, tools: list[Tool]) -> None:
        self.nodes: dict[str, Spec] = {}
        self.outlets: dict[Tool, Outlet] = {}
        self.decision: Spec | None = None
        comparisons, scorings = [], []
        for tool in tools:
            given = self.outlets[tool] = self._given(tool)
            if tool.component not in COUNTERPARTS:
                tool.remarks.append(f"the whole node. {WAYS_OUT.get(tool.component, 'It has no counterpart.')}")
                continue
            for spec in (specs := COUNTERPARTS[tool.component](tool)):
                if spec["type"] == "assess":
                    comparisons.append((tool, spec))
                elif spec["type"] == "score":
                    scorings.append((tool, spec))
                elif spec["type"] == "reject_inference":
                    self._infer(tool, spec)
                elif spec["type"] == "partition" and self._above(given.tables, "reject_inference"):
                    tool.remarks.append("the accepts keep their first partition, and the rejects only train.")
                else:
                    alone = len(specs) == 1 or spec["type"] in ("model", tool.component.lower())
                    self._connect(tool, spec, tool.title if alone else f"{tool.title} {spec['type']}")
            if tool.peek("Role") == "SCORE":
                given.to_score.append(data_file(tool))
            elif tool.peek("Role"):
                tool.remarks.append(f"the whole node, since its role is {tool.peek('Role')}. See `append` and `score`.")
            elif unused := tool.unused():
                tool.remarks.append(f"{'; '.join(unused)}.")
        comparison = self._compare(comparisons)
        for tool, spec in scorings:
            self._score(tool, spec, comparison)

    def _given(self, tool: Tool) -> Outlet:
        outlets = [vars(self.outlets[parent]) for parent in tool.parents]
        return Outlet(**{key: list(dict.fromkeys(x for each in outlets for x in each[key])) for key in vars(Outlet())})

    def _connect(self, tool: Tool, spec: Spec, title: str) -> None:
        kind, outlet = node_class(spec["type"]), self.outlets[tool]
        parents = {"nothing": [], "table": outlet.tables[:1], "tables": outlet.tables}.get(kind.takes, outlet.models)
        if kind.takes == "nothing":
            self.decision = self.decision or decision(tool)
        elif not parents:
            tool.remarks.append("the whole node, since nothing that it can use reaches it.")
            return
        if kind.takes == "table" and len(outlet.tables) > 1:
            tool.remarks.append(f"it reads {parents[0]} alone, and not {listed(outlet.tables[1:])}.")
        if kind.takes == "table" and outlet.models:
            tool.remarks.append(f"it does not get the predictions or the chosen inputs of {listed(outlet.models)}.")
        name = self._add(title, spec, parents)
        outlet.tables, outlet.models = (outlet.tables, [name]) if kind.gives == "model" else ([name], [])

    def _above(self, names: list[str], type_: str) -> str | None:
        """The nearest node of a type, from the first of these up its branch."""
        if not names or (spec := self.nodes[names[0]])["type"] == type_:
            return names[0] if names else None
        parents = spec.get("from", [])
        return self._above([parents] if isinstance(parents, str) else parents, type_)

    def _infer(self, tool: Tool, spec: Spec) -> None:
        """It reads the accepts as they leave their partition, since the inputs are grouped again below it."""
        outlet = self.outlets[tool]
        if not ((accepts := self._above(outlet.tables, "partition")) and outlet.to_score):
            tool.remarks.append("the whole node, since it needs partitioned accepts, and rejects whose role is Score.")
            return
        rejects = self._add(Path(outlet.to_score[0]).stem, {"type": "source", "path": outlet.to_score[0]}, [])
        self.outlets[tool] = Outlet([self._add(tool.title, spec, [accepts, rejects])])

    def _compare(self, comparisons: list[tuple[Tool, Spec]]) -> str | None:
        """A flow has one comparison, so the diagram's last one takes every model."""
        models = [name for name, spec in self.nodes.items() if node_class(spec["type"]).gives == "model"]
        if not models:
            for tool, _ in comparisons:
                tool.remarks.append("the whole node, since no model reaches it.")
            return None
        title, spec = "compare", {"type": "assess"}
        for tool, stated in comparisons:
            title, spec = tool.title, stated
            if tool is not comparisons[-1][0]:
                tool.remarks.append("a flow has one comparison, so its models join the last one.")
            elif more := [name for name in models if name not in self.outlets[tool].models]:
                tool.remarks.append(f"it also compares {listed(more)}.")
        if self.decision:
            models = [self._add(f"{name} decision", self.decision, [name]) for name in models]
        return self._add(title, spec, models)

    def _score(self, tool: Tool, spec: Spec, comparison: str | None) -> None:
        outlet = self.outlets[tool]
        read = {each.get("path") for each in self.nodes.values() if each["type"] == "source"}
        files = [file for file in outlet.to_score if file not in read]
        if not (outlet.models and comparison):
            tool.remarks.append("the whole node, since no model reaches it.")
            return
        if not files:
            tool.remarks.append(
                "it scores only the training table, and predictions.parquet holds those scores. For other data, add "
                f"`score: {{type: score, from: {comparison}, path: FILE}}`."
            )
        parents = outlet.models if len(outlet.models) == 1 and not self.decision else [comparison]
        for file in files:
            self._add(tool.title, spec | {"path": file}, parents)

    def _add(self, title: str, spec: Spec, parents: list[str]) -> str:
        name, number = _name(title), 1
        while name in self.nodes:
            number += 1
            name = f"{_name(title)}_{number}"
        origin = {"from": parents[0] if len(parents) == 1 else parents} if parents else {}
        stated = {key: value for key, value in spec.items() if value is not None}
        self.nodes[name] = {"type": spec["type"]} | origin | stated
        return name


def _name(title: str) -> str:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[A-Za-z])(?=[A-Z][a-z]{2})", " ", title).casefold())
    return "_".join(words)[:40].rstrip("_") or "node"


def _inline(value: object) -> str:
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**9).strip()


def _one_line(text: str) -> str:
    """Text from the diagram, made unable to leave a comment or to steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
