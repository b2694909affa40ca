"""A flow as the user wrote it: plain values, and the place that each came from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from nodes.encodings import encoding_of
from nodes.faults import Fault, unknown

MOST_BYTES = 2**20
MOST_DEPTH = 20
MOST_VALUES = 100_000  # once aliases are expanded
COMMAND_LINE = "--set"
SETTINGS = ("name", "seed", "language")
Trail = tuple[str, ...]  # the keys that lead to a value


class NodeFault(Fault):
    """A fault that knows its node."""

    node: str
    problem: str  # the message without its place


def node_of(fault: Fault) -> str | None:
    """The node that a fault is in, if any."""
    return fault.node if isinstance(fault, NodeFault) else None


@dataclass(frozen=True)
class Flow:
    """A flow's content, before any of it is checked."""

    content: dict[str, Any]  # from a file, every value is text: each node converts its own, so `Yes` and `010` survive
    folder: Path  # that its paths are relative to
    places: dict[Trail, str]

    def place(self, *trail: str) -> str:
        """Where a value stands, or else the nearest thing around it."""
        return next(self.places[trail[:size]] for size in range(len(trail), -1, -1) if trail[:size] in self.places)

    def fault(self, node: str, message: object, option: str | None = None) -> NodeFault:
        """A fault in a node, led by its file and line."""
        varied = ("nodes", node, "vary", option or "")
        place = self.places.get(varied) or self.place("nodes", node, option or "")
        fault = NodeFault(f'{place}: node "{node}": {message}', option)
        fault.node, fault.problem = node, str(message)
        return fault


def read_flow(source: str | Path | Mapping[str, Any], changes: Mapping[str, Any] | None = None) -> Flow:
    """A flow from a file or a dict, with changes keyed like `NODE.KEY`."""
    if isinstance(source, Mapping):
        flow = _with_nodes(Flow({"name": "flow"} | _copied(source), Path.cwd(), {(): "flow"}))
    else:
        flow = parse_flow(flow_text(Path(source)), Path(source))
    for key, value in (changes or {}).items():
        _change(flow, key, value)
    return flow


def parse_flow(text: str, path: Path) -> Flow:
    """The flow that a file would hold if this were its text."""
    places = dict[Trail, str]()
    content = parsed(text, path.name, places)
    if not isinstance(content, dict):
        raise Fault(f"{path.name}:1: this is not a flow. A flow has `nodes:`; `minerflow init` writes one.")
    return _with_nodes(Flow({"name": path.stem} | content, path.absolute().parent, places))


def _with_nodes(flow: Flow) -> Flow:
    if not (isinstance(nodes := flow.content.get("nodes"), dict) and nodes):
        raise Fault(
            f"{flow.place('nodes')}: a flow needs `nodes:`, and under it lines like `impute: {{type: impute}}`."
        )
    return flow


def assignment(text: str) -> tuple[str, Any]:
    """The key and the value of one `--set`."""
    key, equals, value = text.partition("=")
    if not equals:
        raise Fault(f'{COMMAND_LINE} {text}: write it as NODE.KEY=VALUE, like "{COMMAND_LINE} balance.share=0.3".')
    structured = value.startswith(("[", "{", '"', "'")) or value in ("", "null")
    return key.strip(), parsed(value, f"{COMMAND_LINE} {key}", {}) if structured else value


def flow_text(path: Path) -> str:
    """The text of a flow's file, in whichever usual encoding it has."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise Fault(f'cannot read the flow "{path}": {error.strerror}.') from error
    if len(data) > MOST_BYTES:
        raise Fault(f"{path.name} is over {MOST_BYTES // 2**20} MB, too large for a flow. Is it the data file?")
    return data.decode(encoding_of(data), "replace").removeprefix("\ufeff")


def parsed(text: str, name: str, places: dict[Trail, str]) -> Any:
    """YAML as lists, dicts and texts. The place of each value is put in `places`."""
    values = count()
    too_deep = f"it is nested more than {MOST_DEPTH} deep. Check the brackets and aliases."

    def plain(node: yaml.Node, trail: Trail) -> Any:
        place = f"{name}:{node.start_mark.line + 1}"
        if len(trail) > MOST_DEPTH:
            raise Fault(f"{place}: {too_deep}")
        if next(values) > MOST_VALUES:
            raise Fault(f"{place}: with its aliases expanded, the flow holds more than {MOST_VALUES:,} values.")
        places.setdefault(trail, place)
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in ("", "~", "null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, (*trail, str(index))) for index, item in enumerate(node.value)]
        mapping: dict[str, Any] = {}
        for key, value in node.value:
            line = f"{name}:{key.start_mark.line + 1}"
            if not isinstance(key.value, str):
                raise Fault(f"{line}: a key must be a name, not a list or a mapping.")
            if key.value in mapping:
                inside = f' node "{trail[1]}":' if trail[:1] == ("nodes",) and len(trail) > 1 else ""
                first = places[*trail, key.value]
                raise Fault(f'{line}:{inside} "{key.value}" is repeated from {first}. Rename or remove one.')
            places[*trail, key.value] = line
            mapping[key.value] = plain(value, (*trail, key.value))
        return mapping.pop("<<") | mapping if isinstance(mapping.get("<<"), dict) else mapping

    try:
        root = composed(text)
    except RecursionError:
        raise Fault(f"{name}: {too_deep}") from None
    except yaml.MarkedYAMLError as error:
        mark = error.context_mark or error.problem_mark
        raise Fault(
            f"{name}:{mark.line + 1 if mark else 1}: this is not valid YAML: {error.problem}. Indent with spaces, "
            "close each bracket, and put single quotes around text that holds a comma, a colon or a backslash."
        ) from None
    except yaml.YAMLError:
        raise Fault(f"{name}:1: this is not a text file, so it cannot be a flow.") from None
    return root and plain(root, ())


@lru_cache(maxsize=4)
def composed(text: str) -> Any:
    """YAML's tree of nodes, which is slow to make. One edit in the workspace asks for it several times."""
    return yaml.compose(text, yaml.BaseLoader)


def _copied(value: Any, depth: int = 0) -> Any:
    if depth > MOST_DEPTH:
        raise Fault(f"flow: it is nested more than {MOST_DEPTH} deep.")
    if isinstance(value, Mapping):
        return {str(key): _copied(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_copied(item, depth + 1) for item in value]
    return str(value) if isinstance(value, Path) else value


def _change(flow: Flow, key: str, value: Any) -> None:
    nodes = flow.content["nodes"]
    node, _, option = key.partition(".")
    if key not in SETTINGS and not (option and isinstance(nodes.get(node), dict)):
        wrong = unknown("node", node, nodes) if option else "write it as NODE.KEY=VALUE."
        raise Fault(f"{COMMAND_LINE} {key}: {wrong}")
    *way, last = trail = ("nodes", node, *option.split(".")) if option else (key,)
    holder = flow.content
    for step in way:
        if not isinstance(holder.get(step), dict):
            holder[step] = {}
        holder = holder[step]
    holder[last], flow.places[trail] = _copied(value), COMMAND_LINE
    # An option is either fixed or varied, so setting it one way takes back the other.
    if option.startswith("vary."):
        nodes[node].pop(last, None)
    elif option and isinstance(varied := nodes[node].get("vary"), dict) and option in varied:
        del varied[option]
        flow.places.pop(("nodes", node, "vary", option), None)
