"""Rejected applicants train, and are in no figure."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from nodes.faults import Fault
from pipelines import load_model, run
from pipelines.examples.make_applications import applicants
from tests.flows import entry, flow, metrics, outcome, sided, step

METHODS = ["fuzzy", "parceling", "hard_cutoff"]
EVERYONE = applicants(5000, seed=2).rename(columns={"BAD": "bad"})
ACCEPTS = EVERYONE[EVERYONE.ACCEPTED].drop(columns=["ACCEPTED", "APPLIED"]).reset_index(drop=True)
REJECTS = EVERYONE[~EVERYONE.ACCEPTED].drop(columns=["ACCEPTED", "APPLIED", "bad"])


def inferring(rejects=REJECTS, split=None, **options):
    return {
        "split": split or entry("partition"),
        "rejects": {"type": "source", "frame": rejects},
        "infer": entry("reject_inference", **options) | {"from": ["split", "rejects"]},
    }


def summary(found, name="infer"):
    return step(found, name).tables["Accepts and rejects"].set_index("applicants")


@pytest.mark.parametrize("method", METHODS)
def test_validation_rows_teach_it_nothing_and_figures_are_on_accepts_alone(method):
    frame = sided(ACCEPTS)
    other = frame.mask(
        frame.side != "train", frame.sample(frac=1, random_state=0).set_axis(frame.index), axis=0
    ).assign(side=frame.side)
    nodes = inferring(split=entry("partition", "column"), method=method, increase=1.5)
    nodes |= {"fill": entry("impute"), "more": entry("oversample", vary={"method": ["none", "smote"]})}
    nodes |= {"m": entry("model", vary={"method": ["scorecard", "boosting"]}), "decide": entry("decision")}
    first, second = (outcome(each, {"duplicates": "independent"}, **nodes) for each in (frame, other))
    train, later = (frame.side == side for side in ("train", "validation"))
    for one, again in zip(first.candidates, second.candidates, strict=True):
        np.testing.assert_array_equal(one.fitted.scores[train], again.fitted.scores[train])
        reported = metrics(first).loc[one.name]
        assert (reported.rows, reported.events) == (later.sum(), frame.bad[later].sum())
        assert reported.roc_auc == pytest.approx(roc_auc_score(frame.bad[later], one.fitted.scores[later]))
    assert metrics(first, "train").rows.eq(train.sum()).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("learner", ["scorecard", "boosting"])
def test_an_increase_raises_the_rate_inferred_and_the_rate_predicted_for_rejects(tmp_path, method, learner):
    inferred, predicted = [], []
    for increase in (1, 2):
        found = outcome(ACCEPTS, **inferring(method=method, increase=increase), m=entry("model", learner))
        inferred.append(summary(found).bad_rate["rejects"])
        predicted.append(summary(found, "m").mean_probability["rejects"])
        shares = summary(found).share
        assert shares["rejects"] == pytest.approx(0.3)
        assert summary(found, "m").mean_probability @ shares == pytest.approx(
            summary(found).bad_rate @ shares, rel=0.08
        )
    assert inferred[1] / inferred[0] == pytest.approx(2, rel=0.08) and predicted[1] > 1.4 * predicted[0]


def test_the_reject_rate_and_the_cutoff_are_as_stated(tmp_path):
    found = outcome(ACCEPTS, **inferring(method="hard_cutoff", cutoff=0.2, reject_rate=0.5), m=entry("model"))
    accepts_only = load_model(
        run(flow(ACCEPTS, split=entry("partition"), m=entry("model", "scorecard")), tmp_path).model_to_use
    )
    assert summary(found).share["rejects"] == pytest.approx(0.5)
    assert summary(found).bad_rate["rejects"] == pytest.approx(
        (accepts_only.predict_proba(REJECTS)[:, 1] >= 0.2).mean()
    )


def test_the_rejects_go_through_the_nodes_above_and_the_partition_may_be_drawn_below(tmp_path):
    def scores(rejects):
        nodes = {"f": entry("formula", columns={"load": "UTILISATION / AGE"}), "tame": entry("transform")}
        nodes |= {
            "rejects": {"type": "source", "frame": rejects},
            "infer": entry("reject_inference") | {"from": ["tame", "rejects"]},
        }
        nodes |= {"split": entry("partition", folds=3), "m": entry("model"), "compare": entry("assess", refit=True)}
        accepts = ACCEPTS.assign(SEX=ACCEPTS.SEX.map({"F": "TRUE", "M": "FALSE"}))
        return load_model(run(flow(accepts, **nodes), tmp_path, jobs=1).model_to_use).predict_proba(accepts)

    as_text = REJECTS.assign(SEX=REJECTS.SEX.map({"F": "TRUE", "M": "FALSE"}))
    np.testing.assert_allclose(
        scores(as_text), scores(REJECTS.assign(SEX=REJECTS.SEX == "F", extra=1).rename(columns=str.lower))
    )


def test_under_a_split_by_time_later_rejects_stay_out():
    accepts, rejects = (EVERYONE[side == EVERYONE.ACCEPTED].drop(columns="ACCEPTED") for side in (True, False))
    split = entry("partition", "time", column="APPLIED", validation_from="2024-01-01")
    found = outcome(accepts, **inferring(rejects, split), m=entry("model"))
    assert summary(found).rows["rejects"] == (rejects.APPLIED < "2024-01-01").sum()


def test_faults():
    with pytest.raises(Fault, match="the rejects lack these inputs: AGE"):
        outcome(ACCEPTS, **inferring(REJECTS.drop(columns="AGE")), m=entry("model"))
    with pytest.raises(Fault, match="two tables, the accepts and then the rejects"):
        outcome(ACCEPTS, split=entry("partition"), infer=entry("reject_inference"), m=entry("model"))
