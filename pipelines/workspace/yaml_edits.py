"""Changing one value in a YAML text, and no other character. So comments, order, quotes and layout all stay."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import yaml

from nodes.faults import Fault
from pipelines.flow.reader import composed, parsed

WIDTH = 120

type Entry = tuple[yaml.Node, yaml.Node]  # a key and its value


class _Plain(yaml.SafeDumper):
    """A flow's values are all read as text, so only the words for no value need quotes."""

    yaml_implicit_resolvers = {}  # noqa: RUF012

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if data.isprintable() else '"')


_Plain.add_representer(str, _Plain.represent_str)
_Plain.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("^(~|null|)$"), ["~", "n", ""])


def inline(value: Any) -> str:
    """A value on one line."""
    options: dict[str, Any] = {"default_flow_style": True, "allow_unicode": True, "sort_keys": False, "width": 2**30}
    return yaml.dump([as_read(value)], Dumper=_Plain, **options)[1:-2]


def as_read(value: Any) -> Any:
    """A value as a flow gives it back: with every number and truth value as text."""
    if isinstance(value, dict):
        return {str(key): as_read(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_read, value))
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)


def with_value(text: str, trail: Sequence[str], value: Any, after: str | None = None) -> str:
    """The text with a key set, or under None removed. A new key goes after the named one, or else last."""
    expected = content = parsed(text, "flow", {})
    for key in trail[:-1]:
        if not isinstance(content.get(key), dict):
            return text if value is None else with_value(text, trail[:-1], {trail[-1]: value})
        content = content[key]
    old, value = content.get(key := trail[-1]), as_read(value)
    if value == old and (value is not None or key not in content):
        return text
    if isinstance(old, dict) and isinstance(value, dict) and old and value and None not in value.values():
        for inner in [*value, *(inner for inner in old if inner not in value)]:
            text = with_value(text, [*trail, inner], value.get(inner))
        return text
    if value is None:
        del content[key]
    else:
        content[key] = value
    return _checked(_spliced(text, trail, value, after), expected)


def unfolded(text: str, trail: Sequence[str]) -> str:
    """The text with the mapping under a key as a block, a line for each entry, if its one line has grown too long."""
    outer = _mapping_at(text, trail[:-1])
    key, mapping = (_entries(outer) if isinstance(outer, yaml.MappingNode) else {}).get(trail[-1], (None, None))
    if not (key and isinstance(mapping, yaml.MappingNode) and mapping.flow_style and not outer.flow_style):
        return text
    if mapping.end_mark.line != key.start_mark.line or mapping.end_mark.column <= WIDTH:
        return text
    indent = "\n" + " " * (key.start_mark.column + 2)
    lines = "".join(indent + text[inner.start_mark.index : value.end_mark.index] for inner, value in mapping.value)
    with suppress(Fault):
        return _checked(
            text[: mapping.start_mark.index].rstrip() + lines + text[mapping.end_mark.index :], parsed(text, "flow", {})
        )
    return text


def with_key(text: str, trail: Sequence[str], new: str) -> str:
    """The text with a key renamed."""
    expected = content = parsed(text, "flow", {})
    for step in trail[:-1]:
        content = content[step]
    content[new] = content.pop(trail[-1])
    key, _ = _entries(_mapping_at(text, trail[:-1]))[trail[-1]]
    return _checked(text[: key.start_mark.index] + inline(new) + text[key.end_mark.index :], expected)


def _checked(text: str, expected: Any) -> str:
    with suppress(Fault):
        if parsed(text, "flow", {}) == expected:
            return text
    raise Fault("this value is shared through a YAML alias, or laid out in an unusual way. Change it in the YAML.")


def _entries(mapping: yaml.Node) -> dict[str, Entry]:
    return {key.value: (key, value) for key, value in mapping.value}


def _mapping_at(text: str, trail: Sequence[str]) -> Any:
    mapping = composed(text)
    for step in trail:
        mapping = _entries(mapping).get(step, (None, mapping))[1]  # a merged key is absent, which `_checked` catches
    return mapping


def _spliced(text: str, trail: Sequence[str], value: Any, after: str | None) -> str:
    mapping, key = _mapping_at(text, trail[:-1]), trail[-1]
    entries = _entries(mapping)
    if key not in entries:
        return _added(text, mapping, f"{inline(key)}: {inline(value)}", entries.get(after or ""))
    if value is None and len(entries) == 1 and trail[:-1]:
        return _spliced(text, trail[:-1], {}, None)
    if value is None:
        return _removed(text, mapping, entries[key])
    own, old = entries[key]
    if old.start_mark.line == own.end_mark.line and old.value != "":
        return text[: old.start_mark.index] + inline(value) + text[_end(text, old) :]
    return f"{text[: own.end_mark.index]}: {inline(value)}{text[_end(text, old) :]}"


def _added(text: str, mapping: Any, entry: str, after: Entry | None) -> str:
    if not mapping.value:
        return text[: mapping.start_mark.index + 1] + entry + text[mapping.start_mark.index + 1 :]
    key, value = after or mapping.value[-1]
    if mapping.flow_style:
        return f"{text[: _end(text, value)]}, {entry}{text[_end(text, value) :]}"
    end = _line_end(text, _end(text, value))
    return f"{text[:end]}\n{' ' * key.start_mark.column}{entry}{text[end:]}"


def _removed(text: str, mapping: Any, entry: Entry) -> str:
    """In a block, the comment lines just above an entry go with it, unless it is the first."""
    place, start, end = mapping.value.index(entry), entry[0].start_mark.index, _end(text, entry[1])
    if mapping.flow_style:
        if place:
            return text[: _end(text, mapping.value[place - 1][1])] + text[end:]
        return text[:start] + text[mapping.value[1][0].start_mark.index :]
    above = text[: start - entry[0].start_mark.column].splitlines(keepends=True)
    while place and above[-1].startswith(" " * entry[0].start_mark.column + "#"):
        above.pop()
    return "".join(above) + text[_line_end(text, end) + 1 :]


def _end(text: str, node: Any) -> int:
    """Just past a value's last character. A block's own mark lies further on, past the comments that follow it."""
    while not isinstance(node, yaml.ScalarNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return len(text[: node.end_mark.index].rstrip())


def _line_end(text: str, index: int) -> int:
    return len(text) if (end := text.find("\n", index)) < 0 else end
