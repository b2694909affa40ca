"""Places the boxes of a flow or a tree in layers, for drawing as SVG."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from statistics import fmean
from textwrap import wrap
from typing import Any
from unicodedata import east_asian_width

LETTER, LINE, PADDING = 6.7, 17, 11  # pixels, for the type that report.css sets
BESIDE, BETWEEN = 14, 28
PAGE = 1040


@lru_cache(1024)
def letters(text: str) -> float:
    """The width of a text, in average Latin letters."""
    return sum(1.85 if east_asian_width(each) in "WF" else 1.25 if each.isupper() else 1 for each in text)


def shortened(text: str, room: int) -> str:
    """A text cut to so many average letters, with an ellipsis."""
    if letters(text) <= room:
        return text
    text = text[:room]
    while letters(text) > room - 1:
        text = text[:-1]
    return text + "…"


def wrapped(text: str, room: int) -> list[str]:
    """A text in lines of about so many average letters."""
    return wrap(text, max(int(room * len(text) / (letters(text) or 1)), 1), break_on_hyphens=False) or [" "]


@dataclass(eq=False)
class Box:
    """A title over lines of text. One with no title is a bend in an edge that passes a layer."""

    layer: int
    parents: list[Box]
    title: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    about: dict[str, Any] = field(default_factory=dict)
    least_width: int = 0
    corner: list[float] = field(default_factory=lambda: [0.0, 0.0])

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, in pixels."""
        if not self.title:
            return 0, 0
        widest = max([*(1.15 * letters(line) for line in self.title), *map(letters, self.lines)])
        return max(round(LETTER * widest) + 2 * PADDING, self.least_width), LINE * (
            len(self.title) + len(self.lines)
        ) + 14

    def middle(self, axis: int) -> float:
        """Its centre along x (0) or y (1)."""
        return self.corner[axis] + self.size[axis] / 2


@dataclass(frozen=True)
class Drawing:
    """Placed boxes, and the edges between them."""

    boxes: list[Box]
    edges: list[str]  # SVG paths, in the order of the boxes and their parents
    width: int
    height: int


def drawing(boxes: list[Box], sideways: bool = False) -> Drawing:
    """Top to bottom, unless it is asked for sideways, or is wider than the page and sideways is narrower."""
    routes = [_route(parent, box) for box in boxes for parent in box.parents]
    before = defaultdict(list)
    for route in routes:
        for earlier, later in pairwise(route):
            before[later].append(earlier)
    layers = defaultdict(list)
    for box in dict.fromkeys([*boxes, *before]):
        layers[box.layer].append(box)
    rows = [layers[layer] for layer in sorted(layers)]
    widths = {down: _place(rows, before, down)[0] for down in (1, 0)}
    along = 1 if not sideways and widths[1] <= max(PAGE, widths[0]) else 0
    width, height = _place(rows, before, along)
    return Drawing(boxes, [_path(route, along) for route in routes], round(width), round(height))


def _route(parent: Box, child: Box) -> list[Box]:
    return [parent, *(Box(layer, []) for layer in range(parent.layer + 1, child.layer)), child]


def _place(rows: list[list[Box]], before: dict[Box, list[Box]], along: int) -> list[float]:
    """Set each box as near the middle of its parents as its neighbours allow. Gives the width and the height."""
    across, reached = 1 - along, 0.0
    for row in rows:
        wanted = {box: fmean([each.middle(across) for each in before.get(box, [])] or [0]) for box in row}
        edge = -float("inf")
        for box in sorted(row, key=wanted.__getitem__):
            box.corner[across] = max(edge, wanted[box] - box.size[across] / 2)
            edge = box.corner[across] + box.size[across] + BESIDE
        pushed = fmean(box.middle(across) - wanted[box] for box in row)
        for box in row:
            box.corner[across], box.corner[along] = box.corner[across] - pushed, reached
        reached += max(box.size[along] for box in row) + BETWEEN
    boxes = [box for row in rows for box in row]
    least = min(box.corner[across] for box in boxes)
    for box in boxes:
        box.corner[across] = round(box.corner[across] - least)
    return [max(box.corner[axis] + box.size[axis] for box in boxes) for axis in (0, 1)]


def _path(route: list[Box], along: int) -> str:
    """Straight through each layer, so that it crosses no box, and curved between layers."""

    def point(box: Box, distance: float) -> str:
        x, y = (box.middle(0), distance) if along == 1 else (distance, box.middle(1))
        return f"{x:.0f},{y:.0f}"

    path = "M" + point(route[0], route[0].corner[along] + route[0].size[along])
    for earlier, later in pairwise(route):
        start, end = later.corner[along] - BETWEEN, later.corner[along]
        bend = start + BETWEEN / 2
        path += f"L{point(earlier, start)}C{point(earlier, bend)} {point(later, bend - 4)} {point(later, end - 5)}"
        path += f"L{point(later, end)}"
    return path
