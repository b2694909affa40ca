"""The nodes that can be added, in Enterprise Miner's five groups."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial

from nicegui import ui

from nodes.base import Node
from nodes.registry import LEARNERS, TYPES, node_class
from pipelines.report.words import Translator
from pipelines.workspace.views.widgets import box

# By the folder of a node's module.
GROUPS = {
    "read": "Sample",
    "sample": "Sample",
    "explore": "Explore",
    "modify": "Modify",
    "model": "Model",
    "assess": "Assess",
    "score": "Assess",
}


def group_of(type_: str) -> str:
    """A node type's group. A user's own is taken to modify."""
    return GROUPS[TYPES[type_].split(".")[1]] if type_ in TYPES else "Modify"


def summary(kind: type[Node], words: Translator) -> str:
    """The first paragraph of a node's description."""
    return words.phrase(" ".join((inspect.getdoc(kind) or "").partition("\n\n")[0].split()))


def entries() -> Iterator[tuple[str, dict[str, str], type[Node]]]:
    """Each item's name, the node that it adds, and its class. Each learner is an item of its own."""
    for name in TYPES:
        learners = node_class(name).method_classes()
        if not learners:
            yield name, {"type": name}, node_class(name)
        yield from (
            (method, {"type": name, "method": method}, learners[method]) for method in learners if method in LEARNERS
        )


def palette(add: Callable[[dict[str, str]], None], words: Translator) -> None:
    """A button for each item, which can also be dragged onto the diagram."""
    for group in dict.fromkeys(GROUPS.values()):
        with box(f"group {group.lower()}"):
            ui.label(words.sense(group, "nodes")).classes("heading")
            for name, entry, kind in entries():
                if group_of(entry["type"]) == group:
                    item = ui.html(name, sanitize=False, tag="button").on("click", partial(add, entry))
                    item.props.update({"title": summary(kind, words), "draggable": "true", "data-item": name})
