"""SAS expressions and assignments, as the SQL of a `formula` node.

SAS's operators bind as Python's do once they are respelt, so Python's parser reads the expression. Nothing is run.
"""

import ast
import re
from collections.abc import Callable, Iterator

from nodes.row_sql import LONGEST

type Namer = Callable[[str], str | None]  # our name for a column, or None if there is none

MOST_TOKENS = 200  # in one expression, which bounds its nesting
TOKEN = re.compile(
    r"""\s*(?:(?P<text>'(?:[^']|'')*'|"(?:[^"]|"")*")(?P<suffix>\w*)|(?P<number>(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)"""
    r"|(?P<word>not\s+in\b|\w+)(?P<call>\s*\()?|(?P<sign>\*\*|\|\||[<>^~]=|\S))",
    re.IGNORECASE,
)
STATEMENT = re.compile(r"""(?:'[^']*'|"[^"]*"|[^;])+""")
ASSIGNMENT = re.compile(
    r"(?P<else>else\s+)?(?:if\b(?P<test>.+?)\bthen\s+)?(?P<name>\w+)\s*=(?P<value>.+)", re.IGNORECASE | re.DOTALL
)
RESPELT = {
    **{"=": "==", "eq": "==", "^=": "!=", "~=": "!=", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
    **{"&": "and", "|": "or", "^": "~", "~": "~", "not": "~", "||": "|", ".": "None"},
    **{same: same for same in ("and", "or", "in", "not in", "**", "<=", ">=", *"<>+-*/(),")},
}
ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
FUNCTIONS = {
    **{"log": "ln", "int": "trunc", "min": "least", "max": "greatest", "upcase": "upper", "lowcase": "lower"},
    **{"strip": "trim", "trim": "rtrim", "qtr": "quarter", "coalescec": "coalesce"},
    **{same: same for same in ("abs", "sign", "ceil", "floor", "mod", "sqrt", "exp", "log10", "log2")},
    **{same: same for same in ("sin", "cos", "tan", "atan", "tanh", "coalesce", "substr", "year", "month", "day")},
}


class UntranslatableError(Exception):
    """The code uses something that has no counterpart here."""


def quoted(name: str) -> str:
    """A column's name in SQL."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """A text in SQL."""
    return "'" + text.replace("'", "''") + "'"


def expression(code: str, ours: Namer) -> str:
    """The SQL for a SAS expression's value."""
    return _value(_parsed(code, ours))


def assignments(code: str, ours: Namer) -> list[tuple[str, str]]:
    """Each column that DATA step code sets, with its SQL, in order. It may assign, and choose by IF, THEN and ELSE."""
    chains: list[tuple[str, list[str]]] = []
    for statement in map(str.strip, STATEMENT.findall(re.sub(r"(?s)/\*.*?\*/", " ", code))):
        if not statement or statement.startswith("*"):
            continue
        if not (found := ASSIGNMENT.fullmatch(statement)) or not (name := ours(found["name"])):
            raise UntranslatableError
        if not found["else"]:
            chains.append((name, []))
        elif not chains or chains[-1][0].upper() != name.upper():
            raise UntranslatableError
        value = expression(found["value"], ours)
        chains[-1][1].append(f"WHEN {_test(_parsed(found['test'], ours))} THEN {value}" if found["test"] else value)
    return [(name, _chosen(name, branches)) for name, branches in chains]


def _chosen(name: str, branches: list[str]) -> str:
    *tests, last = [*branches, quoted(name)] if branches[-1].startswith("WHEN ") else branches
    return f"CASE {' '.join(tests)} ELSE {last} END" if tests else last


def _parsed(code: str, ours: Namer) -> ast.expr:
    """The tree of an expression. A column's SQL stands in it as bytes, to tell it from a text."""
    try:
        if len(tokens := list(_respelt(code.strip(), ours))) > MOST_TOKENS:
            raise UntranslatableError
        return ast.parse(" ".join(tokens), mode="eval").body
    except SyntaxError as error:
        raise UntranslatableError from error


def _respelt(code: str, ours: Namer) -> Iterator[str]:
    for token in TOKEN.finditer(code):
        word = " ".join((token["word"] or token["sign"] or "").lower().split())
        text = token["text"] and token["text"][1:-1].replace(2 * token["text"][0], token["text"][0])
        if token["number"]:
            yield repr(float(token["number"])).removesuffix(".0")
        elif word in RESPELT or token["call"]:
            yield RESPELT.get(word, word) + (token["call"] or "")
        elif token["text"] and not token["suffix"]:
            yield repr(text if text.strip() else None)  # a blank text is SAS's missing one
        elif name := ours(token["word"] or text) if token["word"] or (token["suffix"] or "").lower() == "n" else None:
            yield repr(quoted(name).encode())
        else:
            raise UntranslatableError


def _value(node: ast.expr) -> str:
    if len(sql := _worked(node)) > LONGEST:
        raise UntranslatableError
    return sql


def _operand(node: ast.expr) -> str:
    return f"({_value(node)})" if isinstance(node, ast.BinOp | ast.UnaryOp) else _value(node)


def _worked(node: ast.expr) -> str:
    match node:
        case ast.Constant(bytes(name)):
            return name.decode()
        case ast.Constant(str(text)):
            return literal(text)
        case ast.Constant(number):
            return "NULL" if number is None else str(number)
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return ("-" if isinstance(sign, ast.USub) else "") + _operand(operand)
        case ast.BinOp(left, ast.BitOr(), right):
            return f"concat({_value(left)}, {_value(right)})"
        case ast.BinOp(left, operator, right) if type(operator) in ARITHMETIC:
            return f"{_operand(left)} {ARITHMETIC[type(operator)]} {_operand(right)}"
        case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Invert()) | ast.Call(ast.Name("missing"), [_]):
            return f"CASE WHEN {_test(node)} THEN 1 ELSE 0 END"
        case ast.Call(ast.Name(function), arguments):
            return _called(function, arguments)
    raise UntranslatableError


