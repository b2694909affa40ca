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
    st.sampled_from(["optimal", "quantile", "width"]),
)
def test_rounding_carries_no_training_value_across_an_edge(values, method):
    x = np.array(values * 8)
    table = table_of(pd.DataFrame({"x": x, "bad": np.r_[0, 1, x[2:] > 0.3].astype(int)}))
    edges = Bin(method=method, columns=["x"]).fit(table, Context())["stage"]["x"][2]
    assert (np.searchsorted(edges, np.nextafter(x, -np.inf)) == np.searchsorted(edges, np.nextafter(x, np.inf))).all()


@given(st.lists(st.tuples(st.integers(1, 60), st.integers(1, 60)), min_size=2, max_size=7), st.booleans())
def test_optimal_groups_are_the_best_of_all_ways_to_cut(counts, monotone):
    counts = np.array(counts, float)

    def worth(cuts):
        runs = np.add.reduceat(counts, [0, *cuts])
        sizes = runs.sum(axis=1, keepdims=True)
        steps = np.diff(runs[:, 1] / sizes[:, 0])
        if (cuts and sizes.min() < 30) or (monotone and (steps > 0).any() and (steps < 0).any()):
            return -np.inf
        return (runs * np.log(runs / sizes)).sum() - PRICE * len(cuts)

    runs = best_runs(np.column_stack([counts.sum(axis=1), counts]), 4, lambda runs: runs[..., 0] >= 30, monotone)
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


def test_an_unseen_level_or_gap_is_neutral_and_an_empty_input_is_rejected():
    node, frame = Bin(output="woe"), loans(2000).assign(empty=np.nan)
    state = node.fit(table_of(frame), Context())
    new = node.apply(state, table_of(frame.assign(job="pilot", ratio=np.nan)))
    assert not new["job"].any() and not new["ratio"].any() and "empty" not in new.inputs


@pytest.mark.parametrize("target", ["ratio", "job"])
def test_other_targets_get_optimal_groups_but_no_weight_of_evidence(target):
    frame = loans(600).dropna().drop(columns="bad")
    table = table_of(frame.assign(echo=frame[target].rank(method="dense")), target)
    assert len(fit_apply(Bin(), table, Context())["echo"].unique()) >= 3
    with pytest.raises(Fault, match="binary target"):
        fit_apply(Bin(output="woe"), table, Context())
