"""The workspace's pages, drawn with NiceGUI. They know nothing of any node but what it declares."""

from importlib.resources import files

from fastapi import HTTPException, Request
from fastapi.responses import FileResponse, HTMLResponse, Response
from nicegui import app, ui

from nodes.faults import Fault
from pipelines.report.node_page import node_page
from pipelines.report.words import Translator
from pipelines.workspace.session import Session
from pipelines.workspace.views.start import StartPage
from pipelines.workspace.views.workbench import Workbench

# A report is a file that anyone may have put there, so it gets no way into the workspace.
SANDBOXED = {"Content-Security-Policy": "sandbox allow-scripts", "Cache-Control": "no-store"}


def add_pages(session: Session) -> None:
    """Give NiceGUI's application its routes."""

    def begin(request: Request) -> Translator:
        """What every page starts with. Until the user chooses, the language is the flow's or the browser's."""
        korean_flow = session.flow and session.flow.checked.draft.plan.settings.language == "ko"
        korean = korean_flow or request.headers.get("accept-language", "").startswith("ko")
        session.language = session.language or ("ko" if korean else "en")
        ui.add_css(files(__package__).joinpath("workspace.css").read_text("utf-8"))
        script = files(__package__).joinpath("workspace.js").read_text("utf-8")
        ui.add_head_html(
            f'<script type="module">document.documentElement.lang = "{session.language}";{script}</script>'
        )
        ui.colors(primary="#1f5fae", negative="#a5281d", positive="#1a6b45")
        return Translator(session.language)

    @ui.page("/")
    def workbench(request: Request) -> None:
        if session.flow:
            Workbench(session, session.flow, begin(request))
        else:
            StartPage(session, begin(request))

    @ui.page("/start")
    def start(request: Request) -> None:
        StartPage(session, begin(request))

    @app.get("/node")
    def node(key: str) -> Response:
        results = (result for flow in session.flows for result in flow.results.values() if result.key == key)
        if not (result := next(results, None)):
            raise HTTPException(404)
        found, words = result.findings, Translator(session.language or "en")
        return HTMLResponse(node_page(result.steps, found.target_kind, found.comparison, words), headers=SANDBOXED)

    @app.get("/report")
    def report(run: str) -> Response:
        try:
            path = session.bounds.inside(f"{run}/report.html")
        except Fault as fault:
            raise HTTPException(403) from fault
        if not path.is_file():
            raise HTTPException(404)
        return FileResponse(path, headers=SANDBOXED)
