"""Regression."""

import math
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from nodes.base import option
from nodes.faults import listed
from nodes.messages import message
from nodes.model.inference import overfit_shrinkage, show_coefficients, standard_errors
from nodes.model.model import Model
from nodes.model.predictor import Predictor
from nodes.model.scorers import Layers
from nodes.model.selection import StepRule, lasso, stepwise
from nodes.model.training import LearnerFit, TrainingData
from nodes.stats.design import Feature, centres, linear_features, standardised_on_demand, unstandardised
from nodes.stats.linear import Problem, Solution, logistic, with_reference
from nodes.table import Table

RUNAWAY = 0.05  # a step of this size, once the loss has stopped falling, means separation
ROUGH = 1e-8  # of the loss. Separation shows by then, and following it any further takes many steps


class Regression(Model):
    """Logistic, multinomial or linear regression, with standard errors. It is unpenalised unless `ridge` is given."""

    ridge: float | None = option(
        None, "Penalty on squared coefficients of the inputs as given. 1 is scikit-learn's default.", ge=0
    )
    selection: Literal["none", "forward", "backward", "stepwise", "lasso"] = option("none", "How to choose inputs.")
    entry: float = option(0.05, "The p-value below which an input enters.", gt=0, le=1)
    stay: float = option(0.05, "The p-value above which an input leaves.", gt=0, le=1)
    criterion: Literal["aic", "sbc"] | None = option(
        None, "Let inputs enter and leave by this criterion. `entry` and `stay` then apply only if they are given."
    )

    @model_validator(mode="after")
    def _criterion_has_steps(self) -> Self:
        if self.criterion and self.selection in ("none", "lasso"):
            raise ValueError("`criterion` judges steps. Set `selection` to forward, backward or stepwise.")
        return self

    @property
    def stops_early(self) -> bool:
        """Held-back records choose the lasso's penalty."""
        return self.selection == "lasso"

    def fit(self, data: TrainingData) -> LearnerFit:
        """Regress on the inputs as they are."""
        return self.regress(data, linear_features(data.train, every_level=bool(self.ridge)))

    def regress(self, data: TrainingData, features: list[Feature], freedom: int | None = None) -> LearnerFit:
        """Fit these features. The result has one layer, whose inputs are the features that were kept.

        `freedom` counts all that was learned from the target, where that is more than a coefficient for each feature.
        """
        problem = Problem.of(standardised_on_demand(features, data.train), data.y_matrix, data.weight, data.link)
        ridge = np.array([0, *((self.ridge or 0) / feature.scale**2 for feature in features)])
        free = np.ones(len(ridge), bool) if self.ridge else _independent(problem)
        if not free.all():
            data.context.notice(t"Left out, since the other inputs already say the same: {_labels(features, ~free)}.")
        solution, ridge, separating = _finite_solution(problem, ridge, free)
        if separating[1:].any():
            data.context.notice(
                t"These terms separate the classes in training, so a small penalty keeps their coefficients finite, "
                t"and they have no standard errors: {_labels(features, separating)}."
            )

        penalty, candidates = None, freedom or int(free[1:].sum())
        if self.selection == "lasso":
            solution, penalty = lasso(data, problem, features, ridge, free)
            free[1:] &= solution.beta[:, 1:].any(axis=0)
        elif self.selection != "none":
            solution, free = stepwise(data, problem, features, ridge, free, self.selection, self._step_rule(data))
        kept = [feature for feature, keep in zip(features, free[1:], strict=True) if keep]
        weights, biases = unstandardised(kept, solution.beta.T[free])

        penalised = bool(self.ridge) or self.selection == "lasso"
        shrinkage = 1.0 if penalised or data.corrected else overfit_shrinkage(data, problem, solution, free, candidates)

        def describe(predictor: Predictor, table: Table) -> None:
            errors = np.full((len(biases), free.sum()), np.nan)
            if reason := _why_no_errors(data.train, kept, penalised):
                data.context.notice(t"Standard errors and p-values are withheld: they do not hold for {reason}.")
            else:
                errors = standard_errors(data, problem, solution, ridge, free, kept)
                errors[:, separating[free]] = np.nan
                if self.selection != "none" or data.train.selected:
                    data.context.notice(
                        t"The inputs were chosen by their fit to these rows, so their p-values flatter them."
                    )
            show_coefficients(data, kept, np.vstack([biases, weights]).T, errors, solution.loss)

        scorer = Layers([with_reference(weights, data.link)], [with_reference(biases, data.link)], centres(kept))
        return LearnerFit(
            [feature.expression for feature in kept], scorer, size=penalty, shrinkage=shrinkage, describe=describe
        )

    def _step_rule(self, data: TrainingData) -> StepRule:
        if self.criterion is None:
            return StepRule(self.entry, self.stay, 0)
        entry, stay = (getattr(self, key) if key in self.model_fields_set else 1 for key in ("entry", "stay"))
        return StepRule(entry, stay, 2 if self.criterion == "aic" else math.log(data.train.real.sum()))


def _finite_solution(problem: Problem, ridge: np.ndarray, free: np.ndarray) -> tuple[Solution, np.ndarray, np.ndarray]:
    """The solution, the ridge that keeps it finite, and a mask of the columns that separate the classes."""
    solution, separating = problem.solve(ridge, free, tolerance=ROUGH), np.zeros(len(ridge), bool)
    while problem.family is logistic and (more := (np.abs(solution.step) > RUNAWAY).any(axis=0) & ~separating).any():
        separating |= more
        ridge = np.where(separating, np.maximum(ridge, 1), ridge)
        ridge[0] *= 1e-3
        solution = problem.solve(ridge, free, np.where(separating, 0, solution.beta), tolerance=ROUGH)
    if problem.x.dtype == np.float64:
        solution = problem.solve(ridge, free, solution.beta + solution.step)
    return solution, ridge, separating


def _why_no_errors(train: Table, features: list[Feature], penalised: bool) -> str | None:
    if any(feature.supervised or train.columns[feature.input].supervised for feature in features):
        return message(t"bins or weights of evidence that were learned from the target")
    if penalised:
        return message(t"a penalised fit")
    return None if train.real.all() else message(t"synthetic rows")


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
