"""Numbers as people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_WORDS = [
    "na",
    "n/a",
    "n.a.",
    "nan",
    "nat",
    "<na>",
    "null",
    "none",
    "\\n",
    "#n/a",
    "#div/0!",
    "#value!",
    "#num!",
    "#ref!",
]
_SPECIAL = [f".{letter}" for letter in "abcdefghijklmnopqrstuvwxyz_"]  # as SAS prints its special missing values
# These stand for a missing value among numbers or dates. In text they are levels.
MARKS = frozenset(
    [".", "?", "-", "--", "–", "—", "NaN", "NaT", "#NAME?", "#NULL!", "0000-00-00"]
    + [form(word) for word in _WORDS + _SPECIAL for form in (str.lower, str.upper, str.title)]
)
MONEY = "[$€£¥₩원\\\\]"  # Korean Windows saves the won sign as a backslash
OTHER = {".": ",", ",": "."}
# Each pattern is read by both Python and Arrow.
AMBIGUOUS = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"
CODE = r"^(0[0-9]+|[0-9]{16,})$"  # a leading zero, or more digits than a float keeps


def _pattern(mark: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}([{OTHER[mark]} '’][0-9]{{3}})+"
    digits = rf"(({grouped}|[0-9]+)([{mark}][0-9]*)?|[{mark}][0-9]+)(e[+-]?[0-9]+)?"
    amount = rf"({MONEY} ?{digits}|{digits}( ?({MONEY}|%))?)"
    return rf"(?i)^([+−-]?({amount}|inf|infinity)|{MONEY}-{digits}|\({amount}\))$"


PATTERNS = {mark: _pattern(mark) for mark in OTHER}


def is_number(text: str) -> bool:
    """Whether a text is a number under either decimal mark."""
    return any(re.match(pattern, text) for pattern in PATTERNS.values())


def are_marks(texts: pa.Array) -> np.ndarray:
    """Which texts stand for a missing number or date."""
    return pc.is_in(texts, pa.array(MARKS)).to_numpy(zero_copy_only=False)


def shown_mark(cells: pa.Array) -> str | None:
    """The decimal mark of most of the cells that can be read with only one."""
    texts = _plain(cells.filter(pc.match_substring_regex(cells, "[.,]")))
    point, comma = (pc.sum(pc.match_substring_regex(texts, PATTERNS[mark]), min_count=0).as_py() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def plain_numbers(cells: pa.ChunkedArray, mark: str | None, missing: Sequence[str]) -> np.ndarray | None:
    """The quick way, for a column with nothing but digits, a known decimal mark and missing values."""
    if mark != "." and pc.any(pc.match_substring(cells, ".")).as_py():
        return None

    def cast(texts: pa.ChunkedArray) -> np.ndarray:
        return (pc.replace_substring(texts, ",", ".") if mark == "," else texts).cast(pa.float64()).to_numpy()

    def bare(texts: pa.ChunkedArray) -> pa.ChunkedArray:
        texts = pc.ascii_trim_whitespace(texts)
        return pc.if_else(pc.is_in(texts, pa.array(["", *MARKS, *missing])), None, texts)

    for prepared in (lambda texts: texts, bare):
        with suppress(pa.ArrowInvalid):
            cast(prepared(cells[:100]))  # failing is slow, so fail early
            return cast(prepared(cells))
    return None


def numbers(texts: pa.Array, mark: str) -> np.ndarray:
    """Each text's number, or NaN. 12% is 0.12, and (12) is -12, as in a spreadsheet."""
    texts = _plain(texts)
    texts = pc.if_else(pc.match_substring_regex(texts, PATTERNS[mark]), texts, None)
    bare = pc.replace_substring_regex(texts, rf"{MONEY}|[{OTHER[mark]} '’%)]", "")
    bare = pc.replace_substring(pc.replace_substring_regex(bare, "[(−]", "-"), ",", ".")
    percent = pc.match_substring(texts, "%").fill_null(False).to_numpy(zero_copy_only=False)
    return bare.cast(pa.float64()).to_numpy(zero_copy_only=False) / np.where(percent, 100, 1)


def _plain(texts: pa.Array) -> pa.Array:
    """Full-width digits and no-break spaces as the usual ones."""
    normal = pc.utf8_trim_whitespace(pc.utf8_normalize(texts, "NFKC"))
    return pc.replace_substring(normal, "\u110b\u116f\u11ab", "원")  # up to version 25, Arrow takes Hangul apart
