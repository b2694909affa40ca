"""One node's entry in a flow, as nodes with checked options: one for each combination under `vary:`."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, TypeAliasType, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from nodes.base import Node, Options
from nodes.faults import Fault, listed, unknown
from nodes.paths import files_at
from pipelines.flow.reader import COMMAND_LINE, Flow

MOST_VARIANTS = 1000
WIRING = ("type", "from", "vary")
Variant = tuple[tuple[str, ...], Node]  # labels for what varied, and the node


class Faults(Fault):
    """Several faults at once."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__("\n".join(dict.fromkeys(map(str, faults))))
        self.faults = faults


def each(fault: Fault) -> tuple[Fault, ...]:
    """The single faults in one."""
    return fault.faults if isinstance(fault, Faults) else (fault,)


def variants(flow: Flow, name: str, kind: type[Node], without: Collection[str | None] = ()) -> list[Variant]:
    """A node for each combination under an entry's `vary:`. Every fault in them is raised at once."""
    entry = flow.content["nodes"][name]
    fixed = {key: value for key, value in entry.items() if key not in WIRING and key not in without}
    varied = {key: values for key, values in _varied(entry).items() if key not in without}
    files = set[tuple[str, str]]()
    found, faults, used = dict[tuple[str, ...], Node](), list[Fault](), set[str]()
    for values in product(*varied.values()):
        chosen = dict(zip(varied, values, strict=True))
        stated = {key: _located(flow, name, kind, key, value) for key, value in (fixed | chosen).items()}
        files.update((key, value) for key, value in stated.items() if _is_file(kind, key, value))
        try:
            node = node_from(kind, stated)
        except Fault as fault:
            faults += each(fault)
            continue
        used.update(filter(node.uses_option, stated))
        labels = tuple(_label(name, node, key, value) for key, value in chosen.items() if node.uses_option(key))
        found.setdefault(labels, node)
    if not faults:
        faults += (
            misplaced(kind, key) for key, value in (fixed | varied).items() if key not in used and value is not None
        )
    faults += (fault for key, path in sorted(files) for fault in _absent(path, key))
    if faults:
        raise Faults(*faults)
    return list(found.items())


def node_from(kind: type[Node], stated: Mapping[str, Any]) -> Node:
    """A node with those of the options that its method has. Beside a varied method, the rest are for the others."""
    if classes := kind.method_classes():
        method = stated.get("method") or kind.model_fields["method"].default
        own = classes.get(str(method).casefold(), kind)
        return validated(own, {k: v for k, v in stated.items() if k in own.model_fields or not kind.methods_with(k)})
    node = validated(kind, stated)
    return validated(kind, {key: value for key, value in stated.items() if node.uses_option(key)})


def validated[Declared: Options](kind: type[Declared], given: Mapping[str, Any]) -> Declared:
    """Options from plain values. One with no value counts as left out."""
    try:
        return kind.model_validate({key: value for key, value in given.items() if value is not None})
    except ValidationError as error:
        by_option: dict[str | None, list[ErrorDetails]] = {}
        for detail in error.errors():
            by_option.setdefault(str(detail["loc"][0]) if detail["loc"] else None, []).append(detail)
        raise Faults(*(Fault(_explained(kind, details), key) for key, details in by_option.items())) from None


def given(node: Options, exclude: str = "") -> dict[str, Any]:
    """The options that were set, as the node converted them."""
    return {key: value for key, value in node if key in node.model_fields_set - {exclude}}


def misplaced(kind: type[Node], key: str) -> Fault:
    """The fault of an option that none of the chosen methods has."""
    methods = listed(kind.methods_with(key))
    return Fault(f"`{key}` applies only where `method` is one of: {methods}. Remove it, or change the method.", key)


