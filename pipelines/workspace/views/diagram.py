"""The flow as an SVG drawing, laid out from left to right."""

from collections.abc import Iterator

from markupsafe import Markup

from pipelines.report.drawings import class_counts
from pipelines.report.layout import Box, Drawing, drawing, shortened
from pipelines.report.words import Translator
from pipelines.workspace.checking import Checked
from pipelines.workspace.editing import Edge
from pipelines.workspace.session import OpenFlow
from pipelines.workspace.views.palette import group_of

LETTERS, LEAST_WIDTH, MARGIN = 20, 78, 16
METHODS = 3  # lines of them in a box
SVG = Markup(
    '<svg viewBox="{left} {left} {width} {height}" style="--width:{width}px">'
    '<marker id="arrow" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="7" markerHeight="7"'
    ' markerUnits="userSpaceOnUse" orient="auto"><path d="M0,0L6,3L0,6z"/></marker>{body}</svg>'
)
EDGE = Markup(
    '<g class="edge {classes}" data-parent="{parent}" data-child="{child}">'
    '<path d="{path}"/><path class="reach" d="{path}"/></g>'
)
NODE = Markup(
    '<g class="{classes}" data-node="{name}" transform="translate({x} {y})"><title>{tip}</title>'
    '<rect class="body" width="{width}" height="{height}" rx="7"/>'
    '<rect class="done" y="{foot}" x="6" width="{done}" height="3"/>'
    '{lines}<circle class="mark" cx="{mark}" cy="3" r="7"/><text class="sign" x="{mark}" y="7">{sign}</text>'
    '<circle class="port" cx="{width}" cy="{middle}" r="5"/></g>'
)
LINE = Markup('<text class="{}" x="11" y="{}">{}</text>')
SIGNS = {"faulty": "!", "current": "✓"}


def laid_out(flow: OpenFlow, words: Translator) -> Drawing:
    """A box for each node. A partition that acts earlier than it is drawn has a second one there."""
    checked, boxes = flow.checked, dict[str, Box]()
    acting = {step.moved_above: step.spec.id for step in checked.draft.plan.steps if step.moved_above}
    for name in checked.names:
        parents = (
            [boxes[each] for each in checked.specs[name].parents if each in boxes] if name in checked.specs else []
        )
        if name in acting and parents:
            about = {"name": acting[name], "ghost": True, "parent": parents[0].about["name"], "child": name}
            parents[0] = Box(
                parents[0].layer + 1, parents[:1], [shortened(acting[name], LETTERS)], [words("acts here")], about
            )
        lines = [shortened(line, LETTERS) for line in _lines(flow, name, words)]
        layer = 1 + max((parent.layer for parent in parents), default=-1)
        boxes[name] = Box(layer, parents, [shortened(name, LETTERS)], lines, {"name": name}, LEAST_WIDTH)
    ghosts = [parent for each in boxes.values() for parent in each.parents if "ghost" in parent.about]
    return drawing([*boxes.values(), *ghosts], sideways=True) if boxes else Drawing([], [], 0, 0)


def _lines(flow: OpenFlow, name: str, words: Translator) -> Iterator[str]:
    """A node's type and methods, and once it has run, the training rows that leave it."""
    spec, steps = flow.checked.specs.get(name), flow.checked.steps(name)
    if (kind := (spec.type if spec else "?") + (f" × {len(steps)}" if len(steps) > 1 else "")) != name:
        yield kind
    methods = dict.fromkeys(node.chosen_method for _, node in spec.variants) if spec else {}
    shown = [method for method in methods if method and method != name]
    yield from shown if len(shown) <= METHODS else [*shown[: METHODS - 1], "…"]
    if flow.is_current(name) and len(runs := flow.results[name].steps) == 1 and (counts := class_counts(runs[0])):
        side, levels = next(iter(counts.items()))
        yield f"{words('rows') if side == 'all' else words.term(side)} {sum(levels.values()):,}"


def svg(flow: OpenFlow, drawn: Drawing, chosen_edge: Edge | None) -> str:
    """The drawing, with each node's faults, progress and state."""
    pairs = [
        (parent.about.get("parent", parent.about["name"]), each.about.get("child", each.about["name"]))
        for each in drawn.boxes
        for parent in each.parents
    ]
    edges = [
        EDGE.format(classes="chosen" if pair == chosen_edge else "", parent=pair[0], child=pair[1], path=path)
        for pair, path in zip(pairs, drawn.edges, strict=True)
    ]
    body = Markup().join([*edges, *(_node(flow, each, chosen_edge is None) for each in drawn.boxes)])
    return str(SVG.format(left=-MARGIN, width=drawn.width + 2 * MARGIN, height=drawn.height + 2 * MARGIN, body=body))


def _node(flow: OpenFlow, box: Box, may_be_chosen: bool) -> Markup:
    name, (width, height), checked = box.about["name"], box.size, flow.checked
    faults = flow.faults_of(name)
    share = flow.run.progress.nodes.get(name) if flow.run and flow.run.state == "running" else None
    state = "faulty" if faults else "running" if share is not None else "current" if flow.is_current(name) else ""
    classes = ["node", _group(checked, name), "ghost" if "ghost" in box.about or name not in checked.entries else ""]
    classes += [state, "chosen" if name == flow.selected and may_be_chosen else ""]
    lines = (
        LINE.format("" if place else "title", 20 + 17 * place, line) for place, line in enumerate(box.title + box.lines)
    )
    return NODE.format(
        classes=" ".join(filter(None, classes)),
        name=name,
        tip="\n".join([name, *map(str, faults)]),
        x=box.corner[0],
        y=box.corner[1],
        width=width,
        height=height,
        middle=height / 2,
        foot=height - 5,
        mark=width - 4,
        done=round((share or 0) * (width - 12)),
        sign=SIGNS.get(state, ""),
        lines=Markup().join(lines),
    )


def _group(checked: Checked, name: str) -> str:
    return group_of(checked.specs[name].type).lower() if name in checked.specs else ""


def neighbour(drawn: Drawing, name: str | None, key: str) -> str | None:
    """The node that an arrow key leads to: the nearest in that direction."""
    boxes = [each for each in drawn.boxes if "ghost" not in each.about]
    if not (here := next((each for each in boxes if each.about["name"] == name), None)):
        return boxes[0].about["name"] if boxes else None
    axis, sign = {"ArrowLeft": (0, -1), "ArrowRight": (0, 1), "ArrowUp": (1, -1), "ArrowDown": (1, 1)}[key]
    if axis == 0:
        ahead = [each for each in boxes if sign * (each.layer - here.layer) > 0]
    else:
        ahead = [each for each in boxes if each.layer == here.layer and sign * (each.middle(1) - here.middle(1)) > 0]
    nearest = min(
        ahead, key=lambda each: (abs(each.layer - here.layer), abs(each.middle(1) - here.middle(1))), default=here
    )
    return nearest.about["name"]
