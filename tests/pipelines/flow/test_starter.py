import numpy as np
import pandas as pd
import pytest
import yaml

from nodes.faults import Fault
from pipelines import run
from pipelines.execution.runner import run_in_memory
from pipelines.flow.starter import starter_flow
from tests.tables import loans


def started(data, target, folder, **options):
    folder.mkdir(exist_ok=True)
    (folder / "flow.yaml").write_text(starter_flow(data, target, folder, options), encoding="utf-8")
    return folder / "flow.yaml"


@pytest.mark.parametrize(
    ("name", "target", "width"),
    [
        ("Telco-Customer-Churn.csv", "Churn", 0),
        ("korean/crime_in_seoul.csv", "절도 발생", 0),
        ("haberman.csv", "c4", 4),
        ("ecoli.csv", "c8", 8),
        ("horse-colic.csv", "c23", 28),
    ],
)
def test_the_flow_for_a_public_table_runs_untouched(public, tmp_path, name, target, width):
    options = {"columns": [f"c{place + 1}" for place in range(width)]} if width else {}
    assert len(run_in_memory(started(public / name, target, tmp_path, **options)).candidates) == 3


def test_korean_names_and_awkward_text_survive_to_the_results(tmp_path):
    frame = loans(1200, rate=0.1).rename(columns={"bad": "연체: 여부", "ratio": "비율 (%)", "job": "#직업, {a}"})
    frame["연체: 여부"] = frame["연체: 여부"].map({0: "정상", 1: "=불량"})
    (tmp_path / "자료 1").mkdir()
    frame.assign(고객번호=range(1200)).to_csv(data := tmp_path / "자료 1" / "대출.csv", index=False, encoding="cp949")
    flow = started(data, "연체: 여부", tmp_path / "흐름")
    nodes = yaml.safe_load(flow.read_text(encoding="utf-8"))["nodes"]
    assert (nodes["data"]["path"], nodes["data"]["id"]) == ("../자료 1/대출.csv", ["고객번호"])
    results = run(flow, tmp_path / "결과")
    assert results.comparison["model"].nunique() == 5
    counts = (results.folder / "counts.csv").read_bytes()
    assert counts.startswith(b"\xef\xbb\xbf") and '"\'=불량"' in counts.decode()


def test_a_few_coded_inputs_are_taken_for_different_records(tmp_path):
    rng = np.random.default_rng(0)
    pd.DataFrame({"sex": rng.choice(["f", "m"], 1500), "bad": rng.integers(0, 2, 1500)}).to_csv(
        data := tmp_path / "coded.csv", index=False
    )
    assert len(run_in_memory(started(data, "bad", tmp_path)).candidates) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [("k,bad\n1,0\n1,1\n", "no column.*k \\(constant\\)"), ("x,bad\n1.5,0\n2,0\n3,1\n", 'level "1" has 1 row')],
)
def test_a_table_that_no_flow_could_use_is_refused(tmp_path, text, message):
    (tmp_path / "data.csv").write_text(text)
    with pytest.raises(Fault, match=message):
        starter_flow(tmp_path / "data.csv", "bad", tmp_path)


def test_a_random_number_that_hides_copies_is_rejected(tmp_path):
    frame = loans(1000)
    frame = pd.concat([frame, *[frame[frame.bad == 1]] * 3]).assign(u=np.random.default_rng(0).random(1600))
    frame.to_csv(tmp_path / "loans.csv", index=False)
    found = run_in_memory(started(tmp_path / "loans.csv", "bad", tmp_path))
    assert (len(found.table), found.table.y.sum(), found.table.columns["u"].role) == (1000, 200, "rejected")


def test_init_takes_every_option_of_a_source(tmp_path):
    frame = loans(400).assign(state=["Current", "Paid", "Late", "Paid"] * 99 + ["Lost", "Paid", "Late", "Paid"])
    frame.assign(site=frame.index % 5, home=frame.index // 2).to_csv(tmp_path / "data.csv", index=False, sep=";")
    with pytest.raises(Fault, match="Name one level as `event`"):
        starter_flow(tmp_path / "data.csv", "state", tmp_path)
    options = {"event": "late", "levels": {"site": "nominal"}, "group": "home", "reject": "bad", "prior": "0.1"}
    (tmp_path / "flow.yaml").write_text(starter_flow(tmp_path / "data.csv", "state", tmp_path, options), "utf-8")
    source = run(tmp_path / "flow.yaml", tmp_path / "out").record["flow"]["nodes"]["data"]
    assert source.items() >= (options | {"group": ["home"], "reject": ["bad"], "prior": 0.1}).items()
