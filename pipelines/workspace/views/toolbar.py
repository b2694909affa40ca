"""The bar over the main page: the file, its history, the run, and what is done with a run."""

from contextlib import suppress
from functools import partial

from nicegui import ui

from nodes.faults import Fault
from pipelines.report.words import Translator
from pipelines.workspace.session import OpenFlow, Session
from pipelines.workspace.views import dialogs
from pipelines.workspace.views.widgets import Act, box, brand, button, icon_button, language_switch


class Toolbar:
    """Buttons that cannot apply are greyed."""

    def __init__(self, session: Session, flow: OpenFlow, words: Translator, act: Act) -> None:
        self.flow, self.words = flow, words
        with box("toolbar"):
            brand(words)
            self.file = ui.label().classes("file")
            self.save = button(words("Save"), partial(act, flow.save), "save")
            self.undo = icon_button("undo", words("Undo (Ctrl+Z)"), partial(act, flow.undo))
            self.redo = icon_button("redo", words("Redo (Ctrl+Y)"), partial(act, flow.redo))
            self.run = button(words("Run"), partial(act, flow.start), "play_arrow", main=True)
            self.stop = button(words("Stop"), partial(act, flow.stop), "stop", main=True).props("color=negative")
            self.status = ui.label().classes("note grow status").props("role=status")
            self.report = button(words("Report"), None, "assessment").props("target=_blank")
            button(words("Runs"), partial(dialogs.runs_dialog, flow, words), "history")
            button(words("Score"), partial(dialogs.score_dialog, flow, words), "rule")
            button(words("Export"), partial(dialogs.export_dialog, flow, words), "code")
            language_switch(session)

    def refresh(self) -> None:
        """Follow the flow."""
        flow, document, words = self.flow, self.flow.document, self.words
        running = bool(flow.run and flow.run.state == "running")
        self.file.set_text(document.path.name + (" •" if document.unsaved else ""))
        self.undo.set_enabled(bool(document.earlier))
        self.redo.set_enabled(bool(document.later))
        self.run.set_visibility(not running)
        self.stop.set_visibility(running)
        states = {"finished": words("Finished"), "failed": words("The run failed"), "stopped": words("Stopped")}
        status = flow.run and states.get(flow.run.state, words("Running, {share:.0%}", share=flow.run.progress.whole))
        self.status.set_text(status or "")
        self.report.disable()
        with suppress(Fault):
            self.report.props["href"] = dialogs.report_address(flow, flow.out).removeprefix("/")
            self.report.set_enabled((flow.out / "report.html").is_file())
