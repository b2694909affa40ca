"""SQL expressions over one row, checked against DuckDB's own parse tree and evaluated in a locked DuckDB.

A saved model holds such text, so it is checked wherever it is evaluated. What is not listed here is refused.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

import numpy as np

from nodes import faults
from nodes.columns import Frame, columns_of
from nodes.faults import Fault
from nodes.values import Storage, Values, pick, values_of

LONGEST = 20_000  # characters
LONGEST_TEXT = 32_767  # as in SAS. Without a limit, a few nested calls could fill the memory
FORMS = {
    "BETWEEN",
    "CASE",
    "CAST",
    "COLUMN_REF",
    "COMPARISON",
    "CONJUNCTION",
    "CONSTANT",
    "FUNCTION",
    "OPERATOR",
    "TYPE",
}
FUNCTIONS = {
    "operators": "+ - * / // % ** ^ || ~~ !~~ ~~* !~~* like_escape not_like_escape",
    "numbers": "abs ceil ceiling cos exp floor greatest least ln log10 log2 mod pi pow power round round_even sign "
    "sin sqrt tan tanh atan atan2 radians degrees trunc",
    "choices": "if nullif",
    "text": "concat concat_ws contains ends_with instr left len length lower ltrim position regexp_extract "
    "regexp_full_match regexp_matches regexp_replace replace reverse right rtrim split_part starts_with strpos substr "
    "substring translate trim upper",
    "dates": "date_add date_diff date_part date_sub date_trunc datediff day dayname dayofweek dayofyear epoch hour "
    "isodow last_day make_date minute month monthname quarter second strftime strptime to_days to_hours to_minutes "
    "to_months to_seconds to_weeks to_years try_strptime week year",
}
ALLOWED = {name for names in FUNCTIONS.values() for name in names.split()}
CLAUSES = ("where_clause", "group_expressions", "having", "qualify", "sample", "modifiers")
CLOCK = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}  # these parse as columns

# As in SAS, arithmetic with no answer gives a missing value. DuckDB's own NaN would count as above every number.
# A macro pastes its argument in wherever it is named, so each names it once, or nesting would double the cost.
ONLY_IF = "list_filter([{value}], lambda v: {test})[1]"
TOO_LONG = f"it makes a text of over {LONGEST_TEXT:,} characters."
NOT_TOO_LONG = ONLY_IF.format(value="{}", test=f"if(length(v) > {LONGEST_TEXT}, error('{TOO_LONG}'), true)")
GUARDED = {
    **dict.fromkeys(["/", "//", "%", "mod"], "(x, y) AS {f}(x, " + ONLY_IF.format(value="y", test="v <> 0") + ")"),
    **dict.fromkeys(["ln", "log10", "log2"], "(x) AS {f}(" + ONLY_IF.format(value="x", test="v > 0") + ")"),
    **dict.fromkeys(["pow", "power", "**", "^"], "(x, y) AS " + ONLY_IF.format(value="{f}(x, y)", test="isfinite(v)")),
    "sqrt": "(x) AS {f}(" + ONLY_IF.format(value="x", test="v >= 0") + ")",
    "nullif": "(x, y) AS " + ONLY_IF.format(value="x", test="v IS DISTINCT FROM y"),
    "replace": "(x, a, b) AS " + NOT_TOO_LONG.format("{f}(x, a, b)"),
    "regexp_replace": ", ".join(
        f"({each}) AS " + NOT_TOO_LONG.format(f"{{f}}({each})") for each in ("x, a, b", "x, a, b, c")
    ),
}
ONE_ROW = "A formula sees one row's own values only: no other row, file, clock or chance."


@cache
def _database() -> Any:
    import duckdb

    closed = "enable_external_access autoinstall_known_extensions autoload_known_extensions python_enable_replacements"
    database = duckdb.connect(config={**dict.fromkeys(closed.split(), False), "threads": 1})
    for name, body in GUARDED.items():
        database.execute(f'CREATE MACRO "{name}"' + body.format(f=f'system.main."{name}"'))
    return database.execute("SET GLOBAL TimeZone = 'UTC'; SET lock_configuration = true")


def _parts(tree: Any) -> Iterator[dict[str, Any]]:
    """Every expression in a parse tree."""
    waiting = [tree]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict) and "class" in item:
            yield item
        if isinstance(item, dict | list):
            waiting.extend(reversed(item.values() if isinstance(item, dict) else item))


def _refusal(part: dict[str, Any]) -> str | None:
    if part["class"] not in FORMS:
        return f"a {part['class'].lower().replace('_', ' ')} is not allowed. {ONE_ROW}"
    if part["class"] == "FUNCTION" and (name := part["function_name"].lower()) not in ALLOWED:
        if name == "log":
            return "log() is natural in SAS, and to base 10 in SQL. Write ln() or log10()."
        return f"{faults.unknown('function', name, sorted(filter(str.isidentifier, ALLOWED)))} {ONE_ROW}"
    if part.get("alias"):  # SQL would read `amount rate` as amount, renamed
        return f'an operator is missing before "{part["alias"]}". A name with a space needs "double quotes".'
    # Older parsers put `trim`, `extract` and their like in the schema "main" themselves.
    if part.get("catalog") or part.get("schema", "") not in ("", "main") or len(part.get("column_names", [])) > 1:
        return 'a dot cannot join names here. Write function(column), and "double quotes" round a name with a dot.'
    if CLOCK.intersection(map(str.lower, part.get("column_names", []))):
        return f"the clock is not allowed. {ONE_ROW} Write the date out, as in DATE '2025-12-31'."
    return None


def _fault(text: str, reason: object) -> Fault:
    shown = text if len(text) <= 80 else text[:77] + "..."
    return Fault(f"in `{shown}`: {str(reason).splitlines()[0]}")


@lru_cache(maxsize=1024)
def names_in(text: str) -> tuple[str, ...]:
    """The columns that an expression reads, as typed. Anything but one expression over one row is a Fault."""
    import duckdb

    if len(text) > LONGEST:
        raise _fault(text, f"it is longer than {LONGEST:,} characters. Split it into several formulas.")
    try:
        duckdb.SQLExpression(text)  # refuses a list and a second statement
        with _database().cursor() as cursor:
            tree = json.loads(cursor.execute("SELECT json_serialize_sql(?)", [f"SELECT {text}"]).fetchone()[0])
    except (duckdb.Error, RecursionError) as error:
        raise _fault(text, f"this is not one SQL expression. {error}") from None
    query = {} if tree["error"] or len(tree["statements"]) != 1 else tree["statements"][0]["node"]
    # Older versions of DuckDB drop a clause from an expression without a word.
    if query.get("from_table", {}).get("type") != "EMPTY" or any(map(query.get, CLAUSES)):
        raise _fault(text, "this is not one SQL expression.")
    parts = list(_parts(tree))
    for part in parts:
        if reason := _refusal(part):
            raise _fault(text, reason)
    return tuple(dict.fromkeys(part["column_names"][0] for part in parts if part["class"] == "COLUMN_REF"))


def checked(text: str) -> str:
    """For an option's validator."""
    try:
        names_in(text)
    except Fault as fault:
        raise ValueError(str(fault)) from None
    return text


