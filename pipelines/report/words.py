"""The report's own words and the way it writes numbers. English text is the key to its translation."""

import math
import re
from typing import Any

import numpy as np
import pandas as pd

from nodes.messages import Message, translated
from nodes.stats.metrics import METRICS
from pipelines.languages import phrases

ABSENT = "–"
NAMES = {name: metric.label for name, metric in METRICS.items()} | {
    "aic": "AIC",
    "p_value": "p-value",
    "chi_square": "chi-square",
    "woe": "WOE",
    "iv": "IV",
    "psi": "PSI",
    "validation_woe": "validation WOE",
    "minus_2_log_likelihood": "−2 log L",
}


class Translator:
    """Gives the report's phrases in one language."""

    def __init__(self, language: str) -> None:
        self.language, self.known = language, phrases(language)

    def __call__(self, text: str, **values: object) -> str:
        """One of the report's own phrases, with its blanks filled."""
        return self.phrase(text).format(**values)

    def phrase(self, text: str) -> str:
        """A phrase that has no blanks, such as an option's help. One that is not known stays in English."""
        return self.known.get(text, text)

    def sense(self, word: str, of: str) -> str:
        """A word that is translated differently when it is said of something else."""
        return self.known.get(f"{word} ({of})", word)

    def said(self, text: str) -> str:
        """A node's Message. Any other text stays as it is."""
        return translated(text, self.known)

    def term(self, name: object) -> str:
        """A title, heading or statistic from a node. One that is not known stays as it was written."""
        if isinstance(name, Message):
            return self.said(name)
        text = str(name)
        metric, _, level = text.partition("[")
        if label := NAMES.get(metric + "[{level}]") if level else None:
            return self(label, level=level[:-1])
        text = NAMES.get(text) or (text.replace("_", " ") if re.fullmatch("[a-z0-9_]+", text) else text)
        return self.known.get(text, text)


class Exact(float):
    """A number that is shown with all its digits."""


def is_number(value: object) -> bool:
    """Whether a value is a number, which true and false are not."""
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


def is_absent(value: Any) -> bool:
    """Whether a value is None, NA or NaN."""
    return value is None or value is pd.NA or value != value


def number(value: Any, like: float = 0) -> str:
    """Three decimals, fewer for a large number, and more where three would make a small one look like zero.

    With `like`, it has the decimals of that number, so that a column of them lines up.
    """
    if is_absent(value):
        return ABSENT
    if isinstance(value, Exact):
        return np.format_float_positional(value, trim="-")
    size = like or abs(value)
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if size >= 1e12 or 0 < size < 1e-5:
        return f"{value:.1e}"
    if 0 < size < 0.01:
        return f"{value:z.{1 - math.floor(math.log10(size))}f}"
    return f"{value:z,.{0 if size >= 1000 else 1 if size >= 100 else 2 if size >= 10 else 3}f}"


def signed(value: Any, like: float) -> str:
    """As `number`, with a plus before a positive one."""
    return ("+" if not is_absent(value) and value > 0 else "") + number(value, like)


def percent(share: float) -> str:
    """A share as a percentage."""
    return ABSENT if is_absent(share) else f"{share:.{2 if 0 < share < 0.01 else 1}%}"
