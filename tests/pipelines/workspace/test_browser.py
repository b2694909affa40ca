from urllib.parse import urlsplit

import httpx
import pandas as pd
import psutil
import pytest
import yaml
from sklearn.metrics import roc_auc_score
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from nodes.registry import TYPES
from pipelines import Results
from pipelines import run as run_flow
from tests import diagrams
from tests.tables import loans
from tests.workbench import add, choose, expect, node, open_flow, pick, press, run, save

SMALL = """nodes:
  data: {type: source, path: loans.csv, target: bad}  # simulated
  split: {type: partition}
  linear: {type: model}
"""
MARKUP = "<img src=x onerror=alert(1)></script>${a}`{{b}}"


def nodes_in(path):
    return yaml.safe_load(path.read_text("utf-8"))["nodes"]


def field(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def start_from(page, file, target, button):
    page.reload()
    pick(page, "Data file", file)
    expect(page.locator(".roles")).to_be_visible()
    pick(page, "Target", target)
    expect(page.get_by_role("button", name=button)).to_be_enabled()


def status(address, **headers):
    return httpx.get(address, headers=headers, trust_env=False).status_code


def test_it_answers_its_own_link_on_loopback_and_nothing_else(server):
    link = urlsplit(server.link)
    root, live = f"http://{link.netloc}", "_nicegui_ws/socket.io/?EIO=4&transport="
    assert status(server.link) == status(server.link, Origin=root) == 200
    for path in ("/", "/start", f"/{live}polling", f"{link.path[:-2]}/", f"/x{link.path}", "/한글/"):
        assert status(root + path) == 403
    for headers in (
        {"Host": f"example.test:{link.port}"},
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ):
        assert status(server.link, **headers) == 403
    for address, origin in ((f"{root}/", root), (server.link, "http://example.test")):
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws{address[4:]}{live}websocket", origin=origin, proxy=None)
    listening = [each.laddr.ip for each in psutil.net_connections() if each.laddr and each.laddr.port == link.port]
    assert set(listening) == {"127.0.0.1"}


def test_a_report_is_given_only_from_the_folder_and_cannot_reach_the_workspace(server):
    for folder in (server.folder.parent / "elsewhere", server.folder / "here"):
        folder.mkdir(exist_ok=True)
        (folder / "report.html").write_text("report")
    assert status(f"{server.link}report?run=../elsewhere") == 403
    assert (
        httpx.get(f"{server.link}report?run=here", trust_env=False).headers["content-security-policy"]
        == "sandbox allow-scripts"
    )


def test_from_a_file_to_a_report_scores_and_score_code_with_no_yaml(page, server):
    loans(120, rate=0.3).assign(number=range(120)).to_csv(server.folder / "first.csv", index=False)
    start_from(page, "first.csv", "bad", "Create a first flow")
    expect(page.locator(".roles")).to_contain_text("number")
    page.get_by_label("role owner").first.click()
    page.get_by_role("option", name="rejected").click()
    expect(page.locator(".rows th", has_text="owner")).to_contain_text("rejected")
    press(page, "Create a first flow")
    choose(page, "auto")
    page.keyboard.press("Delete")
    run(page)
    assert nodes_in(server.folder / "first.yaml")["data"]["reject"] == ["owner"]
    with page.expect_popup() as report:
        page.get_by_role("link", name="Report").click()
    expect(report.value.locator("#answer")).to_contain_text("Did a record leak")
    choose(page, "look")
    expect(page.frame_locator("iframe").locator("main")).to_contain_text("Distribution by class")

    press(page, "Score")
    pick(page, "Data file", "loans.csv")
    page.locator(".dialog").get_by_role("button", name="Score").click()
    expect(page.locator(".dialog")).to_contain_text("Wrote loans_scores.csv")
    scores = pd.read_csv(server.folder / "loans_scores.csv")
    assert roc_auc_score(loans(600).bad, scores.P_bad1) > 0.6
    press(page, "Close")
    press(page, "Export")
    with page.expect_download() as download:
        press(page, "Download")
    assert "P_bad1" in download.value.path().read_text()


def test_the_classic_flow_drawn_by_hand_gives_what_its_file_gives(page, server, tmp_path):
    start_from(page, "loans.csv", "bad", "Start from the source alone")
    press(page, "Start from the source alone")
    choose(page, "data")
    for item in ("impute", "oversample", "partition", "regression", "tree", "neural"):
        add(page, item)
    page.locator('[data-item="transform"]').drag_to(page.locator('.edge[data-child="oversample"] .reach'), force=True)
    expect(page.locator('.edge[data-parent="transform"][data-child="oversample"]')).to_have_count(1)
    expect(page.locator(".node.ghost", has_text="acts here")).to_have_attribute("data-node", "partition")
    choose(page, "partition")
    field(page, "train").fill("most")
    expect(page.locator('[data-option="train"] .fault')).to_contain_text("should be a number")
    expect(node(page, "partition")).to_contain_class("faulty")
    field(page, "train").fill("0.7")
    field(page, "validation").fill("0.3")
    choose(page, "oversample")
    press(page, "Try several values of method")
    pick(page, "method", "none")
    expect(node(page, "tree")).to_contain_text("× 2")
    run(page)
    ours, theirs = (
        Results(server.folder / "runs" / "loans"),
        run_flow(server.folder / "loans.yaml", tmp_path, cache=False),
    )
    pd.testing.assert_frame_equal(ours.comparison, theirs.comparison)
    assert ours.comparison.model.nunique() == 6
    page.get_by_role("tab", name="First rows").click()
    expect(page.locator(".rows")).to_contain_text("M_amount")

    choose(page, "tree")
    page.keyboard.press("Delete")
    run(page)
    press(page, "Runs")
    expect(page.locator(".dialog .code")).to_contain_text("tree")


def test_the_mouse_the_keyboard_and_the_yaml_follow_one_another(page, server):
    path = open_flow(page, server, "moves.yaml", SMALL)
    choose(page, "split")
    press(page, "Branch")
    add(page, "impute")
    node(page, "impute").locator(".port").drag_to(node(page, "linear"))
    expect(page.locator('.edge[data-parent="impute"][data-child="linear"]')).to_have_count(1)
    for key in ("ArrowRight", "Control+d"):
        page.keyboard.press(key)
    expect(node(page, "linear_2")).to_be_visible()
    page.keyboard.press("Control+z")
    expect(node(page, "linear_2")).to_have_count(0)
    page.keyboard.press("Control+y")
    page.get_by_role("tab", name="YAML").click()
    expect(page.locator(".cm-content")).to_contain_text("linear_2: {type: model, from: impute}")
    page.locator(".cm-content").click()
    page.keyboard.press("Control+End")
    page.keyboard.insert_text("  더: {type: explore")
    expect(page.locator(".problems")).to_contain_text("not valid YAML")
    page.keyboard.insert_text("}")
    expect(node(page, "더")).to_be_visible()
    page.reload()
    expect(node(page, "더")).to_be_visible()

    path.write_text(theirs := SMALL + "# from an editor\n")
    press(page, "Save")
    press(page, "Save mine as a copy")
    expect(page.locator(".toolbar .file")).to_have_text("moves_2.yaml")
    assert path.read_text() == theirs and "# simulated" in path.with_stem("moves_2").read_text("utf-8")
    assert list(nodes_in(path.with_stem("moves_2"))) == ["data", "split", "impute", "linear", "linear_2", "더"]
    press(page, "한국어")
    expect(page.get_by_role("button", name="실행", exact=True)).to_be_visible()
    press(page, "English")
    expect(page.get_by_role("button", name="Run", exact=True)).to_be_visible()


def test_every_node_type_is_added_and_set_from_its_form(page, server):
    path = open_flow(page, server, "every.yaml", "nodes:\n  data: {type: source, path: loans.csv, target: bad}\n")
    for name in TYPES:
        add(page, "svm" if name == "model" else name)
        if not field(page, "seed").is_visible():
            page.get_by_role("button", name="More options").click()
        field(page, "seed").fill("7")
    save(page)
    assert {each["type"] for each in nodes_in(path).values() if each.get("seed") == 7} == set(TYPES)


def test_lists_mappings_and_nested_options_are_set_from_their_forms(page, server):
    path = open_flow(page, server, "forms.yaml", SMALL)
    choose(page, "split")
    add(page, "replace")
    pick(page, "limits +", "ratio")
    field(page, "limits ratio max").fill("2")
    pick(page, "recode +", "job")
    page.get_by_role("combobox", name="recode job +").fill("self")
    page.keyboard.press("Enter")
    field(page, "recode job self").fill("sales")
    add(page, "roles")
    pick(page, "reject", "owner")
    add(page, "decision")
    page.locator('[data-option="cutoff"]').get_by_role("button", name="by name").click()
    pick(page, "cutoff +", "top")
    field(page, "cutoff top").fill("0.1")
    save(page)
    found = nodes_in(path)
    assert found["replace"] == {
        "type": "replace",
        "limits": {"ratio": {"max": 2}},
        "recode": {"job": {"self": "sales"}},
    }
    assert (found["roles"]["reject"], found["decision"]["cutoff"]) == (["owner"], {"top": 0.1})
    expect(page.locator(".problems")).to_be_empty()


def test_a_failed_run_and_a_stopped_one_lose_no_edit(page, server):
    path = open_flow(page, server, "stops.yaml", SMALL)
    choose(page, "data")
    add(page, "where")
    field(page, "condition").fill("ratio > 99")
    run(page, ending="The run failed")
    expect(page.locator('[data-option="condition"] .fault')).to_contain_text("no row is left")
    field(page, "condition").fill("ratio > -99")
    add(page, "neural")
    pick(page, "from", "split")
    page.locator(".q-chip", has_text="where").get_by_role("button").click()
    expect(page.locator(".q-chip")).to_have_count(1)
    field(page, "passes").fill("10000")
    press(page, "Run")
    expect(node(page, "neural")).to_contain_class("running")
    press(page, "Stop")
    expect(page.locator(".status")).to_have_text("Stopped")
    assert not [each for each in psutil.Process().children(recursive=True) if "spawn_main" in " ".join(each.cmdline())]
    expect(field(page, "passes")).to_have_value("10000")
    assert (
        nodes_in(path)["where"]["condition"] == "ratio > -99" and not (server.folder / "runs/stops/run.json").exists()
    )


def test_grouping_is_written_to_the_flow_and_markup_stays_text(page, server):
    rows = loans(600).rename(columns={"ratio": MARKUP}).replace({"job": {"self": MARKUP}})
    rows.to_csv(server.folder / "markup.csv", index=False)
    start_from(page, "markup.csv", "bad", "Create a first flow")
    expect(page.locator(".roles")).to_contain_text(MARKUP)
    classes = {"type": "bin", "output": "woe", "edges": {MARKUP: [0]}, "groups": {"job": ["office", "sales", MARKUP]}}
    flow = yaml.safe_load(SMALL.replace("loans", "markup"))
    flow["nodes"] = {"data": flow["nodes"]["data"], "split": {"type": "partition"}, MARKUP: classes}
    path = open_flow(page, server, "markup.yaml", yaml.safe_dump(flow, sort_keys=False))
    choose(page, "split")
    page.keyboard.press("ArrowRight")
    page.get_by_role("tab", name="Grouping").click()
    expect(page.locator(".class")).to_have_count(2)
    before = page.locator(".woe").first.inner_text()
    page.get_by_role("button", name="Split").first.click()
    expect(page.locator(".class")).to_have_count(3)
    assert page.locator(".woe").first.inner_text() != before
    page.get_by_role("button", name="Merge these classes").last.click()
    expect(page.locator(".class")).to_have_count(2)
    page.get_by_role("spinbutton", name="Edge").fill("0.5")
    page.keyboard.press("Enter")
    expect(page.locator(".class").first).to_contain_text("<= 0.5")
    pick(page, "Input", "job")
    page.locator(".level", has_text="sales").drag_to(page.locator(".class").first)
    expect(page.locator(".class").first).to_contain_text("sales")
    shown = page.locator(".woe").first.inner_text()
    page.get_by_role("tab", name="Results").click()
    run(page, "Run up to here")
    assert (
        nodes_in(path)[MARKUP].items()
        >= {"edges": {MARKUP: [0.5]}, "groups": {"job": [["office", "sales"], [MARKUP]]}}.items()
    )
    learned = page.frame_locator("iframe").locator("tr", has_text="office, sales").locator("td").last
    assert float(learned.inner_text().replace("−", "-")) == pytest.approx(float(shown), abs=0.006)
    expect(page.frame_locator("iframe").locator("main")).to_contain_text(MARKUP)
    page.get_by_role("tab", name="First rows").click()
    expect(page.locator(".rows")).to_contain_text(MARKUP)
    page.reload()
    expect(page.locator(".node-name input")).to_have_value(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_an_enterprise_miner_diagram_opens_through_import(page, server):
    chain = [diagrams.data(), diagrams.SPLIT, diagrams.tool("Regression")]
    (server.folder / "miner.xml").write_bytes(diagrams.diagram(chain))
    page.reload()
    press(page, "miner.xml")
    expect(node(page, "regression")).to_be_visible()
    assert nodes_in(server.folder / "miner.yaml")["file_import"]["target"] == "bad"
