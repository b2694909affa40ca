import numpy as np
import pytest
from scipy import stats
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler, PowerTransformer

from nodes.context import Context
from nodes.faults import Fault
from nodes.modify.impute import Impute
from nodes.modify.transform import Transform
from tests.tables import fit_apply, loans, table_of

FRAME, TRAIN = loans(2000), slice(0, 1500)
GAPS = FRAME.amount.isna().to_numpy()


def through(node, frame=FRAME):
    return fit_apply(node, table_of(frame, validation=0.25), Context())


@pytest.mark.parametrize("method", ["mean", "median", "constant"])
def test_fills_equal_scikit_learns(method):
    table = through(Impute(method=method))
    theirs = SimpleImputer(strategy=method).fit(FRAME[["amount"]][TRAIN]).transform(FRAME[["amount"]])
    np.testing.assert_allclose(table["amount"], theirs[:, 0])
    assert set(table["job"][FRAME.job.isna()]) == {"Missing" if method == "constant" else "office"}
    assert table["M_amount"].tolist() == GAPS.tolist()
    assert "M_ratio" not in table.columns


def test_draws_follow_the_training_distribution():
    drawn = through(Impute(method="distribution"))["amount"][GAPS]
    assert set(drawn) <= set(FRAME.amount[TRAIN])
    assert stats.ks_2samp(drawn, FRAME.amount[TRAIN].dropna()).pvalue > 0.01


def test_a_tree_fills_from_the_other_inputs():
    truth = 3 * FRAME.ratio.to_numpy()
    filled = through(Impute(method="tree"), FRAME.assign(amount=np.where(GAPS, np.nan, truth)))["amount"]
    assert np.corrcoef(filled[GAPS], truth[GAPS])[0, 1] > 0.97


def test_an_option_that_no_fill_uses_is_refused():
    with pytest.raises(Fault, match="only by `method: constant`"):
        through(Impute(value=3))


@pytest.mark.parametrize(
    ("method", "name", "theirs"),
    [
        ("log", "amount", lambda x: np.log1p(x)),
        ("sqrt", "lines", lambda x: np.sqrt(x)),
        ("standardize", "ratio", lambda x: stats.zmap(x, x[TRAIN], ddof=1)),
        ("range", "ratio", lambda x: MinMaxScaler().fit(x[TRAIN]).transform(x)),
        ("yeo_johnson", "ratio", lambda x: PowerTransformer(standardize=False).fit(x[TRAIN]).transform(x)),
        ("yeo_johnson", "amount", lambda x: PowerTransformer(standardize=False).fit(x[TRAIN]).transform(x)),
    ],
)
def test_transforms_equal_outside_ones(method, name, theirs):
    table = through(Transform(columns={name: method}))
    np.testing.assert_allclose(table[name], theirs(FRAME[[name]].to_numpy())[:, 0], rtol=1e-5, atol=1e-7)
    assert sum(not table.frame[each].equals(FRAME[each]) for each in ("ratio", "amount", "lines")) == 1


@pytest.mark.parametrize("sign", [1, -1])
def test_maximum_normal_lessens_skewness_and_keeps_the_order(sign):
    before = sign * FRAME.amount[TRAIN].dropna()
    after = through(Transform(), FRAME.assign(amount=sign * FRAME.amount))["amount"][before.index]
    assert abs(stats.skew(after)) < abs(stats.skew(before)) / 2
    assert stats.spearmanr(before, after).statistic == pytest.approx(1)
