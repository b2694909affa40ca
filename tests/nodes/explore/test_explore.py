import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from nodes.context import Context
from nodes.explore.explore import Explore
from nodes.modify.impute import Impute
from nodes.modify.transform import Transform
from nodes.sample.oversample import Oversample
from tests.tables import fit_apply, loans, table_of


def explored(table):
    context = Context()
    Explore().observe(table_of(table) if isinstance(table, pd.DataFrame) else table, context)
    return context


def urgent(frame):
    return " ".join(notice.text for notice in explored(frame).notices if notice.urgent)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("MORTDUE", [518, 73760.8172, 44457.609458, 1.8144807024, 6.4818663139]),
        ("DEROG", [708, 0.2545696877, 0.8460467771, 5.3208702503, 36.872763388]),
        ("DEBTINC", [1267, 33.779915349, 8.6017461863, 2.8523534163, 50.504041532]),
    ],
)
def test_statistics_are_those_of_sas(public, name, expected):
    shown = explored(table_of(pd.read_csv(public / "hmeq.csv"), "BAD")).tables["Interval columns"].set_index("column")
    assert shown.loc[name, ["missing", "mean", "std", "skewness", "kurtosis"]].tolist() == pytest.approx(expected, 1e-8)


def test_statistics_stand_before_and_after_a_transform():
    frame = loans()
    table = fit_apply(Transform(method="log", columns=["amount"]), table_of(frame), Context())
    shown = explored(table).tables["Interval columns"].query("column == 'amount'")
    assert shown["stage"].tolist() == ["as read", "now"]
    assert shown["skewness"].tolist() == pytest.approx([frame["amount"].skew(), np.log1p(frame["amount"]).skew()])


def test_a_column_that_nothing_changed_stands_once():
    shown = explored(fit_apply(Impute(), table_of(loans()), Context())).tables["Interval columns"]
    assert shown["column"].tolist() == ["ratio", "amount", "amount", "lines"]


def test_only_real_training_rows_are_described():
    frame = loans()
    sampled = fit_apply(Oversample(method="smote"), table_of(frame, validation=0.25), Context())
    ours, expected = explored(sampled).tables, explored(frame[:300]).tables
    assert list(ours) == list(expected)
    for title in ours:
        pd.testing.assert_frame_equal(ours[title], expected[title])


@pytest.mark.parametrize(("target", "tree"), [("bad", DecisionTreeClassifier), ("ratio", DecisionTreeRegressor)])
def test_worth_is_the_gain_of_a_tree_with_one_split(target, tree):
    frame = loans(250)
    worth = explored(table_of(frame, target)).tables["Variable worth"].set_index("input")["worth"]
    for name in ["amount", "lines", "owner"]:
        fitted = tree(max_depth=1).fit(frame[[name]], frame[target]).tree_
        assert worth[name] == pytest.approx(fitted.impurity * fitted.n_node_samples @ [1, -1, -1] / 250)
    assert worth.is_monotonic_decreasing


def test_chi_square_counts_missing_as_a_level():
    frame = loans()
    shown = explored(frame).tables["Variable worth"].set_index("input").loc["job"]
    expected = stats.chi2_contingency(pd.crosstab(frame["job"].fillna("?"), frame["bad"]), correction=False)
    assert shown[["chi-square", "p-value", "df"]].tolist() == pytest.approx(expected[:3])


def test_duplicates_are_counted():
    frame = loans()
    shown = explored(pd.concat([frame, frame[:10], frame[:3].assign(bad=1 - frame["bad"])])).tables["Duplicates"]
    assert shown["count"].tolist() == [413, 13, 3, 3]


def two_clouds(common, apart):
    y = np.repeat([0, 1], [common, 100])
    return (
        pd.DataFrame(np.random.default_rng(0).normal(size=(len(y), 2)) + apart * y[:, None])
        .add_prefix("x")
        .assign(bad=y)
    )


@pytest.mark.parametrize(("common", "apart"), [(399, 1), (900, 3)])
def test_it_states_the_ratio_and_the_rare_class_recall_and_gives_no_verdict(common, apart):
    frame = two_clouds(common, apart)
    context = explored(frame)
    recall = KNeighborsClassifier(3).fit(scale(frame[["x0", "x1"]]), frame["bad"]).predict(None)[common:].mean()
    assert context.tables["Imbalance"].iloc[0].tolist() == ["1", common / 100, recall]
    assert context.notices[-1].text == (
        f'Class "1" is outnumbered {common / 100:.2f} to 1. The 3 nearest neighbours find {recall:.0%} of its rows.'
    )


def test_copies_of_a_rare_row_do_not_find_it():
    frame = two_clouds(900, 0)
    copied = pd.concat([frame, *[frame[900:]] * 3])
    assert explored(copied).tables["Imbalance"]["3-NN recall"].item() < 0.1


NOISE = np.random.default_rng(1).random(1000)


@pytest.mark.parametrize(
    "leak",
    [
        lambda bad: bad + NOISE,
        lambda bad: np.where(bad, "written off", "open"),
        lambda bad: np.where(bad, NOISE, np.nan),
        lambda bad: bad * (NOISE > 0.3) * NOISE,
        lambda bad: np.where(np.where(bad, 0.95, 0.03) > NOISE, "boat", None),
        lambda bad: np.where((bad == 0) & (NOISE < 0.2), NOISE, np.nan),
    ],
    ids=["a number", "a label", "a gap", "an amount recovered", "nearly", "some non-events alone"],
)
def test_an_input_that_gives_the_target_away_is_named(leak):
    frame = loans(1000)
    assert urgent(frame.assign(later=leak(frame["bad"]))).startswith('The target "bad" may leak through: later (')


def test_an_input_that_restates_an_interval_target_is_named():
    frame = loans(1000)
    assert urgent(table_of(frame.assign(later=np.exp(frame["ratio"])), "ratio")).startswith(
        'The target "ratio" may leak through: later'
    )


def test_strong_inputs_and_many_levels_raise_no_alarm(public):
    assert not urgent(loans(1000).assign(customer=[f"c{row}" for row in range(1000)]))
    for file, target in [("hmeq.csv", "BAD"), ("Telco-Customer-Churn.csv", "Churn")]:
        assert not urgent(table_of(pd.read_csv(public / file), target))


def test_a_rare_level_is_never_named():
    shown = explored(loans().assign(customer=[f"c{row}" for row in range(400)])).tables["Class columns"]
    assert shown.set_index("column")["mode"].isna().to_dict() == {"owner": 0, "job": 0, "bad": 0, "customer": 1}


@pytest.mark.parametrize("rows", [1, 2, 3, 5])
def test_tiny_tables_and_empty_columns_are_described(rows):
    table = table_of(loans().assign(empty=np.nan, same=1.5)).take(np.arange(rows))
    for each in (table, table.replace(declared_target=None)):
        shown = explored(each).tables["Interval columns"].set_index("column")
        assert (shown.loc["empty", "missing"], shown.loc["same", "mean"]) == (rows, 1.5)


def test_each_class_is_spread_over_an_inputs_bins_as_a_crosstab_has_it():
    frame = loans(1000)
    shares = explored(frame).charts["distribution"]
    theirs = pd.crosstab(frame.job.fillna("(missing)"), frame.bad.astype(str), normalize="columns")
    ours = shares.query("input == 'job'").pivot(index="bin", columns="class", values="share")
    np.testing.assert_allclose(ours.loc[theirs.index], theirs)
    np.testing.assert_allclose(shares.groupby(["input", "class"]).share.sum(), 1)
