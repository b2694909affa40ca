import ast
import re
from pathlib import Path

import pytest

import pipelines.report
from pipelines.report.words import Translator, number

FOLDER = Path(pipelines.report.__file__).parent


def phrases():
    for path in FOLDER.glob("templates/*.html"):
        yield from re.findall(r'\b_\("([^"]*)"', path.read_text(encoding="utf-8"))
    for path in FOLDER.glob("*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call) and ast.unparse(call.func) in ("words", "self"):
                yield from (each.value for each in call.args if isinstance(each, ast.Constant))


def test_every_phrase_has_korean_with_the_same_blanks():
    korean, used = Translator("ko").known, set(phrases())
    assert len(used) > 100
    assert not used - set(korean)
    for phrase in used:
        assert set(re.findall("{.*?}", phrase)) == set(re.findall("{.*?}", korean[phrase])), phrase


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.90339, "0.903"),
        (-0.00493, "-0.0049"),
        (3.2e-9, "3.2e-09"),
        (-0.0, "0.000"),
        (102461.005, "102,461"),
        (5960, "5,960"),
        (float("nan"), "–"),
        (None, "–"),
        (float("inf"), "∞"),
    ],
)
def test_a_small_number_is_not_zero_and_a_failed_one_is_a_dash(value, text):
    assert number(value) == text
