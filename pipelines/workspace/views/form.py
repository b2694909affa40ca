"""A form for declared options: a row for each, with its help, its editor and its faults."""

from annotationlib import Format, get_annotations
from collections.abc import Callable, Collection
from functools import cache, partial
from typing import Any

from nicegui import ui

from nodes.base import Node, Options
from nodes.faults import Fault
from pipelines.flow.reader import NodeFault
from pipelines.flow.variants import WIRING
from pipelines.report.words import Translator
from pipelines.workspace.views.fields import Fields, Schema, Slot
from pipelines.workspace.views.widgets import box, icon_button, prose

type Setter = Callable[[dict[tuple[str, ...], Any]], None]  # takes values by their trails, as one edit

UNFOLDED = 8  # options. The rest are shown when asked for, unless they are set or required


class Form:
    """`entry` gives the options as they now stand. An option that a node's methods lack is shown only if it is set."""

    def __init__(
        self,
        kind: type[Options],
        entry: Callable[[], dict[str, Any]],
        setter: Setter,
        choices: Callable[[str], list[str]],
        words: Translator,
        hidden: Collection[str] = (),
    ) -> None:
        self.kind, self.entry, self.setter, self.choices, self.words = kind, entry, setter, choices, words
        self.hidden, self.unfolded, self.faults = {*hidden, *WIRING}, False, list[Fault]()
        self.labels: dict[str | None, ui.label] = {}  # where each option's faults go
        self.body = box("form")
        self.draw()

    def draw(self) -> None:
        """Draw every row."""
        self.body.clear()
        schemas, definitions = self._schemas()
        stated = [key for key in [*self.entry(), *self._varied()] if key not in self.hidden]
        schemas |= {key: {} for key in stated if key not in schemas}
        main = [
            key
            for place, key in enumerate(schemas)
            if place < UNFOLDED or key in stated or schemas[key].get("required")
        ]
        with self.body:
            self.labels = {None: ui.label().classes("fault")}
            for key in main:
                self._row(key, schemas[key], definitions)
            if len(main) < len(schemas):
                more = ui.expansion(self.words("More options"), value=self.unfolded).props("dense").classes("more")
                with more.on_value_change(lambda event: setattr(self, "unfolded", event.value)):
                    for key in [key for key in schemas if key not in main]:
                        self._row(key, schemas[key], definitions)
        self.show(self.faults)

    def show(self, faults: list[Fault]) -> None:
        """Put each fault under its option, or else at the top."""
        self.faults = faults
        for key, label in self.labels.items():
            own = (fault for fault in faults if (fault.option if fault.option in self.labels else None) == key)
            label.set_text("\n".join(fault.problem if isinstance(fault, NodeFault) else str(fault) for fault in own))

    def _varied(self) -> dict[str, Any]:
        return varied if isinstance(varied := self.entry().get("vary"), dict) else {}

    def _methods(self) -> list[str]:
        usual = self.kind.model_fields["method"].default if "method" in self.kind.model_fields else None
        chosen = self._varied().get("method") or self.entry().get("method") or usual
        return [str(each).casefold() for each in (chosen if isinstance(chosen, list) else [chosen])]

    def _schemas(self) -> tuple[dict[str, Schema], dict[str, Schema]]:
        """The options of the chosen methods, from the method and files to the seed, and what they refer to."""
        methods, classes = self._methods(), self.kind.method_classes() if issubclass(self.kind, Node) else {}
        schemas, definitions = dict[str, Schema](), dict[str, Schema]()
        kinds: list[type[Options]] = [classes[method] for method in methods if method in classes]
        for kind in kinds or [self.kind]:
            options, shared = _declared(kind)
            schemas |= {
                key: each
                for key, each in options.items()
                if not each.get("methods") or set(methods) & set(each["methods"]) or key in self.entry()
            }
            definitions |= shared
        shown = [key for key in schemas if key not in self.hidden]
        shown.sort(key=lambda key: (key != "method", schemas[key].get("names") != "file", key == "seed"))
        return {key: schemas[key] for key in shown}, definitions

    def _row(self, key: str, schema: Schema, definitions: dict[str, Schema]) -> None:
        words, row = self.words, box("option")
        row.props["data-option"] = key

        def put(value: Any) -> None:
            if key in self._varied():
                self.setter({("vary", key): [] if value is None else value})
            else:
                self.setter({(key,): value})
            if key == "method":
                self.draw()

        def draw() -> None:
            varied = key in self._varied()
            with editor.clear():
                slot = Slot(key, lambda: (self._varied() if varied else self.entry()).get(key), put)
                fields.draw({"type": "array", "items": schema} if varied else schema, slot, schema.get("names"))

        with row:
            with box("line"):
                ui.label(key).classes("key required" if schema.get("required") else "key")
                if issubclass(self.kind, Node) and self.kind.gives != "comparison":
                    vary = icon_button(
                        "call_split", f"{words('Try several values of')} {key}", partial(self._toggle_vary, key)
                    )
                    vary.props["aria-pressed"] = str(key in self._varied()).lower()
            editor, fields = box("stack"), Fields(definitions, self.choices, words, draw)
            draw()
            self.labels[key] = ui.label().classes("fault")
            prose(words.phrase(schema.get("description", "")))

    def _toggle_vary(self, key: str) -> None:
        varied = self._varied()
        if key in varied:
            values = varied[key] if isinstance(varied[key], list) else [varied[key]]
            self.setter({("vary", key) if len(varied) > 1 else ("vary",): None, (key,): next(iter(values), None)})
        else:
            value = self.entry().get(key, self._schemas()[0].get(key, {}).get("default"))
            self.setter({(key,): None, ("vary", key): [] if value in (None, [], {}) else [value]})
        self.draw()


@cache
def _declared(kind: type[Options]) -> tuple[dict[str, Schema], dict[str, Schema]]:
    """A class's options, its own before those that it inherits, and the definitions that they refer to."""
    schema = kind.model_json_schema()
    keys = dict.fromkeys(
        key
        for base in kind.__mro__
        for key in get_annotations(base, format=Format.STRING)
        if key in schema["properties"]
    )
    options = {key: schema["properties"][key] | {"required": key in schema.get("required", ())} for key in keys}
    return options, schema.get("$defs", {})
