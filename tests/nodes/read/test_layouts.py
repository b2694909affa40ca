"""Tables as people lay them out: merged cells, two header rows, subtotals, footers and stray cells."""

import openpyxl
import pandas as pd
import pytest

from nodes.faults import Fault

NAMES = ["region", "amount", "rate", "y"]
ROWS = [[region, 10 * n + 3, n / 8, n % 2] for n, region in enumerate(["east"] * 5 + ["서울"] * 4 + ["west"] * 6)]


@pytest.fixture(params=["xlsx", "csv"])
def laid_out(request, read, tmp_path):
    """What is read from these rows, in a worksheet and as Excel would save that as CSV."""

    def laid_out(rows, merged=(), **options):
        if request.param == "csv":
            cells = pd.DataFrame([dict(enumerate(row)) for row in rows], dtype=object)
            return read(cells.to_csv(index=False, header=False), **options)
        return read(workbook(tmp_path, rows, merged), **options)

    return laid_out


def workbook(folder, rows, merged=(), cells=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for span in merged:
        book.active.merge_cells(span)
    for place, value in (cells or {}).items():
        book.active[place] = value
    book.save(folder / "data.xlsx")
    return folder / "data.xlsx"


def assert_clean(frame, names=NAMES):
    assert (list(frame), frame.to_numpy().tolist()) == (names, ROWS)


def test_each_row_of_a_merged_range_has_its_value(read, tmp_path):
    rows = [[None, "Loans, 2024"], *([None, *row] for row in [NAMES, *ROWS])]
    assert_clean(read(workbook(tmp_path, rows, ["B1:E1", "B3:B7", "B8:B11", "B12:B17"])))


@pytest.mark.parametrize("options", [{}, {"target": "y"}])
def test_a_header_of_two_rows_gives_the_lower_names(laid_out, options):
    header = [["region", "Measures", None, "y"], [None, "amount", "rate", None]]
    assert_clean(laid_out([*header, *ROWS], ["A1:A2", "B1:C1", "D1:D2"], **options))
    header = [["region", "Measures", None, None], [None, "amount", "rate", "y"]]
    assert_clean(laid_out([*header, *ROWS], ["A1:A2", "B1:D1"], **options))


def test_lower_names_that_repeat_take_their_heading(laid_out):
    header = [["region", "2023", "2024", None], [None, "sales", "sales", "y"]]
    assert_clean(
        laid_out([*header, *ROWS], ["A1:A2", "C1:D1"], target="y"), ["region", "2023 sales", "2024 sales", "y"]
    )


def test_a_row_of_labels_under_the_names_is_no_record(laid_out):
    assert_clean(laid_out([NAMES, ["지역", "금액", "비율", "연체"], *ROWS], target="y"))


@pytest.mark.parametrize("label", ["{} Total", "소계", "{} 요약", "Total"])
def test_subtotals_are_as_totals(laid_out, label, said):
    rows = [NAMES]
    for region in ("east", "서울", "west"):
        some = [row for row in ROWS if row[0] == region]
        rows += [*some, [label.format(region), sum(row[1] for row in some), None, None]]
    rows.append(["Grand Total", 1095, None, None])
    with pytest.raises(Fault, match=r"row 6 looks like a row of totals.*`totals: skip`"):
        laid_out(rows)
    assert_clean(laid_out(rows, totals="skip"))
    assert "6, 11, 18, 19" in said()
    assert len(laid_out(rows, totals="keep")) == 19


def test_a_level_that_reads_like_a_total_is_a_level(laid_out):
    kinds = ["Partial", "Total", "Colgate Total", "Partial", "Total"] * 3
    assert (
        laid_out([NAMES, *([kind, *row[1:]] for kind, row in zip(kinds, ROWS, strict=True))]).region.tolist() == kinds
    )


def test_notes_below_the_table_are_no_records(laid_out, read, said):
    assert_clean(laid_out([NAMES, *ROWS, [], ["Source: the loan book"], ["※ 단위: 천원"]]))
    assert "Source: the loan book" in said()
    assert_clean(read(pd.DataFrame(ROWS, columns=NAMES).to_csv(index=False) + "\n(15 rows affected)\n"))
    with pytest.raises(Fault, match="line 3 has 1 value"):
        read("a,b,c\n1,2,3\nsee note\n4,5,6\n")


@pytest.mark.parametrize("cells", [{"XFD1048576": " "}, {"Z1048576": "old"}, {"B900000": "x"}, {"H3": "check this"}])
def test_a_stray_cell_changes_nothing_though_the_sheet_then_spans_billions_of_cells(read, tmp_path, cells):
    path = workbook(tmp_path, [NAMES, *ROWS], ["A2:A6"], cells)
    assert_clean(read(path))


def test_a_hidden_sheet_is_read_only_by_name(read, tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path, [NAMES, *ROWS]))
    hidden = book.create_sheet("old", 0)
    for row in [NAMES, *ROWS[:3]]:
        hidden.append(row)
    hidden.sheet_state, book.active = "hidden", 1
    book.save(tmp_path / "data.xlsx")
    assert_clean(read(tmp_path / "data.xlsx", target="y"))
    assert len(read(tmp_path / "data.xlsx", sheet="old")) == 3
