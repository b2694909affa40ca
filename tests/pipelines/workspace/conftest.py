import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.tables import loans

CLI = Path(__file__).parents[3] / "cli.py"


@dataclass
class Server:
    folder: Path
    link: str


@contextmanager
def serving(folder, *arguments):
    """`minerflow open`, started in a folder as a user starts it. It must end on Ctrl+C, and print no traceback."""
    command = [sys.executable, CLI, "open", "--no-browser", *arguments]
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    with (errors := folder.parent / f"{folder.name}.errors").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=log, text=True)
    try:
        yield Server(folder, process.stdout.readline().split()[-1])
    finally:
        process.terminate() if os.name == "nt" else process.send_signal(signal.SIGINT)
        process.communicate(timeout=30)
    assert "Traceback" not in errors.read_text(), errors.read_text()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    pytest.importorskip("nicegui")
    folder = tmp_path_factory.mktemp("workspace")
    loans(600).to_csv(folder / "loans.csv", index=False)
    with serving(folder) as started:
        yield started


@pytest.fixture
def page(browser, server):
    """The first page. The test fails if a page throws, logs an error, or asks for anything but the server."""
    context, complaints = browser.new_context(viewport={"width": 1440, "height": 900}, locale="en-US"), []
    context.on("weberror", lambda error: complaints.append(error.error.message))
    context.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    context.on(
        "request", lambda request: request.url.startswith((server.link, "blob:")) or complaints.append(request.url)
    )
    context.set_default_timeout(60_000)
    page = context.new_page()
    page.goto(f"{server.link}start")
    yield page
    context.close()
    assert not complaints
