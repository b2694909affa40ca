import numpy as np
import pandas as pd
import pytest

from nodes.expression import evaluate
from nodes.row_sql import result_of
from pipelines.em_import.sas_code import UntranslatableError, assignments, expression

GAP = np.nan
ROWS = pd.DataFrame({"a": [1.0, 4, GAP, GAP], "b": [2.0, 0, 3, GAP], "job": pd.Categorical(["it's", "b", None, "c"])})


def values(sql, rows=ROWS):
    return evaluate(result_of(rows, sql)[0], rows)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("log(a / b)", [np.log(0.5), GAP, GAP, GAP]),
        ("-a ** 2 + 2 ** -1", [-0.5, -15.5, GAP, GAP]),
        ("a - (b - 1)", [0, 5, GAP, GAP]),
        ("a < 2", [1, 0, 1, 1]),
        ("a ge 2", [0, 1, 0, 0]),
        ("a < b", [1, 0, 1, 0]),
        ("a = b", [0, 0, 0, 1]),
        ("a ^= .", [1, 1, 0, 0]),
        ("a > .", [1, 1, 0, 0]),
        ("0 < b <= 2", [1, 0, 0, 0]),
        ("not b | a in (1, 5)", [1, 1, 0, 1]),
        ("JOB not in ('it''s', \"c\") and job ne ' '", [0, 1, 0, 0]),
        ("sum(a, b)", [3, 4, 3, GAP]),
        ("mean(a, b) + 0 * max(a, b)", [1.5, 2, 3, GAP]),
        ("round(a / 3, 0.5) + missing(b)", [0.5, 1.5, GAP, GAP]),
        ("ifn(upcase(job) || 'x' = 'Bx', 'a'n, 0)", [0, 4, 0, 0]),
    ],
)
def test_an_expression_gives_what_sas_gives(code, expected):
    np.testing.assert_allclose(values(expression(code, str)), expected)


def test_statements_act_in_turn():
    code = "* old; c = a; /* gaps; */ if c = 1 then c = .; if b > 2 then d = 1; else if b then d = 2; else d = 3;"
    rows = ROWS.copy()
    for name, sql in assignments(code, str):
        rows[name] = values(sql, rows)
    np.testing.assert_array_equal(rows[["c", "d"]].T, [[GAP, 4, GAP, GAP], [2, 3, 1, 3]])


@pytest.mark.parametrize(
    "code",
    [
        "x = lag(a);",
        "x = '01jan2020'd;",
        "x = a <> b;",
        "if a then do; x = 1; end;",
        "else x = 1;",
        "x = a[1];",
        "x = a, b;",
        f"x = {'(' * 500}a{')' * 500};",
        f"x = {'sum(' * 40}a{')' * 40};",
        f"x = {'-' * 1900}a;",
    ],
    ids=range(10),
)
def test_other_code_is_refused(code):
    with pytest.raises(UntranslatableError):
        assignments(code, str)
