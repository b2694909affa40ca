"""Logistic, multinomial or linear regression, with standard errors."""

import math

import numpy as np
import pandas as pd

from nodes.base import State
from nodes.faults import listed
from nodes.model.selection import lasso, stepwise
from nodes.model.training import LearnerFit, TrainingData
from nodes.stats.design import Feature, linear_features, standardised, unstandardised
from nodes.stats.newton import Problem, Solution, inverse, logistic, squares

RUNAWAY = 0.05  # a step of this size, once the loss has stopped falling, means separation


def learn(data: TrainingData) -> LearnerFit:
    return regress(data, linear_features(data.train, every_level=bool(data.options.ridge)))


def regress(data: TrainingData, features: list[Feature]) -> LearnerFit:
    """Fit these terms. The result has one layer, whose inputs are those of the terms that were kept."""
    options, context, interval = data.options, data.context, data.link == "identity"
    y = data.answers[:, 1:] if data.link == "softmax" else data.answers
    problem = Problem(standardised(features, data.train), y, data.weight, squares if interval else logistic)
    ridge = np.array([0, *((options.ridge or 0) / feature.scale**2 for feature in features)])
    free = np.ones(len(ridge), bool) if options.ridge else _independent(problem)
    if not free.all():
        context.notice(f"Left out, since the other inputs already say the same: {_labels(features, ~free)}.")

    solution, size, penalised = problem.solve(ridge, free), None, bool(options.ridge)
    runaway = np.zeros(len(ridge), bool)
    while not interval and (more := (np.abs(solution.step) > RUNAWAY).any(axis=0) & ~runaway).any():
        runaway |= more
        ridge = np.where(runaway, np.maximum(ridge, 1), ridge)
        ridge[0] *= 1e-3
        solution = problem.solve(ridge, free)
    if runaway[1:].any():
        context.notice(
            f"These terms separate the classes in training, so a small penalty keeps their coefficients finite, "
            f"and they have no standard errors: {_labels(features, runaway)}."
        )

    if options.selection == "lasso":
        solution, size = lasso(data, problem, features, ridge, free)
        free, penalised = free & (solution.beta.any(axis=0) | (np.arange(len(free)) == 0)), True
    elif options.selection != "none":
        solution, free = stepwise(
            options, context, problem, features, ridge, free, lambda at: _noise(data, problem, at)
        )

    kept = [feature for feature, keep in zip(features, free[1:], strict=True) if keep]
    weights, biases = unstandardised(kept, solution.beta.T[free])

    def describe(predictor: State) -> None:
        errors = np.full((y.shape[1], free.sum()), np.nan)
        if data.train.real.all() and not penalised:
            errors = _standard_errors(data, problem, solution, ridge, free, kept)
            errors[:, runaway[free]] = np.nan
        else:
            context.notice("Standard errors are withheld: they do not hold for synthetic rows or penalised fits.")
        _show(data, kept, np.vstack([biases, weights]).T, errors, solution.loss)

    padding = ((0, 0), (int(data.link == "softmax"), 0))
    scorer = {"kind": "layers", "weights": [np.pad(weights, padding)], "biases": [np.pad(biases, padding[1])]}
    return LearnerFit([feature.expression for feature in kept], scorer, size, describe=describe)


def _labels(features: list[Feature], chosen: np.ndarray) -> str:
    return listed(feature.label for feature, flag in zip(features, chosen[1:], strict=True) if flag)


def _independent(problem: Problem) -> np.ndarray:
    """The columns that are not sums of earlier ones."""
    gram = sum((x.T @ x).astype(float) for _, x in problem.blocks())
    assert isinstance(gram, np.ndarray)
    floor = np.diag(gram) * (1e-10 if problem.x.dtype == np.float64 else 1e-5) + 1e-12
    factor, free = np.zeros_like(gram), np.zeros(len(gram), bool)
    for index in range(len(gram)):
        rest = gram[index] - factor[:index, index] @ factor[:index]
        if rest[index] > floor[index]:
            factor[index], free[index] = rest / math.sqrt(rest[index]), True
    return free


def _noise(data: TrainingData, problem: Problem, solution: Solution) -> np.ndarray:
    """The gradient's covariance. After copying or weighting it is summed by record: copies are no new evidence."""
    if (problem.weight == 1).all() and data.train.real.all():
        freedom = max(len(problem.x) - int(np.count_nonzero(solution.beta)), 1)
        return solution.hessian * (2 * solution.loss / freedom if problem.family is squares else 1)
    slopes = problem.family(problem.x @ solution.beta.T.astype(problem.x.dtype), problem.y)[1] * problem.weight[:, None]
    record, records = pd.factorize(data.train.group)
    sums = np.empty((solution.beta.size, len(records)), problem.x.dtype)
    for index, (output, feature) in enumerate(np.ndindex(solution.beta.shape)):
        pulls = slopes[:, output] * problem.x[:, feature]
        sums[index] = np.bincount(record, pulls) if len(records) < len(record) else pulls
    return (sums @ sums.T).astype(float)


def _standard_errors(
    data: TrainingData, problem: Problem, solution: Solution, ridge: np.ndarray, free: np.ndarray, kept: list[Feature]
) -> np.ndarray:
    outputs = len(solution.beta)
    chosen = np.ix_(*[np.tile(free, outputs)] * 2)
    weights, biases = unstandardised(kept, np.eye(free.sum()))
    bread = np.kron(np.eye(outputs), np.vstack([biases, weights]))
    bread = bread @ inverse((solution.hessian + np.diag(np.tile(ridge, outputs)))[chosen])
    return np.sqrt(np.abs(np.diag(bread @ _noise(data, problem, solution)[chosen] @ bread.T))).reshape(outputs, -1)


def _show(data: TrainingData, features: list[Feature], estimates: np.ndarray, errors: np.ndarray, loss: float) -> None:
    labels = ["Intercept", *(feature.label for feature in features)]
    rows = pd.DataFrame(
        {"term": labels * len(estimates), "estimate": estimates.ravel(), "standard_error": errors.ravel()}
    )
    rows["p_value"] = (rows.estimate / rows.standard_error).abs().map(lambda z: math.erfc(z / math.sqrt(2)))
    if data.link == "softmax":
        reference, *levels = data.train.target.levels
        rows.insert(0, "level", np.repeat([f"{level} against {reference}" for level in levels], len(labels)))
    if data.link != "identity":
        rows["odds_ratio"] = np.exp(rows.estimate.clip(upper=700)).where(rows.index % len(labels) > 0)
        data.context.show("Fit", [{"minus_2_log_likelihood": 2 * loss, "aic": 2 * (loss + estimates.size)}])
    data.context.show("Coefficients", rows)
