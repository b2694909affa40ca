"""Codes, units, booleans, dates and targets as people spell them."""

import numpy as np
import pandas as pd
import pytest

from nodes.context import Context
from nodes.faults import Fault
from nodes.read.source import Source


def table_with(name, cells, **options):
    """These cells, repeated to 600 rows of text."""
    frame = pd.DataFrame({name: np.resize(cells, 600), "other": np.arange(600) % 7})
    return Source(frame=frame, **options).run(Context())


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("diag", [*map(str, range(300, 490)), "250.83", "250.8", "V57", "E885"]),
        ("stock", [*map(str, range(21000, 21280)), *(f"8512{n}{letter}" for n, letter in enumerate("ABCDEF"))]),
        ("zip", [f"{n}xx" for n in range(250, 300)]),
        ("line", ["1호선", "2호선", "3호선"]),
        ("icd_code", ["250.1", "250.10", "401.9"]),
    ],
)
def test_codes_keep_their_text(name, cells):
    table = table_with(name, cells)
    assert name in table.inputs and table[name][: len(cells)].tolist() == cells


def test_a_slip_among_amounts_is_no_code():
    with pytest.raises(Fault, match='"1O5", where a number is expected'):
        table_with("amount", [*map(str, range(100, 699)), "1O5"])


@pytest.mark.parametrize(
    ("name", "values", "level"),
    [
        ("flight number", range(1001, 1100), "nominal"),
        ("Postal", range(10001, 10100), "nominal"),
        ("icd code", [250.83, 401.9, 428], "nominal"),
        ("child number", range(6), "interval"),
        ("number of calls", range(200, 300), "interval"),
    ],
)
def test_the_number_of_something_is_a_code_and_a_count_is_not(name, values, level):
    assert table_with(name, list(values)).columns[name].level == level


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["46세", "43세", "7세", "?"], [46, 43, 7, np.nan]),
        (["1 year", "2 years", "10 years"], [1, 2, 10]),
        (["1,200 km", "0", "2.5km", "30 km"], [1200, 0, 2.5, 30]),
        ([f"{n} bhp" for n in range(50, 90)], list(range(50, 90))),
    ],
)
def test_numbers_with_one_unit_are_numbers(cells, numbers):
    np.testing.assert_array_equal(table_with("x", cells)["x"][: len(cells)], numbers)


def test_two_units_and_a_target_of_classes_stay_text():
    assert table_with("x", ["3 kg", "5 lb", "7 kg"]).is_category("x")
    assert table_with("y", ["1년", "2년", "3년"], target="y").target.levels == ("1년", "2년", "3년")


@pytest.mark.parametrize(
    ("cell", "date"),
    [
        ("Sep-88", "1988-09-01"),
        ("SEP15", "2015-09-01"),
        ("2018-04-03 15시", "2018-04-03 15:00"),
        ("2015-07-03_10시", "2015-07-03 10:00"),
        ("2018년 4월 3일 오후 3시 5분 7초", "2018-04-03 15:05:07"),
    ],
)
def test_more_spellings_of_dates(cell, date):
    assert table_with("when", [cell]).raw["when"].iloc[0] == pd.Timestamp(date)


def test_times_in_several_zones_are_put_on_one_clock():
    cells = ["2024-03-01T09:00:00+09:00", "2024-03-01T00:00:00Z", "2024-03-01 09:00 KST"]
    assert set(table_with("when", cells).raw["when"].dt.hour) == {9}
    assert set(table_with("when", cells, time_zones={"when": "America/New_York"}).raw["when"].dt.hour) == {19}


def test_the_spellings_of_a_boolean_merge_and_letter_codes_do_not():
    assert table_with("x", ["TRUE", "true", "1", "False", "F"])["x"][:5].tolist() == ["TRUE"] * 3 + ["False"] * 2
    assert len(table_with("x", ["T", "F", "N"])["x"].categories) == 3


@pytest.mark.parametrize(
    ("cells", "options", "levels", "counts"),
    [
        (["Yes", "yes", "No", "No", "No", "NA"], {"event": "Yes"}, ("No", "Yes"), [300, 200]),
        (["bad", "Bad", "good", "GOOD", "fair", "?"], {}, ("Bad", "GOOD", "fair"), [200, 200, 100]),
        (["bad", "Bad", "good", "fair", "fair", "null"], {"event": "bad"}, ("not Bad", "Bad"), [300, 200]),
        (["None", "Mild", "Severe"], {}, ("Mild", "None", "Severe"), [200, 200, 200]),
        (["True", "False", "False", "None"], {"event": "1"}, ("False", "True"), [300, 150]),
        (["EU", "EU", "NA"], {}, ("EU", "NA"), [400, 200]),
    ],
)
def test_a_targets_spellings_merge_and_its_marks_are_missing(cells, options, levels, counts):
    table = table_with("y", cells, target="y", **options)
    assert (table.target.levels, np.bincount(table.y).tolist()) == (levels, counts)
