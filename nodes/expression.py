"""Row expressions as plain data: the one description of what a node does to a column.

An expression is a number, a text, None (missing), or a list that starts with an operator:
`["log", ["add", ["column", "LOAN"], 1.0]]`. Fitting, scoring, saved models and exported code all read this form.
It sees one row at a time, so no row's value can depend on another's.

| Operator | Arguments | Gives |
|---|---|---|
| column | name | The column |
| add, multiply, least, greatest | two or more numbers | Missing if any is; worked left to right |
| subtract, divide, power | two numbers | |
| log, exp, sqrt, floor | a number | Keep the argument in range: databases stop where NumPy gives NaN |
| less, at_most, equal | two numbers | 1 or 0; 0 if either is missing |
| missing | anything | 1 or 0 |
| fill | anything, a value of its type | The second where the first is missing |
| if | a 1 or 0, two numbers or two texts | |
| lookup | x, keys, values, other, missing | The value listed for x; `other` if it is not listed |
| recode | text, keys, values | The value listed for x; x itself if it is not listed |
| bins | number, edges, values, missing | values[i] where edges[i - 1] < x <= edges[i] |
| year, month, weekday, hour | a date | Monday is weekday 1 |
| sql | text, column names, "number" or "text" or "date" | A formula in DuckDB's SQL |
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from nodes.columns import Columns, Frame, columns_of
from nodes.row_sql import evaluate_sql
from nodes.values import Values, any_text, coded, pick, values_of

TERMS_AT_ONCE = 16  # all the terms of one `add` are in memory together

type Expression = Any
type Stage = Mapping[str, Expression]  # columns assigned at once, each from the frame as it was before


def column(name: str) -> Expression:
    """The expression for a column's values."""
    return ["column", name]


def clip(x: Expression, low: float, high: float) -> Expression:
    """The expression for x, held between two limits."""
    return ["least", ["greatest", x, low], high]


def total(terms: list[Expression]) -> Expression:
    """The expression for the sum of one or more terms."""
    if len(terms) == 1:
        return terms[0]
    runs = [terms[start : start + TERMS_AT_ONCE] for start in range(0, len(terms), TERMS_AT_ONCE)]
    return total([["add", *run] if len(run) > 1 else run[0] for run in runs])


def _lookup(x: Values, keys: list[Any], values: list[Any], other: Any, missing: Any) -> Values:
    codes, distinct = coded(x)
    listed = dict(zip(keys, values, strict=True))
    return pick(codes, [*map(listed.get, distinct.tolist(), repeat(other)), missing], any_text([*values, other]))


def _recode(x: pd.Categorical, keys: list[str], values: list[str | None]) -> Values:
    listed = dict(zip(keys, values, strict=True))
    return pick(x.codes, [*(listed.get(level, level) for level in x.categories), None], text=True)


def _bins(x: np.ndarray, edges: list[float], values: list[Any], missing: Any) -> Values:
    return pick(np.where(np.isnan(x), -1, np.searchsorted(edges, x)), [*values, missing])


def _if(condition: np.ndarray, then: Values, otherwise: Values) -> Values:
    if not any(isinstance(side, str | pd.Categorical) for side in (then, otherwise)):
        return np.where(condition, *(np.nan if side is None else side for side in (then, otherwise)))
    (first, early), (second, late) = (
        (side.codes.astype(np.int32), [*side.categories, None]) if isinstance(side, pd.Categorical) else (0, [side])
        for side in (then, otherwise)
    )
    return pick(np.where(condition, first % len(early), second % len(late) + len(early)), early + late, text=True)


def _fill(x: Values, value: Values) -> Values:
    gaps = pd.isna(x)
    return _if(gaps, value, x) if np.any(gaps) else x


def _folded(operator: np.ufunc) -> Callable[..., Values]:
    return lambda *terms: reduce(operator, terms)


def _date_part(part: str, start: int = 0) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: getattr(pd.DatetimeIndex(x), part).to_numpy(float, na_value=np.nan) + start


OPERATORS: dict[str, Callable[..., Values]] = {
    "add": _folded(np.add),
    "multiply": _folded(np.multiply),
    "least": _folded(np.minimum),
    "greatest": _folded(np.maximum),
    "subtract": np.subtract,
    "divide": np.divide,
    "power": np.power,
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "floor": np.floor,
    "less": lambda a, b: np.less(a, b).astype(float),
    "at_most": lambda a, b: np.less_equal(a, b).astype(float),
    "equal": lambda a, b: np.equal(a, b).astype(float),
    "missing": lambda x: pd.isna(x).astype(float),
    "fill": _fill,
    "if": _if,
    "year": _date_part("year"),
    "month": _date_part("month"),
    "weekday": _date_part("day_of_week", start=1),
    "hour": _date_part("hour"),
}
# These take one expression; their other arguments are literal.
TABLES: dict[str, Callable[..., Values]] = {"lookup": _lookup, "recode": _recode, "bins": _bins}


def evaluate(expression: Expression, frame: Frame) -> Values:
    """An expression's values for a frame's rows."""
    with np.errstate(all="ignore"):
        return _evaluate(expression, frame)


def _evaluate(expression: Expression, frame: Frame) -> Values:
    if not isinstance(expression, list):
        return expression
    operator, *arguments = expression
    if operator == "column":
        return values_of(frame, arguments[0])
    if operator == "sql":
        return evaluate_sql(frame, *arguments)
    if operator in TABLES:
        return TABLES[operator](_evaluate(arguments[0], frame), *arguments[1:])
    return OPERATORS[operator](*[_evaluate(argument, frame) for argument in arguments])


def reads(expression: Expression) -> set[str]:
    """The columns that an expression needs."""
    if not isinstance(expression, list):
        return set()
    operator, *arguments = expression
    if operator == "column":
        return {arguments[0]}
    if operator == "sql":
        return set(arguments[1])
    return set().union(*map(reads, arguments[:1] if operator in TABLES else arguments))


def prepare(frame: Frame, recipe: Iterable[Stage]) -> Columns:
    """The columns with each stage's added or replaced in turn. Untouched columns are shared, not copied."""
    columns = columns_of(frame)
    for stage in recipe:
        made = {name: evaluate(expression, columns) for name, expression in stage.items()}
        lone = {name: pick(np.zeros(len(frame), int), [value]) for name, value in made.items() if not np.ndim(value)}
        columns = columns.assign(made | lone)
    return columns


def assign(frame: pd.DataFrame, *stages: Stage) -> pd.DataFrame:
    """The same, for a DataFrame."""
    return prepare(frame, stages).frame(frame.index)


def prune(recipe: Sequence[Stage], wanted: Iterable[str]) -> tuple[list[Stage], set[str]]:
    """The part of a recipe that makes the wanted columns, and the columns that it starts from."""
    needed, kept = set(wanted), list[Stage]()
    for stage in reversed(recipe):
        used = {name: expression for name, expression in stage.items() if name in needed}
        needed = (needed - used.keys()).union(*map(reads, used.values()))
        if used:
            kept.insert(0, used)
    return kept, needed
