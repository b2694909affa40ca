import os

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot

from nodes.faults import Fault
from pipelines import load_model
from pipelines.export import export
from pipelines.export.sql import DIALECTS
from tests.pipelines.scoring.runs import AMOUNT, JOB, KINDS, TARGET, UNEXPORTABLE, Made, awkward, strange
from tests.pipelines.scoring.sas import run_data_step

TABLE = '새 "loans"; --\''


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def in_duckdb(path, frame, dialect="duckdb", **options):
    code = export(path, "sql", dialect, TABLE, **options)
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute(f"CREATE TABLE {quoted(TABLE)} AS FROM frame")
        return database.execute(code if dialect == "duckdb" else sqlglot.transpile(code, dialect, "duckdb")[0]).df()


def in_postgres(path, frame, **options):
    if not (url := os.environ.get("MINERFLOW_TEST_POSTGRES")):
        pytest.skip("no PostgreSQL: run the tests through .ci/postgres")
    import psycopg

    types = {"f": "double precision", "i": "integer", "M": "timestamp", "O": "text"}
    columns = ", ".join(f"{quoted(name)} {types[frame[name].dtype.kind]}" for name in frame)
    with psycopg.connect(url) as database, database.cursor() as cursor:
        cursor.execute(f"SET jit = off; CREATE TEMPORARY TABLE {quoted(TABLE)} ({columns})")
        with cursor.copy(f"COPY {quoted(TABLE)} FROM STDIN") as copy:
            for row in frame.astype(object).where(frame.notna(), None).itertuples(index=False):
                copy.write_row(row)
        cursor.execute(export(path, "sql", "postgres", TABLE, **options))
        return pd.DataFrame(cursor.fetchall(), columns=[column.name for column in cursor.description])


def in_sas(path, frame, **options):
    return run_data_step(export(path, "sas", table=TABLE, **options), frame)


ENGINES = pytest.mark.parametrize("engine", [in_duckdb, in_postgres, in_sas])


def assert_alike(got, wanted, name=""):
    assert list(got) == list(wanted), name
    for column in wanted:
        if wanted[column].dtype.kind == "f":
            np.testing.assert_allclose(got[column].astype(float), wanted[column], 1e-9, 1e-9, err_msg=name)
        else:
            assert got[column].astype("str").fillna("").tolist() == wanted[column].astype("str").fillna("").tolist(), (
                name
            )


@ENGINES
@pytest.mark.parametrize("kind", KINDS)
def test_exported_code_gives_what_score_does(made, kind, engine):
    frame, run = strange(), made(kind)
    for name in set(run.names) - set(UNEXPORTABLE):
        assert_alike(engine(run[name], frame, keep=["grade"]), load_model(run[name]).score(frame, ["grade"]), name)


@pytest.mark.parametrize("dialect", DIALECTS[2:])
def test_other_dialects_mean_the_same_when_read_back(binary, dialect):
    frame, path = strange(), binary["plain[decision=profit]"]
    assert_alike(in_duckdb(path, frame, dialect), load_model(path).score(frame))


NUMBER, TEXT = quoted(AMOUNT), quoted(JOB)
FORMULAS = [
    f'{NUMBER} / "select" + 1 / 2',
    f'ln(ratio) + sqrt({NUMBER}) - log10(ratio) * log2("select")',
    "ratio ** 0.5 + -ratio + exp(least(ratio, 3)) + power(0, -owner)",
    f'round(ratio, 1) + round({NUMBER}) % 7 + ceil(ratio) + abs(floor(ratio)) + "select" % owner',
    f"greatest(ratio, {NUMBER} / 3000, NULL) + coalesce(nullif(owner, 0), ratio, 7)",
    f"ratio > 0 AND NOT {NUMBER} <= 3000 OR {TEXT} IN ('사무직', 'x')",
    f'CASE WHEN {NUMBER} IS NULL THEN 1 WHEN "select" NOT BETWEEN 2 AND 4 THEN 2 WHEN ratio IS NOT NULL THEN 3 END',
    f"CASE owner WHEN 1 THEN upper(left({TEXT}, 2)) || 'it''s' ELSE if(ratio < 0, 'low', NULL) END",
    f"length(trim({TEXT})) + if(substr(lower({TEXT}), 2, 1) <> '무', 1, 0)",
    "date_diff('day', opened, DATE '2025-12-31') + year(opened) + month(opened) * day(opened) + hour(opened)",
    "isodow(opened)",
]
ONLY_SQL = [f"{TEXT} LIKE '%Neil%'", "sin(1 / owner)", "opened < DATE '2024-06-01'", f"replace({TEXT}, 'O', '0')"]


