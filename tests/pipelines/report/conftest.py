import pytest

from pipelines import run


@pytest.fixture(scope="session")
def reported(tmp_path_factory):
    """Runs a frame through a source, a partition, these nodes and an assessment, and gives the folder of results."""

    def folder_of(frame, nodes, source=None, split=None, compare=None, **top):
        first = {
            "data": {"type": "source", "target": "bad"} | (source or {}),
            "look": {"type": "explore"},
            "split": {"type": "partition"} | (split or {}),
        }
        flow = {"name": "simulated", "nodes": first | nodes | {"compare": {"type": "assess"} | (compare or {})}} | top
        return run(flow, out=tmp_path_factory.mktemp("run"), frame=frame, cache=False).folder

    return folder_of


@pytest.fixture
def opened(browser):
    """Opens a report. The test fails if the page writes to the console, throws, or asks for anything but itself."""
    contexts, complaints = [], []

    def page_of(folder, width=1280, height=800, touch=False):
        size = {"width": width, "height": height}
        contexts.append(browser.new_context(offline=True, viewport=size, has_touch=touch, is_mobile=touch))
        page, address = contexts[-1].new_page(), (folder / "report.html").as_uri()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.message))
        page.on("request", lambda request: request.url == address or complaints.append(request.url))
        page.goto(address)
        return page

    yield page_of
    for context in contexts:
        context.close()
    assert not complaints
