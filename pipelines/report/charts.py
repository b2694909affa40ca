"""Charts as plain data for Plotly's script. Plotly reads text as markup, so every text from the data is escaped."""

from collections import defaultdict
from dataclasses import dataclass, field
from html import escape
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from nodes.assess.evaluation import CUTOFFS
from nodes.assess.importance import Dependence, Explanations
from nodes.table import Target
from pipelines.report.layout import shortened
from pipelines.report.leaderboard import COLOURS, Leaderboard, colour
from pipelines.report.words import Translator

LEVELS = 8  # of a multiclass target that have curves; it bounds the size of the page
CHARACTERISTICS = 30
GREY = "#98a2b0"
KINDS = {"copied": COLOURS[1], "synthetic": COLOURS[2], "removed": "#c0281c"}
SHARE = {"tickformat": ".0%", "hoverformat": ".1%"}
WHOLE = {"range": [-0.01, 1.01]}


@dataclass(frozen=True)
class Chart:
    """A Plotly figure, and the words around it."""

    title: str
    note: str
    figure: dict[str, Any]  # `layout` and `data`; an overlay's `lines` name the series to draw for each model
    key: dict[str, str] = field(default_factory=dict)  # label to colour


def text(value: object) -> str:
    """A value as text that Plotly will not read as markup."""
    return escape(str(value), quote=False)


def axis(title: str, *styles: dict[str, Any]) -> dict[str, Any]:
    """An axis with a title."""
    return {"title": {"text": text(title)}} | {key: value for style in styles for key, value in style.items()}


def plain(values: Any, digits: int = 5) -> list[Any]:
    """For JSON: a few significant digits of the largest value, and None for what could not be computed."""
    values = np.asarray(values, float)
    known = np.isfinite(values)
    size = int(np.log10(np.abs(values[known]).max(initial=0) or 1))
    rounded = values.round(max(digits - size, 2))
    return (
        rounded.tolist()
        if known.all()
        else [each if each == each else None for each in np.where(known, rounded, np.nan).tolist()]
    )


def levels_drawn(leaderboard: Leaderboard) -> list[str]:
    """The target's levels that have curves."""
    return list(leaderboard.assessment.gains["level"].unique()[:LEVELS])


def series(leaderboard: Leaderboard) -> dict[str, dict[int, dict[str, Any]]]:
    """The numbers behind the overlays, by "partition level" and then by model."""
    assessment, levels = leaderboard.assessment, levels_drawn(leaderboard)
    gains = assessment.gains[assessment.gains["weight"].notna()]  # the few rows at the very top would swamp a chart
    wanted: list[tuple[pd.DataFrame, dict[str, Any]]] = [
        (assessment.curves, {name: name for name in ("cutoff", "tp", "fp", "fn", "tn")}),
        (gains, {"depth": "depth", "lift": "cumulative_lift", "captured": "cumulative_captured"}),
        (gains, {"response": "response"}),
        (assessment.calibration, {"predicted": "predicted", "actual": "actual"}),
        (assessment.distributions, {"low": "low", "events": "events", "others": "others"}),
    ]
    found = defaultdict[str, dict[int, dict[str, Any]]](lambda: defaultdict(dict))
    for frame, names in wanted:
        columns = {name: frame[column].to_numpy(float) for name, column in names.items()}
        for (model, side, level), rows in frame.groupby(["model", "partition", "level"], sort=False).indices.items():
            if level in levels:
                own = found[f"{side} {levels.index(level)}"][leaderboard.named[model].index]
                own |= _compact({name: values[rows] for name, values in columns.items()})
    return found


