"""The manual's examples run, and its links lead somewhere."""

import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

from pipelines import examples, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples.copy("poll", tmp_path)
    examples.copy("credit", tmp_path)
    return examples.copy("home_equity", tmp_path)


@pytest.mark.parametrize(
    "flow",
    [
        pytest.param(block, id=page.stem)
        for page in PAGES
        for block in blocks(page, "yaml")
        if re.search("^nodes:.*_simulated.csv", block, re.M | re.S)
    ],
)
def test_a_whole_flow_runs(flow, beside_the_examples):
    Path("flow.yaml").write_text(flow, "utf-8")
    assert len(run("flow.yaml", jobs=1).counts)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem)
def test_python_runs(page, beside_the_examples, monkeypatch):
    run(beside_the_examples, jobs=1)
    for block in blocks(page, "python"):
        monkeypatch.setitem(sys.modules, "manual", module := ModuleType("manual"))
        exec(block, vars(module))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_a_page_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
