import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from nodes.context import Context
from nodes.expression import evaluate
from nodes.faults import Fault
from nodes.modify.formula import Formula
from nodes.modify.roles import Roles
from nodes.row_sql import result_of
from pipelines.export.formula import FormulaTranslator
from pipelines.export.terms import Program
from tests.tables import loans, table_of

TABLE = table_of(loans())


def computed(text, **columns):
    frame = pd.DataFrame(columns)
    table = table_of(frame.assign(bad=np.arange(len(frame)) % 2))
    return pd.Series(Formula(columns={"made": text}).run(Context(), table)["made"]).astype(object).tolist()


def test_formulas_agree_with_pandas_and_may_use_earlier_ones():
    texts = {"each": "AMOUNT / (lines + 1)", "large": "each > 500", "kind": "upper(job) || '!'"}
    table, frame = Formula(columns=texts).run(Context(), TABLE), loans()
    each = frame.amount / (frame.lines + 1)
    np.testing.assert_array_equal(table["each"], each)
    np.testing.assert_array_equal(table["large"], (each > 500).astype(float).where(each.notna()))
    assert pd.Series(table["kind"]).astype("str").equals(frame.job.str.upper() + "!")
    assert [table.columns[name].level for name in texts] == ["interval", "binary", "nominal"]


@pytest.mark.parametrize("text", ["1 / (x + 1)", "ln(x)", "sqrt(x)", "x ** 0.5", "exp(-1000 * x)", "1 / (x + 1) > 0"])
def test_arithmetic_with_no_answer_is_missing(text):
    first, second = computed(text, x=[-1.0, 1.0])
    assert np.isnan(first) and np.isfinite(second)


def test_names_may_be_korean_or_hold_spaces():
    assert computed('사망자수 + "net income"', **{"사망자수": [1, 2], "net income": [10, 20]}) == [11, 22]


def test_functions_with_a_syntax_of_their_own_work():
    assert computed("position('b' IN trim(s)) + extract(year FROM DATE '2020-01-01')", s=[" ab", "b "]) == [2022, 2021]


def test_dates_are_no_inputs_but_their_parts_are():
    texts = {"day": "DATE '2024-02-28' + CAST(lines AS INTEGER)", "gap": "date_diff('day', DATE '2024-02-28', day)"}
    table = Formula(columns=texts).run(Context(), TABLE)
    np.testing.assert_array_equal(table["gap"], table["lines"])
    assert "gap" in table.inputs and "day" not in table.inputs


@pytest.mark.parametrize(
    "text",
    [
        "(SELECT content FROM read_text('{file}'))",
        "read_text('{file}')",
        "ratio FROM '{file}'",
        "ratio IN (SELECT * FROM '{file}')",
        "1; COPY (SELECT 1) TO '{file}'",
        "avg(ratio)",
        "sum(ratio) OVER ()",
        "lag(bad) OVER (ORDER BY ratio)",
        "row_number() OVER ()",
        "random()",
        "now()",
        "current_date",
        "COLUMNS(*)",
        "ratio, amount",
        "ratio WHERE lines > 1",
        "unnest([1, 2])",
        "ratio.sum()",
        "ratio" + " + 1" * 6000,
        "",
    ],
    ids=lambda text: text[:40],
)
def test_a_formula_sees_one_row_and_nothing_else(text, tmp_path):
    file = tmp_path / "private.csv"
    file.write_text("ratio\n7\n")
    text = text.format(file=file.as_posix())
    with pytest.raises(ValidationError):
        Formula(columns={"made": text})
    with pytest.raises(Fault):  # as when it arrives in a saved model
        evaluate(["sql", text, list(TABLE.columns), "number"], TABLE.frame)
    assert file.read_text() == "ratio\n7\n"


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"made": "ammount * 2"}, 'Did you mean "amount"'),
        ({"made": "amount lines"}, 'operator is missing before "lines"'),
        ({"made": "log(amount)"}, r"ln\(\) or log10\(\)"),
        ({"made": "CAST(job AS DOUBLE)"}, "TRY_CAST"),
        ({"bad": "1 - bad"}, "target: bad"),
    ],
)
def test_a_slip_is_named_with_its_way_out(columns, message):
    with pytest.raises((Fault, ValidationError), match=message):
        Formula(columns=columns).run(Context(), TABLE)


def test_what_the_target_is_made_from_is_no_input_nor_is_anything_made_from_that():
    texts = {"twice": "2 * lines", "many": "lines >= 5", "square": "ratio ** 2"}
    table = Formula(columns=texts, target="many").run(Context(), TABLE)
    assert table.target.levels == ("0", "1") and (table.y == (TABLE["lines"] >= 5)).all()
    assert table.inputs == ["ratio", "amount", "owner", "job", "square"]
    assert Formula(columns={"later": "many + ratio"}).run(Context(), table).inputs == table.inputs


def test_roles_can_restore_a_column_that_the_target_is_made_from():
    table = Formula(columns={"share": "ratio / (lines + 1)"}, target="share").run(Context(), TABLE)
    table = Roles(input=["lines"]).run(Context(), table)
    table = Formula(columns={"fair": "lines * 2", "leak": "ratio * 2"}).run(Context(), table)
    assert table.inputs == ["amount", "lines", "owner", "job", "fair"]
    with pytest.raises(Fault, match="give away"):
        Roles(input=["leak"]).run(Context(), table)


def test_roles_keep_reject_and_weigh():
    table = Formula(columns={"w": "lines + 1"}).run(Context(), TABLE)
    table = Roles(keep=["RATIO", "lines"], weight="w", group=["job"], levels={"lines": "nominal"}).run(Context(), table)
    assert table.inputs == ["ratio", "lines"] and table.is_category("lines") and table.with_role("group") == ["job"]
    assert (table.weight == TABLE["lines"] + 1).all()
    assert [name for name, column in table.columns.items() if column.compared] == ["ratio", "amount", "lines", "owner"]
    assert not Roles(reject=["ratio"]).run(Context(), table).columns["ratio"].compared
    assert (Roles(reject=["w"]).run(Context(), table).weight == 1).all()


@pytest.mark.parametrize("options", [{"target": "owner"}, {"group": ["job"]}, {"weight": "ratio"}])
def test_what_the_partition_rests_on_cannot_change_below_it(options):
    with pytest.raises(Fault, match="Move this node above the partition"):
        Roles(**options).run(Context(), table_of(loans(), validation=0.3))


@pytest.mark.parametrize("form", ["power({}, 1.001)", "sqrt({})", "(9 / {})", "nullif({}, 7)", "ln({} + 2)"])
def test_nesting_does_not_double_the_work(form):
    """Thirty levels would take hours if it did."""
    frame, text, value = pd.DataFrame({"x": [3.0, None]}), "x", 3.0
    for _ in range(30):
        text = form.format(text)
        value = eval(form.format(value), {"power": pow, "sqrt": np.sqrt, "ln": np.log, "nullif": lambda a, b: a})
    expression = result_of(frame, text)[0]
    np.testing.assert_allclose(evaluate(expression, frame), [value, np.nan])
    program = Program()
    term = FormulaTranslator(program, {"x": program.name(("input", "x", "number"))}).translated(text)
    assert len(str([term, program.variables])) < 100_000
