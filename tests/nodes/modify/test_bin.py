import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodes.context import Context
from nodes.faults import Fault
from nodes.modify.bin import Bin
from nodes.stats.merging import PRICE, best_runs
from tests.tables import fit_apply, loans, table_of

TABLE = table_of(loans(2000))
SHAPES = {
    "up": r"\+*",
    "down": "-*",
    "auto": r"\+*|-*",
    "peak": r"\+*-*",
    "valley": r"-*\+*",
    "turn": r"\+*-*|-*\+*",
    "none": ".*",
}


def test_weights_of_evidence_and_information_values_follow_their_definitions():
    context = Context()
    groups, woe = (fit_apply(Bin(output=output), TABLE, context) for output in ("group", "woe"))
    values = context.tables["Information value"].set_index("input").information_value
    for name in ["ratio", "amount", "job"]:
        shares = pd.crosstab(np.asarray(groups[name]), TABLE.y, normalize="columns")
        expected = np.log(shares[0] / shares[1])
        np.testing.assert_allclose(woe[name], expected[np.asarray(groups[name])])
        assert values[name] == pytest.approx((shares[0] - shares[1]) @ expected)


def test_quantile_and_width_bins_match_pandas():
    for method, cut in {"quantile": pd.qcut, "width": pd.cut}.items():
        binned = fit_apply(Bin(method=method, bins=4, columns=["ratio"]), TABLE, Context())
        np.testing.assert_array_equal(binned["ratio"].codes, cut(TABLE["ratio"], 4, labels=False))


@given(
    st.lists(st.sampled_from([-3.0, 0.0, 0.1 + 0.2, 0.3, 1.0, 2.0, 2.5, 5.0, 1e9]), min_size=2, max_size=60),
    st.sampled_from(["quantile", "width"]),
)
def test_rounding_carries_no_training_value_across_an_edge(values, method):
    x = np.array([*values, 2.5] * 8)
    table = table_of(pd.DataFrame({"x": x, "bad": np.r_[0, 1, x[2:] > 0.3].astype(int)}))
    edges = Bin(method=method, columns=["x"]).fit(table, Context())["stage"]["x"][2]
    assert (np.searchsorted(edges, np.nextafter(x, -np.inf)) == np.searchsorted(edges, np.nextafter(x, np.inf))).all()


@given(
    st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), min_size=2, max_size=7), st.sampled_from(list(SHAPES))
)
def test_optimal_groups_are_the_best_of_all_ways_to_cut(counts, trend):
    counts = np.array(counts, float)

    def worth(cuts):
        runs = np.add.reduceat(counts, [0, *cuts])
        sizes = runs.sum(axis=1, keepdims=True)
        steps = np.diff(runs[:, 1] / sizes[:, 0])
        way = "".join("+" if step > 0 else "-" for step in steps if step)
        if (cuts and sizes.min() < 30) or not re.fullmatch(SHAPES[trend], way):
            return -np.inf
        return (runs * np.log(runs / sizes)).sum() - PRICE * len(cuts)

    runs = best_runs(np.column_stack([counts.sum(axis=1), counts]), 4, lambda runs: runs[..., 0] >= 30, trend)
    best = max(worth(cuts) for size in range(4) for cuts in combinations(range(1, len(counts)), size))
    assert worth(list(np.flatnonzero(np.diff(runs)) + 1)) == pytest.approx(best)


def test_monotone_flattens_a_u_shape():
    frame = loans(2000).assign(bad=lambda frame: (frame.ratio.abs() > 1).astype(int))
    table, order = table_of(frame), np.argsort(frame.ratio)
    for monotone in (False, True):
        woe = fit_apply(Bin(output="woe", monotone=monotone), table, Context())["ratio"]
        assert (len(set(np.sign(np.diff(woe[order]))) - {0}) == 1) == monotone


def test_a_weight_counts_as_that_many_rows():
    weight = np.random.default_rng(0).integers(1, 4, len(TABLE))
    node = Bin(method="quantile", output="woe")
    weighted = fit_apply(node, TABLE.replace(weight=weight.astype(float)), Context())
    repeated = node.apply(node.fit(TABLE.take(np.repeat(np.arange(len(TABLE)), weight)), Context()), TABLE)
    np.testing.assert_allclose(weighted["ratio"], repeated["ratio"])


