"""Dates as people write them."""

import re
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodes.read.zones import fixed_minutes

ORDERS = {"day_first": (2, 1, 0), "month_first": (2, 0, 1), "year_first": (0, 1, 2)}  # where year, month and day stand
MONTHS = "january february march april may june july august september october november december"
NUMBERED = {name[:size]: place for place, name in enumerate(MONTHS.split(), 1) for size in (3, 4, 9)}
PIVOT = 40  # a year of two digits falls in 1940 to 2039

HALVES = r"^(?P<day>.*?)(?:[ t:_,]+(?P<time>(?:오전|오후)? ?\d\d?(?::\d\d(?:[^0-9].*)?|시.*)))?$"
TIME = re.compile(
    r"(?P<early>오전|오후)? ?(?P<hour>[01]?\d|2[0-4])"
    r"(시|(:|시 ?)(?P<minute>[0-5]?\d)(분|(:|분 ?)(?P<second>[0-6]?\d(\.\d+)?)초?)?)"
    r" ?(?P<late>[ap]m)? ?(?P<zone>z|utc|gmt|kst|[+-][01]\d(:?[0-5]\d)?)?",
    re.ASCII,
)
ZONES = {"z": 0, "utc": 0, "gmt": 0, "kst": 540}  # minutes east of Greenwich
UNORDERED = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)|(\d\d)\. ?(\d\d)\. ?(\d\d)\.?", re.ASCII)
_MONTH = rf"(?P<month>{'|'.join(NUMBERED)})\.?"
FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        r"(?P<year>\d{4}) ?[-/.년] ?(?P<month>\d\d?) ?[-/.월] ?(?P<day>\d\d?) ?[.일]?",
        r"(?P<year>(19|20)\d\d)(-|/|년 ?)(?P<month>\d\d|\d(?=월))월?",
        r"(?P<year>(19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        rf"([a-z]+, )?(?P<day>\d\d?)(st|nd|rd|th)?[ /-]?{_MONTH},?[ /-]?(?P<year>\d{{4}}|\d\d)",
        rf"([a-z]+, )?{_MONTH} (?P<day>\d\d?)(st|nd|rd|th)?,? (?P<year>\d{{4}})",
        rf"{_MONTH}([ -]?(?=\d{{4}})|-|'|(?<=[a-z]))(?P<year>\d{{4}}|\d\d)",
    )
]


class Dates:
    """Texts that may be dates. Each distinct day and each distinct time of day is parsed once."""

    def __init__(self, texts: pa.Array) -> None:
        halves = pc.extract_regex(pc.ascii_lower(pc.ascii_trim_whitespace(texts)), HALVES).flatten()
        days, times = (half.fill_null("").dictionary_encode() for half in halves)
        self.days, self.day_of = days.dictionary.to_pylist(), days.indices.to_numpy()
        self.times, self.time_of = times.dictionary.to_pylist(), times.indices.to_numpy()
        self.unordered = [day for day in self.days if UNORDERED.fullmatch(day)]  # all digits, and no full year first

    def read(self, order: str) -> np.ndarray:
        """Each text's date and time as written, or NaT. The order matters only for such as 01/02/2024."""
        days = np.array([_day(day, order) for day in self.days], "datetime64[us]")
        return days[self.day_of] + np.array(list(map(_microseconds, self.times)), "timedelta64[us]")[self.time_of]

    def offsets(self) -> np.ndarray:
        """How far each text's zone is ahead of UTC, or NaT where it names none."""
        named = [(time := TIME.fullmatch(text)) and time["zone"] for text in self.times]
        minutes = [ZONES.get(zone, fixed_minutes(zone)) if zone else None for zone in named]
        return np.array(minutes, "timedelta64[m]")[self.time_of]

    def possible(self) -> np.ndarray:
        """Which texts are dates in some order."""
        return np.any([~np.isnat(self.read(order)) for order in ORDERS], axis=0)

    def narrowed(self, orders: list[str]) -> list[str]:
        """The orders that these days leave possible. A day that fits none is stray text, and says nothing."""
        for day in self.unordered:
            orders = [order for order in orders if _day(day, order)] or orders
        return orders

    def doubtful(self, orders: list[str]) -> np.ndarray:
        """The positions of the texts that the orders read differently."""
        differ = np.array([len({_day(day, order) for order in orders}) > 1 for day in self.days], bool)
        return np.flatnonzero(differ[self.day_of])


def iso_dates(cells: pa.Array) -> np.ndarray | None:
    """The quick way, for a column of nothing but ISO dates."""
    with suppress(pa.ArrowInvalid):
        cells[:100].cast(pa.timestamp("us"))
        moments = cells.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
        # Arrow also takes the year 0 and a lone hour, which the slow way would refuse in another chunk.
        if not ((moments < np.datetime64("0001")).any() or pc.any(pc.equal(pc.binary_length(cells), 13)).as_py()):
            return moments
    return None


def _microseconds(text: str) -> int | None:
    if not (time := TIME.fullmatch(text)):
        return None if text else 0
    hour = int(time["hour"])
    if half := time["early"] or time["late"]:
        hour = hour % 12 + (12 if half in ("pm", "오후") else 0)
    return round(1e6 * (3600 * hour + 60 * int(time["minute"] or 0) + float(time["second"] or 0)))


@lru_cache(2**16)
def _day(text: str, order: str) -> datetime | None:
    if found := next(filter(None, (form.fullmatch(text) for form in FORMS)), None):
        year, month, day = (found.groupdict().get(part, "1") for part in ("year", "month", "day"))
    elif found := UNORDERED.fullmatch(text):
        parts = [part for part in found.groups() if part]
        year, month, day = (parts[place] for place in ORDERS[order])
    if not found or len(year) == 1:
        return None
    full = int(year) + (0 if len(year) == 4 else 2000 if int(year) < PIVOT else 1900)
    try:
        return datetime(full, NUMBERED.get(month) or int(month), int(day))
    except ValueError:
        return None
