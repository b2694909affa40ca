"""What a column of text holds, judged by its distinct values: numbers, dates, codes, booleans or words."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodes.labels import BOOLEANS, are_booleans, label
from nodes.read import dates, numbers, units
from nodes.values import Storage

SAMPLE = 200  # distinct values that say what a column holds
FEW_LEVELS = 20
FEW_STRAYS = 5
LETTER_FIRST = re.compile(r"[A-Za-z]{1,3}-?[0-9][0-9A-Za-z.]*")  # V57, E885.9
LETTER_LAST = re.compile(r"[0-9]+([A-Za-z]{1,2})")  # 85123A


@dataclass(frozen=True)
class Contents:
    """What most of a column's values spell."""

    storage: Storage
    unit: str | None = None
    codes: bool = False  # text that looks like numbers


def contents_of(levels: pa.Array) -> Contents:
    """From a sample of the distinct values."""
    some = levels.take(np.arange(0, len(levels), 1 + len(levels) // SAMPLE)).to_pylist()
    some = [text for text in some if text not in numbers.MARKS]
    digits = [plain for text in some if re.search("[0-9]", plain := unicodedata.normalize("NFKC", text))]
    if len(digits) <= len(some) / 2:
        return Contents("text" if len(levels) else "number")
    if sum(map(numbers.is_number, digits)) > len(some) / 2:
        coded = pc.any(pc.match_substring_regex(levels, numbers.CODE)).as_py()
        if coded and not any(re.search("[0-9][.,][0-9]", text) for text in digits):
            return Contents("text", codes=True)
        return Contents("number")
    if dates.Dates(pa.array(digits)).possible().sum() > len(some) / 2:
        return Contents("date")
    unit = units.unit_of(some, len(some) if len(levels) <= SAMPLE else len(levels))
    return Contents("number", unit) if unit else Contents("text")


def has_codes(cells: pa.ChunkedArray, values: np.ndarray) -> bool:
    """Whether text that reads as these numbers has a leading zero, or more digits than a number keeps."""
    if (np.abs(np.modf(values[:100])[0]) > 0).any():
        return False
    padded = pc.and_(
        pc.or_(pc.starts_with(cells, "0"), pc.starts_with(cells, " ")), pc.greater(pc.binary_length(cells), 1)
    )
    suspects = pc.unique(cells.filter(pc.or_(padded, pa.array(values >= 1e15))))
    return bool(
        len(suspects) and pc.any(pc.match_substring_regex(pc.ascii_trim_whitespace(suspects), numbers.CODE)).as_py()
    )


def are_plain_numbers(levels: pa.Array) -> bool:
    """Whether nothing is lost by holding these labels as numbers."""
    read = numbers.numbers(levels, ".").tolist()
    return all(
        text in numbers.MARKS or text in (label(number), str(number))
        for text, number in zip(levels.to_pylist(), read, strict=True)
    )


def are_codes(strays: list[str], rows: int) -> bool:
    """Whether the values that are no numbers make a column one of codes. A slip of the finger does not."""
    endings = [found[1] for found in map(LETTER_LAST.fullmatch, strays) if found]
    lettered = len(endings) if len(endings) > FEW_STRAYS and len(set(endings)) > 2 else 0
    return rows >= 3 and lettered + sum(map(bool, map(LETTER_FIRST.fullmatch, strays))) > len(strays) / 2


def are_levels(counts: np.ndarray, rows: int, distinct: int) -> bool:
    """Whether odd values this frequent belong to a column, as "3+" does beside 0, 1 and 2, or "A/5 2" among tickets."""
    if len(counts) > FEW_STRAYS:
        return bool(counts.sum() > 0.05 * rows)
    return distinct <= FEW_LEVELS and bool(counts.min() >= max(3, 0.005 * rows))


def one_spelling(levels: list[str]) -> list[str]:
    """Each level, or for booleans that are spelt in several ways, the longest. T, F, N and Y together may be codes."""
    words = {level.casefold() for level in levels} & BOOLEANS.keys()
    certain = words & {"true", "false", "yes", "no"} or words in ({"y", "n"}, {"t", "f"})
    if not (certain and are_booleans(levels)):
        return levels
    truths = {level: BOOLEANS.get(level.casefold(), level) for level in levels}
    longest = {truths[level]: level for level in sorted(sorted(levels, reverse=True), key=len)}
    return [longest[truths[level]] for level in levels]
