"""The node reference and the JSON Schema, both made from the nodes' own declarations."""

import inspect
import json
import textwrap
from collections import defaultdict
from itertools import chain
from typing import Any

from pydantic.json_schema import models_json_schema

from nodes.base import Node, Sampling, Trainable
from nodes.faults import find
from nodes.registry import TYPES, node_class
from pipelines.flow.graph import Settings
from pipelines.flow.variants import shown

INTRODUCTION = """# Nodes

Made by `minerflow nodes` from the nodes' declarations. Every node also takes `from` and `vary` (see
[flows](flows.md)), and a `seed` in place of the flow's. A node that *learns* does so from training rows only. One that
*samples* changes training rows only, and is absent from a saved model."""
SCHEMA_OPENING = r'\{\s*"\$schema"[^{]*"What a flow states'  # how the schema's text starts
KINDS = {Sampling: " (samples)", Trainable: " (learns)"}
WORDS = {"string": "text", "integer": "a whole number", "number": "a number", "boolean": "true or false"}


def reference(name: str | None = None) -> str:
    """Markdown that reads well in a terminal too."""
    if name:
        return _entry(find(name, TYPES, "node type"))
    return "\n\n".join([INTRODUCTION, *map(_entry, TYPES)])


def _entry(name: str) -> str:
    kind = node_class(name)
    nature = next((text for base, text in KINDS.items() if issubclass(kind, base)), "")
    methods = [_section(f"### method: {method}", each, kind) for method, each in kind.method_classes().items()]
    return "\n\n".join([_section(f"## {name}{nature}", kind, Node), *methods])


def _section(heading: str, kind: type[Node], base: type[Node]) -> str:
    """A class's description, and the options that it has beyond those of its base."""
    declared = kind.model_json_schema()
    own = {key: field for key, field in declared["properties"].items() if key not in base.model_fields}
    about = [_wrapped(paragraph) for paragraph in (inspect.getdoc(kind) or "").split("\n\n")]
    options = "\n".join(_options(declared | {"properties": own}, declared.get("$defs", {})))
    return "\n\n".join(filter(None, [heading, *about, options]))


def _options(declared: dict[str, Any], shared: dict[str, Any], indent: str = "") -> list[str]:
    lines = []
    for key, field in declared["properties"].items():
        facts = [_kind(field)]
        if key in declared.get("required", ()):
            facts.append("required")
        if field.get("default") not in (None, [], {}):
            facts.append(f"default {shown(field['default'])}")
        if field.get("methods"):
            facts.append(f"for {', '.join(field['methods'])}")
        text = f"- `{key}` ({'; '.join(filter(None, facts))}): {field.get('description', '')}"
        lines.append(_wrapped(text, indent, indent + "  "))
        for form in field.get("anyOf", [field]):
            if nested := shared.get(form.get("$ref", "").rpartition("/")[2]):
                lines += _options(nested, shared, indent + "  ") if "properties" in nested else []
    return lines


def _kind(field: dict[str, Any]) -> str:
    if "anyOf" in field:
        return ", or ".join(dict.fromkeys(_kind(form) for form in field["anyOf"] if form.get("type") != "null"))
    if "enum" in field or "const" in field:
        return ", ".join(f"`{choice}`" for choice in field.get("enum") or [field["const"]])
    plain = "a list" if field.get("type") == "array" else "a mapping" if {"type", "$ref"} & field.keys() else ""
    return WORDS.get(field.get("type", ""), plain)


def _wrapped(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(text.strip(), 118, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)


def schema() -> str:
    """The JSON Schema of a flow."""
    kinds = {name: node_class(name) for name in TYPES}
    classes = {name: [kind, *kind.method_classes().values()] for name, kind in kinds.items()}
    _, document = models_json_schema([(each, "validation") for each in chain(*classes.values())])
    by_type = []
    for name in kinds:
        declared = [document["$defs"].pop(each.__name__) for each in classes[name]]
        options = _as_typed(_merged([each["properties"] for each in declared]))
        varied = {key: {"type": "array", "items": field} for key, field in options.items()}
        wiring = {
            "type": {"const": name, "description": declared[0]["description"]},
            "from": {"type": ["string", "array"], "items": {"type": "string"}, "description": "The node's parents."},
            "vary": {"type": "object", "properties": varied, "additionalProperties": False},
        }
        own = {"properties": wiring | options, "additionalProperties": False}
        by_type.append({"if": {"properties": {"type": {"const": name}}, "required": ["type"]}, "then": own})
    types = {"anyOf": [{"enum": list(TYPES)}, {"type": "string", "pattern": ":"}]}
    node = {"type": "object", "required": ["type"], "properties": {"type": types}, "allOf": by_type}
    flow: dict[str, Any] = Settings.model_json_schema() | {"title": "minerflow flow", "required": ["nodes"]}
    flow["properties"]["nodes"] = {"type": "object", "additionalProperties": node}
    whole = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | flow | document
    return json.dumps(whole, ensure_ascii=False, indent=1)


def _merged(declared: list[dict[str, Any]]) -> dict[str, Any]:
    """The options of a node's methods together. Where they declare one differently, any of its forms will do."""
    forms = defaultdict[str, list[Any]](list)
    for key, field in chain(*(options.items() for options in declared)):
        if field not in forms[key]:
            forms[key].append(field)
    return {key: each[0] if len(each) == 1 else {"anyOf": each} for key, each in forms.items()}


def _as_typed(field: Any) -> Any:
    """Allow what a flow allows: a list of one without brackets, and a level such as 1 or true without quotes."""
    if isinstance(field, list):
        return list(map(_as_typed, field))
    if not isinstance(field, dict):
        return field
    field = {key: value if key == "default" else _as_typed(value) for key, value in field.items()}
    if field.get("type") == "string" and not {"enum", "const"} & field.keys():
        return field | {"type": ["string", "number", "boolean"]}
    return field | {"type": ["array", "string"]} if field.get("type") == "array" else field
