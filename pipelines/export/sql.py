"""Terms as one query: a chain of steps, each of which adds the variables that the steps before make possible."""

import re
from functools import cache

import sqlglot
from sqlglot import exp

from nodes.faults import Fault
from nodes.read.zones import fixed_minutes
from pipelines.export.score_code import ScoreCode
from pipelines.export.terms import Term, Variable, fitting, uses

DIALECTS = ("duckdb", "postgres", "bigquery", "mysql", "redshift", "snowflake", "spark", "trino")
INFIX = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "and": "AND", "or": "OR"}
INFIX |= {sign: sign for sign in ("<", "<=", "=", "<>")}
# In DuckDB's SQL, which sqlglot turns into each dialect.
FORMS = {
    "number": "CAST(t0 AS DOUBLE)",
    "text": "CAST(t0 AS TEXT)",
    "date": "CAST(t0 AS TIMESTAMP)",
    "missing": "t0 IS NULL",
    "present": "t0 IS NOT NULL",
    "log": "LN(t0)",
    "power": "POWER(t0, t1)",
    "days": "CAST(DATE_DIFF('day', DATE '1970-01-01', CAST(t0 AS DATE)) AS DOUBLE)",
    "length": "CAST(LENGTH(t0) AS DOUBLE)",
    "substring": "SUBSTRING(t0, CAST(t1 AS INT), CAST(t2 AS INT))",
    "join": "(t0 || t1)",
    **{name: f"{name.upper()}(t0)" for name in ("exp", "sqrt", "floor", "upper", "lower", "trim")},
    **{name: f"CAST(EXTRACT({name.upper()} FROM t0) AS DOUBLE)" for name in ("year", "month", "day", "hour")},
}
PADDING = " \t\r\n\xa0\u3000"
# An instant as a zone's clock shows it, whatever the session's zone.
ON_CLOCK = {
    "duckdb": "TIMEZONE({zone}, CAST({x} AS TIMESTAMPTZ))",
    "postgres": "TIMEZONE({zone}, CAST({x} AS TIMESTAMPTZ))",
    "redshift": "TIMEZONE({zone}, CAST({x} AS TIMESTAMPTZ))",
    "bigquery": "DATETIME({x}, {zone})",
    "mysql": "CONVERT_TZ({x}, @@session.time_zone, {zone})",
    "snowflake": "CAST(CONVERT_TIMEZONE({zone}, {x}) AS TIMESTAMP_NTZ)",
    "spark": "CONVERT_TIMEZONE({zone}, {x})",
    "trino": "CAST(AT_TIMEZONE({x}, {zone}) AS TIMESTAMP)",
}
# Where a query can ask, a column with no zone is left as it is.
HAS_ZONE = {
    "duckdb": "TYPEOF({0}) LIKE '%ZONE' OR TYPEOF({0}) = 'VARCHAR' AND CAST({0} AS TEXT) ~ '.*:.*[-+Z].*'",
    "postgres": "PG_TYPEOF({0}) = 'timestamptz'::regtype",
}
LONGEST_NAME, MOST_COLUMNS = 63, 1600  # PostgreSQL's limits


def query(code: ScoreCode, dialect: str, table: list[str]) -> str:
    """The query that scores a table, whose name is given in parts."""
    writer, results = Writer(dialect), code.results
    variables = code.program.behind(results.values())
    depths = sorted({0, *(variable.depth for variable in variables)})
    last_use = {
        used: variable.depth for variable in sorted(variables, key=_depth) for used in uses(variables[variable])
    }
    last_use |= dict.fromkeys(uses(tuple(results.values())), depths[-1] + 1)
    kept = {f"k{number}": writer.name(name) for number, name in enumerate(code.kept, 1)}
    # Without the fence, PostgreSQL pastes each variable's whole definition in wherever it is used.
    fence = " OFFSET 0" if dialect == "postgres" else ""

    steps, source = [], ".".join(map(writer.name, table))
    for number, depth in enumerate(depths, 1):
        carried = [*kept, *(writer.sql(each) for each in variables if each.depth < depth < last_use[each])]
        columns = carried if depth else [f"{name} AS {alias}" for alias, name in kept.items()]
        made = [f"{writer.sql(term)} AS {writer.sql(each)}" for each, term in variables.items() if each.depth == depth]
        if dialect == "postgres" and len(columns) + len(made) > MOST_COLUMNS:
            raise Fault(
                f"this model needs {len(columns) + len(made):,} values at once, and PostgreSQL allows "
                f"{MOST_COLUMNS:,}. Export a model with fewer inputs or levels, or use `minerflow score`."
            )
        lines = [", ".join(columns), *made] if columns else made or ["1 AS nothing"]
        steps.append(f"minerflow_{number} AS (\n{_select(lines, source)}{fence}\n)")
        source = f"minerflow_{number}"
    headings = fitting(results, LONGEST_NAME, code.kept)
    lines = [f"{alias} AS {name}" for alias, name in kept.items()]
    lines += [f"{writer.sql(term)} AS {writer.name(headings[name])}" for name, term in results.items()]
    return "WITH " + ",\n".join(steps) + f"\n{_select(lines, source)}\n"


