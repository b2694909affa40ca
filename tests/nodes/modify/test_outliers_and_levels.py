import numpy as np
import pandas as pd
import pytest
from scipy.stats import median_abs_deviation

from nodes.context import Context
from nodes.faults import Fault
from nodes.modify.filter import Filter
from nodes.modify.pool import Pool
from nodes.modify.replace import Replace
from nodes.table import Part
from tests.tables import fit_apply, loans, table_of

FRAME = loans(1000)
TABLE, AMOUNT = table_of(FRAME, validation=0.3), FRAME.amount[:700].dropna()
LIMITS = {
    "std": AMOUNT.mean() + np.array([-3, 3]) * AMOUNT.std(),
    "mad": AMOUNT.median() + np.array([-9, 9]) * median_abs_deviation(AMOUNT),
    "percentile": np.percentile(AMOUNT, [0.5, 99.5], method="inverted_cdf"),
}


@pytest.mark.parametrize("method", LIMITS)
def test_limits_are_learned_from_training_rows_and_cap_blank_or_filter(method):
    low, high = LIMITS[method]
    options, outside = {"method": method, "columns": ["amount"]}, (FRAME.amount < low) | (FRAME.amount > high)
    assert outside[:700].any() and outside[700:].any()
    capped = fit_apply(Replace(**options), TABLE, Context())
    np.testing.assert_allclose(capped["amount"], FRAME.amount.clip(low, high), rtol=0.005 if method == "mad" else 1e-12)
    blanked = fit_apply(Replace(**options, outliers="missing"), TABLE, Context())
    np.testing.assert_array_equal(blanked["amount"], FRAME.amount.mask(outside))
    filtered = fit_apply(Filter(**options), TABLE, Context())
    np.testing.assert_array_equal(filtered.part == Part.FILTERED, outside & (FRAME.index < 700))


def test_stated_rules_change_only_what_they_name():
    context = Context()
    rules = {"missing": {"lines": ["0"], "job": ["self"]}, "recode": {"JOB": {"sales": "office", "Pilot": "x"}}}
    table = fit_apply(Replace(**rules), TABLE, context)
    np.testing.assert_array_equal(table["lines"], FRAME.lines.mask(FRAME.lines == 0))
    np.testing.assert_array_equal(table["job"] == "office", FRAME.job.isin(["office", "sales"]))
    np.testing.assert_array_equal(table["job"].isna(), FRAME.job.isna() | (FRAME.job == "self"))
    np.testing.assert_array_equal(table["amount"], FRAME.amount)
    assert "No training row has job = Pilot" in context.notices[0].text


def test_a_missing_code_does_not_stretch_the_limits():
    coded = table_of(FRAME.assign(amount=FRAME.amount.fillna(9999999)), validation=0.3)
    table = fit_apply(Replace(missing={"amount": ["9999999"]}, method="std"), coded, Context())
    np.testing.assert_allclose(table["amount"], FRAME.amount.clip(*LIMITS["std"]))


def test_a_column_that_is_mostly_one_value_is_not_flattened():
    table = table_of(FRAME.assign(lines=(FRAME.lines - 4).clip(lower=0)))
    np.testing.assert_array_equal(fit_apply(Replace(method="mad"), table, Context())["lines"], table["lines"])


def test_a_filter_drops_rare_levels_and_refuses_to_empty_a_class():
    table = fit_apply(Filter(rare=0.2), TABLE, Context())
    np.testing.assert_array_equal(table.part == Part.FILTERED, (FRAME.job == "self") & (FRAME.index < 700))
    with pytest.raises(Fault, match="no training row is left with bad = 1"):
        fit_apply(Filter(limits={"echo": {"max": 0.5}}), table_of(FRAME.assign(echo=FRAME.bad)), Context())


def test_rare_and_unseen_levels_are_pooled_and_gaps_stay():
    frame = FRAME.assign(job=FRAME.job.mask(FRAME.index == 999, "pilot"))
    expected = frame.job.replace({"self": "_OTHER_", "pilot": "_OTHER_"})
    for node in (Pool(share=0.2), Pool(most=2)):
        table = fit_apply(node, table_of(frame, validation=0.3), Context())
        assert pd.Series(table["job"]).astype("str").equals(expected)
