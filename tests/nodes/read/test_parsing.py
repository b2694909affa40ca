import numpy as np
import pandas as pd
import pytest

from nodes.faults import Fault


@pytest.fixture
def column(read):
    def column(*cells, separator=",", **options):
        lines = [f'k{separator}"{cell}"\n' for cell in cells]
        return read(f"key{separator}x\n" + "".join(lines), **options)["x"]

    return column


@pytest.mark.parametrize("mark", [".", "?", " ", "NA", "n/a", "NULL", "None", ".A", "#DIV/0!", "-", "inf", "1e999"])
@pytest.mark.parametrize("last", ["1234", "1,234"])
def test_a_mark_among_numbers_is_missing(column, mark, last):
    np.testing.assert_array_equal(column("1.5", mark, last), [1.5, np.nan, 1234])


def test_none_and_na_stay_levels_in_text(column):
    assert column("None", "NA", "?", "Mild", "").tolist()[:4] == ["None", "NA", "?", "Mild"]
    assert column("None", "").notna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("text", "number"),
    {
        "$1,200.50": 1200.5,
        "-$3": -3,
        "(1,200)": -1200,
        "1,200원": 1200,
        "\\1,200": 1200,
        "₩ 500": 500,
        "12.5%": 0.125,
        "１２.５": 12.5,
        "−4": -4,
        "+4": 4,
        "1\xa0234": 1234,
        "1.2E+3": 1200,
    }.items(),
)
def test_numbers_as_people_write_them(column, text, number):
    assert column(text, "0.5").tolist() == [number, 0.5]


@pytest.mark.parametrize(("text", "as_point", "as_comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_a_mark_that_may_set_off_thousands_is_not_guessed(column, text, as_point, as_comma):
    with pytest.raises(Fault, match=f'row 2 of "x" holds "{text}".*`decimal'):
        column("7", text, separator=";")
    for mark, value in {".": as_point, ",": as_comma}.items():
        assert column("7", text, separator=";", decimal=mark)[2] == value
        assert column(f"7{mark}5", text, separator=";")[2] == value


def test_stray_text_among_numbers_is_named_with_its_ways_out(column):
    cells = [*map(str, range(40)), "unknown", "-999"]
    with pytest.raises(Fault, match=r'row 41 of "x" holds "unknown".*`missing`.*`levels`'):
        column(*cells)
    assert column(*cells, missing=["unknown", "-999"]).isna().sum() == 2
    assert column(*cells, levels={"x": "nominal"})[41] == "unknown"
    assert column(*cells, reject=["x"])[41] == "unknown"


@pytest.mark.parametrize(
    ("cells", "notice"),
    [
        (["0", "1", "2", "3+"] * 5, "mix numbers"),
        ([*map(str, range(40)), *(f"A/{n}" for n in range(10))], "mix numbers"),
        (["12345", "01234"], "leading zeros"),
        (["9007199254740993", "9007199254740992"], "or length"),
    ],
)
def test_codes_and_mixed_levels_stay_text_and_say_so(column, said, cells, notice):
    assert column(*cells).tolist() == cells
    assert notice in said()


def test_levels_makes_padded_amounts_numbers(column):
    assert column("00120", "00005", levels={"x": "interval"}).tolist() == [120, 5]


DAYS = "2024-01-31|2024/1/31|2024. 1. 31.|2024년 1월 31일|31/01/2024|1/31/2024|1/31/24|31.01.2024|31JAN2024|31-Jan-24"
TIMES = (
    "2024-01-31T13:05:00|2024-01-31T13:05:00+09:00|2024-01-31 13:05:00Z|31JAN2024:13:05:00|1/31/2024 1:05 PM"
    "|2024-01-31 오후 1:05:00|January 31, 2024 13:05"
)


@pytest.mark.parametrize(
    ("text", "moment"),
    [(text, "2024-01-31") for text in DAYS.split("|")] + [(text, "2024-01-31 13:05") for text in TIMES.split("|")],
)
def test_dates_in_the_usual_spellings(column, text, moment):
    assert column(text, "NA").tolist() == [pd.Timestamp(moment), pd.NaT]


def test_levels_makes_dates_text(column):
    assert column("2024-01", "2024-02", levels={"x": "nominal"}).tolist() == ["2024-01", "2024-02"]


def test_day_or_month_first_is_not_guessed(column, read):
    with pytest.raises(Fault, match=r'row 2 of "x" holds "01/02/2024".*`dates: day_first` or `dates: month_first`'):
        column("01/01/2024", "01/02/2024")
    assert column("01/02/2024", dates="day_first")[1].month == 2
    assert column("01/02/2024", "01/13/2024")[1].month == 1
    assert column("24.01.15", dates="year_first")[1] == pd.Timestamp("2024-01-15")
    assert read("a,b\n01/02/2024,13/02/2024\n")["a"][1].month == 2
    with pytest.raises(Fault, match='row 3 of "x" holds "01/13/2024", where a date'):
        column("13/01/2024", "14/01/2024", "01/13/2024")
