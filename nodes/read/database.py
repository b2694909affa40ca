"""The result of a query. Nothing is ever committed, and no message holds the password."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa

from nodes.context import Context
from nodes.faults import Fault, listed, require
from nodes.read.options import ReadOptions
from nodes.read.sheet import Sheet, blocks_of

FETCHED = 10_000  # rows


def open_sqlite(path: Path, reading: ReadOptions) -> Sheet:
    """A query's result, or else the file's only table."""
    if (query := reading.query) is None:
        with _sqlite(path, "select name from sqlite_master where type in ('table', 'view')") as (_, rows):
            tables = [name for (name,) in rows]
        if len(tables) != 1:
            raise Fault(f"the database has {len(tables)} tables: {listed(tables)}. Give a `query`.", "path")
        query = 'select * from "{}"'.format(tables[0].replace('"', '""'))
    return _sheet(partial(_sqlite, path, query), ("query",), reading.decimal)


def open_database(url: str, reading: ReadOptions) -> Sheet:
    """A query's result, through SQLAlchemy."""
    sql, query, password_env = require("sqlalchemy", "database"), reading.query or "", reading.password_env
    password = os.environ.get(password_env) if password_env else None
    if password_env and password is None:
        raise Fault(f"the environment variable {password_env} is not set. Put the password in it.", "password_env")
    try:
        address = sql.make_url(url).set(password=password)
    except sql.exc.ArgumentError, ValueError:
        raise Fault("`url` must look like postgresql://user@host/database.", "url") from None
    if address.get_backend_name() != "sqlite":
        return _sheet(partial(_server, sql, address, query), ("query", "password_env"), reading.decimal)
    # SQLite's driver would commit by itself, and would make a file that is absent.
    if not (path := Path(address.database or "")).is_file():
        raise Fault("there is no such SQLite file. Give it as `path`, which starts from the flow's folder.", "url")
    return open_sqlite(path, reading)


def _sheet(result: Callable[[], AbstractContextManager[Any]], options: tuple[str, ...], mark: str | None) -> Sheet:
    def lines() -> Iterator[Any]:
        with result() as (names, rows):
            yield names
            yield from rows

    started = [lines()]  # a query may be slow, so the run that gives the names gives the first rows too
    names = next(started[0])

    def blocks(context: Context) -> Iterator[pa.Table]:
        return blocks_of(started.pop() if started else islice(lines(), 1, None), len(names), mark)

    return Sheet(names, blocks, options, cells="spelt")


@contextmanager
def _sqlite(path: Path, query: str) -> Iterator[Any]:
    try:
        with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
            connection.execute("pragma query_only = on")
            rows = connection.execute(query)
            yield [column[0] for column in rows.description], rows
    except sqlite3.Error as error:
        raise Fault(f"the database answered: {error}.", "query") from error


@contextmanager
def _server(sql: ModuleType, address: Any, query: str) -> Iterator[Any]:
    try:
        with sql.create_engine(address, poolclass=sql.NullPool).connect() as connection:
            streaming = connection.execution_options(yield_per=FETCHED, no_parameters=True)
            with streaming.exec_driver_sql(query) as rows:
                yield list(rows.keys()), rows
    except ImportError as error:
        raise Fault(f"this database needs its driver, {error.name}. Install it with pip.", "url") from None
    except sql.exc.SQLAlchemyError as error:
        answer = " ".join(str(getattr(error, "orig", error)).split())
        answer = answer.replace(address.password, "***") if address.password else answer
        raise Fault(f"the database answered: {answer}", "url") from None