def cutoffs(leaderboard: Leaderboard) -> dict[str, dict[int, dict[str, Any]]]:
    """By partition and model, how each count and any amount changes from one of the CUTOFFS to the next."""
    frame, unit = leaderboard.assessment.cutoffs, leaderboard.assessment.unit
    columns = {name: frame[name].to_numpy(float) for name in ("tp", "fp")}
    columns |= {"amount": frame[unit].to_numpy(float)} if unit in frame else {}
    found = defaultdict[str, dict[int, dict[str, Any]]](dict)
    for (name, side), rows in frame.groupby(["model", "partition"], sort=False).indices.items():
        model, on_grid = leaderboard.named[name], rows[: len(CUTOFFS)]
        found[side][model.index] = {key: _steps(values[on_grid]) for key, values in columns.items()}
        for own in rows[len(CUTOFFS) :]:
            shown = {"cutoff": model.metrics[side]["cutoff"]}
            found[side][model.index]["own"] = shown | {key: values[own] for key, values in columns.items()}
    return found


def _steps(values: np.ndarray) -> list[float]:
    """Differences, to nine digits of the largest value, and as whole numbers where they are."""
    digits = 8 - int(np.log10(np.abs(values).max() or 1))
    steps = np.diff(values.round(digits), prepend=0).round(digits)
    return [int(step) if step.is_integer() else step for step in steps.tolist()]


def _compact(columns: dict[str, np.ndarray]) -> dict[str, Any]:
    """A curve's fn and tn follow from two totals."""
    more = {}
    if "fn" in columns:
        more = {"totals": plain([columns["tp"][0] + columns.pop("fn")[0], columns["fp"][0] + columns.pop("tn")[0]], 8)}
    return {name: plain(values) for name, values in columns.items()} | more


def overlays(target: Target, words: Translator) -> list[Chart]:
    """The charts that show every model at once."""

    def overlay(title: str, note: str, lines: list[str], x: Any, y: Any, guide: str = "", **style: Any) -> Chart:
        pairs = [line.split() for line in lines]
        return Chart(title, note, {"lines": pairs, "guide": guide, "style": style, "layout": {"xaxis": x, "yaxis": y}})

    depth = axis(words("share of rows, highest scores first"), {"ticksuffix": "%", "range": [0, 101]})
    dotted = {"mode": "lines+markers"}
    if target.kind == "interval":
        return [
            overlay(
                words("Predicted and actual"),
                words("Means in ten equal bins. On the dashed line, predictions are right on average."),
                ["predicted actual"],
                axis(words("mean prediction")),
                axis(words("mean actual value")),
                "diagonal",
                **dotted,
            ),
            overlay(
                words("Actual value by rank"),
                words("The steeper the fall, the better the model orders the rows."),
                ["depth response"],
                depth,
                axis(words("mean actual value")),
            ),
        ]
    return [
        overlay(
            words("ROC"),
            words("Nearer the top left is better. The dashed line is guessing."),
            ["alarms recall"],
            axis(words("false positive rate"), SHARE, WHOLE),
            axis(words("recall"), SHARE, WHOLE),
            "diagonal",
        ),
        overlay(
            words("Precision and recall"),
            words("Nearer the top right is better. The dashed line is the event rate."),
            ["recall precision"],
            axis(words("recall"), SHARE, WHOLE),
            axis(words("precision"), SHARE, WHOLE),
            "rate",
        ),
        overlay(
            words("Cumulative lift"),
            words("How many times richer in events the top rows are than all rows."),
            ["depth lift"],
            depth,
            axis(words("lift"), {"rangemode": "tozero", "hoverformat": ".2f"}),
            "one",
        ),
        overlay(
            words("Gains"),
            words("The share of all events that the top rows hold."),
            ["reach gains"],
            depth,
            axis(words("events captured"), SHARE, WHOLE),
            "diagonal",
        ),
        overlay(
            words("Calibration"),
            words("Ten equal bins. On the dashed line, probabilities can be taken at face value."),
            ["predicted actual"],
            axis(words("mean probability"), {"rangemode": "tozero", "hoverformat": ".3f"}),
            axis(words("event rate"), {"rangemode": "tozero", "hoverformat": ".3f"}),
            "diagonal",
            **dotted,
        ),
        overlay(
            words("Score distributions"),
            words("Solid: events. Dotted: other rows. The wider the gap, the better; the widest is KS."),
            ["edges eventsBelow", "edges othersBelow"],
            axis(words("probability"), {"hoverformat": ".2f"}),
            axis(words("share of the class that scores lower"), SHARE, WHOLE),
        ),
    ]


