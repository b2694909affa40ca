"""The role and level that a column's name and values suggest. The target plays no part in them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nodes.table import Level, Role
from nodes.values import Values, storage, values_of

MOST_LEVELS = 1000
FEW_LEVELS = 20
NEARLY_ALL = 0.95

OWNERS = "cust|customer|user|member|client|acct|account|loan|order|patient|policy|emp|employee|person|row|record|case"
ID_NAME = re.compile(
    rf"(^|.* )({OWNERS})?(id|uuid|guid)( \d+)?|id .*|.*(번호|아이디)|unnamed \d+|column 1|index|level 0"
)
# "order number" may be an id or a count, so these need values that hardly ever repeat.
SERIAL_NAME = re.compile(r"(^|.* )(no|nr|num|number|key|code|row|obs|seq|seqn|rownames)|.*(순번|연번|코드)")


@dataclass(frozen=True)
class RoleGuess:
    """A column's role, and the reason if it is not an input."""

    role: Role = "input"
    reason: str = ""


def level_of(values: Values) -> Level:
    """Binary for two values; otherwise nominal for text, and interval for the rest."""
    if storage(values) == "text":
        return "binary" if len(values.categories) <= 2 else "nominal"
    if storage(values) == "date" or pd.Series(values[:100]).nunique() > 2:
        return "interval"
    return "binary" if pd.Series(values).nunique() <= 2 else "interval"


def named_as_id(name: str) -> bool:
    """Whether a name is like `customer_id` or `고객번호`."""
    return bool(ID_NAME.fullmatch(_words(name)))


def guess_roles(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, RoleGuess]:
    """A role for each of these columns."""
    guesses = {name: _guess(name, values_of(frame, name)) for name in names}
    # Rows are linked through every id. Two that repeat, such as customer and product, would chain all rows into one.
    sizes = {name: frame[name].nunique() for name in guesses if guesses[name].role == "id"}
    repeating = sorted(
        (name for name in sizes if sizes[name] < NEARLY_ALL * frame[name].count()), key=sizes.__getitem__
    )
    return guesses | dict.fromkeys(repeating[:-1], RoleGuess("rejected", "an id of something that many rows share"))


def _words(name: str) -> str:
    subsample = re.sub(r"(?<=[a-z가-힣])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", subsample)).casefold()


def _guess(name: str, values: Values) -> RoleGuess:
    gaps = pd.isna(values)
    filled = values[~gaps] if gaps.any() else values
    if not len(filled):
        return RoleGuess("rejected", "empty")
    # One value beside gaps is a flag, such as "Y" or nothing.
    if not gaps.any() and (filled == filled[0]).all():
        return RoleGuess("rejected", "constant")
    if storage(values) == "text":
        return _for_text(name, filled)
    if storage(values) == "number" and all((part == np.floor(part)).all() for part in (filled[:100], filled)):
        return _for_whole_numbers(name, filled)
    return RoleGuess()


def _by_name(name: str, distinct: int, rows: int) -> RoleGuess | None:
    unique = distinct >= NEARLY_ALL * rows and rows >= 5
    if named_as_id(name) and (unique or distinct > max(FEW_LEVELS, rows / 20)):
        return RoleGuess("id", "named as an id")
    if unique and SERIAL_NAME.fullmatch(_words(name)):
        return RoleGuess("id", "named as a serial number")
    return None


def _for_text(name: str, filled: pd.Categorical) -> RoleGuess:
    distinct, rows = len(filled.categories), len(filled)
    if guesses := _by_name(name, distinct, rows):
        return guesses
    if distinct <= min(MOST_LEVELS, max(FEW_LEVELS, rows / 2)):
        return RoleGuess()
    if np.mean([" " in level for level in filled.categories[:: 1 + distinct // 1000]]) > 0.5:
        return RoleGuess("rejected", "free text")
    if distinct >= NEARLY_ALL * rows:
        return RoleGuess("id", "a different code in nearly every row")
    return RoleGuess("rejected", f"{distinct:,} levels")


def _for_whole_numbers(name: str, filled: np.ndarray) -> RoleGuess:
    rows, low, span = len(filled), filled.min(), float(filled.max()) - float(filled.min()) + 1
    # Measurements that crowd a range would repeat by chance about rows² / 2 span times. Serial numbers never do.
    crowded = span >= rows and (rows**2 / (2 * span) > 12 or (span == rows >= 5 and low in (0, 1)))
    if not (crowded or named_as_id(name) or SERIAL_NAME.fullmatch(_words(name))):
        return RoleGuess()
    distinct = len(pd.unique(filled))
    if crowded and distinct == rows:
        return RoleGuess("id", "row numbers")
    if guesses := _by_name(name, distinct, rows):
        return guesses
    if named_as_id(name) and distinct > MOST_LEVELS:
        return RoleGuess("rejected", "an id of something that many rows share")
    return RoleGuess()