def _called(function: str, arguments: list[ast.expr]) -> str:
    values = list(map(_value, arguments))
    match function, values:
        case "sum" | "mean", [_, *_]:  # they pass over missing values
            amount = " + ".join(f"coalesce({value}, 0)" for value in values)
            count = " + ".join(f"CASE WHEN ({value}) IS NULL THEN 0 ELSE 1 END" for value in values)
            return f"(({amount}) / ({count}))" if function == "mean" else f"CASE WHEN {count} > 0 THEN {amount} END"
        case "round", [value]:
            return f"round({value})"
        case "round", [value, unit]:
            return f"(round(({value}) / ({unit})) * ({unit}))"
        case "ifn" | "ifc", [_, then, otherwise]:
            return f"CASE WHEN {_test(arguments[0])} THEN {then} ELSE {otherwise} END"
        case _, [_, *_] if function in FUNCTIONS:
            return f"{FUNCTIONS[function]}({', '.join(values)})"
    raise UntranslatableError


def _test(node: ast.expr) -> str:
    """A condition that is never unknown, as none is in SAS."""
    match node:
        case ast.BoolOp(operator, parts):
            return "(" + (" AND " if isinstance(operator, ast.And) else " OR ").join(map(_test, parts)) + ")"
        case ast.UnaryOp(ast.Invert(), operand):
            return f"NOT {_test(operand)}"
        case ast.Call(ast.Name("missing"), [operand]):
            return f"({_operand(operand)} IS NULL)"
        case ast.Compare(left, operators, others):
            return "(" + " AND ".join(map(_compared, [left, *others[:-1]], operators, others, strict=True)) + ")"
    return f"(coalesce({_value(node)}, 0) <> 0)"


def _compared(left: ast.expr, operator: ast.cmpop, right: ast.expr) -> str:
    """In SAS, a missing value equals another, and is less than any other value."""
    match operator:
        case ast.In():
            choices = right.elts if isinstance(right, ast.Tuple) else [right]
            return "(" + " OR ".join(_compared(left, ast.Eq(), choice) for choice in choices) + ")"
        case ast.NotIn():
            return f"NOT {_compared(left, ast.In(), right)}"
        case ast.NotEq():
            return f"NOT {_compared(left, ast.Eq(), right)}"
        case ast.Gt():
            return _compared(right, ast.Lt(), left)
        case ast.GtE():
            return f"NOT {_compared(left, ast.Lt(), right)}"
        case ast.LtE():
            return f"NOT {_compared(right, ast.Lt(), left)}"
    a, b, less = _operand(left), _operand(right), isinstance(operator, ast.Lt)
    if b == "NULL":
        return "false" if less else f"({a} IS NULL)"
    if _is_given(left) or (_is_given(right) and not less):
        with_gaps = "false"
    else:
        with_gaps = "true" if _is_given(right) else f"{a} IS NULL AND {b} IS {'NOT NULL' if less else 'NULL'}"
    return f"coalesce({a} {'<' if less else '='} {b}, {with_gaps})"


def _is_given(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str | int | float)
