"""A saved model as terms: from source columns, through preparation and the learner, to the decision."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from nodes.expression import Expression
from nodes.faults import Fault
from nodes.labels import GAP_WORDS
from nodes.model.predictor import Predictor, member_column
from nodes.model.rule import DecisionRule
from nodes.model.scorers import Layers, Scorer
from nodes.read.numbers import numbers
from nodes.read.options import ReadOptions
from nodes.read.units import spellings
from nodes.score.columns import POINTS, WARNING, ScoreColumns, passed_on, refuse_clashes
from nodes.score.saved import SavedModel
from nodes.stats.links import FLOOR
from nodes.stats.trees import Trees
from nodes.values import UNKNOWN_CODE
from pipelines.export.formula import FormulaTranslator
from pipelines.export.terms import Program, Term, Test, case, constant, total
from pipelines.export.trees import tree_sums

COMPARISONS = {"less": "<", "at_most": "<=", "equal": "="}
FEW_BRANCHES = 10  # beyond this, one test first spares most rows all the others
Scope = Mapping[str, Term]  # what each column's name stands for


@dataclass(frozen=True)
class ScoreCode:
    """What score code must work out, in no particular language."""

    program: Program
    kept: list[str]  # source columns that are passed on untouched
    results: dict[str, Term]


def score_code(model: SavedModel, keep: Sequence[str]) -> ScoreCode:
    """The terms for every column that `score` writes."""
    program, headings, levels = Program(), ScoreColumns.of(model), model.target.levels
    as_read = {name: _input(program, model, name) for name in model.needs}
    raw = as_read | {name: program.name(_term(program, x, as_read)) for name, x in model.respelling.items()}
    scores, margins = _predict(program, model.predictor, raw)
    by_level = [("subtract", 1.0, scores[0]), *scores] if model.target.kind == "binary" else scores
    results = {name: by_level[place] for name, place in headings.scores.items()}
    if levels:
        predicted, choice, expected = _decide(program, model.decision, by_level, raw)
        results[headings.predicted] = _picked(predicted, levels)
        if matrix := model.decision.matrix:
            results |= {headings.decision: _picked(choice, matrix.names), headings.expected: expected}
    if points := model.predictor.points:
        exact = _linear(margins, [points.factor], points.offset)
        results[POINTS] = ("floor", ("add", exact, 0.5)) if points.whole else exact
    results[WARNING] = _warning(program, model, as_read, raw)
    kept = passed_on(model, keep)
    refuse_clashes(kept, results)
    return ScoreCode(program, kept, results)


def _input(program: Program, model: SavedModel, name: str) -> Term:
    """A source column as the reader gives it: text is trimmed, and blanks and `missing` values are gaps."""
    kind, reading = model.needs[name], ReadOptions.model_validate(model.reading)
    text = program.name(("input", name, "text"))
    if kind == "text":
        return program.name(case([(("in", text, "", *reading.missing), None)], text))
    if kind == "date":
        zone = reading.time_zones.get(name)
        return program.name(("input", name, kind, ("zone", zone)) if zone else ("input", name, kind))
    if name in model.numeric_codes:
        x = program.name(("input", name, kind, ("if possible",)))
        gap = ("or", ("missing", text), ("in", text, "", *GAP_WORDS, *reading.missing))
        x = program.name(case([(("present", x), x), (gap, None)], UNKNOWN_CODE))
    else:
        unit = reading.units.get(name)
        x = program.name(("input", name, kind, ("unit", *spellings(unit))) if unit else ("input", name, kind))
    stated = [value for value in numbers(pa.array(reading.missing, pa.string()), ".").tolist() if math.isfinite(value)]
    return program.name(case([(("in", x, *stated), None)], x)) if stated else x


def _term(program: Program, expression: Expression, scope: Scope) -> Term:
    def term(each: Expression) -> Term:
        return _term(program, each, scope)

    match expression:
        case ["column", name]:
            return scope[name]
        case ["sql", text, columns, _]:
            return FormulaTranslator(program, {name: scope[name] for name in columns}).translated(text)
        case ["less" | "at_most" | "equal" | "missing", *_]:
            return case([(_test(program, expression, scope), 1.0)], 0.0)
        case ["if", condition, then, otherwise]:
            return case([(_test(program, condition, scope), term(then))], term(otherwise))
        case ["fill", x, value]:
            return program.filled(term(x), term(value))
        case ["least" | "greatest" as operator, *arguments]:
            return program.extreme(operator, *map(term, arguments))
        case ["lookup", x, keys, values, other, missing]:
            x = program.name(term(x))
            return case([(("missing", x), constant(missing)), *_listed(x, keys, values)], constant(other))
        case ["recode", x, keys, values]:
            x = program.name(term(x))
            recoded = case(_listed(x, keys, values), x)
            return case([(("in", x, *keys), recoded)], x) if len(set(values)) > FEW_BRANCHES else recoded
        case ["bins", x, edges, values, missing]:
            x = program.name(term(x))
            below = [(("<=", x, constant(edge)), constant(value)) for edge, value in zip(edges, values, strict=False)]
            return case([(("missing", x), constant(missing)), *below], constant(values[-1]))
        case ["weekday", date]:
            return program.weekday(term(date))
        case [operator, *arguments]:
            return program.defined(operator, *map(term, arguments))
    return constant(expression)


def _test(program: Program, condition: Expression, scope: Scope) -> Test:
    match condition:
        case ["less" | "at_most" | "equal" | "missing" as operator, *arguments]:
            return COMPARISONS.get(operator, operator), *(_term(program, each, scope) for each in arguments)
    return "<>", _term(program, condition, scope), 0.0


def _listed(x: Term, keys: list[Any], values: list[Any]) -> list[tuple[Test, Term]]:
    by_value: dict[Term, list[Term]] = {}
    for key, value in zip(keys, values, strict=True):
        by_value.setdefault(constant(value), []).append(constant(key))
    return [(("in", x, *sharing), value) for value, sharing in by_value.items()]


def _linear(terms: Iterable[Term], weights: Iterable[float], bias: float = 0.0) -> Term:
    pairs = [(term, constant(weight)) for term, weight in zip(terms, weights, strict=True) if weight]
    products = [term if weight == 1 else ("multiply", weight, term) for term, weight in pairs]
    return total([*products, constant(bias)] if bias else products)


def _layers(program: Program, scorer: Layers, terms: list[Term]) -> list[Term]:
    for depth, (weights, biases) in enumerate(zip(scorer.weights, scorer.biases, strict=True)):
        if depth:  # tanh, which not every database has
            raised = [("exp", ("multiply", 2.0, program.clip(x, -30.0, 30.0))) for x in terms]
            terms = [("subtract", 1.0, ("divide", 2.0, ("add", x, 1.0))) for x in raised]
        if len(biases) > 1:
            terms = list(map(program.name, terms))
        terms = [_linear(terms, column, bias) for column, bias in zip(weights.T, biases, strict=True)]
    return terms


def exportable(scorer: Scorer) -> None:
    """Refuse a scorer that score code cannot hold."""
    if not isinstance(scorer, Layers | Trees):
        raise Fault(
            "a model that is or includes `svm`, `knn` or `estimator` cannot be exported. Score with `minerflow score`, "
            "or export a regression, scorecard, tree, forest, boosting or neural model from the run's models folder."
        )


def _predict(program: Program, predictor: Predictor, raw: Scope) -> tuple[list[Term], list[Term]]:
    """A predictor's scores and margins."""
    scope = dict(raw)
    for stage in predictor.recipe:
        scope |= {name: program.name(_term(program, expression, scope)) for name, expression in stage.items()}
    members = [_predict(program, member, scope)[0] for member in predictor.members]
    scope |= {member_column(m, k): score for m, each in enumerate(members) for k, score in enumerate(each)}
    design = [_term(program, expression, scope) for expression in predictor.design]
    if isinstance(predictor.scorer, Trees):
        outputs = tree_sums(predictor.scorer, list(map(program.name, design)))
    else:
        assert isinstance(predictor.scorer, Layers)
        outputs = _layers(program, predictor.scorer, design)
    if predictor.odds:
        chances = [program.name(program.clip(output, FLOOR, 1 - FLOOR)) for output in outputs]
        outputs = [("log", ("divide", p, ("subtract", 1.0, p)) if len(chances) == 1 else p) for p in chances]
    margins = [
        program.name(_linear([output], [predictor.slope], shift))
        for output, shift in zip(outputs, predictor.shift, strict=True)
    ]
    scores = margins
    if predictor.link == "logistic":
        scores = [("divide", 1.0, ("add", 1.0, ("exp", ("multiply", -1.0, program.clip(margins[0], -60.0, 60.0)))))]
    elif predictor.link == "log":
        scores = [("exp", program.clip(margins[0], -60.0, 60.0))]
    elif predictor.link == "softmax":
        top = program.name(case([(test, margins[place]) for test, place in _first_greatest(margins)], margins[-1]))
        raised = [program.name(("exp", program.clip(("subtract", margin, top), -100.0, 0.0))) for margin in margins]
        scores = [("divide", each, program.name(total(raised))) for each in raised]
    return list(map(program.name, scores)), margins


