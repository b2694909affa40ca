"""Numbers that are written with a unit, such as 46세 or 36 months."""

import re

import pyarrow as pa
import pyarrow.compute as pc

FEW_LEVELS = 20
WITH_UNIT = re.compile(r"[-+]?[0-9]([0-9.,]*[0-9])? ?(?P<unit>[^0-9., +*/_:-][^0-9]{0,11})")
MASK = re.compile(r"[xX*#]+")  # hides a code's last digits, as in 250xx
# A few values with any other word may be names, such as 2호선 or 3반.
MEASURES = re.compile(
    r"세|살|년|개월|주|일|시간|분|초|명|회|건|개|점|평|[천만억] ?원|㎡|°[cf]?|℃|[kmc]?m2?|[km]?g|m?l|cc|lb|kwh?|[kmgt]b"
    r"|year|yr|month|mo|week|day|hour|hr|min|minute|sec|second|mile",
    re.IGNORECASE,
)


def unit_of(texts: list[str], distinct: int) -> str | None:
    """The one unit that these texts have, which are a sample of a column's `distinct` values."""
    found = [WITH_UNIT.fullmatch(text) for text in texts if text != "0"]
    written = {each["unit"] if each else "" for each in found}
    unit = max(written, key=len, default="")
    if not unit or not written.issubset(spellings(unit)) or MASK.fullmatch(unit) or distinct < 3:
        return None
    return unit if distinct > FEW_LEVELS or any(map(MEASURES.fullmatch, spellings(unit))) else None


def spellings(unit: str) -> list[str]:
    """A unit's plural and singular. One of a letter or two has no plural: ms is not m."""
    singular = unit.removesuffix("s")
    return [f"{singular}s", singular] if len(singular) > 1 and singular.isascii() else [unit]


def without(unit: str, texts: pa.Array) -> pa.Array:
    """The texts, less the unit where a number has it."""
    either = "|".join(re.escape(each) for each in spellings(unit))
    return pc.replace_substring_regex(texts, rf"([0-9]) ?(?:{either})$", r"\1")
