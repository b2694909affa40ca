import multiprocessing
import shutil
from pathlib import Path

import numpy as np
import pytest

from nodes.faults import Fault
from nodes.read.source import Source
from pipelines import examples
from pipelines.flow.reader import parsed
from pipelines.workspace.document import ChangedOnDisk, Document
from pipelines.workspace.session import OpenFlow
from pipelines.workspace.yaml_edits import with_value
from tests.tables import loans

EXAMPLES = Path(examples.__file__).parent
FLOW = """# Simulated loans.
nodes:
  data:   {type: source, path: loans.csv, target: bad}  # as of May
  split:
    type: partition
    train: 0.7   # most of them
    validation: 0.3

  # The models.
  tree:   {type: model, method: tree}
  linear: {type: model}
# The end.
"""


@pytest.fixture
def flow(tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "flow.yaml").write_text(FLOW)
    return OpenFlow(tmp_path / "flow.yaml", tmp_path, allow_code=False)


def wiring(flow):
    return {name: spec.parents for name, spec in flow.checked.specs.items()}


@pytest.mark.parametrize(
    ("trail", "value", "old", "new"),
    [
        ("split train", 0.6, "0.7   #", "0.6   #"),
        ("split train", None, "    train: 0.7   # most of them\n", ""),
        ("split seed", 1, "validation: 0.3\n", "validation: 0.3\n    seed: 1\n"),
        ("tree method", None, ", method: tree", ""),
        ("data reject", ["a, b", "null", "Yes"], "target: bad}", "target: bad, reject: ['a, b', 'null', Yes]}"),
        ("linear vary ridge", [1, 2], "{type: model}\n#", "{type: model, vary: {ridge: [1, 2]}}\n#"),
        ("data", {"type": "source", "path": "x\ny"}, "loans.csv, target: bad", '"x\\ny"'),
    ],
)
def test_an_edit_changes_its_own_characters_and_no_others(trail, value, old, new):
    assert with_value(FLOW, ["nodes", *trail.split()], value) == FLOW.replace(old, new)


def test_a_value_that_an_alias_shares_is_left_to_the_yaml():
    text = "nodes:\n  a: &both {type: impute}\n  b: *both\n"
    with pytest.raises(Fault, match="alias"):
        with_value(text, ["nodes", "b", "flags"], False)


@pytest.mark.parametrize("name", examples.summaries())
def test_every_example_opens_and_saves_byte_for_byte_and_an_edit_undone_leaves_no_trace(name, tmp_path):
    path = examples.copy(name, tmp_path)
    for content in (original := path.read_bytes(), original.replace(b"\n", b"\r\n")):
        path.write_bytes(content)
        flow = OpenFlow(path, tmp_path, allow_code=False)
        assert not flow.checked.faults
        for seed in (5, None):
            flow.edit(lambda editor: editor.with_option(list(editor.specs)[1], ["seed"], seed))  # noqa: B023
            flow.save()
            assert (path.read_bytes() == content) == (seed is None)


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_change_only_the_edges_that_they_should(seed, tmp_path):
    rng, name = np.random.default_rng(seed), ["credit", "remedies", "weights"][seed % 3]
    flow = OpenFlow(examples.copy(name, tmp_path), tmp_path, allow_code=False)
    heading = flow.document.text.partition("nodes:")[0]
    for _ in range(25):
        specs, before = flow.checked.specs, wiring(flow)
        node = str(rng.choice([name for name, spec in specs.items() if spec.kind.gives == "table"]))
        children = [name for name in before if node in before[name]]
        expected = {name: parents for name, parents in before.items() if specs[name].kind.takes.startswith("table")}
        if (action := rng.integers(4)) == 0:
            flow.edit(lambda editor: editor.added({"type": "pool"}, node, children[:1])[0])  # noqa: B023
            [new] = wiring(flow).keys() - before.keys()
            expected |= {new: [node]} | {
                child: [new if each == node else each for each in before[child]] for child in children[:1]
            }
        elif action == 1:
            flow.edit(lambda editor: editor.copied(node)[0])  # noqa: B023
            expected |= dict.fromkeys(wiring(flow).keys() - before.keys(), before[node])
        elif before[node]:
            new = f"이름 {rng.integers(10**9)}" if action == 2 else before[node][0]
            flow.edit(lambda editor: editor.renamed(node, new) if action == 2 else editor.deleted(node))  # noqa: B023
            moved = {new: expected[node]} if action == 2 else {}
            expected = {
                name: list(dict.fromkeys(new if each == node else each for each in parents))
                for name, parents in expected.items()
                if name != node
            } | moved
        assert wiring(flow).items() >= expected.items() and flow.document.text.startswith(heading)


def test_a_new_model_is_compared_and_a_cycle_is_refused(flow):
    flow.edit(lambda editor: editor.with_parents("assess", ["tree"]))
    flow.edit(lambda editor: editor.added({"type": "model", "method": "knn"}, "linear", [])[0])
    assert (wiring(flow)["knn"], wiring(flow)["assess"]) == (["split"], ["tree", "knn"])
    flow.edit(lambda editor: editor.added({"type": "impute"}, "split", [])[0])
    with pytest.raises(Fault, match="cycle"):
        flow.edit(lambda editor: editor.connected("impute", "split"))