def columns_in(text: str, known: Iterable[str]) -> list[str]:
    """The known columns that an expression reads."""
    names, choices = names_in(text), list(known)
    try:
        return list(dict.fromkeys(faults.find(name, choices) for name in names))
    except Fault as fault:
        raise _fault(text, f"{fault} Text goes in 'single quotes'.") from None


def _answer(frame: Frame, text: str, columns: list[str]) -> Any:
    """The expression's values, as an Arrow array."""
    import duckdb
    import pyarrow as pa

    if len({name.casefold() for name in columns}) < len(columns):
        raise _fault(text, "SQL cannot tell apart columns whose names differ only in letter case. Rename one.")
    # SQL folds the case of ASCII letters alone, so each column goes in under the name that was typed.
    typed = {name.encode().lower(): name for name in names_in(text)}.values()
    given = {name: pa.array(values_of(frame, faults.find(name, columns)), from_pandas=True) for name in typed}
    rows = pa.table(given or {"unread": pa.nulls(len(frame))})
    try:
        with _database().cursor() as cursor:
            return (
                cursor.from_arrow(rows).select(duckdb.SQLExpression(text)).to_arrow_table().column(0).combine_chunks()
            )
    except duckdb.ConversionException as error:
        advice = "Compare text with text, or use TRY_CAST, which gives a missing value where it cannot convert."
        raise _fault(text, f"{str(error).splitlines()[0]}. {advice}") from None
    except duckdb.Error as error:
        raise _fault(text, error) from None


def result_of(frame: Frame, text: str) -> tuple[list[Any], bool]:
    """The `sql` expression for this text over a frame's columns, and whether it is a true-or-false one."""
    import pyarrow as pa

    columns = columns_in(text, list(frame))
    kind = _answer(columns_of(frame).take(slice(0)), text, columns).type
    tests = {
        "number": (
            pa.types.is_boolean,
            pa.types.is_integer,
            pa.types.is_floating,
            pa.types.is_decimal,
            pa.types.is_null,
        ),
        "text": (pa.types.is_string, pa.types.is_large_string),
        "date": (pa.types.is_date, pa.types.is_timestamp),
    }
    for storage, each in tests.items():
        if any(test(kind) for test in each):
            return ["sql", text, columns, storage], pa.types.is_boolean(kind)
    raise _fault(text, "it must give a number, text or a date. For days between dates, use date_diff('day', a, b).")


def evaluate_sql(frame: Frame, text: str, columns: list[str], storage: Storage) -> Values:
    """An expression's value for each row. True is 1, false is 0, and an infinite number is missing."""
    import pyarrow as pa

    answer = _answer(frame, text, columns_in(text, columns))
    if storage == "text":
        encoded = answer.cast(pa.large_string()).dictionary_encode()
        if max(map(len, levels := encoded.dictionary.to_pylist()), default=0) > LONGEST_TEXT:
            raise _fault(text, TOO_LONG)
        return pick(encoded.indices.fill_null(-1).to_numpy(), [*levels, None], text=True)
    if storage == "date":
        return answer.cast(pa.timestamp("us"), safe=False).to_numpy(zero_copy_only=False)
    numbers = answer.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(numbers), numbers, np.nan)
