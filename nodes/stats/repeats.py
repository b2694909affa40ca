"""Whether a class's rows were copied at random before the file was saved.

Random copying spreads repeats evenly over a class's records, whereas natural repeats pile up on a few. Only records
that chance would hardly repeat count as evidence.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from nodes.stats.patterns import rows_by_chance
from nodes.table import Table

LEAST_GROWTH, FEWEST_REPEATS = 1.25, 10  # of rows over records, against the largest class's
LEAST_DRAWN = 1.05  # growth, from which the largest class may have been drawn with replacement too
UNLIKELY = 0.2  # rows that chance would give a pattern, below which its repeats need another cause
EVEN = 0.88  # of the share of records that random copying would repeat. Drawing a whole class afresh gives 0.94
CLEARLY = 3  # log likelihood


@dataclass(frozen=True, eq=False)
class Repeats:
    """One class's repeats."""

    counts: np.ndarray  # the rows of each record that is unlikely to repeat by chance
    by_chance: np.ndarray  # for each row of the class, the rows that chance would give its pattern

    @classmethod
    def of(cls, table: Table, names: list[str], pattern: np.ndarray) -> Self:
        """Of a table that holds one class, whose rows have these patterns in these columns."""
        by_chance = rows_by_chance(table, names, pattern)
        return cls(np.unique(pattern[by_chance < UNLIKELY], return_counts=True)[1], by_chance)

    @property
    def growth(self) -> float:
        """Rows for each record."""
        return float(self.counts.mean()) if len(self.counts) else 1.0

    @property
    def random(self) -> bool:
        """Whether there are repeats, spread as evenly as random copying spreads them."""
        if self.counts.sum() - len(self.counts) < FEWEST_REPEATS:
            return False
        expected = 1 - math.exp(1 - self.growth)
        noise = math.sqrt(expected * (1 - expected) / len(self.counts))
        return bool(np.mean(self.counts > 1) >= EVEN * expected - noise)

    @cached_property
    def draws(self) -> float:
        """How often each original record was drawn on average, if the whole class was drawn with replacement."""
        draws = self.growth
        for _ in range(200):
            draws = self.growth * -math.expm1(-draws)
        return draws

    @property
    def evidence_of_redrawing(self) -> float:
        """The log likelihood by which drawing the whole class explains the counts better than adding copies does."""
        added = self.growth - 1
        afresh = self.counts * math.log(self.draws) - math.log(math.expm1(min(self.draws, 700))) - np.log(self.counts)
        return float(np.sum(afresh - ((self.counts - 1) * math.log(added) - added)))


@dataclass(frozen=True, eq=False)
class Copying:
    """What was done to one class."""

    growth: float  # rows for each record that is in the file
    kept: float  # the share of its original records that are in the file
    likely: np.ndarray  # the patterns that chance would give to several records

    def frequencies(self, pattern: np.ndarray) -> np.ndarray:
        """For each row of the class, the copies that it stands for; 0 for a copy.

        A pattern stands for several records if chance would make it so, or if it is far too large for one.
        """
        size, turn = np.bincount(pattern)[pattern], pd.Series(pattern).groupby(pattern).cumcount().to_numpy()
        several = np.isin(pattern, self.likely) | (size > self.growth + 5 * math.sqrt(self.growth) + 2)
        records = np.where(several, np.rint(size / self.growth).clip(min=1), 1).astype(int)
        return np.where(turn < records, size // records + (turn < size % records), 0)


def copied_classes(table: Table, pattern: np.ndarray, exclude: Collection[str] = ()) -> dict[int, Copying]:
    """The classes that were copied at random, and more than the largest was; with that one, if it was drawn too."""
    if table.target.kind == "interval" or table.duplicates != "auto":
        return {}
    members = {int(level): np.flatnonzero(table.y == level) for level in np.unique(table.y)}
    records = {level: len(pd.unique(pattern[rows])) for level, rows in members.items()}
    largest, names = max(records, key=records.__getitem__), [name for name in table.compared if name not in exclude]

    def repeats(level: int) -> Repeats:
        return Repeats.of(table.take(members[level]), names, pattern[members[level]])

    repeating = [
        level for level in members if level != largest and len(members[level]) >= LEAST_GROWTH * records[level]
    ]
    found = {level: each for level in repeating if (each := repeats(level)).random}
    if not found:
        return {}
    natural = repeats(largest)
    found = {level: each for level, each in found.items() if each.growth >= LEAST_GROWTH * natural.growth}
    # A few even repeats in the largest class may be accidents, unless the others were drawn whole too.
    all_drawn = (
        bool(found)
        and natural.random
        and natural.counts.var() > (natural.growth - 1) / 2
        and (
            natural.growth >= LEAST_GROWTH or (natural.growth >= LEAST_DRAWN and _drawn_alike(found, members, largest))
        )
    )
    if all_drawn:
        found[largest] = natural
    copied = {}
    for level, each in found.items():
        kept = -math.expm1(-each.draws) if all_drawn or each.evidence_of_redrawing > CLEARLY else 1
        copied[level] = Copying(each.growth, kept, pattern[members[level]][each.by_chance > each.growth / 4])
    return copied


def _drawn_alike(found: dict[int, Repeats], members: dict[int, np.ndarray], largest: int) -> bool:
    """Whether the copied classes look drawn whole, and to the largest one's size."""
    return all(each.evidence_of_redrawing > 0 and len(members[k]) == len(members[largest]) for k, each in found.items())
