"""Turn a diagram exported from Enterprise Miner into flows."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from nodes.faults import Fault
from nodes.labels import numbered
from pipelines.em_import.diagram import Spec, read_tools
from pipelines.em_import.flows import ImportedFlow, shares
from pipelines.em_import.translation import Translation, node_name

OPENING = "# From the Enterprise Miner diagram"
FIRST_OPTIONS = ("type", "from", "path", "target", "event")


@dataclass(frozen=True)
class Imported:
    """One flow as YAML, and a line for each node or changed setting that it does not carry over."""

    suffix: str  # of its name: nothing for the first, and then _2, _3
    text: str
    left_out: list[str]


def import_diagram(path: str | Path) -> list[Imported]:
    """A flow for each of the diagram's partitions and targets, the one with most models first."""
    path = Path(path)
    diagram = Translation(read_tools(path))
    if not (parts := shares(diagram)):
        raise Fault(f"{path.name} has no training data. Connect a data source whose role is Train or Raw.")
    flows = [ImportedFlow(diagram, share) for share in parts]
    used = {name for flow in flows for name in flow.nodes}
    return [_written(flow, flow.left_out(used), path, end) for flow, end in zip(flows, numbered(""), strict=False)]


def _written(flow: ImportedFlow, left_out: list[str], path: Path, suffix: str) -> Imported:
    left_out = list(map(_one_line, left_out))
    lines = [
        f"{OPENING} {_one_line(path.name)}. Set each `path` to its data file.",
        *(f"# Not carried over: {line}" for line in left_out),
        f"name: {node_name(path.stem)}{suffix}",
        "nodes:",
        *(f"  {_inline([name])[1:-1]}: {_inline(_stated(spec))}" for name, spec in flow.nodes.items()),
    ]
    return Imported(suffix, "\n".join(lines) + "\n", left_out)


def _stated(spec: Spec) -> Spec:
    spec = dict.fromkeys(FIRST_OPTIONS) | spec | {"from": spec["from"][0] if len(spec["from"]) == 1 else spec["from"]}
    return {key: value for key, value in spec.items() if value is not None and value != []}


def _inline(value: object) -> str:
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**9).strip()


def _one_line(text: str) -> str:
    """Text from the diagram, made unable to leave a comment or to steer a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
