"""The `columns` option of nodes that treat each input by a method."""

from collections.abc import Mapping

from nodes.table import Table


def methods_by_column(
    table: Table, usual: list[str], method: str, columns: list[str] | Mapping[str, str] | None
) -> dict[str, str]:
    """Each column's method. A list narrows the usual columns, and a mapping overrides `method` for some."""
    named = table.find_inputs(columns or [], "columns")
    methods = dict.fromkeys(named if isinstance(columns, list) else usual, method)
    if isinstance(columns, Mapping):
        methods |= dict(zip(named, columns.values(), strict=True))
    return {name: chosen for name, chosen in methods.items() if chosen != "none"}
