"""The options by which a node treats some inputs and not others."""

from collections.abc import Iterable, Mapping

from nodes.base import Options, option
from nodes.table import Table


class Skipping(Options):
    """For a node that takes every input that it can."""

    skip: list[str] = option([], "Columns to leave out of this node's work. They stay inputs.", names="column")

    def unskipped(self, table: Table, names: Iterable[str]) -> list[str]:
        """These columns, but for those under `skip`."""
        skipped = {table.find(name, "skip") for name in self.skip}
        return [name for name in names if name not in skipped]


def methods_by_column(
    table: Table, usual: Mapping[str, str], method: str, columns: list[str] | Mapping[str, str] | None
) -> dict[str, str]:
    """Each column's method. A list narrows the usual columns, and a mapping overrides the usual method for some."""
    methods = dict(usual)
    if isinstance(columns, list):
        methods = {name: usual.get(name, method) for name in table.find_inputs(columns, "columns")}
    elif columns:
        table.find_inputs([name for name, chosen in columns.items() if chosen != "none"], "columns")
        methods |= {table.find(name, "columns"): chosen for name, chosen in columns.items()}
    return {name: chosen for name, chosen in methods.items() if chosen != "none"}
