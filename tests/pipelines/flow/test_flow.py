"""Reading a flow, and the faults that are found before it runs."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodes.faults import Fault, unknown
from nodes.registry import TYPES, node_class
from pipelines.execution.outline import outline
from pipelines.flow.reader import assignment, read_flow
from pipelines.planning.plan import plan

SPLIT, MODEL = "split: {type: partition}", "learner: {type: model}"


def faults(path, changes=None):
    with pytest.raises(Fault) as caught:
        plan(read_flow(path, changes))
    return str(caught.value)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        (["a: {type: imput}"], '3: node "a": unknown node type "imput". Did you mean "impute"?'),
        (["a: {type: oversample, method: smoet}"], '3: node "a": unknown method "smoet". Did you mean "smote"?'),
        (["a:", "  type: oversample", "  vary:", "    method: [none, smoet]"], '6: node "a": unknown method "smoet"'),
        (["a: {type: impute, flag: no}"], '3: node "a": unknown option "flag". Did you mean "flags"?'),
        (["a: {type: impute, columns: [amont]}"], '3: node "a": unknown column "amont". Did you mean "amount"?'),
        (["a: {type: impute, from: loan}"], '3: node "a": unknown parent "loan". Did you mean "loans"?'),
        (["a: {type: impute, from: b}", "b: {type: transform}"], '3: node "a": the nodes form a cycle'),
        (["a: {type: impute}", "a: {type: transform}"], '4: "a" is repeated from flow.yaml:3'),
        (["a: {type: impute, flags: yes, flags: no}"], '3: node "a": "flags" is repeated'),
        (["a: {type: oversample, k: 3}"], '3: node "a": `k` applies only where `method` is one of: smote'),
        (["a: {type: partition, train: 70, validation: 30}"], '3: node "a": `train` is "70": it should be less than 1'),
        (["a: {type: partition, train: 0.7, validation: 0.2}"], '3: node "a": the shares add up to 0.9'),
        ([MODEL], '3: node "learner": a model needs a partition upstream'),
        ([SPLIT, "again: {type: partition}"], '4: node "again": "split" has already partitioned'),
        ([SPLIT, "a: {type: model, method: [tree, neural]}"], "To try several, put them under `vary:`"),
        ([SPLIT, "a: {type: model, tune: {over: {depth: [2]}}}"], "in `tune`, `depth` applies only where"),
        ([SPLIT, "a: {type: model, tune: {over: {ridge: [x]}}}"], 'in `tune`, `ridge` is "x"'),
        ([SPLIT, "a: {type: model, tune: {over: {ridge: [1]}, trails: 2}}"], 'Did you mean "trials"?'),
        ([SPLIT, "a: {type: assess}"], '4: node "a": no node above it gives a model'),
        ([SPLIT, MODEL, "a: {type: impute, from: learner}"], 'it takes a table, and "learner" gives none'),
        ([SPLIT, MODEL, "a: {type: assess}", "b: {type: assess}"], '6: node "b": a flow has one comparison'),
        ([SPLIT, "a: {type: model, method: estimator, estimator: 'os:getcwd'}"], "add --allow-code"),
        (["a: {type: 'os:getcwd'}"], "add --allow-code"),
        (["a: impute"], '3: node "a": it needs a type'),
        (["a: {type: impute"], "3: this is not valid YAML"),
        (
            ["a: {type: impute}", "b: {type: partition, method: time, column: M_amount}"],
            'The partition acts before "a", so it sees only what is made above that',
        ),
    ],
)
def test_a_fault_is_told_with_its_line_node_and_way_out(written, nodes, message):
    found = faults(written(*nodes))
    assert found.startswith("flow.yaml:")
    assert message in found


def test_a_wrong_path_or_target_gets_the_nearest_name(written):
    assert 'unknown file "loan.csv". Did you mean "loans.csv"?' in faults(written(source="path: loan.csv"))
    assert 'flow.yaml:2: node "loans"' in faults(written(source="path: loans.csv, target: badd"))


def test_all_faults_are_told_at_once(written):
    nodes = ["a: {type: impute, columns: [x]}", "b: {type: impute, columns: [y]}", "c: {type: transform, method: lg}"]
    found = faults(written(*nodes, "d: {type: spilt}", "e: {type: model, dept: 3, ridge: -1}"))
    assert [line.split(":")[1] for line in found.splitlines()] == ["3", "4", "5", "6", "7", "7", "7"]


def test_the_columns_of_a_faulty_node_and_of_those_below_it_are_checked_too(written):
    nodes = ["a: {type: impute, methd: mean, columns: [x]}", "b: {type: transform, columns: [y]}"]
    found = faults(written(*nodes, "c: {type: score, path: absent.csv, reasons: -1}"))
    assert all(each in found for each in ('"methd"', 'column "x"', 'column "y"', "absent.csv", "`reasons`"))


def test_the_limit_on_fits_is_told_with_the_other_faults(written):
    depths = ", ".join(map(str, range(1, 51)))
    nodes = [
        "split: {type: partition, folds: 20, repeats: 20}",
        f"fit: {{type: model, method: tree, vary: {{depth: [{depths}], leaf_size: [1, 2, 3, 4, 5, 6]}}}}",
        "look: {type: explore, colour: red}",
    ]
    found = faults(written(*nodes))
    assert "limit of 100,000" in found and '"colour"' in found


@pytest.mark.parametrize(
    ("typed", "known", "suggested"),
    [
        ("round", ["prune", "depth"], None),
        ("tsql", ["mysql"], None),
        ("lgo", ["log"], "log"),
        ("tre", ["tree"], "tree"),
    ],
)
def test_only_a_near_name_is_suggested(typed, known, suggested):
    assert unknown("name", typed, known).endswith(f'Did you mean "{suggested}"?' if suggested else f"{known[-1]}.")


def test_words_stay_as_typed_in_any_encoding(tmp_path):
    text = "name: 대출\nnodes:\n  자료: {type: Source, path: 010, event: Yes, reject: 고객명}"
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp949"):
        (tmp_path / "flow.yaml").write_text(text, encoding)
        node = read_flow(tmp_path / "flow.yaml").content["nodes"]["자료"]
        assert node == {"type": "Source", "path": "010", "event": "Yes", "reject": "고객명"}


def test_letter_case_and_bare_lists_are_understood(written):
    steps = plan(read_flow(written("a: {type: OverSample, method: SMOTE}", "b: {type: impute, columns: AMOUNT}"))).steps
    assert (steps[1].node.method, steps[2].node.columns) == ("smote", ["AMOUNT"])


def test_set_fixes_or_varies_an_option_and_finds_files_from_where_it_is_typed(written, tmp_path, monkeypatch):
    path = written(SPLIT, "learner: {type: model, vary: {method: [tree, neural]}}")
    (tmp_path / "here").mkdir()
    (tmp_path / "here" / "loans.csv").write_bytes((tmp_path / "loans.csv").read_bytes())
    monkeypatch.chdir(tmp_path / "here")
    changes = ["learner.method=boosting", "learner.vary.trees=[5, 9]", "loans.path=loans.csv", "seed=7"]
    planned = plan(read_flow(path, dict(map(assignment, changes))))
    assert [(step.node.method, step.node.trees) for step in planned.models] == [("boosting", 5), ("boosting", 9)]
    assert (planned.files, planned.settings.seed) == ([str(tmp_path / "here" / "loans.csv")], 7)
    assert faults(path, {"lerner.method": "tree"}).endswith('Did you mean "learner"?')
    assert faults(path, {"learner.depth": "x"}).startswith('--set: node "learner"')


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "this is not a flow"),
        (b"name: x", "a flow needs `nodes:`"),
        (bytes(range(256)), "not a text file"),
        (BOMB.encode(), "more than 100,000 values"),
        (b"a: &a [*a]", "nested more than 20 deep"),
        (b"[" * 500_000, "nested more than 20 deep"),
        (b"#" * (2**20 + 1), "too large for a flow"),
        (b"nodes:\n" + b"".join(b"  n%d: {type: impute}\n" % n for n in range(201)), "over the limit of 200"),
    ],
    ids=["empty", "no nodes", "binary", "bomb", "loop", "deep", "large", "many"],
)
def test_what_is_no_flow_or_past_a_limit_is_refused(tmp_path, content, message):
    (tmp_path / "flow.yaml").write_bytes(content)
    assert message in faults(tmp_path / "flow.yaml")


def test_too_many_models_are_refused_before_they_are_made(written):
    seeds = f"vary: {{seed: {list(range(40))}}}"
    assert "1,600 branches or models" in faults(
        written(SPLIT, f"a: {{type: impute, {seeds}}}", f"b: {{type: model, {seeds}}}")
    )


WORDS = st.sampled_from(["loans", "split", "n0", "n1", "amount", "bad", "tree", "smote", "none", "0.5", "3", "-1", ""])
VALUES = st.recursive(
    WORDS | st.none(), lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2)
)


@st.composite
def entries(draw):
    type_ = draw(st.sampled_from(list(TYPES)))
    keys = st.sampled_from([*node_class(type_).model_fields, "from", "vary"]).filter(lambda key: key != "url")
    options = st.dictionaries(keys, VALUES, max_size=2)
    return {"type": type_} | draw(options | st.fixed_dictionaries({"vary": options}))


@settings(max_examples=300)
@given(st.lists(entries() | VALUES, max_size=3))
def test_any_nodes_give_a_plan_or_a_fault(written, nodes):
    flow = read_flow(written(SPLIT))
    flow.content["nodes"] |= {f"n{number}": node for number, node in enumerate(nodes)}
    with suppress(Fault):
        assert "has no faults" in outline(plan(flow))


@settings(max_examples=200)
@given(st.binary(max_size=40) | st.text("nodes:type{}[]&*!<-,? \n\t'\"a", max_size=40).map(str.encode))
def test_any_bytes_give_a_fault(tmp_path, content):
    (tmp_path / "flow.yaml").write_bytes(content)
    assert faults(tmp_path / "flow.yaml").startswith("flow.yaml")


def test_a_longer_name_for_a_method_suggests_the_method(written):
    assert faults(written(SPLIT, "learner: {type: model, method: random_forest}")).endswith('Did you mean "forest"?')
