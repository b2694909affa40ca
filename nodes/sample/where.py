"""Keeping the rows that meet a condition."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from nodes.base import Fixed, Reference, option
from nodes.context import Context
from nodes.expression import evaluate
from nodes.faults import Fault, listed
from nodes.row_sql import checked, names_in, result_of
from nodes.table import Table


class Where(Fixed):
    """Keeps the rows, of every partition, that meet an SQL condition. A saved model still scores every row."""

    condition: Annotated[str, AfterValidator(checked)] = option(..., "An SQL expression that is true for rows to keep.")

    def references(self, what: Reference) -> Iterator[tuple[str, str]]:
        """The columns that the condition reads."""
        return (("condition", name) for name in names_in(self.condition) if what == "column")

    def run(self, context: Context, *tables: Table) -> Table:
        """Keep the rows for which the condition is true."""
        (table,) = tables
        try:
            expression, true_or_false = result_of(table.data, self.condition)
            if not true_or_false:
                raise Fault("the condition must be true or false for each row, as in `amount > 0`.")
            met = evaluate(expression, table.data)
            kept = check_rows_left(table.take(met == 1))
        except Fault as fault:
            raise Fault(str(fault), "condition") from None
        unknown = np.isnan(met).sum()
        gaps = t" {unknown:,} went because a missing value left the condition unknown." if unknown else ""
        context.notice(t"Kept {len(kept):,} of {len(table):,} rows.{gaps}")
        return kept


def check_rows_left(table: Table) -> Table:
    """A table that has lost rows, provided that some remain in every class."""
    if not len(table):
        raise Fault("no row is left. Loosen the condition.")
    levels = table.target.levels if table.has_target else ()
    if gone := [level for place, level in enumerate(levels) if not (table.y == place).any()]:
        raise Fault(
            f"no row is left with {table.target.name} = {listed(gone)}. If that is meant, set the target below this "
            "node, with `roles`, and not above it."
        )
    return table
