"""The first page: open a flow or a diagram, or make a flow from a data file and a target."""

from functools import partial
from pathlib import Path
from typing import Any, get_args

from nicegui import background_tasks, run, ui

from nodes.context import Context
from nodes.faults import Fault
from nodes.paths import COMPRESSED, TABLES
from nodes.read.options import ReadOptions
from nodes.read.source import ROLES, Source
from nodes.table import Level, Table
from pipelines.flow.starter import read_for_flow, starter_flow
from pipelines.flow.variants import given, validated
from pipelines.report.words import Translator
from pipelines.workspace.session import Session
from pipelines.workspace.views.form import Form
from pipelines.workspace.views.widgets import FIELD, box, brand, button, first_rows, language_switch, named, notifying
from pipelines.workspace.yaml_edits import inline, with_value

CHOSEN_ROLES = {role: option for option, role in ROLES.items() if role != "target"}  # and the option that gives each
MOST_COLUMNS = 200  # whose roles are listed. The source's form has them all


class StartPage:
    """The choices so far are the options of a source."""

    def __init__(self, session: Session, words: Translator) -> None:
        self.session, self.words = session, words
        self.reading: dict[str, Any] = {}
        self.roles, self.levels = dict[str, str](), dict[str, str]()
        self.asked = 0  # counts the readings, of which only the last is shown
        with box("toolbar"):
            brand(words)
            ui.label(str(session.bounds.folder)).classes("note grow")
            language_switch(session)
        with box("start"):
            with box("card"):
                self._new_flow()
            with box("card existing"):
                self._existing(words("Flows"), "yaml yml")
                self._existing(words("Enterprise Miner diagrams"), "xml")

    def _existing(self, title: str, suffixes: str) -> None:
        ui.label(title).classes("heading")
        paths = self.session.bounds.files(suffixes)
        for path in paths:
            button(path.as_posix(), partial(self._open, path), "account_tree")
        if not paths:
            ui.label(self.words("This folder has none.")).classes("note")

    def _open(self, path: Path) -> None:
        with notifying():
            self.session.open(self.session.bounds.inside(path))
            ui.navigate.to("/")

    def _new_flow(self) -> None:
        words, files = self.words, [path.as_posix() for path in self.session.bounds.files(f"{TABLES} {COMPRESSED}")]
        ui.label(words("A new flow")).classes("title")
        ui.label(words("Choose a file from this folder, and the column to predict.")).classes("note")
        with box("line"):
            self.file = (
                ui.select(files, label=words("Data file"), with_input=True, on_change=self._new_file)
                .props(FIELD)
                .classes("grow")
            )
            self.target = (
                ui.select([], label=words("Target"), with_input=True, on_change=self._read).props(FIELD).classes("grow")
            )
            self.create = button(words("Create a first flow"), partial(self._create, True), main=True)
            self.blank = button(words("Start from the source alone"), partial(self._create, False))
        with ui.expansion(words("How the file is read")).props("dense").classes("more") as self.how:
            self.form = Form(
                ReadOptions,
                lambda: self.reading,
                self._set_reading,
                lambda _: list(self.target.options),
                words,
                ["path", "url", "query", "password_env"],
            )
        self.body = box("stack")
        self._ready(False)

    def _ready(self, ready: bool) -> None:
        self.create.set_enabled(ready)
        self.blank.set_enabled(ready)

    def _set_reading(self, values: dict[tuple[str, ...], Any]) -> None:
        self.reading = {
            key: value
            for key, value in (self.reading | {key: value for (key,), value in values.items()}).items()
            if value is not None
        }
        self._read()

    def _new_file(self) -> None:
        self.roles, self.levels = {}, {}
        self.target.set_options([], value=None)
        self._read()

    def _options(self) -> dict[str, Any]:
        """All but the file and the target."""
        roles = {name: role for name, role in self.roles.items() if name != self.target.value}
        lists = {option: [name for name in roles if roles[name] == role] for role, option in CHOSEN_ROLES.items()}
        stated = lists | {"weight": next(reversed(lists["weight"]), None), "levels": self.levels}
        return self.reading | {key: value for key, value in stated.items() if value}

    def _read(self) -> None:
        self.asked += 1
        self._ready(False)
        if self.file.value:
            self.body.classes("waiting")
            background_tasks.create(self._show(self.asked))

    def _table(self) -> tuple[Table, Context, dict[str, str]]:
        place = {"path": str(self.session.bounds.inside(self.file.value)), "target": self.target.value}
        source = validated(Source, place | self._options())
        return read_for_flow(given(source)) if source.target else (source.run(context := Context()), context, {})

    async def _show(self, asked: int) -> None:
        found, faults = None, []
        try:
            found = await run.io_bound(self._table)
        except Fault as fault:
            faults = [fault]
        if asked != self.asked or self.body.is_deleted:
            return
        self.form.show(faults)
        self.body.classes(remove="waiting")
        if faults:
            self.how.open()
        elif found:
            table, context, rejected = found
            self.target.set_options(list(table.raw), value=self.target.value)
            with self.body.clear():
                for notice in context.notices[: len(context.notices) - len(rejected)]:
                    ui.label(self.words.said(notice.text)).classes("note")
                first_rows(table, self.words)
                self._roles(
                    table,
                    {row["column"]: row["reason"] for row in context.tables["Columns"].to_dict("records")} | rejected,
                )
            self._ready(bool(self.target.value))

    def _roles(self, table: Table, reasons: dict[str, str]) -> None:
        words = self.words

        def picker(choices: dict[str, str], name: str, value: str, options: Any, title: str) -> None:
            def pick(chosen: str) -> None:
                choices[name] = chosen
                self._read()

            labels = {each: words.sense(each, "column") for each in dict.fromkeys([*options, value])}
            picked = ui.select(labels, value=value, on_change=lambda event: pick(event.value)).props(
                "dense borderless options-dense"
            )
            named(picked, f"{title} {name}").set_enabled(value != "target")

        with box("roles"):
            for title in ("column", "role", "level", "reason"):
                ui.label(words.term(title)).classes("heading")
            for name in list(table.raw)[:MOST_COLUMNS]:
                ui.label(name).classes("key")
                picker(self.roles, name, table.columns[name].role, CHOSEN_ROLES, words.term("role"))
                picker(self.levels, name, table.columns[name].level, get_args(Level), words.term("level"))
                ui.label(words.said(reasons.get(name, ""))).classes("note")

    async def _create(self, whole: bool) -> None:
        with notifying():
            bounds, options = self.session.bounds, self._options()
            if whole:
                text = await run.io_bound(
                    starter_flow, bounds.inside(self.file.value), self.target.value, bounds.folder, options
                )
            else:
                source = {"type": "source", "path": self.file.value, "target": self.target.value} | options
                text = f"nodes:\n  data: {inline(source)}\n"
            assert text
            if self.words.language != "en":
                text = with_value(text, ["language"], self.words.language, after="name")
            self._open(self.session.create(Path(self.file.value).name.partition(".")[0], text))
