"""Each statistic against an independent library, on random weighted cases with ties."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from imblearn.metrics import geometric_mean_score
from pytest import approx
from scipy import stats
from sklearn import metrics

from tests.candidates import candidate, compare, fitted, logistic, risks, rows_of

SEEDS = range(6)


def weights(rng, rows):
    return rng.lognormal(size=rows) * (rng.random(rows) > 0.05)


def tied(seed, rows=600):
    y, margin = risks(rows, seed, shift=-1.0)
    rng = np.random.default_rng(seed + 100)
    return y, logistic((1.3 * margin + rng.normal(size=rows)).round(seed % 3)), weights(rng, rows)


def binary_figures(y, p, w, cutoff=0.5):
    called, given = p >= cutoff, {"sample_weight": w}
    fpr, tpr, _ = metrics.roc_curve(y, p, **given)
    return {
        "roc_auc": metrics.roc_auc_score(y, p, **given),
        "gini": 2 * metrics.roc_auc_score(y, p, **given) - 1,
        "pr_auc": metrics.average_precision_score(y, p, **given),
        "ks": np.abs(tpr - fpr).max(),
        "brier": metrics.brier_score_loss(y, p, **given),
        "log_loss": metrics.log_loss(y, p, **given),
        "misclassification": metrics.zero_one_loss(y, called, **given),
        "accuracy": metrics.accuracy_score(y, called, **given),
        "majority_accuracy": max(metrics.accuracy_score(y, 0 * y + level, **given) for level in (0, 1)),
        "precision": metrics.precision_score(y, called, **given),
        "recall": metrics.recall_score(y, called, **given),
        "recall[yes]": metrics.recall_score(y, called, **given),
        "recall[no]": metrics.recall_score(y, called, pos_label=0, **given),
        "specificity": metrics.recall_score(y, called, pos_label=0, **given),
        "f1": metrics.f1_score(y, called, **given),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called, **given),
        "g_mean": geometric_mean_score(y, called.astype(int), **given),
        "mcc": metrics.matthews_corrcoef(y, called, **given),
        "flagged": np.average(called, weights=w),
        "event_rate": np.average(y, weights=w),
        "mean_probability": np.average(p, weights=w),
    }


def agrees(row, expected):
    assert {name: row[name] for name in expected} == approx(expected, rel=1e-9)


@pytest.mark.parametrize("seed", SEEDS)
def test_binary_figures_equal_scikit_learn(seed):
    y, p, w = tied(seed)
    row = compare(rows_of(y, weight=w), p).comparison.iloc[0]
    agrees(row, binary_figures(y, p, w) | {"rows": len(y), "events": y.sum()})


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_a_prior_reweights_the_classes(seed):
    y, p, w = tied(seed)
    population = w * np.where(y, 0.05 / w[y == 1].sum(), 0.95 / w[y == 0].sum())
    row = compare(rows_of(y, weight=w, prior=(0.95, 0.05)), p).comparison.iloc[0]
    agrees(row, binary_figures(y, p, population) | {"events": y.sum(), "event_rate": 0.05})


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_ks_equals_scipy(seed):
    y, p, _ = tied(seed)
    row = compare(rows_of(y), p).comparison.iloc[0]
    assert row["ks"] == approx(stats.ks_2samp(p[y == 1], p[y == 0]).statistic)
    assert np.mean(p[y == 1] >= row["ks_cutoff"]) - np.mean(p[y == 0] >= row["ks_cutoff"]) == approx(row["ks"])


@pytest.mark.parametrize(("seed", "rows"), [(0, 600), (1, 600), (2, 600), (5, 30_000)])
def test_calibration_line_equals_statsmodels(seed, rows):
    y, p, w = tied(seed, rows)
    x, given = np.log(p / (1 - p)), {"family": sm.families.Binomial(), "freq_weights": w}
    row = compare(rows_of(y, weight=w), p).comparison.iloc[0]
    assert row["calibration_slope"] == approx(sm.GLM(y, sm.add_constant(x), **given).fit().params[1], abs=1e-5)
    assert row["calibration_intercept"] == approx(sm.GLM(y, np.ones(rows), offset=x, **given).fit().params[0], abs=1e-5)


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_multiclass_figures_equal_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    p = rng.dirichlet([4, 2, 1, 1], 40)[rng.integers(0, 40, 800)]
    y, w = (rng.random((800, 1)) > p.cumsum(axis=1)).sum(axis=1), weights(rng, 800)
    found = compare(rows_of(y, weight=w, levels="abcd"), p)
    called, given, each = p.argmax(axis=1), {"sample_weight": w}, np.eye(4)[y]
    macro = given | {"average": "macro", "zero_division": np.nan}
    expected = {
        "roc_auc": metrics.roc_auc_score(y, p, multi_class="ovr", **given),
        "pr_auc": metrics.average_precision_score(each, p, **given),
        "log_loss": metrics.log_loss(y, p, **given),
        "brier": np.average(((p - each) ** 2).sum(axis=1), weights=w),
        "misclassification": metrics.zero_one_loss(y, called, **given),
        "precision": metrics.precision_score(y, called, **macro),
        "recall": metrics.recall_score(y, called, **macro),
        "f1": metrics.f1_score(y, called, **macro),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called, **given),
        "g_mean": stats.gmean(metrics.recall_score(y, called, average=None, **given)),
        "mcc": metrics.matthews_corrcoef(y, called, **given),
        "recall[b]": metrics.recall_score(y, called, average=None, **given)[1],
    }
    agrees(found.comparison.iloc[0], expected)
    assert found.confusion["weight"].to_numpy() == approx(metrics.confusion_matrix(y, called, **given).ravel())
    assert found.select == "log_loss"


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_interval_figures_equal_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    y, w = 1e9 + rng.normal(size=300), rng.lognormal(size=300)  # far from zero, where a careless variance fails
    p = (y + rng.normal(0.2, 0.5, 300)).round(1)
    found = compare(rows_of(y, weight=w, levels=()), p)
    expected = {
        "rmse": metrics.root_mean_squared_error(y, p, sample_weight=w),
        "mae": metrics.mean_absolute_error(y, p, sample_weight=w),
        "r2": metrics.r2_score(y, p, sample_weight=w),
        "max_error": metrics.max_error(y, p),
        "bias": np.average(p - y, weights=w),
    }
    agrees(found.comparison.iloc[0], expected)
    assert found.select == "rmse"


@pytest.mark.parametrize(("seed", "rows"), [(0, 1788), (1, 613), (2, 47)])
def test_gains_follow_enterprise_miners_rule(seed, rows):
    """Bin k of 20 ends at row ceil(N k / 20), and tied rows share their events pro rata."""
    y, p, _ = tied(seed, rows)
    shared = pd.Series(y).groupby(p).transform("mean").to_numpy()[np.argsort(-p)]
    ends = [math.ceil(rows * k / 20) for k in range(21)]
    bins = [slice(start, end) for start, end in pairwise(ends)]
    found, ranked = compare(rows_of(y), p), np.sort(p)[::-1]
    expected = {
        "weight": np.diff(ends),
        "lift": [shared[each].mean() / y.mean() for each in bins],
        "cumulative_lift": [shared[:end].mean() / y.mean() for end in ends[1:]],
        "cumulative_captured": [shared[:end].sum() / y.sum() for end in ends[1:]],
        "mean_score": [ranked[each].mean() for each in bins],
        "lowest_score": [ranked[each].min() for each in bins],
    }
    for name, values in expected.items():
        assert found.gains.query("depth >= 5")[name].to_numpy() == approx(values, abs=1e-9), name
    assert found.comparison["lift_10"][0] == approx(expected["cumulative_lift"][1])


def test_whole_weights_act_as_copies():
    y, p, _ = tied(1, 200)
    copies = np.random.default_rng(0).integers(1, 5, 200)
    weighted, copied = compare(rows_of(y, weight=copies), p), compare(rows_of(y.repeat(copies)), p.repeat(copies))
    for name in ("gains", "curves", "calibration", "distributions", "confusion"):
        pd.testing.assert_frame_equal(getattr(weighted, name), getattr(copied, name), obj=name)


@pytest.mark.parametrize("scale", [1e-12, 1e7])
def test_the_unit_of_the_weights_changes_no_figure(scale):
    y, p, w = tied(1)
    plain, scaled = (compare(rows_of(y, weight=each), p).comparison for each in (w, w * scale))
    pd.testing.assert_frame_equal(plain, scaled, rtol=1e-4)


def test_every_point_of_the_curve_is_a_true_confusion_matrix():
    y, p, w = tied(2)
    table = rows_of(y, weight=w)
    found = compare(table, candidate("m", fitted(table, p, cutoff=0.3)))
    flagged = p >= found.curves["cutoff"].to_numpy()[:, None]
    expected = {"tp": flagged @ (w * y), "fp": flagged @ (w * (1 - y)), "fn": ~flagged @ (w * y)}
    for name, values in expected.items():
        assert found.curves[name].to_numpy() == approx(values, abs=1e-9)
    own = found.curves[found.curves["own"]]
    assert own[["tn", "fp", "fn", "tp"]].to_numpy().ravel() == approx(found.confusion["weight"].to_numpy())


def test_score_distributions_equal_histograms():
    y, p, w = tied(2)
    p[:2] = 0, 1
    found = compare(rows_of(y, weight=w), p).distributions
    for name, level in {"others": 0, "events": 1}.items():
        assert found[name].to_numpy() == approx(np.histogram(p, 50, (0, 1), weights=w * (y == level))[0], abs=1e-9)


def test_a_figure_that_does_not_exist_is_blank():
    row = compare(rows_of(np.zeros(30)), np.linspace(0.1, 0.4, 30)).comparison.iloc[0]
    blank = ["roc_auc", "pr_auc", "ks", "precision", "recall", "f1", "lift_10", "mcc", "g_mean", "calibration_slope"]
    assert row[blank].isna().all()
    assert row["specificity"] == 1


def test_constant_and_perfect_scores():
    y = np.arange(100) % 4 == 0
    constant, perfect = compare(rows_of(y), np.full(100, 0.25), y).comparison.to_dict("records")
    agrees(constant, {"roc_auc": 0.5, "pr_auc": 0.25, "ks": 0, "lift_10": 1})
    agrees(perfect, {"roc_auc": 1, "pr_auc": 1, "ks": 1, "lift_10": 4, "brier": 0})
    assert np.isnan([constant["calibration_slope"], perfect["calibration_slope"], perfect["recall_low"]]).all()
