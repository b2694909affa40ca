"""The kinds of node. A node's kind decides which rows it may see and change, so that no node has to be trusted."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from nodes.context import Context
from nodes.table import Part, Table

State: TypeAlias = dict[str, Any]  # plain data: numbers, text, lists, dicts and NumPy arrays


def option(
    default: Any,
    description: str,
    methods: tuple[str, ...] = (),
    names: Literal["column", "file"] | None = None,
    **limits: Any,
) -> Any:
    """Declare an option. Checking, help, the schema and the reference all come from this.

    `default` is `...` for a required option. `methods` are the only ones that it applies to. `names` says that its
    value (or its items, or its keys) names columns of the incoming table, or a file beside the flow.
    """
    return Field(
        default, description=description, json_schema_extra={"methods": list(methods), "names": names}, **limits
    )


class Options(BaseModel):
    """Declared options. Values arrive as text and are converted; a validator refuses by raising ValueError."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @field_validator("*", mode="wrap")
    @classmethod
    def _as_typed(cls, value: Any, convert: ValidatorFunctionWrapHandler) -> Any:
        """A word may be in any letter case, and a list of one needs no brackets."""
        try:
            return convert(value)
        except ValidationError:
            for reading in (value.casefold(), [value]) if isinstance(value, str) else ():
                with suppress(ValidationError):
                    return convert(reading)
            raise

    @classmethod
    def declared(cls, name: str) -> dict[str, Any]:
        """What `option` was told beyond type, default and description."""
        extra = cls.model_fields[name].json_schema_extra
        return extra if isinstance(extra, dict) else {"methods": [], "names": None}

    def named(self, what: Literal["column", "file"]) -> Iterator[tuple[str, str]]:
        """Each (option, name) by which the options name a column or a file."""
        for name, value in self:
            if self.declared(name)["names"] == what and value is not None:
                yield from ((name, item) for item in (value if isinstance(value, list | dict) else [value]))


class Node(Options):
    """A step of a flow. The docstring is its entry in the reference, and the fields are its options."""

    takes: ClassVar[Literal["nothing", "table", "tables", "model", "models"]] = "table"
    gives: ClassVar[Literal["table", "model", "comparison", "nothing"]] = "table"

    seed: int | None = option(None, "Seed for this node, in place of the flow's.", ge=0, lt=2**31 - 1)

    @property
    def passes_through(self) -> bool:
        """Whether its table goes on unchanged."""
        return False

    def added_columns(self, columns: list[str]) -> list[str]:
        """The columns that it may add to these, so that names further down can be checked before anything runs."""
        return []


class Fixed(Node):
    """Follows a stated rule and learns nothing, so it may see every row."""

    def run(self, context: Context, *tables: Table) -> Table:
        raise NotImplementedError


class Observing(Node):
    """Reports on a table, which goes on unchanged."""

    @property
    def passes_through(self) -> bool:
        return True

    def observe(self, table: Table, context: Context) -> None:
        raise NotImplementedError


class Learning(Node):
    """Learns from real training rows, each seen once whatever a sampler did, and then treats all rows alike."""

    @property
    def supervised(self) -> bool:
        """Whether `fit` reads the target. If so, it is run again without the rows that a model holds back."""
        return False

    def fit_rows(self, table: Table) -> np.ndarray:
        return (table.part == Part.TRAIN) & table.real

    def fit(self, train: Table, context: Context) -> State:
        raise NotImplementedError

    def apply(self, state: State, table: Table) -> Table:
        """By default the state holds the arguments of `Table.derive`, which makes the node saved and exported too."""
        return table.derive(**state)


class Sampling(Learning):
    """Changes training rows only, and is absent from a saved model.

    `fit` returns any of: `frequency` and `filtered` (a mask), for the rows that it was given; and `synthetic`, new
    rows as {"like": position of the given row that each is modelled on, "values": {input: array}}. Columns that
    `values` leaves out, the target and the weight are those of the `like` row.
    """

    @property
    def supervised(self) -> bool:
        return True

    @property
    def passes_through(self) -> bool:
        return getattr(self, "method", None) == "none"

    @property
    def remedy(self) -> str | None:
        """Its name as a remedy for imbalance, or None if it is not one."""
        return None

    def fit_rows(self, table: Table) -> np.ndarray:
        return (table.part == Part.TRAIN) & (table.frequency > 0)

    def apply(self, state: State, table: Table) -> Table:
        seen = np.flatnonzero(self.fit_rows(table))
        frequency, part = table.frequency.copy(), table.part.copy()
        frequency[seen] = state.get("frequency", frequency[seen])
        if "filtered" in state:
            part[seen[state["filtered"]]] = Part.FILTERED
        table = table.replace(frequency=frequency, part=part)
        if "synthetic" not in state:
            return table
        old = len(table)
        grown = table.take(np.concatenate([np.arange(old), seen[state["synthetic"]["like"]]]))
        grown.origin[old:], grown.frequency[old:], grown.part[old:] = -1, 1, Part.TRAIN
        for name, values in state["synthetic"]["values"].items():
            grown.frame.iloc[old:, grown.frame.columns.get_loc(name)] = values
        return grown


def fit_apply(node: Learning, table: Table, context: Context) -> Table:
    """Fit a node on the rows that it may see, and apply it to all."""
    return node.apply(node.fit(table.take(node.fit_rows(table)), context), table)
