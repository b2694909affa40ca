"""Each guess about which rows are one record, and how often it is wrong either way in seeded simulations."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, SMOTENC

from nodes.context import Context
from nodes.faults import Fault
from nodes.read.source import Source
from nodes.sample.partition import Partition
from nodes.table import Column
from tests import situations
from tests.tables import loans

SEEDS = range(10)
NATURAL = [
    situations.plain, situations.dormant, situations.wide_dormant, situations.risk_factors, situations.passengers,
    situations.survey, situations.scripted_fraud, situations.group_bookings, situations.merchants,
    situations.rare_flags,
]  # fmt: skip


def simulated(situation, seed=0, rows=4000):
    return situation(rows, np.random.default_rng(seed)).drop(columns="risk")


def split(frame, source=None, **options):
    context = Context()
    table = Source(**{"frame": frame, "target": "y"} | (source or {})).run(Context())
    return Partition(**options).run(context, table), " ".join(notice.text for notice in context.notices)


def rate(table):
    return table.target.prior[1] if table.target.prior else table.y.mean()


def crosses(table, key):
    return pd.Series(table.part).groupby(np.asarray(key)[table.origin]).nunique().max() > 1


def topped_up(frame, seed, times=4):
    events = frame[frame.y == 1]
    return pd.concat([frame, events.sample((times - 1) * len(events), replace=True, random_state=seed)])


@pytest.mark.parametrize("situation", NATURAL, ids=lambda each: each.__name__)
def test_a_natural_table_is_never_called_resampled_and_has_no_hidden_key_or_leak(situation):
    for seed in SEEDS:
        frame = simulated(situation, seed)
        table, notices = split(frame)
        assert (len(table), table.target.levels[1], table.keys) == (len(frame), "1", ())
        assert "oversampled" not in notices and "leak" not in notices


@pytest.mark.parametrize("situation", NATURAL[:6], ids=lambda each: each.__name__)
def test_common_patterns_leave_every_side_like_the_whole(situation):
    frame = simulated(situation)
    table, _ = split(frame)
    pattern = frame.drop(columns="y").value_counts(normalize=True).head(1)
    for side in range(3):
        there = frame[table.part == side].drop(columns="y")
        assert (there == list(pattern.index[0])).all(axis=1).mean() == pytest.approx(pattern.item(), abs=0.045)


@pytest.mark.parametrize("columns", [["ratio", "amount", "lines", "owner", "job"], ["ratio", "owner"]])
def test_a_real_record_copied_sixty_times_stays_whole(columns):
    for seed in SEEDS:
        frame = loans(1500, seed).rename(columns={"bad": "y"})[[*columns, "y"]]
        table, _ = split(pd.concat([frame, *[frame[:1]] * 60]), seed=seed)
        assert len({table.part[0], *table.part[1500:]}) == 1


def test_duplicates_group_never_parts_equal_rows():
    frame = simulated(situations.risk_factors)
    table, _ = split(frame, {"duplicates": "group"})
    assert not crosses(table, frame.drop(columns="y").astype(str).agg("".join, axis=1))


def test_a_pinned_record_takes_no_other_rows_place_in_training():
    frame = simulated(situations.dormant)
    table, notices = split(frame, {"duplicates": "group"})
    others = (frame.x4 == 1).to_numpy()
    assert "the figures are those of the other rows" in notices
    assert table.y[others & (table.part == 0)].mean() == pytest.approx(table.y[table.part == 1].mean(), abs=0.003)


@pytest.mark.parametrize("situation", [situations.plain, situations.dormant, situations.scripted_fraud])
@pytest.mark.parametrize("times", [2, 12])
def test_random_copies_are_always_found_and_the_rate_comes_back(situation, times):
    for seed in SEEDS:
        frame = simulated(situation, seed, 8000)
        table, notices = split(topped_up(frame, seed, times))
        assert "oversampled before" in notices
        assert rate(table) == pytest.approx(frame.y.mean(), rel=0.15)


@pytest.mark.parametrize("size", [3200, 2000])
def test_both_classes_drawn_with_replacement_give_back_the_rate_and_the_event(size):
    for seed in SEEDS:
        frame = loans(4000, seed).rename(columns={"bad": "y"})
        drawn = frame.groupby("y").sample(size, replace=True, random_state=seed)
        table, _ = split(drawn)
        assert (table.target.levels[1], rate(table)) == ("1", pytest.approx(0.2, rel=0.12))
        assert not crosses(table, drawn.index)


def test_repeats_in_the_common_class_do_not_flip_the_event():
    frame = simulated(situations.group_bookings)
    assert split(frame.assign(y=1 - frame.y))[0].target.levels[1] == "0"


@pytest.mark.parametrize("digits", [1, 6])
@pytest.mark.parametrize("share", [0.15, 1.0])
def test_smote_applied_elsewhere_stops_the_run_and_the_way_out_works(share, digits):
    for seed in SEEDS[:4]:
        frame = simulated(situations.plain, seed)
        x, y = SMOTE(sampling_strategy=share, random_state=seed).fit_resample(10 * frame.drop(columns="y"), frame.y)
        with pytest.raises(Fault, match=r'had SMOTE applied: .* level "1" .*`duplicates: group`'):
            split(x.round(digits).assign(y=y))
    assert len(split(x.assign(y=y), {"duplicates": "group"})[0]) == len(x)


def test_a_wider_class_in_two_rounded_inputs_is_not_taken_for_smote():
    for seed in SEEDS[:4]:
        rng = np.random.default_rng(seed)
        y = np.arange(900) < 250
        x = rng.normal(35, np.where(y, 20, 5)[:, None], (900, 2)).round(1)
        assert len(split(pd.DataFrame(x, columns=["a", "b"]).assign(y=y))[0]) == 900


def test_rows_that_are_collinear_by_nature_in_both_classes_are_let_through():
    rng = np.random.default_rng(0)
    loan, month = np.repeat(np.arange(300), 12), np.tile(np.arange(12), 300)
    start, slope = rng.normal(size=(2, 300, 3))
    frame = pd.DataFrame(start[loan] + 0.02 * month[:, None] * slope[loan], columns=list("abc"))
    assert len(split(frame.assign(customer_id=loan, y=loan % 5 == 0))[0]) == 3600


def test_equal_classes_with_no_prior_are_asked_about():
    frame = simulated(situations.plain, rows=20_000).groupby("y").head(800)
    assert "State the real event rate" in split(frame)[1]
    assert "State the real event rate" not in split(frame, {"event": "1", "prior": 0.05})[1]
    rng = np.random.default_rng(0)
    coins = [split(simulated(situations.plain, seed, 1000).assign(y=rng.random(1000) < 0.47))[1] for seed in SEEDS]
    assert sum("State the real event rate" in notices for notices in coins) <= 1


@pytest.mark.parametrize("name", ["customer_id", "patient_nbr", "account_no", "고객번호", "ref", None])
@pytest.mark.parametrize("months", [3, 24])
def test_one_persons_rows_stay_on_one_side_whatever_the_column_is_called(name, months):
    for seed in SEEDS[:4]:
        frame = situations.monthly(400 * months, np.random.default_rng(seed), months).drop(columns="risk")
        person = frame.pop("customer_id")
        table, _ = split(frame.assign(**{name: person}) if name else frame)
        assert not crosses(table, person)
        assert name not in table.inputs and {"x0", "x1", "x2", "x3"} <= set(table.inputs)


def test_a_hidden_key_that_the_flow_names_as_an_input_stays_one_and_still_links():
    frame = simulated(situations.unnamed_people)
    assert "name it under `input`" in split(frame)[1]
    table, _ = split(frame, {"input": "ref"})
    assert "ref" in table.inputs and not crosses(table, frame.ref)


def test_an_amount_that_settles_the_outcome_in_a_few_rows_is_no_key():
    rng, frame = np.random.default_rng(0), simulated(situations.plain, rows=8000)
    gain = np.where(rng.random(8000) < 0.1, rng.integers(1, 90, 8000), 0)
    assert split(frame.assign(gain=100 * gain, y=np.where(gain > 0, gain % 2, frame.y)))[0].keys == ()


def test_guessed_ids_never_chain_the_table_and_the_way_out_works():
    rng, frame = np.random.default_rng(0), simulated(situations.plain)
    frame = frame.assign(user_id=rng.integers(1500, size=4000), card_no=rng.integers(700, size=4000))
    frame = frame.assign(to_area_id=rng.integers(300, size=4000))
    table, notices = split(frame)
    assert (table.keys, table.columns["to_area_id"]) == (("user_id",), Column("input", "nominal", compared=True))
    assert 'Rows that share "card_no" may lie on two sides' in notices
    assert split(frame, {"id": "card_no"})[0].keys == ("card_no",)
    with pytest.raises(Fault, match="Take user_id, card_no out of `id` and `group`, and `reject` it"):
        split(frame, {"id": ["user_id", "card_no"]})
    assert split(frame, {"reject": ["user_id", "card_no"]})[0].keys == ()


def test_a_placeholder_in_a_guessed_id_links_nobody():
    frame = simulated(situations.plain).assign(customer_id=np.where(np.arange(4000) < 1500, 0, np.arange(4000) // 2))
    table, _ = split(frame)
    assert set(table.part[:1500]) == {0, 1, 2} and (table.part[1500::2] == table.part[1501::2]).all()


def test_distinct_rows_with_many_gaps_are_not_copies_behind_a_mask():
    frame = simulated(situations.plain)[["x0", "x1", "y"]].assign(kind=lambda rows: np.sign(rows.x0))
    assert len(split(frame.assign(x1=frame.x1.where(frame.y == 0)))[0]) == 4000


@pytest.mark.parametrize(("file", "target"), [("hmeq.csv", "BAD"), ("Telco-Customer-Churn.csv", "Churn")])
def test_rejecting_a_column_hardly_moves_a_row(public, file, target):
    frame = pd.read_csv(public / file)
    sides = split(frame, {"target": target})[0].part
    for name in frame.columns.drop(target):
        assert np.mean(split(frame, {"target": target, "reject": name})[0].part != sides) < 0.02


@pytest.mark.parametrize(("file", "target", "event"), [("hmeq.csv", "BAD", 1), ("bank-full.csv", "y", "yes")])
def test_public_tables_are_called_resampled_when_they_were_and_only_then(public, file, target, event):
    frame = pd.read_csv(public / file, sep=None, engine="python")
    frame = frame.assign(y=(frame.pop(target) == event).astype(int))
    assert "oversampled" not in split(frame)[1]
    assert rate(split(topped_up(frame, 0))[0]) == pytest.approx(frame.y.mean(), rel=0.01)
    filled = frame.fillna(frame.mean(numeric_only=True)).fillna("none")
    x, y = SMOTENC(list(filled.select_dtypes("str")), sampling_strategy=0.4, random_state=0).fit_resample(
        filled.drop(columns="y"), filled.y
    )
    with pytest.raises(Fault, match="had SMOTE applied"):
        split(x.assign(y=y))
