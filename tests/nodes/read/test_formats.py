import datetime
import decimal
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import sqlalchemy
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from nodes.context import Context
from nodes.faults import Fault
from nodes.read import sheet, statistical, typed
from nodes.read.options import ReadOptions
from nodes.read.reading import read_chunks
from nodes.read.source import Source
from pipelines import run
from tests.formats import WRITERS
from tests.tables import loans


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    frame = loans(60).assign(opened=pd.date_range("2024-01-01", periods=60, freq="31h"))
    folder = tmp_path_factory.mktemp("자료")
    for kind, write in WRITERS.items():
        write(frame, folder / f"대출.{kind}")
    return {kind: folder / f"대출.{kind}" for kind in WRITERS}


def test_hmeq_gives_one_comparison_in_every_format(public, tmp_path):
    frame = pd.read_csv(public / "hmeq.csv")
    for kind in ["xlsx", "parquet", "db"]:
        WRITERS[kind](frame, tmp_path / f"hmeq.{kind}")
    inputs = [{"path": str(path)} for path in [public / "hmeq.csv", public / "hmeq.sas7bdat", *tmp_path.iterdir()]]
    inputs.append({"url": f"sqlite:///{tmp_path / 'hmeq.db'}", "query": "select * from loans"})
    rest = {
        "split": {"type": "partition"},
        "fit": {"type": "model", "vary": {"method": ["regression", "tree"]}},
        "compare": {"type": "assess"},
    }
    first, *others = (
        run({"nodes": {"data": {"type": "source", "target": "BAD", **each}, **rest}}, tmp_path / "out").comparison
        for each in inputs
    )
    assert len(others) == 5
    for other in others:
        pd.testing.assert_frame_equal(other, first, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "expected"),
    [(f"test{number}.sas7bdat", "test_sas7bdat_1") for number in (1, 2, 3)]
    + [("missing_test.sas7bdat", "missing_unformatted")]
    + [(name, name.split(".")[0]) for name in ["datetime.sas7bdat", "productsales.sas7bdat", "SSHSV1_A.xpt"]],
)
def test_sas_files_equal_their_expected_tables(public, read, monkeypatch, name, expected):
    monkeypatch.setattr(statistical, "BLOCK_CELLS", 700)
    got, expected = read(public / "sas_formats" / name), pd.read_csv(public / "sas_formats" / f"{expected}.csv")
    assert (list(got), len(got)) == (list(expected), len(expected))
    for column, values in expected.set_axis(got.index).items():
        if got[column].dtype.kind == "M":
            # One of the files holds SAS's day numbers; a double holds 2262 to within 2 microseconds.
            days = {"unit": "D", "origin": "1960-01-01"} if values.dtype.kind in "if" else {}
            values = pd.to_datetime(values, **days).dt.as_unit("us")
            assert got[column].isna().equals(values.isna())
            assert (got[column] - values).abs().max() <= pd.Timedelta(2, "us")
        else:
            pd.testing.assert_series_equal(got[column].astype(values.dtype), values)


def test_sas_labels_are_shown(public, read, context):
    read(public / "sas_formats" / "SSHSV1_A.xpt")
    assert context.tables["Columns"]["label"].tolist() == ["Respondent sequence number", "Herpes I"]


@pytest.mark.parametrize("kind", WRITERS)
def test_chunks_of_any_size_equal_the_whole_in_every_format(files, read, monkeypatch, kind):
    whole = read(files["csv"])
    for module in (statistical, sheet, typed):
        monkeypatch.setattr(module, "BLOCK_CELLS", 90)
    storage = {"job": "text", "opened": "date", "amount": "number", "bad": "number"}
    for rows in (1, 7, 60, None):
        chunks = list(read_chunks(ReadOptions(path=str(files[kind])), Context(), storage, rows=rows))
        assert max(map(len, chunks)) == (rows or 60)
        joined = pd.concat(chunks).astype({"job": "str"})
        pd.testing.assert_frame_equal(joined, whole[list(storage)].astype({"job": "str"}))


