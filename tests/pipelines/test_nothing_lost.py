"""No command destroys a file, and no kill leaves results mixed."""

import json
import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

import pytest
from typer.testing import CliRunner

from cli import app
from nodes.faults import Fault
from pipelines import run
from pipelines.api import Callbacks
from pipelines.execution.cache import file_digest
from pipelines.results import swap
from pipelines.results.folder import prepare

NODES = ("split: {type: partition}", "fit: {type: model}")
DIAGRAM = '<a><Workspace><NODES><NODE ID="Ids" COMPONENT="DataSource"/></NODES></Workspace></a>'
CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "open", "ctypes.dlopen")


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    if result.exception:
        raise result.exception


@pytest.mark.parametrize("name", ["export", "export sas", "score", "import", "schema"])
def test_a_command_replaces_only_its_own_kind_of_file(written, tmp_path, name):
    model, data = run(written(*NODES), tmp_path / "out").folder / "champion.mflow", tmp_path / "loans.csv"
    (tmp_path / "diagram.xml").write_text(DIAGRAM)
    arguments = {
        "export": ["export", model],
        "export sas": ["export", model, "--to", "sas"],
        "score": ["score", model, data, "--reasons", "1"],
        "import": ["import", tmp_path / "diagram.xml"],
        "schema": ["schema"],
    }[name]
    mine = shutil.copy(data, tmp_path / "mine.csv")
    with pytest.raises(Fault, match="--force"):
        command(*arguments, "--out", mine)
    assert mine.read_bytes() == data.read_bytes()
    command(*arguments, "--out", mine, "--force")
    first = mine.read_bytes()
    command(*arguments, "--out", mine)
    assert mine.read_bytes() == first != data.read_bytes()


def test_force_does_not_replace_an_input(written, tmp_path):
    model = run(written(*NODES), tmp_path / "out").folder / "champion.mflow"
    with pytest.raises(Fault, match="is an input"):
        command("export", model, "--out", model, "--force")


def test_a_result_that_was_edited_is_kept_aside(written, tmp_path):
    flow, said = written(*NODES), []
    table = run(flow, tmp_path / "out").folder / "comparison.csv"
    original = table.read_bytes()
    for number, edited in enumerate([original.replace(b"train", b"TRAIN"), b"mine"], 1):
        table.write_bytes(edited)
        run(flow, tmp_path / "out", callbacks=Callbacks(announce=said.append))
        assert table.with_stem(f"comparison (edited {number})").read_bytes() == edited
        assert table.read_bytes() == original and f"(edited {number})" in said[-1]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a folder in which not even root can write")
def test_a_folder_that_cannot_be_written_is_found_before_any_work(written):
    with pytest.raises(Fault, match="cannot write the results"):
        run(written(*NODES), "/proc/results", callbacks=Callbacks(starting=pytest.fail))


def killed_at(step, flow, out):
    """Whether a run was killed before it ended, at this change to a file. Its results come from the cache."""
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert status in (0, signal.SIGKILL)
        return bool(status)
    changes = count()

    def hook(event, arguments):
        near = event == "ctypes.dlopen" or not Path(str(arguments[0])).is_absolute() or out.name in str(arguments[0])
        reading = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if event in CHANGES and near and not reading and next(changes) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(lambda event, arguments: event in CHANGES and hook(event, arguments))
        run(flow, out, {"seed": 2})
        os._exit(0)
    finally:
        os._exit(1)


def seed_of_whole_set(out):
    record = json.loads((out / "run.json").read_bytes())
    found = {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}
    assert {name for name in found if not name.startswith(".")} == {*record["files"], "run.json", "notes.txt"}
    assert all(file_digest(out / name) == known for name, known in record["digests"].items())
    return record["seed"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_kill_at_any_step_leaves_the_old_results_or_the_new(written, tmp_path, monkeypatch, can_exchange):
    flow, out, seeds = written(*NODES), tmp_path / "runs" / "the results", []
    one, other = tmp_path / "one", tmp_path / "other"
    for folder in (one, other):
        folder.mkdir()
    if can_exchange and not swap._exchange(one, other):
        pytest.skip("this disk cannot exchange two folders")
    if not can_exchange:  # as on Windows
        monkeypatch.setattr(swap, "_exchange", lambda one, other: False)
    run(flow, out, {"seed": 2})
    (out / "notes.txt").write_text("mine")
    for step in count():
        run(flow, out, {"seed": 1})
        assert seed_of_whole_set(out) == 1 and not list(out.parent.rglob(".*"))
        if not killed_at(step, flow, out):
            break
        if not can_exchange:
            prepare(out, [])  # the first thing that the next run does
        seeds.append(seed_of_whole_set(out))
    assert len(seeds) > 30 and seeds == sorted(seeds) and set(seeds) == {1, 2}
    assert (out / "notes.txt").read_text() == "mine"
