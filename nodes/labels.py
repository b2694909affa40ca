"""How a value is written as a label, and when two labels mean the same."""

import re
import unicodedata

PLAIN_NUMBER = re.compile(r"[+-]?[0-9]{1,15}([.,][0-9]*)?")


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