@pytest.mark.parametrize("rows", [1, 2, 100])
def test_a_chunk_is_read_by_what_the_whole_file_shows(tmp_path, rows):
    (path := tmp_path / "new.csv").write_text("Day;Amount;id\n01/02/2024;1.234;007\n13/02/2024;7,5;8\n")
    storage = {"day": "date", "amount": "number", "id": None, "bad": "text"}
    frame = pd.concat(read_chunks(ReadOptions(path=str(path)), Context(), storage, ["bad"], rows=rows))
    assert frame.loc[1].to_dict() == {"day": pd.Timestamp("2024-02-01"), "amount": 1234, "id": "007"}


@pytest.mark.parametrize("header", ["", "B,A\n"])
def test_remembered_names_serve_only_a_file_without_a_header(tmp_path, header):
    (path := tmp_path / "new.csv").write_text(header + "1,-9\n")
    remembered = ReadOptions(path="old.csv", columns=["a", "b"], missing=["-9"], ragged="skip").saved_options
    [frame] = read_chunks(ReadOptions(path=str(path)), Context(), {"a": "number", "b": "number"}, remembered=remembered)
    np.testing.assert_array_equal(frame.loc[1], [np.nan, 1] if header else [1, np.nan])


def test_the_sheet_with_the_target_is_read_wherever_its_table_stands(read, said, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes", "none"])
    rows = [["Loans"], [], ["id", "amount", "bad"], ["01", 1.5, 1], [], ["02", "1,200", 0], ["03", "#N/A", 0]]
    page = book.create_sheet("2024")
    for row in [[], *rows]:
        page.append([None, *row])
    book.save(path := tmp_path / "book.xlsx")
    for options in [{"target": "bad"}, {"sheet": "2024"}, {"sheet": "2024", "header": 4}]:
        np.testing.assert_array_equal(read(path, **options)["amount"], [1.5, 1200, np.nan])
    assert 'The sheet "2024" was read' in said()
    with pytest.raises(Fault, match='Did you mean "2024"'):
        read(path, sheet="2025")
    with pytest.raises(Fault, match="`delimiter` does not apply"):
        read(path, delimiter=";")


def test_a_frame_of_any_types_is_read_and_left_as_it_was():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None], "Int64"),
            "flag": [True, False],
            "code": pd.Categorical([10, 20]),
            "mixed": [1.5, " "],
            "money": [decimal.Decimal("1.10"), None],
            "day": [datetime.date(2024, 1, 31), None],
            "zoned": pd.to_datetime(["2024-01-31 09:00", None]).tz_localize("Asia/Seoul"),
            "long": [2**53 + 1, 1],
            "lists": [[1], []],
            7: [None, None],
        },
        pd.Index(["a", "b"], name="key"),
    )
    before, raw = frame.copy(), Source(frame=frame).run(Context()).raw
    day, time = pd.Timestamp("2024-01-31"), pd.Timestamp("2024-01-31 09:00")
    assert raw.loc[1].tolist()[:-1] == ["a", 1, "True", "10", 1.5, 1.1, day, time, str(2**53 + 1), "[1]"]
    assert raw.columns[raw.loc[2].isna()].tolist() == ["count", "mixed", "money", "day", "zoned", "7"]
    pd.testing.assert_frame_equal(frame, before)


def test_parquet_of_unusual_types(read, tmp_path):
    columns = {
        "half": pa.array([np.float16(1.5)]),
        "view": pa.array(["x"], pa.string_view()),
        "bytes": pa.array([b"\xff"]),
        "clock": pa.array([datetime.time(1, 2)]),
        "struct": pa.array([{"a": 1}]),
    }
    pyarrow.parquet.write_table(pa.table(columns), path := tmp_path / "odd.parquet")
    assert read(path).loc[1].tolist() == [1.5, "x", "b'\\xff'", "01:02:00", "{'a': 1}"]


