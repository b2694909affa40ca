import bz2
import csv
import gzip
import io
import lzma
import unicodedata
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodes.context import Context
from nodes.faults import Fault
from nodes.read.options import ReadOptions
from nodes.read.reading import read_chunks

CLEAN = "id,지역,amount,bad\n001,서울,1200.5,1\n002,부산,35000,0\n003,서울,,0\n004,대구,7.25,1\n"
LINES = CLEAN.splitlines()


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ["cp949", "utf-8-sig", "utf-16"]},
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Excel's unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "macOS": unicodedata.normalize("NFD", CLEAN),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "Ctrl-Z": CLEAN + "\x1a",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200").replace("35000", "35.000"),
    "quoted thousands": CLEAN.replace("1200.5", '"1,200.5"').replace("35000", '"35,000"'),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",.,").replace(",", "  "),
    "title": 'Loans, "all" of them\nTarget,bad\n\n' + CLEAN,
    "title in cells": "Loans,,,\n,,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("002", "\n,,,\n  \n002") + ",,,\n\n",
    "stray spaces": CLEAN.replace(",", " , "),
    "space before quotes": "\n".join(", ".join(f'"{cell}"' for cell in line.split(",")) for line in LINES),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below": CLEAN.replace("\n", ",\n").replace("bad,", "bad"),
    "trailing separator above": CLEAN.replace("bad", "bad,"),
    "zip": zipped(**{"loans.csv": CLEAN, "__MACOSX/._loans.csv": "x"}),
    **{each.__name__: each.compress(CLEAN.encode()) for each in [gzip, bz2, lzma]},
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_reads_alike_however_it_was_saved(read, way):
    expected = {
        "id": pd.Categorical(["001", "002", "003", "004"]),
        "지역": pd.Categorical(["서울", "부산", "서울", "대구"]),
        "amount": [1200.5, 35000, None, 7.25],
        "bad": [1.0, 0, 0, 1],
    }
    pd.testing.assert_frame_equal(read(SAVED[way], target="BAD"), pd.DataFrame(expected, range(1, 5)))


@pytest.mark.parametrize(
    ("content", "message", "options", "amounts"),
    [
        (CLEAN + "005,서울,1,200,1\n", "line 6 has 5 value.*`ragged: skip`", {"ragged": "skip"}, 4),
        (CLEAN + "005,서울,9\n", "line 6 has 3 value.*`ragged: fit`", {"ragged": "fit"}, 5),
        (CLEAN + "합계,,36207.75,2\n", "row 5 looks like.*`totals: skip`", {"totals": "skip"}, 4),
        (CLEAN.replace("001", "Total"), "row 1 looks like.*`totals: keep`", {"totals": "keep"}, 4),
        (CLEAN.replace("id", "AMOUNT"), "column 3 repeats.*`repeated_names", {"repeated_names": "number"}, 4),
        ("\n".join(LINES[1:]), "no header: line 1.*`columns`", {"columns": LINES[0].split(",")}, 4),
        (CLEAN.replace("부산", '"부산').replace("대구", '대구"'), "line 3 opens a quote", {"ragged": "fit"}, 2),
        (CLEAN.encode("utf-16-le"), "`encoding`", {"encoding": "utf-16-le"}, 4),
        (zipped(a=CLEAN, b="x"), "several files.*`sheet`: a, b", {"sheet": "a"}, 4),
    ],
    ids=range(9),
)
def test_what_is_ambiguous_names_its_row_and_the_option_that_settles_it(read, content, message, options, amounts):
    with pytest.raises(Fault, match=message):
        read(content)
    assert len(read(content, **options)) == amounts


def test_rows_that_are_left_out_are_counted(read, said):
    read(CLEAN + ",,,\nSource: the bank\nTotal,,1,2\n", ragged="skip", totals="skip")
    for text in ["1 empty row", "1 ragged row(s) were left out. The first is on line 7", "totals were left out: 5."]:
        assert text in said()


def test_totals_are_known_by_their_sums_and_not_by_a_common_level(read):
    rows = "".join(f"{['Total', 'Part'][row % 2]},{row},{row * 1.5}\n" for row in range(9))
    assert len(read("cover,a,b\n" + rows)) == 9
    with pytest.raises(Fault, match=r"row 10 .* the sums of a, b"):
        read("cover,a,b\n" + rows + ",36,54\n")


def test_an_unclosed_quote_in_the_last_column_loses_no_rows(read):
    with pytest.raises(Fault, match="line 3 opens a quote"):
        read('a,b,c\n1,2,x\n3,4,"y\n5,6,z\n7,8,z\n')


def test_columns_with_header_replace_its_names(read):
    assert list(read(CLEAN, columns=list("abcd"), header=1)) == list("abcd")
    assert len(read(CLEAN, columns=LINES[0].split(","))) == 4
    with pytest.raises(Fault, match="lists 2 names, and the table has 4"):
        read(CLEAN, columns=["a", "b"])


def test_korean_far_below_the_top_decides_the_encoding(read, said, monkeypatch):
    monkeypatch.setattr("nodes.read.text.PIECE", 64)
    assert read(("a,b\n" + "1,x\n" * 100 + "2,서울\n").encode("cp949"))["b"].iloc[-1] == "서울"
    assert "cp949" in said()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        ("a,b\n", "no rows"),
        (bytes(range(256)) * 9, "not a table"),
        (zipped(a=CLEAN)[:60], "cannot read"),
    ],
    ids=range(4),
)
def test_what_is_no_table_gets_a_message(read, content, message):
    with pytest.raises(Fault, match=message):
        read(content)


def test_a_line_without_end_is_refused(read, monkeypatch):
    monkeypatch.setattr("nodes.read.text.PIECE", 64)
    with pytest.raises(Fault, match="a line of over"):
        read("a" * 1000)


@settings(max_examples=100)
@given(
    rows=st.lists(st.tuples(*[st.text('ab가,;"\n', max_size=5).map("x{}x".format)] * 3), min_size=1, max_size=30),
    piece=st.integers(80, 200),
    encoding=st.sampled_from(["utf-8", "utf-16", "cp949"]),
    ending=st.sampled_from(["\n", "\r\n"]),
)
def test_any_text_comes_back_as_written_wherever_the_pieces_end(tmp_path, monkeypatch, rows, piece, encoding, ending):
    monkeypatch.setattr("nodes.read.text.PIECE", piece)
    with (path := tmp_path / "data.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, lineterminator=ending).writerows([("p", "q", "r"), *rows])
    chunks = read_chunks(ReadOptions(path=str(path), encoding=encoding, ragged="fit"), Context(), dict.fromkeys("pqr"))
    assert list(pd.concat(chunks).itertuples(index=False, name=None)) == rows
