from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from nodes.base import Node, Options, State, option
from nodes.context import Context
from nodes.expression import prune, reads
from nodes.faults import Fault, find
from nodes.model.calibration import calibrate, prior_shift
from nodes.model.fitted import FittedModel
from nodes.model.predictor import outputs_of, predictor_of, scores_of
from nodes.model.training import LINKS, LearnerFit, TrainingData, class_shares, roc_auc
from nodes.model.tuning import Tune
from nodes.sample.held_back import event_groups
from nodes.table import Part, Table, Target
from nodes.values import storage

LEARNERS = {
    "regression": "nodes.model.learners.regression:learn",
    "tree": "nodes.model.learners.tree:learn",
    "neural": "nodes.model.learners.neural:learn",
    "boosting": "nodes.model.learners.boosting:learn",
    "xgboost": "nodes.model.learners.xgboost:learn",
    "forest": "nodes.model.learners.forest:learn",
    "svm": "nodes.model.learners.svm:learn",
    "knn": "nodes.model.learners.knn:learn",
    "scorecard": "nodes.model.learners.scorecard:learn",
    "rusboost": "nodes.model.learners.boosting:learn_rusboost",
    "underbagging": "nodes.model.learners.forest:learn",
    "balanced_forest": "nodes.model.learners.forest:learn",
    "easy_ensemble": "nodes.model.learners.boosting:learn_easy_ensemble",
    "estimator": "nodes.model.learners.estimator:learn",
}
BALANCING = ("rusboost", "underbagging", "balanced_forest", "easy_ensemble")
BINARY_ONLY = ("rusboost", "scorecard")
STOPPED = ("boosting", "xgboost", "rusboost")
MANY_TREES = (*STOPPED, "forest", "underbagging", "balanced_forest", "easy_ensemble")
LEAFY = tuple(method for method in ("tree", *MANY_TREES) if method != "xgboost")
LINEAR = ("regression", "scorecard")
Width = Annotated[int, Field(ge=1, le=1024)]


class Costs(Options):
    """What each kind of error costs."""

    false_negative: float = option(..., "The cost of missing an event.", gt=0)
    false_positive: float = option(..., "The cost of flagging a non-event.", gt=0)


@dataclass(frozen=True, eq=False)
class FoldPrediction:
    """What a fit without some groups made of them."""

    origin: np.ndarray
    outputs: np.ndarray
    size: float | None