def sliding(words: Translator) -> list[Chart]:
    """Charts of the model on the slider, with its cutoff marked. `paints` names the series to draw."""

    def chart(title: str, x: str, paints: dict[str, str], y: dict[str, Any], **style: str) -> Chart:
        layout = {"xaxis": axis(words("probability"), {"hoverformat": ".3f"}), "yaxis": SHARE | y}
        key = {words.term(name): paint for name, paint in paints.items()}
        return Chart(title, "", {"x": x, "paints": paints, "style": style, "layout": layout}, key)

    return [
        chart(
            words("Scores by class"),
            "edges",
            {"events": COLOURS[0], "other rows": GREY},
            {},
            fill="tozeroy",
            shape="hv",
        ),
        chart(
            words("What each cutoff gives"),
            "cutoff",
            {"recall": "#1b2430", "precision": COLOURS[0], "flagged": GREY},
            WHOLE,
        ),
    ]


def dependence(explanations: Explanations) -> list[Chart]:
    """The charts share one scale, so that a weak effect looks weak."""
    outputs = explanations.outputs[:LEVELS]
    scores = [part for each in explanations.dependence for part in (each.scores, each.missing) if part is not None]
    every = np.concatenate([part[..., :LEVELS].ravel() for part in scores])
    low, high = every.min(initial=0), every.max(initial=0)
    span = plain([1.08 * low, 1.08 * high])
    return [_dependence(each, outputs, span) for each in explanations.dependence]


def _dependence(found: Dependence, outputs: tuple[str, ...], span: list[float]) -> Chart:
    """A line along a number; for levels, bars that lie flat so that their names can be read."""
    given, score = "yx" if found.labels else "xy"
    # Levels are placed by position, so that two that read alike, or read as numbers, stay apart.
    names = {str(index): text(shortened(str(value), 18)) for index, value in enumerate(found.values)}
    levels = {"type": "category", "labelalias": names, "dtick": 1, "categoryorder": "total ascending"}
    style = {"type": "bar", "orientation": "h"} if found.labels else {"mode": "lines+markers"}
    data = [
        style
        | {given: list(names) if found.labels else found.values, score: plain(found.scores[:, index])}
        | {"marker": {"color": colour(index), "size": 5}, "hoverinfo": "x+y"}
        for index in range(len(outputs))
    ]
    layout: dict[str, Any] = {f"{given}axis": levels if found.labels else {}, f"{score}axis": {"range": span}}
    if found.missing is not None and len(outputs) == 1:  # a line for each of several outputs would be a thicket
        across = {f"{given}ref": "paper", f"{given}0": 0, f"{given}1": 1}
        layout["shapes"] = [{"type": "line"} | across | {f"{score}{end}": plain(found.missing)[0] for end in "01"}]
    key = {name: colour(index) for index, name in enumerate(outputs)} if len(outputs) > 1 else {}
    return Chart(found.column, "", {"data": data, "layout": layout}, key)


