import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_selection import chi2
from sklearn.linear_model import LinearRegression

from nodes.context import Context
from nodes.faults import Fault
from nodes.modify.pca import Pca
from nodes.modify.select import Select
from tests.tables import fit_apply, loans, table_of

FRAME = loans(3000)


def metrics(node, frame):
    context = Context()
    fit_apply(node, table_of(frame), context)
    return context.tables["Input selection"].set_index("input")


@pytest.mark.parametrize(
    "options",
    [{}, {"method": "chi_square", "alpha": 0.001}, {"method": "iv", "min_iv": 0.03}, {"method": "importance"}],
)
def test_each_method_keeps_the_inputs_that_drive_the_target(options):
    table = table_of(FRAME.drop(columns="lines"))
    assert fit_apply(Select(**options), table, Context()).inputs == ["ratio", "amount", "job"]
    assert fit_apply(Select(**options, most=1, keep=["owner"]), table, Context()).inputs == ["ratio", "owner"]


def test_r2_is_that_of_least_squares_and_a_copy_adds_nothing():
    frame = FRAME.dropna().assign(copy=lambda frame: 2 * frame.ratio)
    shown = metrics(Select(), frame)
    kept = shown[shown.kept]
    x = pd.get_dummies(frame[kept.index], drop_first=True)
    assert kept.r2_added.sum() == pytest.approx(LinearRegression().fit(x, frame.bad).score(x, frame.bad))
    assert shown.r2_alone["copy"] == pytest.approx(frame.ratio.corr(frame.bad) ** 2) and "copy" not in kept.index


def test_chi_square_counts_gaps_as_a_level():
    expected = chi2(pd.get_dummies(FRAME.job, dummy_na=True), FRAME.bad)[0].sum()
    shown = metrics(Select(method="chi_square"), FRAME).loc["job"]
    assert (shown.chi_square, shown.degrees_of_freedom) == (pytest.approx(expected), 3)


@pytest.mark.parametrize("method", ["r2", "chi_square", "iv", "importance"])
def test_inputs_that_never_vary_are_no_trouble(method):
    table = table_of(FRAME[["ratio", "bad"]].assign(same=1.0, empty=np.nan))
    assert fit_apply(Select(method=method), table, Context()).inputs == ["ratio"]


@pytest.mark.parametrize("scale", [True, False])
def test_components_match_scikit_learn(scale):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(300, 20)) @ rng.normal(size=(20, 20)) + 50).add_prefix("x")
    table = fit_apply(Pca(scale=scale), table_of(x.assign(bad=x.index % 2), validation=0.5), Context())
    x = x / x[:150].std(ddof=0) if scale else x
    expected = PCA(0.95, svd_solver="full").fit(x[:150]).transform(x)
    np.testing.assert_allclose(table.frame[table.inputs], expected, atol=1e-8)


def test_pca_takes_gaps_and_leaves_class_inputs_alone():
    table = fit_apply(Pca(components=2), table_of(FRAME), Context())
    assert table.inputs == ["owner", "job", "PC_1", "PC_2"] and np.isfinite(table["PC_1"]).all()
    with pytest.raises(Fault, match="prefix"):
        fit_apply(Pca(), table, Context())