class Model(Node):
    """Fits a learner on training rows and scores every row. It copes with gaps and text by itself.

    After resampling, class weights, pruning or early stopping, its probabilities are calibrated on held-back records.
    """

    gives = "model"

    method: Literal[tuple(LEARNERS)] = option("regression", "The learner.")  # type: ignore[valid-type]
    class_weight: Literal["none", "balanced"] | dict[str, PositiveFloat] = option(
        "none", "`balanced` gives every level the same total weight. Or a weight for each level; 1 if left out."
    )
    costs: Costs | None = option(None, "Weight events by `false_negative` and non-events by `false_positive`.")
    tune: Tune | None = option(None, "Try settings on held-back records, and keep the best.")
    depth: int | None = option(
        None, "Greatest depth. Default: 8 for `tree`, 6 for `xgboost`, else none.", ("tree", *MANY_TREES), ge=1, le=50
    )
    leaves: int | None = option(
        None,
        "Most leaves in a tree. Default: 512 in a forest, 31 in boosting, or 16 on a large table.",
        LEAFY,
        ge=2,
        le=65536,
    )
    leaf_size: int | None = option(
        None, "Fewest rows in a leaf. Default: 5 for `tree`, 3 in a forest, 20 in boosting.", LEAFY, ge=1
    )
    thin: bool = option(
        True,
        "On a large table with a rare class, learn from all of that and a weighted draw of the rest.",
        ("tree", "boosting", "xgboost", "neural"),
    )
    prune: bool = option(True, "Prune on held-back records.", ("tree",))
    trees: int | None = option(
        None,
        "Trees in a forest (100), bags in `easy_ensemble` (10), or rounds of boosting (default: stop early).",
        MANY_TREES,
        ge=1,
        le=10_000,
    )
    learning_rate: float | None = option(
        None,
        "Step size. Default: 0.02 for `neural`, else 0.1, or 0.15 on a large table.",
        (*STOPPED, "easy_ensemble", "neural"),
        gt=0,
        le=1,
    )
    ridge: float | None = option(
        None, "Penalty on squared coefficients of the inputs as given. 1 is scikit-learn's default.", LINEAR, ge=0
    )
    selection: Literal["none", "forward", "backward", "stepwise", "lasso"] = option(
        "none", "How to choose inputs.", LINEAR
    )
    entry: float = option(0.05, "The p-value below which an input enters.", LINEAR, gt=0, le=1)
    stay: float = option(0.05, "The p-value above which an input leaves.", LINEAR, gt=0, le=1)
    hidden: Width | Annotated[list[Width], Field(min_length=1, max_length=8)] = option(
        32, "Units in the hidden layer, or in each.", ("neural",)
    )
    decay: float | None = option(None, "Penalty on squared weights. Default: less as rows grow.", ("neural",), ge=0)
    passes: int | None = option(None, "Passes of training. Default: stop early.", ("neural",), ge=1, le=10_000)
    c: float = option(1.0, "The cost of a row inside the margin.", ("svm",), gt=0)
    gamma: float | None = option(
        None, "The kernel's narrowness. Default: 1 over the inputs' total variance.", ("svm",), gt=0
    )
    k: int = option(16, "Neighbours that vote.", ("knn",), ge=1, le=1000)
    most_rows: int = option(20_000, "The most training rows to keep as neighbours.", ("knn",), ge=10)
    points: float = option(200, "The score at the stated odds.", ("scorecard",))
    odds: float = option(50, "Non-events for each event at that score.", ("scorecard",), gt=0)
    double: float = option(20, "Points that double the odds; negative to make high scores risky.", ("scorecard",))
    estimator: Any = option(
        None, "A scikit-learn estimator, or its class as `module:Class`. Needs --allow-code.", ("estimator",)
    )
    parameters: dict[str, Any] = option({}, "Arguments for the estimator.", ("estimator",))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.costs and self.class_weight != "none":
            raise ValueError("`costs` and `class_weight` both weight the classes. Keep one.")
        if self.method == "estimator" and self.estimator is None:
            raise ValueError("`method: estimator` needs `estimator:`.")
        if not self.double:
            raise ValueError("`double` cannot be 0.")
        return self

    @property
    def remedy(self) -> str | None:
        return "costs" if self.costs else None if self.class_weight == "none" else "class weights"

    def needs_correction(self, resampled: bool, target: Target) -> bool:
        """Whether its outputs are not true probabilities until they are calibrated."""
        unscaled = self.method in (*BALANCING, "svm", "knn", "estimator")
        return target.kind != "interval" and (resampled or unscaled or self.remedy is not None)

    @property
    def stops_early(self) -> bool:
        """Whether it stops or prunes on held-back records."""
        return (
            (self.method == "tree" and self.prune)
            or (self.method == "neural" and not self.passes)
            or (self.method in STOPPED and not self.trees)
            or self.selection == "lasso"
        )

    def predict_fold(self, context: Context, table: Table) -> FoldPrediction:
        """Fit on a table with some groups held back, and score those."""
        held = table.take(table.part == Part.HELD_BACK)
        predictor, fit = self._learn(context, table, held, None)
        return FoldPrediction(held.origin, outputs_of(predictor, held.frame), fit.size)

    def run(self, context: Context, table: Table, *fold_predictions: FoldPrediction) -> FittedModel:
        """The final fit. If the table has rows held back, it is its own rehearsal."""
        target, real = table.target, slice(0, int(table.real.sum()))
        back = table.part[real] == Part.HELD_BACK
        sizes = [each.size for each in fold_predictions if each.size is not None]
        held = table.take(np.flatnonzero(back)) if back.any() else None
        predictor, fit = self._learn(context, table, held, float(np.mean(sizes)) if sizes else None)
        outputs = outputs_of(predictor, table.frame.iloc[real])
        places, unseen = (
            (np.flatnonzero(back), outputs[back])
            if back.any() or not fold_predictions
            else _pooled(table, fold_predictions)
        )

        train = np.flatnonzero(table.partition[real] == Part.TRAIN)
        slope, shift = 1.0, np.array(predictor["shift"])
        needs_correction = self.needs_correction(table.resampled, target)
        if needs_correction or (target.kind == "binary" and self.stops_early and len(places)):
            rows, basis = (places, unseen) if len(places) else (train, outputs[train])
            groups = event_groups(table.y[places], table.group[places])
            slope, shift = calibrate(basis, table.y[rows], table.weight[rows], groups)
            context.show("Correction", [{"slope": slope, "shift": shift[-1], "held_back_rows": len(places)}])
        to_prior = np.zeros_like(shift) + prior_shift(target, table.y[train], table.weight[train])
        shift = shift + to_prior
        recipe, needs = prune(table.recipe, set().union(*map(reads, fit.design)))
        predictor |= {"recipe": recipe, "slope": slope, "shift": shift.tolist()}
        fit.describe(predictor)
        return FittedModel(
            target,
            {name: storage(table.raw[name]) for name in table.raw if name in needs},
            predictor,
            default_rule(target, predictor if needs_correction else predictor | {"shift": to_prior}),
            table.origin[real],
            table.partition[real],
            table.weight[real],
            scores_of(predictor, outputs),
            places,
            scores_of(predictor, unseen),
        )

    def trial_loss(self, table: Table, select: str, *fold_predictions: FoldPrediction) -> float:
        """A tuning trial's loss on the held-back rows, after calibration."""
        places, outputs = _pooled(table, fold_predictions)
        target, y, weight = table.target, table.y[places], table.weight[places]
        if target.kind == "interval":
            return float(np.average((outputs[:, 0] - y) ** 2, weights=weight))
        if target.kind == "binary" and select == "roc_auc":
            return 1 - roc_auc(outputs[:, 0], y, weight)
        slope, shift = calibrate(outputs, y, weight, event_groups(y, table.group[places]))
        scores = scores_of({"slope": slope, "shift": shift, "link": LINKS[target.kind]}, outputs)
        right = scores[np.arange(len(y)), y] if scores.ndim > 1 else np.abs(1 - y - scores)
        return float(-np.average(np.log(right.clip(1e-12)), weights=weight))

    def _learn(
        self, context: Context, table: Table, held: Table | None, size: float | None
    ) -> tuple[State, LearnerFit]:
        target, train = table.target, table.training
        if (self.method in BINARY_ONLY and target.kind != "binary") or (
            self.method in BALANCING and target.kind == "interval"
        ):
            raise Fault(
                f"`{self.method}` cannot learn a {target.kind} target. Choose another method, or name an `event`.",
                "method",
            )
        weight = train.frequency * train.weight / train.weight.mean()
        if self.remedy:
            weight *= self._class_weights(target, train.y, weight)[train.y]
        data = TrainingData(self, train, weight, held, size, self.needs_correction(table.resampled, target), context)
        fit = resolve_name(LEARNERS[self.method])(data)
        return predictor_of(fit.design, fit.scorer, data.link, len(data.mean), **fit.more), fit

    def _class_weights(self, target: Target, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        if target.kind == "interval":
            raise Fault(
                "an interval target has no classes to weight. Remove `class_weight` and `costs`.", "class_weight"
            )
        shares = class_shares(target, y, weight)
        if self.class_weight == "balanced":
            return 1 / (len(shares) * shares.clip(1e-12))
        if isinstance(self.class_weight, dict):
            given = {
                find(level, target.levels, "level", "class_weight"): each for level, each in self.class_weight.items()
            }
            return np.array([given.get(level, 1.0) for level in target.levels])
        if target.kind != "binary" or self.costs is None:
            raise Fault("`costs` needs a binary target. Use `class_weight` with a weight for each level.", "costs")
        # Costs are those of errors in the population, so under a prior each class also stands at its true share.
        weights = np.array([self.costs.false_positive, self.costs.false_negative]) * (
            np.array(target.prior or shares) / shares
        )
        return weights / (weights @ shares)


def default_rule(target: Target, predictor: State) -> State:
    """Decide as the learner would have on the scale that it was trained on, in terms of true probabilities."""
    if target.kind == "binary":
        return {"cutoff": float(scores_of(predictor, np.zeros((1, 1)))[0])}
    return {"weights": np.exp(-np.array(predictor["shift"])).tolist()} if target.kind == "multiclass" else {}


def _pooled(table: Table, fold_predictions: Sequence[FoldPrediction]) -> tuple[np.ndarray, np.ndarray]:
    """The positions of all held-back rows in the table, in order, and their outputs."""
    origin = np.concatenate([each.origin for each in fold_predictions])
    _, places, which = np.intersect1d(table.origin[table.real], origin, return_indices=True)
    return places, np.concatenate([each.outputs for each in fold_predictions])[which]
