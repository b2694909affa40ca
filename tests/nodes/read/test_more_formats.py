import gzip
import pickle
import tarfile
import zipfile

import pandas as pd
import pyreadstat
import pytest

from nodes.faults import Fault
from pipelines import run
from tests.tables import loans

KOREAN = ["서울", "똠방", "부산"]  # the second is in CP949, and not in EUC-KR


@pytest.fixture(params=[5, 8])
def xport(request, tmp_path):
    def xport(frame, name="LOANS"):
        pyreadstat.write_xport(frame, tmp_path / "data.xpt", table_name=name, file_format_version=request.param)
        return (tmp_path / "data.xpt").read_bytes()

    return xport


def test_a_cut_off_xport_file_is_refused(read, xport):
    whole = xport(pd.DataFrame({"a": range(300), "b": 1.5, "c": "seven.."}))
    assert len(read(whole)) == 300
    for size in (len(whole) - 7, len(whole) - 80, len(whole) - 800, 700, 720):
        with pytest.raises(Fault, match="cut off"):
            read(whole[:size])


def test_each_member_of_an_xport_file_is_a_table_of_its_own(read, xport):
    both = xport(pd.DataFrame({"a": [1.0, 2.0]}), "FIRST") + xport(pd.DataFrame({"b": range(40)}), "SECOND")[240:]
    with pytest.raises(Fault, match="`sheet`: FIRST, SECOND"):
        read(both)
    assert read(both, sheet="first").a.tolist() == [1, 2]
    assert read(both, sheet="second").b.tolist() == list(range(40))


@pytest.mark.parametrize("encoding", [None, "cp949", "EUC-KR", "ms949", "UHC", "ks_c_5601-1987", "windows-949"])
def test_korean_xport_and_text_are_read_under_any_name_of_the_encoding(read, xport, encoding):
    data = xport(pd.DataFrame({"c": ["@AAA", "@BBB", "@CCC"]}))
    for stand_in, word in zip([b"@AAA", b"@BBB", b"@CCC"], KOREAN, strict=True):
        data = data.replace(stand_in, word.encode("cp949"))
    assert read(data, encoding=encoding).c.tolist() == KOREAN
    assert read("\n".join(["지역", *KOREAN]).encode("cp949"), encoding=encoding)["지역"].tolist() == KOREAN


def test_a_sas_file_labelled_euc_kr_is_read_as_cp949(read, public):
    data = bytearray((public / "sas_formats" / "productsales.sas7bdat").read_bytes())
    data[70] = 140  # SAS's number for EUC-KR
    countries = read(bytes(data).replace(b"CANADA", "똠방각".encode("cp949"))).COUNTRY
    assert "똠방각" in set(countries)


@pytest.mark.parametrize(
    ("words", "encoding"),
    [(["Master’s"], "cp1252"), (["Zürich", "São Paulo"], "cp1252"), (["남"], "cp949"), (["€12"], "utf-8")],
)
def test_a_few_words_in_a_long_file_settle_its_encoding(read, words, encoding):
    text = "x,c\n" + "1.5,School\n" * 500 + "".join(f"2.5,{word}\n" for word in words)
    assert read(text.encode(encoding)).c.tolist()[500:] == words


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_labels_name_columns_and_codes(read, tmp_path, context, kind):
    frame = pd.DataFrame({"sex": [1, 2, 1, 2, 1], "scale": [1, 2, 3, 4, 5]})
    values = {"sex": {1: "남", 2: "여"}, "scale": {1: "poor", 5: "good"}}
    write = getattr(pyreadstat, f"write_{kind}")
    write(frame, tmp_path / "data", column_labels=["성별", "Rating"], variable_value_labels=values)
    got = read(tmp_path / "data")
    assert (got.sex.tolist(), got.scale.tolist()) == (list("남여남여남"), [1, 2, 3, 4, 5])
    assert context.tables["Columns"]["label"].tolist() == ["성별", "Rating"]


def test_arff_has_quotes_gaps_nominal_numbers_and_sparse_rows(read):
    header = (
        "% a note\n@RELATION r\n@attribute 'loan amount' real\n@attribute k {1,2}\n@attribute job {a,'b, c'}\n@data\n"
    )
    got = read(gzip.compress(f"{header}1.5, 2, 'b, c'\n% between\n?,1,?\n{{0 7, 2 'b, c'}}\n{{}}\n".encode()))
    assert got["loan amount"].fillna(-1).tolist() == [1.5, -1, 7, 0]
    assert got.k.tolist() == ["2", "1", "1", "1"]
    assert got.job.astype("str").fillna("").tolist() == ["b, c", "", "b, c", "a"]


@pytest.mark.parametrize("form", ["{}\n{}\n", "[\n {},\n {}\n]"])
def test_json_records_need_not_share_keys(read, form):
    got = read(form.format('{"a": 1.125, "home": {"city": "서울"}}', '{"b": true, "a": null}'))
    assert got.astype("str").fillna("").to_dict("list") == {
        "a": ["1.125", ""],
        "home.city": ["서울", ""],
        "b": ["", "True"],
    }


def test_a_folder_or_a_pattern_is_one_table(read, tmp_path):
    frame = pd.DataFrame({"x": [1.5, 2, 3, 4], "year": [2023, 2023, 2024, 2024], "c": list("pqrs")})
    frame.to_parquet(tmp_path / "parts", partition_cols=["year"])
    assert read(tmp_path / "parts").to_dict("list") == frame.to_dict("list")
    frame[:2].to_csv(tmp_path / "m1.csv", index=False)
    frame[2:].iloc[:, ::-1].to_parquet(tmp_path / "m2.parquet")
    assert read(tmp_path / "m?.*").to_dict("list") == frame.to_dict("list")
    frame[["x", "c"]].to_csv(tmp_path / "m3.csv", index=False)
    with pytest.raises(Fault, match=r'in "m3\.csv": its columns differ .* year'):
        read(tmp_path / "m?.*")


def test_a_new_file_in_the_folder_is_noticed_by_the_cache(tmp_path):
    (tmp_path / "months").mkdir()
    nodes = {"data": {"type": "source", "path": str(tmp_path / "months"), "target": "bad"}}
    for month in (1, 2):
        loans(100, seed=month).to_csv(tmp_path / "months" / f"{month}.csv", index=False)
        assert run({"nodes": nodes}, tmp_path / "out").counts.rows.sum() == 100 * month


def test_what_is_not_read_is_named_for_what_it_is(read, tmp_path):
    loans(20).to_parquet(tmp_path / "inner.parquet")
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as tar, zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        tar.add(tmp_path / "inner.parquet", "inner.parquet")
        archive.write(tmp_path / "inner.parquet", "inner.parquet")
    for content, named in [
        (pickle.dumps(loans(5)), "a Python pickle"),
        (b"%PDF-1.7\n", "a PDF document"),
        ("<html><table><tr><td>금액</td></tr></table>", "a web page"),
        (b"**COMPRESSED** " * 5, "PROC CIMPORT"),
        (tmp_path / "a.tar.gz", "a tar archive"),
        (tmp_path / "a.zip", "a compressed Parquet file"),
    ]:
        with pytest.raises(Fault, match=named):
            read(content)