def test_an_unseen_level_is_neutral_and_an_unseen_gap_the_worst_and_an_empty_input_is_rejected():
    node, frame = Bin(output="woe"), loans(2000).assign(empty=np.nan)
    state = node.fit(table_of(frame), Context())
    new = node.apply(state, table_of(frame.assign(job="pilot", ratio=np.nan)))
    assert not new["job"].any() and "empty" not in new.inputs
    assert (new["ratio"] == node.apply(state, table_of(frame))["ratio"].min()).all()


@pytest.mark.parametrize("target", ["ratio", "job"])
def test_other_targets_get_optimal_groups_but_no_weight_of_evidence(target):
    frame = loans(600).dropna().drop(columns="bad")
    table = table_of(frame.assign(echo=frame[target].rank(method="dense")), target)
    assert len(fit_apply(Bin(), table, Context())["echo"].unique()) >= 3
    with pytest.raises(Fault, match="binary target"):
        fit_apply(Bin(output="woe"), table, Context())


def bins_of(frame, **options):
    context = Context()
    fit_apply(Bin(**options), table_of(frame), context)
    return context.tables["Bins"].groupby("input", sort=False).bin.agg(list), context


def test_classes_set_by_hand_stay_as_set_and_counts_read_as_counts():
    frame = loans(2000).assign(
        lines=lambda rows: rows.lines.mask(rows.index % 40 == 0, 96).mask(rows.index % 50 == 0, 98)
    )
    stated = {"edges": {"LINES": [0, 1, 2, 3, 4, 6], "ratio": [-0.5, 0, 0.01]}, "special": {"lines": [98, 96]}}
    stated |= {
        "groups": {"job": [["Office", "sales"], "self"]},
        "missing": {"job": "self", "lines": "own", "ratio": "-1"},
    }
    bins, context = bins_of(frame, **stated, unseen={"job": "office"}, monotone={"lines": "up"})
    assert bins["lines"] == ["0", "1", "2", "3", "4", "5 to 6", "> 6", "96 (code)", "98 (code)", "(missing)"]
    assert bins["ratio"] == ["<= -0.5, (missing)", "> -0.5 and <= 0", "> 0 and <= 0.01", "> 0.01"]
    assert bins["job"] == ["office, sales, (other)", "self, (missing)"]
    rows = context.tables["Bins"].set_index(["input", "bin"]).rows
    assert (rows["lines", "2"], rows["lines", "96 (code)"]) == ((frame.lines == 2).sum(), (frame.lines == 96).sum())
    assert "stay though they are not `up`" in context.notices[0].text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edges": {"job": [1]}}, "is a category, so it has no `edges`"),
        ({"groups": {"ratio": [["1"]]}}, "is a number, so it has no `groups`"),
        ({"groups": {"job": [["self"], ["SELF"]]}}, "in two groups: self"),
        ({"missing": {"job": "slef"}}, 'Did you mean "self"'),
        ({"missing": {"ratio": "first"}}, "holds numbers"),
        ({"monotone": {"job": "up"}}, "no order"),
        ({"edges": {"ratio": [1, 1]}}, "greater than the one before"),
    ],
)
def test_classes_that_cannot_be_are_refused(options, message):
    with pytest.raises((Fault, ValueError), match=message):
        bins_of(loans(300), **options)


def test_learned_edges_are_round():
    edges = Bin().fit(TABLE, Context())["stage"]["amount"][2]
    assert len(edges) > 2 and all(edge == float(f"{edge:.2g}") for edge in edges)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([-9, -8, *range(60)], [-9, -8]),
        ([*range(14), 96, 98], [96, 98]),
        ([-1, *range(400), 999], [-1, 999]),
        (range(-30, 30), []),
        ([-2, -1, 0, 1, 2], []),
        ([12, 24, 36, 48, 60, 120], []),
    ],
)
def test_codes_apart_from_an_amount_get_a_bin_unasked(values, codes):
    x = np.resize(np.array(values, float), 10_000)
    bins = bins_of(pd.DataFrame({"x": x, "bad": np.arange(len(x)) % 7 // 6}))[0]["x"]
    assert [name.split(",")[0] for name in bins if "code" in name] == [f"{code} (code)" for code in codes]


def test_bins_turn_where_the_risk_clearly_does_and_seldom_by_chance():
    def turns(seed, margin):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=2000)
        table = table_of(pd.DataFrame({"x": x, "bad": (margin(x) + rng.logistic(size=len(x)) > 2) * 1}))
        return len(set(np.sign(np.diff(Bin(output="woe").fit(table, Context())["stage"]["x"][3])))) > 1

    assert np.mean([turns(seed, lambda x: 0.1 * x) for seed in range(150)]) <= 0.03
    assert all(turns(seed, lambda x: 0.5 * x**2) for seed in range(20))
