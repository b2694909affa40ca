from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression

from nodes.context import Context
from nodes.model import inference
from nodes.model.learners.regression import Regression
from nodes.stats import design, linear
from tests.flows import entry, outcome, step
from tests.tables import loans, table_of

FRAME = loans(1500).dropna().reset_index(drop=True)
NUMBERS = ["ratio", "amount", "lines", "owner"]
X = sm.add_constant(pd.get_dummies(FRAME.drop(columns="bad"), drop_first=True, dtype=float))


def fitted(table, **options):
    context = Context()
    scores = Regression(**options).run(context, table).scores
    return scores, context.tables["Coefficients"], " ".join(notice.text for notice in context.notices)


def assert_same(ours, theirs, tolerance=1e-5):
    np.testing.assert_allclose(ours.estimate, np.ravel(theirs.params, "F"), rtol=tolerance)
    np.testing.assert_allclose(ours.standard_error, np.ravel(theirs.bse, "F"), rtol=tolerance)


def test_logistic_equals_statsmodels():
    scores, table, _ = fitted(table_of(FRAME))
    theirs = sm.Logit(FRAME.bad, X).fit(disp=0)
    assert_same(table, theirs)
    np.testing.assert_allclose(table.p_value, theirs.pvalues, rtol=1e-3)
    steps = table.comparing[1:].str.extract("higher by (.*)")[0].str.replace(",", "").astype(float).fillna(1)
    np.testing.assert_allclose(table.odds_ratio[1:], np.exp(theirs.params[1:] * steps.to_numpy()), rtol=1e-5)
    np.testing.assert_allclose(scores, theirs.predict(), atol=1e-6)


@pytest.mark.parametrize("limit", ["EXACT_CELLS", "KEPT_CELLS"])
def test_the_large_table_way_gives_the_same_fit(monkeypatch, limit):
    monkeypatch.setattr(design, limit, 0)
    monkeypatch.setattr(linear, "BLOCK", 100)
    monkeypatch.setattr(linear, "PART", 300)
    monkeypatch.setattr(linear, "WARM_ROWS", 200)
    assert_same(fitted(table_of(FRAME))[1], sm.Logit(FRAME.bad, X).fit(disp=0), 5e-3)


def test_linear_and_multinomial_equal_statsmodels():
    x = X[["const", "amount", "lines"]].assign(bad=FRAME.bad)
    assert_same(fitted(table_of(FRAME[["amount", "lines", "bad", "ratio"]], "ratio"))[1], sm.OLS(FRAME.ratio, x).fit())
    theirs = sm.MNLogit(FRAME.job, x).fit(disp=0)
    assert_same(fitted(table_of(FRAME[["amount", "lines", "bad", "job"]], "job"))[1], theirs, 1e-4)


def test_a_group_counts_as_one_record_wherever_its_rows_lie(monkeypatch):
    monkeypatch.setattr(inference, "BLOCK", 25)
    group = np.random.default_rng(0).integers(0, 200, len(FRAME))
    copies = 1 + FRAME.bad.to_numpy()
    rows = np.repeat(FRAME.index, copies)
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": group[rows], "use_correction": False}}
    theirs = sm.Logit(FRAME.bad[rows].to_numpy(), X.loc[rows].to_numpy()).fit(disp=0, **clustered)
    assert_same(fitted(table_of(FRAME).replace(frequency=copies, group=group))[1], theirs)


def test_copies_fit_as_real_copies_with_errors_clustered_by_record():
    copies = np.random.default_rng(0).integers(1, 5, len(FRAME))
    rows = np.repeat(FRAME.index, copies)
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": rows, "use_correction": False}}
    theirs = sm.Logit(FRAME.bad[rows].to_numpy(), X.loc[rows].to_numpy()).fit(disp=0, **clustered)
    assert_same(fitted(table_of(FRAME).replace(frequency=copies))[1], theirs)


def test_errors_are_withheld_after_smote():
    found = outcome(FRAME, balance=entry("oversample", "smote"), split=entry("partition"), learner=entry("model"))
    assert step(found, "learner").tables["Coefficients"].standard_error.isna().all()


def test_a_ridge_of_one_is_scikit_learns_default():
    x = FRAME[NUMBERS].assign(amount=FRAME.amount / 1e4)
    theirs = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(x, FRAME.bad)
    ours = fitted(table_of(x.assign(bad=FRAME.bad)), ridge=1)[1]
    np.testing.assert_allclose(ours.estimate, np.append(theirs.intercept_, theirs.coef_), rtol=1e-5)


def test_a_collinear_input_is_named_and_changes_nothing():
    scores, _, notices = fitted(table_of(FRAME.assign(both=FRAME.ratio + 2 * FRAME.lines)))
    np.testing.assert_allclose(scores, fitted(table_of(FRAME))[0], atol=1e-8)
    assert "already say the same: both" in notices


def test_a_separating_input_stays_finite_and_the_others_keep_their_errors():
    _, table, notices = fitted(table_of(FRAME.assign(sure=FRAME.bad * (FRAME.index % 5 == 0))))
    assert table.estimate.abs().max() < 10
    assert table.term[table.standard_error.isna()].tolist() == ["sure"]
    assert "separate the classes" in notices


@pytest.mark.parametrize("selection", ["forward", "backward", "stepwise"])
def test_selection_keeps_the_inputs_that_matter(selection):
    table = fitted(table_of(FRAME), selection=selection, entry=0.01, stay=0.01)[1]
    assert table.term.tolist() == ["Intercept", "ratio", "amount", "job = sales", "job = self"]
    assert_same(table, sm.Logit(FRAME.bad, X.drop(columns=["lines", "owner"])).fit(disp=0))


@pytest.mark.parametrize("selection", ["forward", "backward", "stepwise"])
def test_a_criterion_chooses_the_subset_that_statsmodels_ranks_first(selection):
    rng = np.random.default_rng(3)
    x = pd.DataFrame(rng.normal(size=(1500, 5))).add_prefix("x")
    bad = (x @ [0.8, 0.25, 0.13, 0.07, 0] + rng.logistic(size=1500) > 1).astype(int)
    subsets = [list(names) for size in range(1, 6) for names in combinations(x, size)]
    fits = [sm.Logit(bad, sm.add_constant(x[names])).fit(disp=0) for names in subsets]
    best = {"aic": subsets[np.argmin([fit.aic for fit in fits])], "sbc": subsets[np.argmin([fit.bic for fit in fits])]}
    assert best["aic"] != best["sbc"]
    for criterion, names in best.items():
        assert (
            fitted(table_of(x.assign(bad=bad)), selection=selection, criterion=criterion)[1].term[1:].tolist() == names
        )


def test_the_lasso_drops_most_noise():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(FRAME), 30))).add_prefix("noise")
    found = outcome(FRAME.join(noise), split=entry("partition"), learner=entry("model", selection="lasso"))
    terms = step(found, "learner").tables["Coefficients"].term
    assert {"ratio", "amount"} <= set(terms)
    assert terms.str.startswith("noise").sum() < 10
