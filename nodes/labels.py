"""How a value is written as a label, and when two labels mean the same."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from itertools import count

PLAIN_NUMBER = re.compile(r"[+-]?[0-9]{1,15}([.,][0-9]*)?")
NUMERIC_CODE = re.compile(r"[0-9]{1,15}(\.[0-9]+)?")
BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
# What programs write for a missing text.
GAP_WORDS = ("?", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None")
FEWEST_SHOWN = 5  # rows that a level or a segment needs to be described, since fewer could point to a record


def label(value: object) -> str:
    """A value as text. A whole number has no decimals, so that 1.0 from SAS or Excel is the 1 of a text file."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def tidy(name: object) -> str:
    """A column's name without stray spaces and line breaks, and with Hangul composed as Windows writes it."""
    return "" if name is None else " ".join(unicodedata.normalize("NFC", label(name)).replace("\ufeff", "").split())


def meaning(text: str) -> str:
    """What is left of a label without its letter case, its quotes, a full stop and its way of writing a number."""
    bare = tidy(text).strip("'\"").casefold()
    bare = bare.removesuffix(".") or bare
    return label(float(bare.replace(",", "."))) if PLAIN_NUMBER.fullmatch(bare) else bare


def are_booleans(levels: Collection[str]) -> bool:
    """Whether each level is a way to write true, false or a gap."""
    return all(level.casefold() in BOOLEANS or level in GAP_WORDS for level in levels)


def other_spellings(levels: Collection[str]) -> dict[str, str]:
    """How other formats write these levels, wherever only one level can be meant: `True` for `TRUE`, `1` for `01`."""
    meant: dict[str, set[str]] = {}
    for spelling, level in _boolean_spellings(levels) if are_booleans(levels) else _code_spellings(levels):
        meant.setdefault(spelling, set()).add(level)
    known = set(levels)
    return {spelling: each.pop() for spelling, each in meant.items() if len(each) == 1 and spelling not in known}


def _boolean_spellings(levels: Collection[str]) -> Iterator[tuple[str, str]]:
    for level in levels:
        for word, truth in BOOLEANS.items():
            if truth == BOOLEANS.get(level.casefold()):
                yield from ((spelling, level) for spelling in (word, word.upper(), word.title()))


def _code_spellings(levels: Collection[str]) -> Iterator[tuple[str, str]]:
    """A code that passes through a number loses its zeros, or gains ".0". That may have happened before training."""
    wholes = {level: level.partition(".")[0] for level in levels if NUMERIC_CODE.fullmatch(level)}
    padded = any(whole != str(int(whole)) for whole in wholes.values())
    widest = 0 if padded else max([3, *map(len, wholes.values())])
    for level, whole in wholes.items():
        yield from ((spelling, level) for spelling in (label(float(level)), str(float(level))))
        yield from (("0" * zeros + level, level) for zeros in range(1, widest - len(whole) + 1))


def equal_as_numbers(levels: Collection[str]) -> list[str]:
    """The first levels that are one number written in different ways, if any are."""
    by_number: dict[float, list[str]] = {}
    for level in sorted(filter(NUMERIC_CODE.fullmatch, levels)):
        by_number.setdefault(float(level), []).append(level)
    return next((alike for number, alike in by_number.items() if len(alike) > 1 and label(number) in alike), [])


def numbered(name: str) -> Iterator[str]:
    """The names to try until one is free: name, name_2, name_3 and so on."""
    yield name
    yield from (f"{name}_{number}" for number in count(2))
