from dataclasses import replace
from typing import Literal

import numpy as np

from nodes.base import Node, State, option
from nodes.context import Context
from nodes.expression import Expression, clip, column
from nodes.faults import Fault
from nodes.model.calibration import calibrate, prior_shift
from nodes.model.fitted import FittedModel
from nodes.model.model import default_rule
from nodes.model.predictor import member_column, member_frame, outputs_of, predictor_of, scores_of
from nodes.model.training import LINKS
from nodes.sample.held_back import event_groups
from nodes.stats.design import matrix, target_matrix
from nodes.stats.links import FLOOR
from nodes.stats.newton import Problem, logistic, squares
from nodes.table import Part, Table


class Ensemble(Node):
    """Combines models into one."""

    takes = "models"
    gives = "model"

    method: Literal["average", "vote", "stack"] = option(
        "average",
        "The mean of the scores; the share of models that choose each level, calibrated; or a regression on the "
        "scores, fitted on held-back records.",
    )

    @property
    def needs_held_back(self) -> bool:
        return self.method != "average"

    def run(self, context: Context, members: dict[str, FittedModel], table: Table) -> FittedModel:
        models = list(members.values())
        first, target = models[0], models[0].target
        if len(models) < 2:
            raise Fault("an ensemble needs two or more models. Name them under `from:`.")
        if self.method == "vote" and target.kind == "interval":
            raise Fault("an interval target has no levels to vote for. Use `average` or `stack`.", "method")
        if other := next((name for name, model in members.items() if not model.shares_rows(first)), None):
            raise Fault(f"{other} differs from the others in target, rows or partition. Give them one partition.")
        if any(model.decision.get("cutoff", 0) is None for model in models):
            raise Fault("a model whose decision varies by row cannot join it. Put the `decision` below the ensemble.")
        shared = all(np.array_equal(model.held, first.held) for model in models)
        held = first.held if shared else first.held[:0]
        if self.needs_held_back and not len(held):
            raise Fault(
                f"`{self.method}` needs held-back records, and training has too few events. Use `average`.", "method"
            )
        unseen = member_frame([model.held_back_scores[: len(held)] for model in models])
        outputs = len(first.predictor["shift"])
        scores = [[column(member_column(m, k)) for k in range(outputs)] for m in range(len(models))]
        equal = np.tile(np.eye(outputs), (len(models), 1)) / len(models)
        y, weight, link = table.y[held], first.weight[held], LINKS[target.kind]
        decision = {
            key: np.mean([model.decision[key] for model in models], axis=0).tolist()
            for key in default_rule(target, first.predictor)
        }

        if self.method == "average":
            predictor = predictor_of(
                [x for each in scores for x in each], _layer(equal, np.zeros(outputs)), "identity", outputs
            )
        elif self.method == "vote":
            design = [vote for each, model in zip(scores, models, strict=True) for vote in _votes(each, model.decision)]
            lean = 1e-8 * np.arange(outputs, 0, -1)  # settles a tied vote, which rounding in exported code must not
            predictor = predictor_of(design, _layer(4 * equal, lean - 2), link, outputs)
            slope, shift = calibrate(outputs_of(predictor, unseen), y, weight, event_groups(y, table.group[held]))
            predictor |= {"slope": slope, "shift": shift.tolist()}
        else:
            design = [_margin(x, link) for each in scores for x in each]
            x, answers = matrix([1.0, *design], unseen), target_matrix(target, y)
            problem = Problem(
                x,
                answers[:, int(link == "softmax") :],
                weight / weight.mean(),
                squares if link == "identity" else logistic,
            )
            beta = np.pad(
                problem.solve(np.append(1e-6, np.ones(len(design)))).beta.T, ((0, 0), (int(link == "softmax"), 0))
            )
            predictor = predictor_of(design, _layer(beta[1:], beta[0]), link, outputs)
            if outputs == 1:
                context.show("Coefficients", {"term": ["Intercept", *members], "estimate": beta[:, 0]})
        if self.needs_held_back:
            train = first.partition == Part.TRAIN
            predictor["shift"] = (
                predictor["shift"] + np.asarray(prior_shift(target, table.y[train], first.weight[train]))
            ).tolist()
        predictor["members"] = [model.predictor for model in models]
        return replace(
            first,
            needs={name: kind for model in models for name, kind in model.needs.items()},
            predictor=predictor,
            decision=default_rule(target, predictor) if self.method == "vote" else decision,
            scores=scores_of(predictor, outputs_of(predictor, member_frame([model.scores for model in models]))),
            held=held,
            held_back_scores=scores_of(predictor, outputs_of(predictor, unseen)),
        )


def _layer(weights: np.ndarray, biases: np.ndarray) -> State:
    return {"kind": "layers", "weights": [weights], "biases": [biases]}


def _margin(score: Expression, link: str) -> Expression:
    p = clip(score, FLOOR, 1 - FLOOR)
    return {"identity": score, "softmax": ["log", p], "logistic": ["log", ["divide", p, ["subtract", 1.0, p]]]}[link]


def _votes(scores: list[Expression], decision: State) -> list[Expression]:
    """1 for the level that a member chooses."""
    if len(scores) == 1:
        return [["at_most", decision["cutoff"], scores[0]]]
    weighted = [["multiply", score, weight] for score, weight in zip(scores, decision["weights"], strict=True)]
    return [["at_most", ["greatest", *weighted], each] for each in weighted]