def _first_greatest(terms: Sequence[Term]) -> list[tuple[Test, int]]:
    """Tests to try in order, each with the position that wins if it holds. If none does, the last position wins."""
    return [(("and", *(("<=", later, x) for later in terms[place + 1 :])), place) for place, x in enumerate(terms[:-1])]


def _best(program: Program, gains: Mapping[int, Term]) -> Term:
    """The key of the first greatest gain."""
    keys, named = list(map(float, gains)), list(map(program.name, gains.values()))
    return program.name(case([(test, keys[place]) for test, place in _first_greatest(named)], keys[-1]))


def _picked(position: Term, choices: Sequence[Term]) -> Term:
    return case([(("=", position, float(place)), choice) for place, choice in enumerate(choices[:-1])], choices[-1])


def _decide(program: Program, decision: DecisionRule, by_level: list[Term], raw: Scope) -> tuple[Term, Term, Term]:
    """The predicted level's position, and with a matrix the decision's position and its expected amount."""
    cutoff, matrix, predicted = decision.cutoff, decision.matrix, None
    if cutoff is not None:
        predicted = program.name(case([(("<=", constant(cutoff), by_level[1]), 1.0)], 0.0))
    elif decision.weights is not None:
        weighted = [_linear([p], [weight]) for p, weight in zip(by_level, decision.weights, strict=True)]
        predicted = _best(program, dict(enumerate(weighted)))
    if matrix is None:
        return predicted, None, None
    raw = {**raw, **{each.name: _predict(program, each.predictor, raw)[0][0] for each in matrix.estimates}}
    expected = [
        program.name(total([("multiply", p, _term(program, x, raw)) for p, x in zip(by_level, amounts, strict=True)]))
        for amounts in matrix.amounts
    ]
    gains = {place: _linear([x], [matrix.sign]) for place, x in enumerate(expected)}
    predicts = matrix.predicts
    if cutoff is not None and predicts is not None:
        sides = [{place: gain for place, gain in gains.items() if predicts[place] == side} for side in (0, 1)]
        choice = program.name(_picked(predicted, [_best(program, side) for side in sides]))
    else:
        choice = _best(program, gains)
    if predicts is not None:
        predicted = program.name(_picked(choice, list(map(float, predicts))))
    return predicted, choice, _picked(choice, expected)


def _warning(program: Program, model: SavedModel, as_read: Scope, raw: Scope) -> Term:
    def flag(tests: list[Term]) -> Test:
        return "<", 0.0, program.name(total(tests))

    inputs = [x if model.profiles[name].gap is None else as_read[name] for name, x in raw.items()]
    gap = flag([case([(("missing", x), 1.0)], 0.0) for x in inputs])
    known = {raw[name]: profile.levels for name, profile in model.profiles.items() if profile.levels is not None}
    unseen = flag(
        [case([(("missing", x), 0.0), *_listed(x, levels, [0.0] * len(levels))], 1.0) for x, levels in known.items()]
    )
    return case([(("and", gap, unseen), "MU"), (gap, "M"), (unseen, "U")])