def test_a_line_that_grows_too_long_becomes_a_block(flow):
    flow.edit(lambda editor: editor.with_option("data", ["missing"], [f"code {number}" for number in range(9)]))
    assert (
        "  data:\n    type: source\n    path: loans.csv\n" in flow.document.text and "# as of May" in flow.document.text
    )


def test_a_change_made_in_an_editor_is_followed_or_else_never_overwritten(flow):
    path = flow.document.path
    path.write_text(theirs := FLOW.replace("0.7", "0.70"))
    flow.follow_file()
    assert flow.document.text == theirs
    flow.edit(lambda editor: editor.deleted("tree"))
    path.write_text(FLOW)
    flow.follow_file()
    with pytest.raises(ChangedOnDisk):
        flow.save()
    flow.save(copy=True)
    assert path.read_text() == FLOW and "tree" not in parsed(path.with_stem("flow_2").read_text(), "", {})["nodes"]


def test_a_save_that_fails_leaves_the_file_whole(flow, monkeypatch):
    def half(path, data):
        with path.open("wb") as file:
            file.write(data[:9])
        raise OSError(28, "No space left on device")

    flow.edit(lambda editor: editor.deleted("tree"))
    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(Fault, match="No space"):
        flow.save()
    assert Document(flow.document.path).text == FLOW and flow.document.unsaved


def test_a_run_whose_process_dies_has_failed(flow):
    others = set(multiprocessing.active_children())
    flow.start()
    (process,) = set(multiprocessing.active_children()) - others
    process.kill()
    process.join()
    flow.poll()
    assert flow.run.state == "failed" and "ended unexpectedly" in str(flow.faults_of(None)[0])


def test_an_edit_reads_no_data_until_the_file_changes(flow, monkeypatch):
    read, column_names = [], Source.column_names
    monkeypatch.setattr(Source, "column_names", lambda source: read.append(source) or column_names(source))
    flow.edit(lambda editor: editor.with_option("data", ["reject"], ["jbo"]))
    assert not read and 'Did you mean "job"' in str(flow.faults_of("data")[0])
    loans().rename(columns={"job": "jbo"}).to_csv(flow.document.path.with_name("loans.csv"), index=False)
    flow.changed()
    assert len(read) == 1 and not flow.checked.faults


@pytest.mark.parametrize(
    "entry",
    [
        "{type: source, path: ../outside/secret.csv}",
        r"{type: source, path: '..\outside\secret.csv'}",
        "{type: source, path: 'OUTSIDE/secre.csv'}",
        "{type: source, path: link.csv}",
        "{type: source, path: 'li*.csv'}",
        "{type: source, path: '*/../../outside/*.csv'}",
        "{type: source, vary: {path: [loans.csv, OUTSIDE/secret.csv]}}",
        "{type: source, url: 'sqlite:///OUTSIDE/secret.db', query: select 1}",
        "{type: score, path: OUTSIDE/secret.csv}",
        "{type: model, method: saved, path: loans.csv, tune: {over: {path: [OUTSIDE/secret.csv]}}}",
    ],
)
def test_nothing_outside_the_folder_is_read_run_or_saved(entry, tmp_path):
    folder, outside = tmp_path / "folder", tmp_path / "outside"
    for each in (folder / "inner", outside):
        each.mkdir(parents=True)
    (outside / "secret.csv").write_text("salary,bad\n1,0\n")
    (folder / "link.csv").symlink_to(outside / "secret.csv")
    loans().to_csv(folder / "loans.csv", index=False)
    (folder / "flow.yaml").write_text(FLOW)
    flow = OpenFlow(folder / "flow.yaml", folder, allow_code=False)
    flow.retype(f"{FLOW}  more: {entry.replace('OUTSIDE', outside.as_posix())}\n")
    [fault] = flow.faults_of("more")
    assert "cannot add" in str(fault) and "salary" not in flow.checked.columns("more")
    for action in (flow.start, flow.save):
        with pytest.raises(Fault, match="cannot add"):
            action()
    assert flow.bounds.files("csv") == [Path("loans.csv")]


def test_what_the_flow_already_names_may_be_read(flow, tmp_path):
    (folder := tmp_path / "inner").mkdir()
    flow = OpenFlow(flow.document.path, folder, allow_code=False)
    assert not flow.checked.faults and "job" in flow.checked.columns("tree")
    shutil.copy(tmp_path / "loans.csv", tmp_path / "other.csv")
    flow.edit(lambda editor: editor.with_option("data", ["path"], "other.csv"))
    assert "outside the folder" in str(flow.faults_of("data")[0])


def test_code_is_not_loaded_without_the_flag(flow, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "marking.py").write_text("open(__file__ + '.ran', 'w').close()")
    flow.retype(
        FLOW + "  own: {type: 'marking:Node'}\n  other: {type: model, method: estimator, estimator: 'marking:E'}\n"
    )
    flow.edit(lambda editor: editor.deleted("tree"))
    with pytest.raises(Fault, match="--allow-code"):
        flow.start()
    assert len(flow.checked.faults) == 2 and not (tmp_path / "marking.py.ran").exists()