def _depth(variable: Variable) -> int:
    return variable.depth


def _select(lines: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(lines) + f"\nFROM {source}"


class Writer:
    """Writes terms in one dialect."""

    def __init__(self, dialect: str) -> None:
        self.dialect = dialect

    def name(self, name: str) -> str:
        """A quoted name."""
        return exp.to_identifier(name, quoted=True).sql(self.dialect)

    def sql(self, term: Term) -> str:
        """A term's SQL."""
        match term:
            case None:
                return "NULL"
            case Variable():
                return f"v{term.number}"
            case str():
                return exp.Literal.string(term).sql(self.dialect)
            case float() if self.dialect == "postgres":  # a bare number there is a slow decimal
                return f"{term!r}::float8"
            case float():  # elsewhere, the exponent makes it a double
                return repr(term) if "e" in repr(term) else f"{term!r}e0"
            case ("input", name, "text"):
                return self._tidied(self._filled(FORMS["text"], [self.name(name)]))
            case ("input", name, "date", (_, zone)):
                return self._on_clock(self.name(name), zone)
            case ("input", name, "date"):
                return self._filled(FORMS["date"], [self.name(name)])
            case ("input", name, _, *how):
                return self._number(self.name(name), *how)
            case ("case", branches, otherwise):
                whens = " ".join(f"WHEN {self.sql(test)} THEN {self.sql(then)}" for test, then in branches)
                return f"CASE {whens} END" if otherwise is None else f"CASE {whens} ELSE {self.sql(otherwise)} END"
            case ("in", x, *values):
                return f"{self.sql(x)} IN ({', '.join(map(self.sql, values))})"
            case ("duckdb", text, *_) if self.dialect != "duckdb":
                raise Fault(f"`{text}` in a formula would give other answers in {self.dialect}. Use plainer functions.")
            case ("sql" | "duckdb", text, kind, *terms):
                form = f"({text})" if kind == "date" else FORMS[kind].replace("t0", text)
                return self._filled(form, list(map(self.sql, terms)))
            case (operator, *terms) if operator in INFIX:
                apart = "\n    " if operator == "add" and len(terms) > 3 else " "
                return "(" + f"{apart}{INFIX[operator]} ".join(map(self.sql, terms)) + ")"
        return self._filled(FORMS[term[0]], list(map(self.sql, term[1:])))

    def _tidied(self, text: str) -> str:
        if self.dialect == "mysql":  # its TRIM takes a string, not a set of characters
            return f"TRIM({text})"
        trimmed = self._filled("TRIM(t0, t1)", [text, self.sql(PADDING)])
        return f"NFC_NORMALIZE({trimmed})" if self.dialect == "duckdb" else trimmed

    def _number(self, column: str, how: tuple[str, ...] = ("plain",)) -> str:
        if how[0] == "unit":
            column = self._filled(FORMS["text"], [column])
            for spelling in how[1:]:
                column = self._filled("REPLACE(t0, t1, '')", [column, self.sql(spelling)])
            column = f"NULLIF({self._tidied(column)}, '')"
        read = self._filled(("TRY_" if how[0] == "if possible" else "") + FORMS["number"], [column])
        if self.dialect not in ("duckdb", "postgres", "redshift", "snowflake", "spark"):
            return read
        return f"NULLIF({read}, {self._filled(FORMS['number'], [repr('NaN')])})"

    def _on_clock(self, column: str, zone: str) -> str:
        minutes = fixed_minutes(zone)
        time = ON_CLOCK[self.dialect].format(x=column, zone=self.sql(zone if minutes is None else "UTC"))
        if minutes:  # databases disagree on the sign of a zone that is written as an offset
            time = self._filled(f"(t0 + INTERVAL '{minutes}' MINUTE)", [time])
        if self.dialect not in HAS_ZONE:
            return time
        return f"CASE WHEN {HAS_ZONE[self.dialect].format(column)} THEN {time} ELSE CAST({column} AS TIMESTAMP) END"

    def _filled(self, form: str, arguments: list[str]) -> str:
        pieces = _pieces(form, self.dialect)
        return "".join(arguments[int(piece)] if place % 2 else piece for place, piece in enumerate(pieces))


@cache
def _pieces(form: str, dialect: str) -> list[str]:
    """A form in a dialect, as its text and its arguments' numbers in turn."""
    mark = "minerflow_argument_"
    tree = sqlglot.parse_one(form, read="duckdb")
    marked = tree.transform(lambda part: exp.column(mark + part.name[1:]) if isinstance(part, exp.Column) else part)
    try:
        return re.split(rf"{mark}(\d+)", marked.sql(dialect, unsupported_level=sqlglot.ErrorLevel.RAISE))
    except sqlglot.UnsupportedError as error:
        raise Fault(f"a formula cannot be written for {dialect}: {error}. Use plainer SQL in it.") from error
