"""An editor for any option, made from its JSON Schema."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from nicegui import ui

from nodes.faults import Fault
from pipelines.flow.reader import parsed
from pipelines.flow.variants import shown
from pipelines.report.words import Translator
from pipelines.workspace.views.widgets import FIELD, box, button, icon_button, named
from pipelines.workspace.yaml_edits import inline

type Schema = dict[str, Any]

SHAPES = {"array": list, "object": dict}  # any other type is a single value, which a flow holds as text


@dataclass(frozen=True)
class Slot:
    """A place that holds a value. None is no value."""

    name: str
    get: Callable[[], Any]
    set: Callable[[Any], None]

    def key(self, key: str, stays: bool) -> Slot:
        """The place of one key in this mapping. With no value, the key stays or goes."""

        def put(value: Any) -> None:
            mapping = self.mapping() | {key: value}
            self.set({name: each for name, each in mapping.items() if each is not None or stays} or None)

        return Slot(f"{self.name} {key}", lambda: self.mapping().get(key), put)

    def item(self, place: int) -> Slot:
        """The place of one item in this list."""

        def put(value: Any) -> None:
            self.set([value if at == place else each for at, each in enumerate(self.items())])

        return Slot(f"{self.name} {place + 1}", lambda: next(iter(self.items()[place:]), None), put)

    def mapping(self) -> dict[str, Any]:
        """The value, as a mapping."""
        return value if isinstance(value := self.get(), dict) else {}

    def items(self) -> list[Any]:
        """The value, as a list. A list of one needs no brackets."""
        return value if isinstance(value := self.get(), list) else [] if value is None else [value]


@dataclass
class Fields:
    """Draws editors. `choices` has, under "column" and "file", what an option that names those may pick from."""

    definitions: dict[str, Schema]
    choices: Callable[[str], list[str]]
    words: Translator
    redraw: Callable[[], None]  # after a change of structure
    shapes: dict[str, type] = field(default_factory=dict)  # chosen for the slots that have no value yet

    def draw(self, schema: Schema, slot: Slot, names: str | None = None) -> None:
        """The editor for the shape that the value has, with a switch if it may have others."""
        by_shape: dict[type, list[Schema]] = {}
        for form in self._forms(schema):
            by_shape.setdefault(SHAPES.get(form.get("type", ""), str), []).append(form)
        value = slot.get()
        shape = self.shapes.get(slot.name, next(iter(by_shape))) if value is None else type(value)
        shape = list if shape is str and str not in by_shape and list in by_shape else shape
        if shape not in by_shape or not by_shape[shape][0].get("type"):
            self._as_yaml(slot)
            return
        if len(by_shape) > 1:
            self._shape_switch(slot, list(by_shape), shape)
        if shape is str:
            self._value(by_shape[str], slot, names, schema.get("default"))
        else:
            (self._list if shape is list else self._mapping)(by_shape[shape][0], slot, names)

    def _forms(self, schema: Schema) -> Iterator[Schema]:
        if "$ref" in schema:
            yield from self._forms(self.definitions[schema["$ref"].rpartition("/")[2]])
        elif "anyOf" in schema:
            yield from (form for each in schema["anyOf"] for form in self._forms(each))
        elif schema.get("type") != "null":
            yield schema

    def _listed(self, forms: list[Schema], names: str | None) -> tuple[list[str], bool]:
        """The values to pick from, and whether others may be typed."""
        words = [str(each) for form in forms for each in form.get("enum", [form["const"]] if "const" in form else [])]
        words += ["true", "false"] if any(form.get("type") == "boolean" for form in forms) else []
        free = any(form.get("type") != "boolean" and not {"enum", "const"} & form.keys() for form in forms)
        return words + (self.choices(names) if names else []), free

    def _restructure(self, slot: Slot, value: Any) -> None:
        slot.set(value)
        self.redraw()

    def _remove(self, slot: Slot, part: str | int) -> None:
        rest: Any = dict(slot.mapping()) if isinstance(part, str) else list(slot.items())
        del rest[part]
        self._restructure(slot, rest or None)

    def _shape_switch(self, slot: Slot, shapes: list[type], shape: type) -> None:
        words = self.words
        labels: dict[type, str] = {str: words("one value"), list: words("a list"), dict: words("by name")}

        def switch(place: int) -> None:
            self.shapes[slot.name] = shapes[place]
            self._restructure(slot, None)

        options = {place: labels[each] for place, each in enumerate(shapes)}
        toggle = ui.toggle(options, value=shapes.index(shape), on_change=lambda event: switch(event.value))
        toggle.props("dense no-caps unelevated toggle-color=blue-1 toggle-text-color=primary").classes("shapes")

    def _as_yaml(self, slot: Slot) -> None:
        def put(text: str) -> None:
            with suppress(Fault):  # it is still being typed
                slot.set(parsed(text, slot.name, {}))

        text = "" if slot.get() is None else inline(slot.get())
        named(ui.input(value=text, on_change=lambda event: put(event.value)).props(FIELD), slot.name)

    def _value(self, forms: list[Schema], slot: Slot, names: str | None, default: Any) -> None:
        (options, free), value = self._listed(forms, names), slot.get()
        usual = None if default is None else shown(default)
        if free and not names:
            typed = ui.input(
                value=value or "",
                placeholder=usual,
                autocomplete=options,
                on_change=lambda event: slot.set(event.value or None),
            )
            named(typed.props(FIELD), slot.name)
            return
        options = list(dict.fromkeys([*options, *filter(None, [value])]))
        picked = ui.select(
            options,
            value=value or None,
            with_input=True,
            clearable=True,
            new_value_mode="add-unique" if free else None,
            on_change=lambda event: slot.set(event.value),
        )
        named(picked.props(f"{FIELD} options-dense"), slot.name).props["placeholder"] = usual

    def _list(self, schema: Schema, slot: Slot, names: str | None) -> None:
        item, values = schema.get("items") or {"type": "string"}, slot.items()
        forms = list(self._forms(item))
        if forms[0].get("type") in SHAPES or not all(isinstance(each, str) for each in values):
            for place in range(len(values)):
                self._entry(item, slot.item(place), "", partial(self._remove, slot, place))
            button(self.words("Add"), lambda: self._restructure(slot, [*slot.items(), None]), "add")
            return
        options, free = self._listed(forms, names)
        chips: ui.select | ui.input_chips
        if options:
            mode: Literal["add-unique"] | None = "add-unique" if free else None
            chips = ui.select(
                list(dict.fromkeys([*options, *values])),
                value=values,
                multiple=True,
                with_input=True,
                new_value_mode=mode,
            )
        else:
            chips = ui.input_chips(value=list(values), new_value_mode="add")
        named(chips.props(f"{FIELD} options-dense use-chips"), slot.name).on_value_change(
            lambda event: slot.set(list(event.value) or None)
        )

    def _mapping(self, schema: Schema, slot: Slot, names: str | None) -> None:
        for key, inner in schema.get("properties", {}).items():
            self._entry(inner, slot.key(key, stays=False), key, None)
        inner = schema["additionalProperties"] if isinstance(schema.get("additionalProperties"), dict) else {}
        for key in [key for key in slot.mapping() if key not in schema.get("properties", {})]:
            self._entry(inner, slot.key(key, stays=True), key, partial(self._remove, slot, key))
        if "properties" in schema:
            return

        def add(key: str | None) -> None:
            if key:
                self._restructure(slot, slot.mapping() | {key: slot.mapping().get(key)})

        keys = [
            key
            for key in schema.get("propertyNames", {}).get("enum") or (self.choices(names) if names else [])
            if key not in slot.mapping()
        ]
        adder = ui.select(keys, with_input=True, new_value_mode="add-unique", on_change=lambda event: add(event.value))
        named(adder.props(f"{FIELD} options-dense").classes("adder"), f"{slot.name} +")
        adder.props["placeholder"] = self.words("Add a column") if names else self.words("Type a name, then Enter")

    def _entry(self, schema: Schema, slot: Slot, key: str, remove: Callable[[], None] | None) -> None:
        with box("entry"):
            ui.label(key).classes("key")
            with box("stack"):
                self.draw(schema, slot, schema.get("names"))
            if remove:
                icon_button("close", f"{self.words('Remove')} {slot.name}", remove)
