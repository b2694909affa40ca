"""The node that starts a flow."""

from typing import ClassVar, Literal

from nodes.base import Context, Fixed, option
from nodes.expression import values_of
from nodes.read.reading import Reading
from nodes.sample.advice import advise, level_of
from nodes.table import Column, Level, Table
from nodes.target import with_target


class Source(Reading, Fixed):
    """Reads a table and gives each column a role and a level."""

    takes: ClassVar = "nothing"

    target: str | None = option(None, "The column to predict.")
    event: str | None = option(None, "The target level of interest.")
    prior: float | dict[str, float] | None = option(None, "The event's share of the population, or each level's.")
    id: list[str] = option([], "Columns that identify a record.")
    group: list[str] = option([], "Columns whose rows must stay together.")
    weight: str | None = option(None, "The column of row weights.")
    reject: list[str] = option([], "Columns that are not inputs.")
    levels: dict[str, Level] = option({}, "Levels of columns.")
    duplicates: Literal["auto", "group", "independent"] = option("auto", "What rows with equal inputs are.")

    def preview(self) -> list[str]:
        return list(self.whole())

    def run(self, context: Context, *tables: Table) -> Table:
        raw = self.whole()
        roles = {name: advice.role for name, advice in advise(raw, raw).items()}
        roles |= (
            dict.fromkeys(self.id, "id") | dict.fromkeys(self.group, "group") | dict.fromkeys(self.reject, "rejected")
        )
        roles |= {self.weight: "weight"}
        columns = {
            name: Column(roles[name], self.levels.get(name) or level_of(values_of(raw, name)), roles[name] == "input")
            for name in raw
        }
        table = Table.of(raw, columns).but(
            independent=self.duplicates == "independent", find_copies=self.duplicates == "auto"
        )
        if self.weight:
            table = table.but(weight=table[self.weight])
        return (
            with_target(table, self.target, self.event, self.prior, context, self.levels.get(self.target))
            if self.target
            else table
        )
