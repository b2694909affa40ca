"""An exported Enterprise Miner diagram as it stands in its file. Its nodes are called tools, to tell them from ours."""

import math
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat
from xml.sax.saxutils import unescape

from nodes.faults import Fault, listed
from pipelines.em_import.variables import Variables

MOST_BYTES = 50 * 2**20
MOST_TOOLS = 1_000
EXPORT = "In Enterprise Miner, right-click the diagram and choose Save As."
# Notes, results, and copies of what the variables' attributes already say.
PASSIVE_FILES = re.compile(r"EMNOTES|SCORECARD|MODELORDER|IMPORTSET|(VARIABLEPROPERTIES|METACODE)\w*|\w*DELTA\w*")
PASSIVE_ATTRIBUTES = ("REPORT", "LABEL", "HIDDEN", "FORMAT", "INFORMAT", "LENGTH", "COMMENT", "ROLE", "LEVEL")
UNCHANGED = ("", "D", "DEFAULT", ".")
SEED = 12345

type Spec = dict[str, Any]  # a node as a flow states it. An option that is None is left out


class Tool:
    """A node of the diagram. Reading a setting uses it up, so whatever is left at the end was not carried over."""

    def __init__(self, element: Element) -> None:
        self.id, self.component = element.get("ID", ""), element.get("COMPONENT", "")
        self.title = element.get("DESCRIPTION") or self.id
        self.properties = next(element.iter("PROPERTIES"), Element("PROPERTIES"))
        self.settings = {key.casefold(): (key, value.strip()) for key, value in self.properties.attrib.items()}
        self.attributes: dict[str, dict[str, str]] = {}  # of the variables: by attribute, then by variable
        for delta in self.properties.iter("DELTA"):
            if (value := delta.get("AttributeValue", "").strip().upper()) not in UNCHANGED:
                self.attributes.setdefault(delta.get("AttributeName", "").upper(), {})[delta.get("Variable", "")] = (
                    value
                )
        self.files = {file.tag: file for file in self.properties.iterfind("EmFileProperties/*")}
        self.variables = Variables()  # those that reach it, and once it is translated, those that leave it
        self.partitioned = False  # whether the rows that reach it are
        self.parents: list[Tool] = []
        self.remarks: list[str] = []

    def peek(self, key: str) -> str:
        """A setting's value, without counting it as carried over."""
        return self.settings.get(key.casefold(), ("", ""))[1]

    def text(self, key: str) -> str:
        """A setting's value, which then counts as carried over."""
        return self.settings.pop(key.casefold(), ("", ""))[1]

    def number(self, key: str, per: float = 1) -> float | None:
        """A setting that holds no number is left unused, unless it is SAS's dot for none."""
        value = as_number(self.peek(key))
        if value is not None or self.peek(key) in ("", "."):
            self.text(key)
        return None if value is None else as_number(f"{value / per:.12g}")

    def choice(self, key: str, choices: Mapping[str, Any], otherwise: Any = None) -> Any:
        """What a setting's value means here. A value that is not among the choices is left unused."""
        return choices[self.text(key).upper()] if self.peek(key).upper() in choices else otherwise

    def seed(self, key: str) -> float | None:
        """A seed, unless it is the one that a flow has by default."""
        return None if (seed := self.number(key)) == SEED else seed

    def by_variable(self, attribute: str, choices: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """What each variable's value of an attribute means here, likewise. With no choices, the values are numbers."""
        values = self.attributes.get(attribute, {})
        if choices is None:
            choices = {value: number for value in values.values() if (number := as_number(value)) is not None}
        return {name: choices[values.pop(name)] for name in list(values) if values[name] in choices}

    def skipped(self) -> list[str]:
        """Our names for the inputs that it is told not to use."""
        return [
            name
            for name, use in self.variables.inputs(self.by_variable("USE", {"Y": True, "N": False})).items()
            if not use
        ]

    def rows(self, table: str) -> list[dict[str, str]]:
        """The rows of a table that was filled in its editor, which then counts as carried over."""
        rows = self.files.pop(table, Element(table)).iterfind("Data/Obs")
        return [{key.upper(): value.strip() for key, value in row.items()} for row in rows]

    def code(self, file: str) -> str:
        """Likewise, SAS code. Enterprise Miner escapes it once more than XML asks."""
        return unescape(
            self.files.pop(file, Element(file)).findtext("Data", ""), {"&quot;": '"', "&apos;": "'"}
        ).strip()

    def unused(self) -> list[str]:
        """The changed settings that have not been read."""
        defaults = _defaults(self.component)
        found = [
            f"{key}={value}"
            for folded, (key, value) in self.settings.items()
            if folded not in defaults or not (defaults[folded] is None or _same(defaults[folded] or "", value))
        ]
        for attribute, values in self.attributes.items():
            if values and attribute not in PASSIVE_ATTRIBUTES:
                found.append(f"{attribute} of {listed(f'{name} ({value})' for name, value in values.items())}")
        for file in self.files.values():
            filled = file.find("Data/*") is not None or file.findtext("Data", "").strip()
            if filled and not PASSIVE_FILES.fullmatch(file.tag):
                found.append(f"its {file.tag} table or code")
        if self.properties.find("VariableProperties/*") is not None:
            found.append("its settings by variable")
        return found


def as_number(text: str) -> float | None:
    """The number that a setting spells, if it spells one."""
    try:
        number = float(text)
    except ValueError:
        return None
    return None if not math.isfinite(number) else int(number) if number.is_integer() else number


def _same(default: str, value: str) -> bool:
    return default == value.upper() or (as_number(value) is not None and as_number(value) == as_number(default))


@cache
def _defaults(component: str) -> dict[str, str | None]:
    table = tomllib.loads(files(__package__).joinpath("defaults.toml").read_text("utf-8"))
    words = (word.partition("=") for word in f"{table['every']} {table.get(component, '')}".split())
    return {key.casefold(): default if equals else None for key, equals, default in words}


def read_tools(path: Path) -> list[Tool]:
    """The diagram's tools, each after its parents and otherwise as drawn, from left to right."""
    import networkx as nx

    root = _parsed(path)
    elements = sorted(root.iterfind("Workspace/NODES/NODE"), key=lambda each: as_number(each.get("X", "")) or 0)
    if not elements:
        raise Fault(f"{path.name} holds no Enterprise Miner diagram. {EXPORT}")
    if len(elements) > MOST_TOOLS:
        raise Fault(f"{path.name} has {len(elements):,} nodes, and the limit is {MOST_TOOLS:,}. Split the diagram.")
    tools = {tool.id: tool for tool in map(Tool, elements)}
    edges = [(edge.get("FROM", ""), edge.get("TO", "")) for edge in root.iter("CONNECTION")]
    graph = nx.DiGraph()
    graph.add_nodes_from(tools)
    graph.add_edges_from(edges)
    if not (len(graph) == len(tools) == len(elements) and nx.is_directed_acyclic_graph(graph)):
        raise Fault(f"{path.name} is damaged: its connections loop, or do not match its nodes. Export it again.")
    place = {name: number for number, name in enumerate(tools)}
    for name, tool in tools.items():
        tool.parents = [tools[parent] for parent in sorted(graph.predecessors(name), key=place.__getitem__)]
    return [tools[name] for name in nx.lexicographical_topological_sort(graph, key=place.__getitem__)]


def _parsed(path: Path) -> Element:
    def refuse(*_: object) -> None:
        raise Fault(f"{path.name} has a DOCTYPE, which no exported diagram has. {EXPORT}")

    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse  # entities can be declared nowhere else
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise Fault(f"{path.name} is over {MOST_BYTES // 2**20} MB, too large for a diagram. {EXPORT}")
        parser.Parse(data, True)
    except OSError as error:
        raise Fault(f'cannot read the diagram "{path}": {error.strerror}.') from error
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise Fault(f"{path.name} cannot be read as XML: {error}. {EXPORT}") from None
    return builder.close()
