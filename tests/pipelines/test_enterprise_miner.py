"""Enterprise Miner's own figures on HMEQ, read from its public project folders."""

import pytest

from tests.flows import entry, metrics, outcome, step


@pytest.fixture(scope="module")
def found(public):
    return outcome(
        None,
        {"path": public / "hmeq.csv", "target": "BAD"},
        split=entry("partition", "sas", train=0.4, validation=0.3, test=0.3),
        tree=entry("model", "tree"),
        boosting=entry("model", "boosting"),
        impute=entry("impute"),
        regression=entry("model", "regression"),
        neural=entry("model", "neural"),
    )


def test_the_partition_has_its_rows_and_events(found):
    counts = step(found, "split").counts
    assert counts.groupby("partition").rows.sum().to_dict() == {"train": 2382, "validation": 1788, "test": 1790}
    assert counts[counts.level == "1"].rows.tolist() == [475, 357, 357]


def test_the_imputed_values_are_its(found):
    filled = step(found, "impute").tables["Filled values"].set_index("input").value
    means = [182.51421356, 21.216440752, 33.907492422, 102461.00508]
    assert filled[["CLAGE", "CLNO", "DEBTINC", "VALUE"]].tolist() == pytest.approx(means, rel=1e-9)
    assert filled[["JOB", "REASON"]].tolist() == ["Other", "DebtCon"]


def test_the_regression_is_its(found):
    tables = step(found, "regression").tables
    estimates = tables["Coefficients"].set_index("term").estimate
    assert estimates[["DEBTINC", "DELINQ", "DEROG", "NINQ"]].round(4).tolist() == [0.0794, 0.8617, 0.5165, 0.2425]
    assert round(estimates.CLAGE, 5) == -0.00493
    assert tables["Fit"].iloc[0].tolist() == pytest.approx([1266.526, 1322.526], abs=1e-3)


def test_the_regressions_assessment_is_its(found):
    reported, rows = metrics(found).loc["regression"], "model == 'regression' and partition == 'validation'"
    assert metrics(found, "train").roc_auc.regression == pytest.approx(0.91639775894902, abs=1e-6)
    assert reported.roc_auc == pytest.approx(0.90339168511569, abs=1e-6)
    assert [reported.misclassification, reported.brier] == pytest.approx([0.11969, 0.08520], abs=1e-5)
    confusion = found.assessment.confusion.query(rows).set_index(["actual", "predicted"]).weight
    assert confusion.to_dict() == {("1", "0"): 133, ("0", "0"): 1350, ("0", "1"): 81, ("1", "1"): 224}
    lifts = found.assessment.gains.query(rows).query("depth >= 5").cumulative_lift[:4]
    assert lifts.tolist() == pytest.approx([4.84146, 4.28093, 3.89129, 3.55345], abs=1e-5)


def test_the_other_learners_beat_its(found):
    assert (metrics(found).roc_auc[["tree", "neural", "boosting"]] > [0.85056, 0.87993, 0.915]).all()


def test_boosting_reaches_095_on_a_70_30_split(public):
    source, split = {"path": public / "hmeq.csv", "target": "BAD"}, entry("partition", train=0.7, validation=0.3)
    assert metrics(outcome(None, source, split=split, learner=entry("model", "boosting"))).roc_auc.learner >= 0.95