ONLY_DUCKDB = ["CAST(owner AS TEXT)", f"substr({TEXT}, -1)", "ratio // owner"]


def dated(frame):
    opened = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(len(frame)) * 31 % 9000, "h")
    return frame.assign(opened=opened.where(np.arange(len(frame)) % 9 > 0))


@pytest.fixture(scope="module")
def formulas(tmp_path_factory):
    nodes = {}
    for name, texts in {"shared": FORMULAS, "only_sql": ONLY_SQL, "only_duckdb": ONLY_DUCKDB}.items():
        columns = {f"f{number}": text for number, text in enumerate(texts)}
        nodes[f"make_{name}"] = {"type": "formula", "from": "split", "columns": columns}
        nodes[name] = {"type": "model", "ridge": 30}
    return Made.of(tmp_path_factory.mktemp("formulas"), dated(awkward()), TARGET, nodes)


@ENGINES
def test_formulas_keep_their_meaning(formulas, engine):
    frame = dated(awkward(150, seed=3))
    frame.loc[::11, ["ratio", "select", "owner"]] = np.nan
    for name in ["shared", "only_sql", "only_duckdb"][: 1 + [in_sas, in_postgres, in_duckdb].index(engine)]:
        assert_alike(engine(formulas[name], frame), load_model(formulas[name]).score(frame), name)


def test_a_formula_that_cannot_keep_its_meaning_is_refused(formulas):
    with pytest.raises(Fault, match="SAS has no match for"):
        export(formulas["only_sql"], "sas")
    with pytest.raises(Fault, match="other answers in postgres"):
        export(formulas["only_duckdb"], "sql", "postgres")


@ENGINES
def test_long_result_names_stay_distinct(tmp_path, engine):
    target = "아주" * 12
    frame = awkward(200).rename(columns={"grade": target}).assign(grade=1.0)
    path = Made.of(tmp_path, frame, target, {"plain": {"type": "model"}})["plain"]
    got, wanted = engine(path, frame), load_model(path).score(frame)
    assert len(set(got)) == len(list(wanted))
    assert_alike(got.set_axis(wanted.columns, axis=1), wanted)


def test_a_model_too_wide_for_postgres_is_refused(binary, monkeypatch):
    monkeypatch.setattr("pipelines.export.sql.MOST_COLUMNS", 8)
    with pytest.raises(Fault, match="PostgreSQL allows 8"):
        export(binary["neural"], "sql", "postgres")


@pytest.mark.parametrize("name", UNEXPORTABLE)
def test_other_models_are_refused(binary, name):
    with pytest.raises(Fault, match=r"cannot be exported\. Score with"):
        export(binary[name])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": "cobol"}, 'unknown language "cobol"'),
        ({"dialect": "postgress"}, 'Did you mean "postgres"'),
        ({"to": "sas", "dialect": "duckdb"}, "SQL only"),
        ({"table": "a..b"}, "not the name of a table"),
        ({"keep": ["_warn_"]}, "cannot keep _warn_"),
    ],
)
def test_bad_arguments_are_named(binary, options, message):
    with pytest.raises(Fault, match=message):
        export(binary["tree"], **options)
