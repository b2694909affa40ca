import ast
import re
from pathlib import Path

import pytest

from nodes.faults import listed
from nodes.messages import message
from pipelines.languages import in_language, phrases
from pipelines.report.words import number

ROOT = Path(__file__).parents[3]
SOURCES = [ROOT / "cli.py", *ROOT.glob("nodes/**/*.py"), *ROOT.glob("pipelines/**/*.py")]


def syntax():
    return (node for path in SOURCES for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))))


def report_phrases():
    for path in ROOT.glob("pipelines/report/templates/*.html"):
        yield from re.findall(r'\b_\("([^"]*)"', path.read_text(encoding="utf-8"))
    for call in syntax():
        if isinstance(call, ast.Call) and ast.unparse(call.func) in ("words", "self.words"):
            yield from (each.value for each in call.args if isinstance(each, ast.Constant))


def messages():
    """The phrase of each template string that has a word in it."""
    for text in (node for node in syntax() if isinstance(node, ast.TemplateStr)):
        parts = (
            each.value.replace("{", "{{").replace("}", "}}") if isinstance(each, ast.Constant) else "{}"
            for each in text.values
        )
        if re.search("[a-z]", phrase := "".join(parts)):
            yield phrase


def test_every_phrase_of_the_report_has_korean_with_the_same_blanks():
    korean, used = phrases("ko"), set(report_phrases())
    assert len(used) > 100
    assert not used - set(korean)
    for phrase in used:
        assert set(re.findall("{.*?}", phrase)) == set(re.findall("{.*?}", korean[phrase])), phrase


def test_every_message_has_korean_that_fills_each_blank():
    korean, used = phrases("ko"), set(messages())
    assert len(used) > 150
    assert not used - set(korean)
    for phrase in used:
        blanks = [f"<{place}>" for place in range(phrase.count("{}"))]
        assert sorted(re.findall(r"<\d+>", korean[phrase].format(*blanks))) == blanks, phrase


def test_no_node_gives_a_notice_that_cannot_be_translated():
    for path in ROOT.glob("nodes/**/*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(call, ast.Call) and ast.unparse(call.func).endswith(".notice"):
                assert not isinstance(call.args[0], ast.JoinedStr | ast.Constant | ast.BinOp), path


def test_a_message_is_translated_at_every_depth_and_the_users_text_is_not():
    names = listed(["validation", "{0}", t"(missing)", *"abcdefghijk"])
    said = message(t"Not used as inputs: {names}.")
    assert said == "Not used as inputs: validation, {0}, (missing), a, b, c, d, e, f, g, h, i and 2 more."
    assert "validation, {0}, (결측), a, b, c, d, e, f, g, h, i 외 2개" in in_language(said, "ko")


def test_the_korean_for_points_means_nothing_else():
    for english, korean in phrases("ko").items():
        assert "점수" not in korean or re.search("[Pp]oints|[Ss]corecard|score is|row's score", english), english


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
