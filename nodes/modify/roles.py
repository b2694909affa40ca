"""Changing what columns are for."""

from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import model_validator

from nodes.base import option
from nodes.context import Context
from nodes.faults import Fault
from nodes.modify.targeting import Targeting, before_partition
from nodes.table import Role, Table
from nodes.values import storage

ROLES: dict[str, Role] = {
    "input": "input",
    "keep": "input",
    "reject": "rejected",
    "id": "id",
    "group": "group",
    "weight": "weight",
    "target": "target",
}
BINDING = ("id", "group", "weight")  # the partition and the figures rest on these


class Roles(Targeting):
    """Drops columns from the inputs, or changes their roles and levels, in mid-flow. It learns nothing."""

    reject: list[str] = option([], "Columns to drop from the inputs.", names="column")
    keep: list[str] = option([], "The only inputs from here on; the others are dropped.", names="column")
    input: list[str] = option([], "Columns to make inputs, even ones that the target is made from.", names="column")
    id: list[str] = option([], "Columns that identify a record.", names="column")
    group: list[str] = option([], "Columns whose rows must stay on one side of a split.", names="column")
    weight: str | None = option(None, "The column of row weights.", names="column")

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not any(self.references("column")):
            raise ValueError("it changes nothing. Set `reject`, `keep`, `input`, `levels`, `target` or another role.")
        return self

    def run(self, context: Context, *tables: Table) -> Table:
        """Give each named column its role."""
        (before,) = tables
        asked: dict[str, str] = {}  # column to the option that names it
        for key, typed in self.references("column"):
            name = before.find(typed, key)
            if key in ROLES and ROLES[asked.setdefault(name, key)] != ROLES[key]:
                raise Fault(f'"{name}" is under both `{asked[name]}` and `{key}`. Give it one role.', key)
        # The inputs that `keep` drops still tell records apart: rows that are equal in a few columns are no copies.
        displaced = (before.inputs if self.keep else []) + (before.with_role("weight") if self.weight else [])
        table = before.derive({}, reject=displaced)
        for name, key in asked.items():
            if key != "target":
                table = self._with_role(table, name, key)
        innocent = [name for name in asked if asked[name] == "input"] + ([] if self.target else before.inputs)
        table = self.targeted(table, context, innocent)
        for name, key in asked.items():
            if ROLES[key] == "input" and name not in table.inputs:
                raise Fault(f'"{name}" could give away the target "{table.target.name}". Take it out of `{key}`.', key)
        changed = [(name, column) for name, column in table.columns.items() if column != before.columns[name]]
        context.show("Roles", [{"column": name, "role": each.role, "level": each.level} for name, each in changed])
        return table

    def _with_role(self, table: Table, name: str, key: str) -> Table:
        old, role = table.columns[name], ROLES[key]
        if old.role == "target" and self.target is None:
            raise Fault(f'"{name}" is the target. To give it another role, name a new `target` here too.', key)
        if role == "rejected" and old.role in ("id", "group") and table.partitioned:
            return table  # it is no input as it is
        if role == "input" and storage(table[name]) == "date":
            raise Fault(f'"{name}" holds dates. Make an input from it with a formula, such as year("{name}").', key)
        for binding in BINDING:
            if (old.role == binding) != (role == binding):
                before_partition(table, binding)
        if role == "weight":
            if storage(table[name]) != "number" or not (table[name] > 0).all():
                raise Fault(f'the weight "{name}" must be above 0 in every row. Drop the others with `where`.', key)
            table = table.replace(weight=table[name])
        elif old.role == "weight":
            table = table.replace(weight=np.ones(len(table)))
        compared = old.compared if table.partitioned else role == "input" and name in table.raw
        return table.replace(columns={**table.columns, name: replace(old, role=role, compared=compared, declared=True)})
