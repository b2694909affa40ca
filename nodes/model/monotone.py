"""Models whose score must only rise, or only fall, with a source column.

The constraint is on the column as it was read, so it is followed through every expression on the way to an input.
It says nothing of a gap or a special code, which are no amounts.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from nodes.base import option
from nodes.expression import Expression, Stage, column, reads
from nodes.faults import Fault, find
from nodes.model.model import Model
from nodes.table import Table

SIGNS = {"up": 1, "down": -1}
FROM_SQL = {"add": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "coalesce": "fill", "ln": "log"}
FROM_SQL |= {"pow": "power"} | {name: name for name in ("sqrt", "floor", "least", "greatest")}


class Monotone(Model):
    """A learner that can be constrained."""

    monotone: dict[str, Literal["up", "down"]] = option(
        {},
        "Columns of the source or of a formula, as each of which rises the score may only go `up`, or only `down`.",
        names="column",
    )

    def directions(self, train: Table) -> dict[str, int]:
        """Which way the score must go with each input that a constrained column leads to."""
        if self.monotone and train.target.kind == "multiclass":
            raise Fault("several classes have no one score to rise or fall. Remove `monotone`.", "monotone")
        directions: dict[str, int] = {}
        for stated, way in self.monotone.items():
            name = train.find(stated, "monotone")
            for each, slope in _slopes(train, name).items():
                if slope is None or train.is_category(each):
                    raise Fault(_refusal(name, each), "monotone")
                if directions.setdefault(each, slope * SIGNS[way]) != slope * SIGNS[way]:
                    raise Fault(
                        f'`monotone` asks for the input "{each}" to act both ways. Constrain it alone.', "monotone"
                    )
        return directions


def _refusal(name: str, each: str) -> str:
    return (
        f'the score cannot be held to one way with "{name}": the input "{each}" is a category, or does not simply rise '
        "or fall with it. Reject that input or constrain it instead, or take this model `from:` a node higher up. A "
        "`bin` node needs `output: woe` and `monotone: auto`."
    )


class _Course(NamedTuple):
    """How a value goes as the constrained column rises, and the least that it can be."""

    slope: int | None  # 1, -1, 0 if it does not move, or None if it may go either way
    least: float = -math.inf


def _slopes(train: Table, name: str) -> dict[str, int | None]:
    """For each input that moves with a column, which way it does."""
    stages: Sequence[Stage] = train.recipe
    if name not in train.raw:
        stages = stages[1 + next(place for place, stage in enumerate(stages) if name in stage) :]
    courses = {name: _Course(1)}
    for stage in stages:
        courses |= {each: _course(expression, courses) for each, expression in stage.items()}
    return {each: courses[each].slope for each in train.inputs if each in courses and courses[each].slope != 0}


def _course(expression: Expression, known: Mapping[str, _Course]) -> _Course:
    def of(each: Expression) -> _Course:
        return _course(each, known)

    match expression:
        case float() | int():
            return _Course(0, expression)
        case ["column", name]:
            return known.get(name, _Course(0))
        case ["missing", _]:
            return _Course(0, 0)
        case ["if", ["equal", ["column", _], float()], float() | str(), x] | ["if", _, None, x]:
            return _Course(of(x).slope)
        case ["fill", x, value]:
            return _Course(_joint([of(x).slope, of(value).slope]))
        case ["add" | "least" | "greatest" as operator, *terms]:
            slopes, lows = zip(*map(of, terms), strict=True)
            return _Course(_joint(slopes), {"add": sum(lows), "least": min(lows), "greatest": max(lows)}[operator])
        case ["subtract", x, y]:
            return _Course(_joint([of(x).slope, _times(of(y).slope, -1)]))
        case ["multiply" | "divide", x, float() | int() as by] | ["multiply", float() | int() as by, x] if by:
            inner = of(x)
            return _Course(_times(inner.slope, by), 0 if by > 0 and inner.least >= 0 else -math.inf)
        case ["exp", x]:
            return _Course(of(x).slope, 0)
        case ["floor", x]:
            return _Course(of(x).slope)
        case ["sqrt", x] if (inner := of(x)).least >= 0:
            return _Course(inner.slope, 0)
        case ["log", x] if (inner := of(x)).least > 0:
            return _Course(inner.slope)
        case ["power", x, float() as power] if (inner := of(x)).least > 0 or (inner.least == 0 and power > 0):
            return _Course(_times(inner.slope, power), 0)
        case ["bins", x, _, values, _] if not isinstance(values[0], str):
            return _Course(_times(_joint(np.sign(np.diff(values)).astype(int).tolist()), of(x).slope))
        case ["sql", text, columns, "number"] if (plain := _from_sql(text, columns)) is not None:
            return of(plain)
    return _Course(None if any(known.get(name, _Course(0)).slope != 0 for name in reads(expression)) else 0)


def _joint(slopes: Sequence[int | None]) -> int | None:
    """The slope of a sum."""
    moving = set(slopes) - {0}
    return None if len(moving) > 1 else next(iter(moving), 0)


def _times(slope: int | None, by: float | None) -> int | None:
    if slope == 0 or by == 0:
        return 0
    return None if slope is None or by is None else slope * int(np.sign(by))


def _from_sql(text: str, columns: list[str]) -> Expression:
    """A formula as an expression, with "other" for each operator that is not followed; None if it cannot be read."""
    import sqlglot

    def plain(node: Any) -> Expression:
        node = node.unnest()
        if node.key == "column":
            return column(find(node.name, columns))
        if node.is_number:
            return float(node.to_py())
        arguments = list(map(plain, node.iter_expressions()))
        if node.key == "neg":
            return ["multiply", *arguments, -1.0]
        return [FROM_SQL.get(node.key, "other"), *arguments]

    try:
        return plain(sqlglot.parse_one(text, read="duckdb"))
    except sqlglot.errors.SqlglotError:
        return None