def shown(value: Any) -> str:
    """A value as a flow would write it on one line."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=repr).replace('"', "")


def _label(name: str, node: Node, key: str, value: Any) -> str:
    return f"{name}={node.chosen_method}" if key == "method" else f"{name}.{key}={' '.join(shown(value).split())}"


def _varied(entry: dict[str, Any]) -> dict[str, list[Any]]:
    varied = entry.get("vary") or {}
    if not isinstance(varied, dict):
        raise Fault("`vary` takes options and their lists, like `vary: {method: [tree, neural]}`.", "vary")
    varied = {key: values if isinstance(values, list) else [values] for key, values in varied.items()}
    for key, values in varied.items():
        if key in entry or key in WIRING:
            raise Fault(f"`{key}` is both set and varied, or cannot vary. Give it once.", key)
        if not values:
            raise Fault(f"`vary` lists nothing for `{key}`. Give it at least one value.", key)
    if (size := prod(map(len, varied.values()))) > MOST_VARIANTS:
        raise Fault(f"`vary` makes {size:,} combinations, and the limit is {MOST_VARIANTS:,}. Use `tune`.", "vary")
    return varied


def _is_file(kind: type[Node], key: str, value: Any) -> bool:
    owners = [owner for owner in (kind, *kind.method_classes().values()) if key in owner.model_fields]
    return isinstance(value, str) and any(owner.declared(key)["names"] == "file" for owner in owners)


def _located(flow: Flow, name: str, kind: type[Node], key: str, value: Any) -> Any:
    """A file is found from the flow's folder; one typed on the command line, first from where it was typed."""
    if not _is_file(kind, key, value):
        return value
    path = typed_path(value)
    beside = flow.folder / path
    typed = flow.place("nodes", name, key) == COMMAND_LINE and (
        not any(_absent(str(path), key)) or any(_absent(str(beside), key))
    )
    return str((path if typed else beside).absolute())


def typed_path(text: str) -> Path:
    """A path as people type it, on Windows too."""
    return Path(text if Path(text).exists() else text.replace("\\", "/")).expanduser()


def _absent(path: str, key: str) -> Iterator[Fault]:
    try:
        files_at(path)
    except Fault as fault:
        yield Fault(str(fault), key)


def _explained(kind: type[Options], details: list[ErrorDetails]) -> str:
    """Pydantic's complaints about one option, in a sentence. Of a union's, the one that got furthest is given."""
    detail = max(details, key=lambda each: (each["type"] == "extra_forbidden", len(each["loc"])))
    trail, value = [str(part) for part in detail["loc"]], detail["input"]
    if detail["type"] == "value_error":
        text = str(detail["ctx"]["error"])
        return (f"`{trail[0]}`: " if trail else "") + text + ("" if text.endswith((".", "?")) else ".")
    if detail["type"] == "extra_forbidden":
        return unknown("option", trail[-1], _known_options(kind, trail))
    if detail["type"] == "missing":
        about = kind.model_fields[trail[0]].description
        under = f" under `{trail[0]}`" if len(trail) > 1 else ""
        return f"`{trail[-1]}` is missing{under}. {about}"
    if detail["type"] == "literal_error" and isinstance(value, str):
        return unknown(trail[0], value, detail["ctx"]["expected"].split("'")[1::2])
    advice = " To try several, put them under `vary:`." if isinstance(value, list) and len(trail) == 1 else ""
    rule = detail["msg"].split(", unable")[0].replace("Input should", "it should").replace("valid ", "")
    quoted = f' is "{shown(value)[:80]}"' if kind.model_fields[trail[0]].repr else " is wrong"
    return f"`{trail[0]}`{quoted}: {rule[0].lower()}{rule[1:]}.{advice}"


def _known_options(kind: type[Options], trail: list[str]) -> list[str]:
    """The names that could stand where an unknown one does."""

    def names(owners: Iterable[type[BaseModel]]) -> list[str]:
        return [key for owner in owners for key, field in owner.model_fields.items() if not field.exclude]

    if len(trail) > 1:
        return names(_nested(kind.model_fields[trail[0]].annotation))
    if issubclass(kind, Node):
        return [*names([kind, *kind.method_classes().values()]), *WIRING]
    return names([kind])


def _nested(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, TypeAliasType):
        annotation = annotation.__value__
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
        for field in annotation.model_fields.values():
            yield from _nested(field.annotation)
    for argument in get_args(annotation):
        yield from _nested(argument)
