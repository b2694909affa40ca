"""Arguments for a library's class, from the text of a flow."""

import ast
from contextlib import suppress
from typing import Any

WORDS = {"true": True, "false": False, "null": None}


def literal(value: Any) -> Any:
    """A flow's values arrive as text, and no declaration says what type an estimator wants."""
    if isinstance(value, dict):
        return {literal(key): literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [literal(item) for item in value]
    if not isinstance(value, str):
        return value
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(value)
    return WORDS.get(value, value)
