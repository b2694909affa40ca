import shutil

import pytest

from tests.tables import loans


@pytest.fixture
def written(tmp_path):
    """Writes a flow beside a small loans.csv. Its first node is the source `loans`, on line 2."""
    loans(400).to_csv(tmp_path / "loans.csv", index=False)

    def write(*nodes, source="path: loans.csv, target: bad"):
        lines = [f"  {node}" for node in (f"loans: {{type: source, {source}}}", *nodes)]
        (tmp_path / "flow.yaml").write_text("\n".join(["nodes:", *lines]), "utf-8")
        return tmp_path / "flow.yaml"

    return write


@pytest.fixture(scope="module")
def browser():
    # By module, since Playwright keeps an event loop running, which other tests must not find.
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no chromium on the path")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
