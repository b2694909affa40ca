"""Choosing a regression's inputs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nodes.model.inference import gradient_covariance
from nodes.model.training import TrainingData
from nodes.stats.design import Feature, standardised
from nodes.stats.linear import Problem, Solution, with_reference
from nodes.stats.newton import inverse

PATH = np.linspace(0, -7, 15)  # logs of the lasso penalties tried, against the least one that keeps no input


@dataclass(frozen=True)
class StepRule:
    """What an input must show to enter a regression, and to stay in it."""

    entry: float  # p-values
    stay: float
    price: float  # of each coefficient, in chi-square: 2 under AIC, and the log of the records under SBC


def stepwise(
    data: TrainingData,
    problem: Problem,
    features: list[Feature],
    ridge: np.ndarray,
    usable: np.ndarray,
    direction: Literal["forward", "backward", "stepwise"],
    rule: StepRule,
) -> tuple[Solution, np.ndarray]:
    """As SAS does it: an input enters by a score test and leaves by a Wald test, with all its terms together.

    Under a criterion, the test's chi-square stands for the change in deviance, so that a step takes a single fit.
    """
    from scipy.special import chdtrc

    outputs, owners = problem.y.shape[1], np.array(["", *(feature.input for feature in features)])
    effects = {str(name): usable & (owners == name) for name in dict.fromkeys(owners[1:][usable[1:]])}
    inside = set(effects) if direction == "backward" else set[str]()
    tried, steps, start = [set(inside)], list[dict[str, object]](), None

    def test(value: np.ndarray, variance: np.ndarray) -> tuple[float, float]:
        """The p-value, and how far the criterion is lower with the input than without."""
        statistic = float(value @ inverse(variance) @ value)
        return float(chdtrc(len(value), statistic)), statistic - rule.price * len(value)

    def weakness(name: str) -> tuple[float, float]:
        p_value, gain = tests[name]
        return 0 if rule.price else p_value, -gain

    while True:
        free = usable & np.isin(owners, ["", *inside])
        solution = problem.solve(ridge, free, start)
        start, noise, moving = solution.beta, gradient_covariance(data, problem, solution), np.tile(free, outputs)
        bread = np.zeros_like(noise)
        bread[np.ix_(moving, moving)] = inverse(
            (solution.hessian + np.diag(np.tile(ridge, outputs)))[np.ix_(moving, moving)]
        )
        unexplained = np.eye(len(noise)) - solution.hessian @ bread
        tests = {}
        for name, columns in effects.items():
            own = np.tile(columns, outputs)
            value, rows = (solution.beta.ravel(), bread) if name in inside else (solution.gradient, unexplained)
            tests[name] = test(value[own], rows[own] @ noise @ rows[own].T)

        weak = [name for name, (p, gain) in tests.items() if name in inside and (p > rule.stay or gain < 0)]
        strong = [name for name, (p, gain) in tests.items() if name not in inside and p < rule.entry and gain > 0]
        if weak and direction != "forward":
            name = max(weak, key=weakness)
        elif strong and direction != "backward":
            name = min(strong, key=weakness)
        else:
            break
        if inside ^ {name} in tried:
            break
        steps.append(
            {
                "step": len(tried),
                "input": name,
                "action": "left" if name in inside else "entered",
                "p_value": tests[name][0],
            }
        )
        inside ^= {name}
        tried.append(set(inside))
    data.context.show("Selection", steps)
    return solution, free


def lasso(
    data: TrainingData, problem: Problem, features: list[Feature], ridge: np.ndarray, free: np.ndarray
) -> tuple[Solution, float]:
    """Follow the penalty down from where no input is kept, to where the held-back rows fit best."""
    slopes = np.arange(len(ridge)) > 0
    solution = problem.solve(ridge, ~slopes)
    ceiling = np.abs(solution.gradient).max() * slopes
    held = None if data.held_back is None else standardised(features, data.held_back)
    last = PATH[len(PATH) // 2] if data.size is None else data.size
    found = []
    for size in PATH[1:] if held is not None else [*PATH[last < PATH], last]:
        solution = problem.solve(ridge, free, solution.beta, ceiling * np.exp(size))
        found.append((solution, float(size)))
    if held is None:
        return found[-1]
    return found[data.simplest(with_reference(held @ each.beta.T, data.link) for each, _ in found)]
