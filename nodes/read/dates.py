"""Dates as people write them. A time is kept as the clock showed it, whatever its zone."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

import numpy as np
import pyarrow as pa

ORDERS = {"day_first": (2, 1, 0), "month_first": (2, 0, 1), "year_first": (0, 1, 2)}  # where year, month and day stand
MONTHS = "january february march april may june july august september october november december"
NUMBERED = {name[:size]: place for place, name in enumerate(MONTHS.split(), 1) for size in (3, 4, 9)}
PIVOT = 40  # a year of two digits falls in 1940 to 2039
LONGEST = 48  # characters

TIME = re.compile(
    r"(?P<day>.+?)[ t:_,]+(?P<early>오전|오후)? ?(?P<hour>\d\d?):(?P<minute>\d\d)(:(?P<second>\d\d(\.\d+)?))?"
    r" ?(?P<late>[ap]m)? ?(z|utc|gmt|kst|[+-]\d\d(:?\d\d)?)?",
    re.ASCII,
)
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
        rf"{_MONTH}[ -]?(?P<year>\d{{4}})",
    )
]


def is_date(text: str) -> bool:
    return any(_moment(text, order) for order in ORDERS)


def dates(texts: pa.Array, order: str) -> np.ndarray:
    """Each text's date, or NaT. `order` matters only for such as 01/02/2024."""
    iso = iso_dates(texts)
    if iso is not None:
        return iso
    moments = [_moment(text, order) for text in texts.to_pylist()]
    return pa.array(moments, pa.timestamp("us")).to_numpy(zero_copy_only=False)


def iso_dates(cells: pa.Array) -> np.ndarray | None:
    with suppress(pa.ArrowInvalid):
        cells[:100].cast(pa.timestamp("us"))
        return cells.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
    return None


def unordered(texts: Iterable[str]) -> list[str]:
    """The days among these texts that are all digits and do not start with a full year."""
    days = dict.fromkeys(_split(text)[0] for text in texts if text)
    return [day for day in days if UNORDERED.fullmatch(day)]


def narrowed(orders: list[str], days: Iterable[str]) -> list[str]:
    """The orders that these days leave possible. A day that fits none is stray text, and says nothing."""
    for day in days:
        orders = [order for order in orders if _day(day, order)] or orders
    return orders


def doubtful(orders: list[str], days: Iterable[str]) -> str | None:
    """The first of the days that the orders read differently."""
    return next((day for day in days if len({_day(day, order) for order in orders}) > 1), None)


def _split(text: str) -> tuple[str, re.Match[str] | None]:
    text = text.strip().lower() if len(text) <= LONGEST else ""
    time = TIME.fullmatch(text) if ":" in text else None
    return time["day"] if time else text, time


def _moment(text: str, order: str) -> datetime | None:
    written, time = _split(text)
    day = _day(written, order)
    if not (day and time):
        return day
    hour, minute, second = int(time["hour"]), int(time["minute"]), float(time["second"] or 0)
    if half := time["early"] or time["late"]:
        hour = hour % 12 + 12 * (half in ("pm", "오후"))
    if hour <= 24 and minute < 60 and second < 61:
        with suppress(OverflowError):
            return day + timedelta(seconds=3600 * hour + 60 * minute + second)
    return None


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
