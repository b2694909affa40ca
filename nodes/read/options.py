"""The options for reading any input, which `source` and `score` share."""

import re
from typing import Any, Literal, Self

import pandas as pd
from pydantic import InstanceOf, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from nodes.base import Options, option
from nodes.encodings import codec_named
from nodes.read.zones import zone_named

PASSWORD = re.compile(r"://[^/:]*:.+@|(password|pwd)(=|%3d)", re.IGNORECASE)
SELECT = re.compile(r"(\s|\(|--[^\n]*\n|/\*([^*]|\*(?!/))*\*/)*(select|with)\b", re.IGNORECASE)
BY_COLUMN = ("time_zones", "units")
SAVED = ("missing", "decimal", "dates", "repeated_names", *BY_COLUMN)
NAMED = {"tab": "\t", "\\t": "\t", "space": " "}


class ReadOptions(Options):
    """Where an input is, and what to do where it is ambiguous."""

    path: str | None = option(
        None, "A table's file in any [format](data.md), or a folder or pattern of several.", names="file"
    )
    url: str | None = option(
        None, "A database, as a SQLAlchemy URL with no password, in place of `path`.", names="database", repr=False
    )
    frame: SkipJsonSchema[InstanceOf[pd.DataFrame] | None] = option(
        None, "A pandas frame, given from Python.", exclude=True, repr=False
    )
    query: str | None = option(None, "The SELECT statement for `url`, or for a SQLite file with several tables.")
    password_env: str | None = option(None, "The environment variable that holds the database's password.")
    sheet: str | None = option(
        None, "The worksheet, or a zip's or XPORT file's member. By default, the first with the target."
    )
    encoding: str | None = option(None, "The text's encoding. By default UTF-8, UTF-16, CP949 or CP1252, as fits.")
    delimiter: str | None = option(None, "A character, `tab` or `space`. By default, the one in the header.")
    header: int | None = option(None, "The header's line. By default, the first with the target.", ge=1, le=100_000)
    columns: list[str] | None = option(
        None, "Names for the columns of a file with no header. With `header`, they replace its names.", min_length=1
    )
    decimal: Literal[".", ","] | None = option(None, "The decimal mark, where the numbers do not show it.")
    dates: Literal["day_first", "month_first", "year_first"] | None = option(
        None, "How to read a date such as 01/02/24, where the file does not show it."
    )
    time_zones: dict[str, str] = option(
        {},
        "Column to the zone on whose clock its times are read, like Asia/Seoul. By default, its own.",
        names="column",
    )
    units: dict[str, str] = option({}, "Column to the unit that is written after its numbers, like kg.", names="column")
    missing: list[str] = option([], "More values that stand for no value in any column, such as -999 or unknown.")
    ragged: Literal["skip", "fit"] | None = option(
        None, "For a row with too few or too many values: leave it out, or cut or fill it at the end."
    )
    totals: Literal["skip", "keep"] | None = option(None, "For rows that look like totals or subtotals.")
    repeated_names: Literal["number"] | None = option(None, "Call a second column named x `x_2`, and so on.")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        return name and codec_named(name)

    @field_validator("time_zones")
    @classmethod
    def _known_zones(cls, stated: dict[str, str]) -> dict[str, str]:
        for zone in stated.values():
            zone_named(zone)
        return stated

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, text: str | None) -> str | None:
        if text is not None and text not in NAMED and not (len(text) == 1 and text.isascii() and text not in '"\r\n\0'):
            raise ValueError("the delimiter is one ASCII character, `tab` or `space`.")
        return text

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        if self.path and self.url:
            raise ValueError("give `path` or `url`, not both.")
        if self.url and PASSWORD.search(self.url):
            raise ValueError(
                "`url` holds a password. Put it in an environment variable, and name that as `password_env`."
            )
        if self.url and not self.query:
            raise ValueError("`url` needs a `query`, such as: select * from loans")
        if self.query and not SELECT.match(self.query):
            raise ValueError("`query` must start with SELECT or WITH, such as: select * from loans")
        return self

    @property
    def saved_options(self) -> dict[str, Any]:
        """The options that say what the values mean, which a saved model remembers."""
        renaming = ("columns", "header") if self.columns else ()
        return self.model_dump(include={*SAVED, *renaming}, exclude_defaults=True)