def pictures(cells: pd.DataFrame, words: Translator) -> list[Chart]:
    """A panel for each class, those that the sampler changed most first. A disc's area is its number of rows."""
    changed = cells["rows"].where(cells["kind"] != "kept", 0).groupby(cells["level"]).sum()
    ends = {way: [int(cells[way].min()) - 1, int(cells[way].max()) + 1] for way in "xy"}
    frame = {"showticklabels": False, "showgrid": False, "zeroline": False, "showline": True, "mirror": True}
    layout: dict[str, Any] = {f"{way}axis": frame | {"range": span} for way, span in ends.items()}
    charts = []
    for level in changed.sort_values(ascending=False, kind="stable").index[:3]:
        own = cells[cells["level"] == level]
        largest, data, key = max(own["rows"].max(), 1), [], {}
        for kind, rows in sorted(own.groupby("kind"), key=lambda pair: -pair[1]["rows"].sum()):
            paint = KINDS.get(kind, "#46505e" if changed[level] else GREY)
            size = plain(np.maximum(13 * np.sqrt(rows["rows"].to_numpy() / largest), 2), 1)
            marker = {"size": size, "color": paint, "opacity": 0.7, "line": {"width": 0}}
            points = {"x": rows["x"].tolist(), "y": rows["y"].tolist(), "customdata": rows["rows"].tolist()}
            hover = text(words.term(kind)) + ": %{customdata:,}<extra></extra>"
            data.append(points | {"mode": "markers", "marker": marker, "hovertemplate": hover})
            key[words.term(kind)] = paint
        figure = {"data": data, "layout": layout | {"margin": dict.fromkeys("lrtb", 2)}}
        charts.append(Chart(words("Class {level}", level=level), "", figure, key))
    return charts


def characteristics(card: pd.DataFrame, words: Translator) -> list[Chart]:
    """For each of a scorecard's inputs, each bin's bad rate in the training and the validation rows."""
    sides = {"train": ("bad_rate", COLOURS[0]), "validation": ("validation_bad_rate", COLOURS[1])}
    sides = {side: drawn for side, drawn in sides.items() if drawn[0] in card}
    return [
        _bars(
            name, bins["bin"], {words.term(side): (bins[rate], paint) for side, (rate, paint) in sides.items()}, words
        )
        for name, bins in islice(card.groupby("input", sort=False), CHARACTERISTICS)
    ]


def distributions(shares: pd.DataFrame, words: Translator) -> list[Chart]:
    """For each input, the share of each class in each bin."""
    charts = []
    for name, rows in islice(shares.groupby("input", sort=False), CHARACTERISTICS):
        classes = list(islice(rows.groupby("class", sort=False), len(COLOURS)))
        bars = {
            words("Class {level}", level=level): (own["share"], paint)
            for (level, own), paint in zip(classes, COLOURS, strict=False)
        }
        charts.append(_bars(name, classes[0][1]["bin"], bars, words))
    return charts


def _bars(title: object, bins: pd.Series, bars: dict[str, tuple[pd.Series, str]], words: Translator) -> Chart:
    """Shares by bin, side by side. `bars` has each set's shares and colour, under its label."""
    names = {str(place): text(shortened(words.said(label), 22)) for place, label in enumerate(bins)}
    style = {"type": "bar", "orientation": "h", "y": list(names), "hoverinfo": "x+y"}
    data = [style | {"x": plain(shares), "marker": {"color": paint}} for shares, paint in bars.values()]
    levels = {"type": "category", "labelalias": names, "dtick": 1, "autorange": "reversed"}
    key = {label: paint for label, (_, paint) in bars.items()}
    return Chart(str(title), "", {"data": data, "layout": {"yaxis": levels, "xaxis": SHARE}}, key)


def approvals(leaderboard: Leaderboard, words: Translator) -> Chart:
    """The bad rate among the approved, against their share, for the best few models."""
    rows, data, key = leaderboard.assessment.approvals, [], {}
    for model in (model for model in leaderboard.models if model.picked):
        own = rows[(rows["model"] == model.name) & (rows["partition"] == leaderboard.side)]
        marker = {"color": model.colour, "size": np.where(own["own"], 11, 4).tolist()}
        points = {"x": plain(own["approved_share"]), "y": plain(own["bad_rate"]), "name": text(model.label)}
        data.append(points | {"mode": "lines+markers", "marker": marker, "hoverinfo": "x+y"})
        key[model.label] = model.colour
    rate = {"tickformat": ".1%", "hoverformat": ".2%", "rangemode": "tozero"}
    layout = {"xaxis": axis(words("approved share"), SHARE, WHOLE), "yaxis": axis(words("bad rate"), rate)}
    note = words("Lower is better. A large dot marks a model's own cutoff.")
    return Chart(words("Approval rate against bad rate"), note, {"data": data, "layout": layout}, key)
