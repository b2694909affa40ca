"""`method: imblearn`, against the library itself and under the promises."""

import imblearn.combine
import imblearn.over_sampling
import imblearn.under_sampling
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification

from nodes.context import Context
from nodes.faults import Fault
from nodes.sample import library
from nodes.sample.oversample import Oversample
from nodes.sample.undersample import Undersample
from nodes.table import Part
from pipelines import run
from pipelines.flow.variants import node_from
from tests.flows import entry, flow
from tests.tables import fit_apply, loans, table_of

NODES = dict.fromkeys(imblearn.over_sampling.__all__ + imblearn.combine.__all__, Oversample)
NODES |= dict.fromkeys(imblearn.under_sampling.__all__, Undersample)
NEEDED = {"KMeansSMOTE": {"cluster_balance_threshold": 0.05}}


def sampled(name, table, context=None, scale=True, **parameters):
    node = NODES[name](method="imblearn", sampler=name, scale=scale, parameters=NEEDED.get(name, {}) | parameters)
    return fit_apply(node, table, context or Context(seed=7))


@pytest.mark.parametrize("name", sorted(NODES.keys() - {"SMOTENC", "SMOTEN"}))
def test_on_plain_numbers_the_rows_are_the_librarys(name):
    x, y = make_classification(200, 4, weights=[0.8], flip_y=0.05, random_state=0)
    x = x - x.mean(axis=0)
    peer = library.sampler_class(name, NODES[name].__name__.lower())(**NEEDED.get(name, {}))
    peer.set_params(**{key: 7 for key in peer.get_params() if key == "random_state"})
    their_x, their_y = peer.fit_resample(x, y)
    ours = sampled(name, table_of(pd.DataFrame(x, columns=list("abcd")).assign(bad=y)), scale=False)
    assert np.bincount(ours.y, ours.frequency).tolist() == np.bincount(their_y).tolist()
    within = their_x[:, 0].clip(x[:, 0].min(), x[:, 0].max())  # a synthetic value stays in the range of the real ones
    np.testing.assert_allclose(np.sort(np.repeat(ours["a"], ours.frequency)), np.sort(within), atol=1e-9)


@pytest.mark.parametrize("name", sorted(NODES))
def test_every_sampler_takes_gaps_and_text_and_leaves_validation_rows_alone(name):
    frame = loans(200)
    table = table_of(frame[["job", "owner", "bad"]] if name == "SMOTEN" else frame, validation=0.3)
    after = sampled(name, table)
    assert after.resampled
    assert (after.frequency[after.part == Part.VALIDATION] == 1).all()
    pd.testing.assert_frame_equal(after.frame[: len(table)], table.frame)
    made = after.frame[~after.real]
    assert set(made.owner) <= {0, 1}
    assert set(made.job.dropna()) <= set(frame.job)
    assert "lines" not in made or (made.lines % 1 == 0).all()


def test_counts_are_given_by_the_targets_own_levels():
    table = table_of(loans(200).assign(bad=lambda rows: rows.bad.map({0: "paid", 1: "연체"})))
    after = sampled("SMOTE", table, sampling_strategy={"연체": "90"})
    assert np.bincount(after.y, after.frequency).tolist() == [160, 90]
    with pytest.raises(Fault, match="the limit is 100 times"):
        sampled("SMOTE", table, sampling_strategy={"연체": "1000000000"})


def test_the_librarys_refusal_is_a_fault():
    with pytest.raises(Fault, match=r"SMOTE stopped: .*n_neighbors"):
        sampled("SMOTE", table_of(loans(200)), k_neighbors="90")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs `sampler:`. Choose from: .*AllKNN"),
        ({"sampler": "AllKN"}, 'Did you mean "AllKNN"'),
        ({"sampler": "os:system"}, "unknown sampler"),
        ({"sampler": "SMOTE"}, "belongs in an `oversample` node"),
        ({"sampler": "AllKNN", "parameters": {"n_neighbours": 2}}, 'Did you mean "n_neighbors"'),
    ],
)
def test_a_wrong_name_is_found_before_anything_runs(options, message):
    with pytest.raises(Fault, match=message):
        node_from(Undersample, {"method": "imblearn"} | options)


def test_it_needs_no_allow_code_and_gets_a_verdict(tmp_path):
    fewer = {"type": "undersample", "sampler": "allknn", "vary": {"method": ["none", "imblearn"]}}
    results = run(flow(loans(), split=entry("partition"), fewer=fewer, learner=entry("model")), tmp_path, jobs=1)
    assert set(results.verdicts.baseline) == {"learner[fewer=none]"}
    assert set(results.comparison.remedy) == {"none", "AllKNN"}
