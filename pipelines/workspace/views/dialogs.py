"""What is done with a run: comparing it with another, scoring a file, and exporting score code."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode

from nicegui import run, ui

from nodes.context import Context
from nodes.faults import Fault
from nodes.paths import COMPRESSED, TABLES
from nodes.score.columns import Extras
from pipelines.execution.executors import executor
from pipelines.export import export
from pipelines.export.dialects import DIALECTS
from pipelines.report.words import Translator
from pipelines.results.difference import difference
from pipelines.results.results import RECORD, Results
from pipelines.scoring.files import score_file
from pipelines.workspace.document import free_name
from pipelines.workspace.session import OpenFlow
from pipelines.workspace.views.widgets import FIELD, box, button, frame_view, icon_button, notifying

PREVIEW = 20_000  # characters of score code


def report_address(flow: OpenFlow, folder: Path) -> str:
    """Where the server gives a results folder's report."""
    return f"/report?{urlencode({'run': folder.relative_to(flow.bounds.folder).as_posix()})}"


@contextmanager
def dialog(title: str, words: Translator) -> Iterator[ui.dialog]:
    """An open dialog, which is deleted once it has been closed."""
    with ui.dialog(value=True) as made, box("dialog"):
        with box("line"):
            ui.label(title).classes("heading grow")
            icon_button("close", words("Close"), made.close)
        yield made
    made.on("hide", made.delete)


def runs_dialog(flow: OpenFlow, words: Translator) -> None:
    """The folder's runs, newest first, and what changed between any two."""
    found = {flow.bounds.folder / path for path in flow.bounds.files("json", results=True) if path.name == RECORD}
    runs = [path.parent for path in sorted(found, key=lambda path: -path.stat().st_mtime)]
    names = [path.relative_to(flow.bounds.folder).as_posix() for path in runs]

    async def compare() -> None:
        with notifying():
            text.set_text(await run.io_bound(difference, *(flow.bounds.inside(each.value) for each in (before, after))))

    with dialog(words("Runs"), words):
        for name, folder in zip(names, runs, strict=True):
            with box("line run"):
                ui.label(name).classes("key")
                ui.label(_described(folder)).classes("note grow")
                if (folder / "report.html").is_file():
                    ui.link(words("Report"), report_address(flow, folder), new_tab=True)
        if len(runs) < 2:
            ui.label(words("Once there are two runs, their differences are shown here.")).classes("note")
            return
        earlier = next((name for name in names if name == f"{names[0]}/previous"), names[1])
        with box("line"):
            before = (
                ui.select(names, label=words("Before"), value=earlier, on_change=compare).props(FIELD).classes("grow")
            )
            after = (
                ui.select(
                    names,
                    label=words("After"),
                    value=next(name for name in names if name != earlier),
                    on_change=compare,
                )
                .props(FIELD)
                .classes("grow")
            )
        text = ui.label().classes("code")
        ui.timer(0, compare, once=True)


def _described(folder: Path) -> str:
    when = f"{datetime.fromtimestamp((folder / RECORD).stat().st_mtime):%Y-%m-%d %H:%M}"
    try:
        return f"{when} · {Results(folder).champion or ''}"
    except ValueError, KeyError, TypeError:
        return when


def _model_picker(flow: OpenFlow, words: Translator) -> ui.select:
    """The last run's models, with the one to use first."""
    try:
        record = Results(flow.out).record
        files = (
            {record["model_to_use"]: f"{record['champion']} ({record['model_to_use']})"} if record["champion"] else {}
        )
        files |= {file: name for name, file in record["models"].items()}
    except OSError, ValueError, KeyError:
        files = {}
    if not files:
        raise Fault(words("There is no model yet. Run the flow first."))
    return ui.select(files, label=words("Model"), value=next(iter(files))).props(FIELD)


def score_dialog(flow: OpenFlow, words: Translator) -> None:
    """Score one of the folder's files, into a new file beside it."""

    def work(data: Path, out: Path, context: Context) -> None:
        with executor() as pool:
            extras = Extras((), int(reasons.value or 0))
            score_file(
                flow.bounds.inside(flow.out / model.value), data, out, context, pool, extras, flow.checker.allow_code
            )

    async def score() -> None:
        with notifying():
            data, context = flow.bounds.inside(file.value), Context()
            out = free_name(data.with_name(f"{data.name.partition('.')[0]}_scores.csv"))
            with found.clear():
                waiting = ui.spinner()
            try:
                await run.io_bound(work, data, out, context)
            finally:
                waiting.delete()
            with found:
                with box("line"):
                    ui.label(words("Wrote {file}", file=out.relative_to(flow.bounds.folder))).classes("grow")
                    button(words("Download"), lambda: ui.download.content(out.read_bytes(), out.name), "download")
                for notice in context.notices:
                    ui.label(words.said(notice.text)).classes("fault" if notice.urgent else "note")
                for title, table in context.tables.items():
                    ui.label(words.term(title)).classes("heading")
                    frame_view(table.head(50).round(4).rename(columns=words.term))

    with notifying():
        model = _model_picker(flow, words)
        files = [path.as_posix() for path in flow.bounds.files(f"{TABLES} {COMPRESSED}")]
        with dialog(words("Score a file"), words):
            model.move(box("stack"))
            with box("line"):
                file = ui.select(files, label=words("Data file"), with_input=True).props(FIELD).classes("grow")
                reasons = ui.number(words("Reasons"), value=0, min=0, precision=0).props(FIELD)
                start = button(words("Score"), score, main=True)
            start.disable()
            file.on_value_change(lambda event: start.set_enabled(bool(event.value)))
            found = box("stack")


def export_dialog(flow: OpenFlow, words: Translator) -> None:
    """A model as score code, to read and to download."""

    async def show() -> None:
        with notifying():
            found.clear()
            to, _, dialect = target.value.partition(" ")
            path = flow.bounds.inside(flow.out / model.value)
            made = await run.io_bound(export, path, to, dialect or None, None if to == "pmml" else table.value or None)
            assert made
            with found.clear():
                button(
                    words("Download"),
                    lambda: ui.download.content(made.code, f"{flow.out.name}.{to}"),
                    "download",
                    main=True,
                )
                for notice in made.notices:
                    ui.label(notice).classes("note")
                ui.label(made.code[:PREVIEW]).classes("code")

    with notifying():
        model = _model_picker(flow, words).on_value_change(show)
        with dialog(words("Export score code"), words):
            model.move(box("stack"))
            with box("line"):
                targets = [*(f"sql {name}" for name in DIALECTS), "sas", "pmml"]
                target = (
                    ui.select(targets, label=words("Language"), value=targets[0], on_change=show)
                    .props(FIELD)
                    .classes("grow")
                )
                table = ui.input(words("Table to score"), value="new_data").props(FIELD).on("change", show)
            found = box("stack")
            ui.timer(0, show, once=True)
