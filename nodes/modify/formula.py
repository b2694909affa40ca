"""New columns from SQL."""

from collections.abc import Iterator
from typing import Annotated

import pandas as pd
from pydantic import AfterValidator

from nodes.base import Reference, option
from nodes.context import Context
from nodes.faults import Fault
from nodes.modify.targeting import Targeting
from nodes.row_sql import checked, names_in, result_of
from nodes.table import Table
from nodes.values import storage


class Formula(Targeting):
    """Adds or replaces columns with SQL expressions over one row, and can derive the target. It learns nothing."""

    columns: dict[str, Annotated[str, AfterValidator(checked)]] = option(
        ..., "Each column's name and its expression, which may use the ones before it.", min_length=1
    )

    def added_columns(self, columns: list[str]) -> list[str]:
        """The formulas' names."""
        return list(self.columns)

    def references(self, what: Reference) -> Iterator[tuple[str, str]]:
        """The columns that it reads and does not make itself."""
        if what != "column":
            return
        made = set[str]()
        for name, text in self.columns.items():
            yield from (("columns", read) for read in names_in(text) if read.casefold() not in made)
            made.add(name.casefold())
        yield from ((key, name) for key, name in super().references(what) if name.casefold() not in made)

    def run(self, context: Context, *tables: Table) -> Table:
        """Work out each formula in turn, and then set any target."""
        (table,) = tables
        innocent, shown = [] if self.target else table.inputs, []
        for typed, text in self.columns.items():
            known = {name.casefold(): name for name in table.columns}
            name = typed if typed in table.columns else known.get(typed.casefold(), typed)
            try:
                table = self._with_column(table, name, text, context)
            except Fault as fault:
                raise Fault(f'column "{name}": {fault}', "columns") from None
            shown.append({"column": name, "formula": text, "missing": int(pd.isna(table[name]).sum())})
        context.show("Formulas", shown)
        return self.targeted(table, context, innocent)

    def _with_column(self, table: Table, name: str, text: str, context: Context) -> Table:
        role = table.columns[name].role if name in table.columns else "input"
        if role in ("id", "group", "weight"):
            raise Fault(f"it is the {role}. Give the formula a new name, then make that the {role} with `roles`.")
        if role == "target" and (self.target or "").casefold() != name.casefold():
            raise Fault(f"it is the target. To predict the new values, add `target: {name}` to this node.")
        expression, true_or_false = result_of(table.data, text)
        level = "binary" if true_or_false else "nominal" if expression[-1] == "text" else "interval"
        table = table.derive({name: expression}, {name: level})  # type: ignore[dict-item]
        if len(table) and pd.isna(table[name]).all():
            context.notice(t'The formula for "{name}" is missing in every row.', urgent=True)
        if storage(table[name]) == "date" and role == "input":
            context.notice(t'"{name}" holds dates, so it is not an input. Take year(), month() or date_diff() of it.')
            return table.derive({}, reject=[name])
        return table