def test_a_query_cannot_change_the_database(files, read):
    for options in [{"path": str(files["db"])}, {"url": f"sqlite:///{files['db']}"}]:
        with pytest.raises(Fault, match="the database answered"):
            Source(query="with x as (select 1) delete from loans returning *", **options).run(Context())
    with pytest.raises(ValidationError, match="must start with SELECT"):
        read(files["db"], query="drop table loans")
    assert len(read(files["db"], query="select * from loans where job like '%' or job is null")) == 60


def test_a_server_is_read_through_sqlalchemy(files, read, monkeypatch):
    engine = sqlalchemy.create_engine(f"sqlite:///{files['db']}", poolclass=sqlalchemy.NullPool)
    monkeypatch.setattr(sqlalchemy, "create_engine", lambda address, **options: engine)
    source = Source(url="postgresql://kim@db.invalid/loans", query="select * from loans")
    pd.testing.assert_frame_equal(source.run(Context()).raw, read(files["csv"]))


def test_the_password_comes_from_the_environment_and_is_in_no_message(monkeypatch):
    def refuse(address, **options):
        raise sqlalchemy.exc.OperationalError("", {}, Exception(f"wrong password {address.password}"))

    monkeypatch.setattr(sqlalchemy, "create_engine", refuse)
    source = Source(url="postgresql://kim@db.invalid/loans", query="select 1", password_env="LOANS_PASSWORD")
    with pytest.raises(Fault, match="LOANS_PASSWORD is not set"):
        source.column_names()
    monkeypatch.setenv("LOANS_PASSWORD", "s3cret")
    with pytest.raises(Fault, match=r"wrong password \*\*\*$"):
        source.column_names()
    with pytest.raises(Fault, match="password_env") as refusal:
        run({"nodes": {"data": {"type": "source", "url": "postgresql://kim:s3cret@db.invalid/a", "query": "select 1"}}})
    assert "s3cret" not in str(refusal.value)


def test_a_misspelt_file_gets_the_nearest_name(files, read):
    with pytest.raises(Fault, match=r'Did you mean "대출\.csv"'):
        read(files["csv"].with_suffix(".csvv"))


def reads_or_refuses(path):
    """Anything but a Fault fails the test."""
    for options in [{}, {"target": "bad", "ragged": "fit", "totals": "skip", "repeated_names": "number"}]:
        with suppress(Fault):
            source = Source(path=str(path), **options)
            names, table = source.column_names(), source.run(Context())
            assert len(table) and set(table.raw) <= set(names)


CELLS = ["", " ", "bad", "x", "1", "0", "007", "1,5", "1.234", "NA", "1e400", "Total", '"', "01/02/03", "2024-01-31"]
CELLS += ["9999-12-31 24:00", "\x00", "가", "(5%)", "\ufeff", "-", "1" * 30, "\r", "column_2", "2024-13"]


@settings(max_examples=300)
@given(
    st.binary(max_size=200)
    | st.builds(
        lambda rows, separator, encoding: "\n".join(map(separator.join, [["a", "bad", "c"], *rows])).encode(encoding),
        st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=4), max_size=8),
        st.sampled_from(",;\t"),
        st.sampled_from(["utf-8", "utf-16"]),
    )
)
def test_no_bytes_give_a_traceback(tmp_path, content):
    (path := tmp_path / "data").write_bytes(content)
    reads_or_refuses(path)


@settings(max_examples=150)
@given(st.sampled_from(sorted(set(WRITERS) - {"folder"})), st.floats(0, 1), st.binary(max_size=8), st.booleans())
def test_no_damage_to_a_file_gives_a_traceback(files, tmp_path, kind, where, damage, cut):
    content = files[kind].read_bytes()
    place = int(where * len(content))
    (path := tmp_path / "data").write_bytes(content[:place] + damage + (b"" if cut else content[place + len(damage) :]))
    reads_or_refuses(path)
