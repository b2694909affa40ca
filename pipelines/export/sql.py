"""Terms as one query: a chain of steps, each of which adds the variables that the steps before make possible."""

import re
from functools import cache

import sqlglot
from sqlglot import exp

from nodes.faults import Fault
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
            case ("input", name, kind):
                read = self._filled(FORMS[kind], [self.name(name)])
                with_nan = kind == "number" and self.dialect in ("duckdb", "postgres", "redshift", "snowflake", "spark")
                return f"NULLIF({read}, {self._filled(FORMS[kind], [repr('NaN')])})" if with_nan else read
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
