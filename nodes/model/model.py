"""The `model` node: what every learner shares. Each is a subclass in `learners/`, with its own options and `fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pkgutil import resolve_name
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from nodes.base import Node, Options, option
from nodes.context import Context
from nodes.expression import prune
from nodes.faults import Fault, find
from nodes.model.calibration import Scale, calibrate, population_shift
from nodes.model.fitted import FittedModel
from nodes.model.inferred import show_inferred, with_inferred
from nodes.model.predictor import Predictor
from nodes.model.rule import DecisionRule, default_rule
from nodes.model.training import LearnerFit, Size, TrainingData
from nodes.model.tuning import Tune
from nodes.registry import LEARNERS, RIVALS
from nodes.stats.draws import subsample
from nodes.stats.encoding import MANY_LEVELS, Encoding, encode, many_levelled
from nodes.stats.links import LINKS, inverse_link
from nodes.stats.losses import model_loss
from nodes.stats.priors import class_shares
from nodes.table import Part, Table, Target, TargetKind
from nodes.values import storage

SCALE_ROWS = 3000


class Costs(Options):
    """What each kind of error costs."""

    false_negative: float = option(..., "The cost of missing an event.", gt=0)
    false_positive: float = option(..., "The cost of flagging a non-event.", gt=0)


@dataclass(frozen=True, eq=False)
class FoldPrediction:
    """The outputs, on held-back rows, of a fit that did not see them."""

    origin: np.ndarray
    outputs: np.ndarray
    size: Size
    scale: Scale | None  # of its outputs on its own training rows, where fits may differ in that


class Model(Node):
    """Fits a learner on training rows and scores every row. It copes with gaps, text and long lists of codes by itself.

    Where its probabilities would not be true as they are, they are calibrated on held-back records.
    """

    gives = "model"
    target_kinds: ClassVar[tuple[TargetKind, ...]] = ("binary", "multiclass", "interval")  # those that it can learn
    true_probabilities: ClassVar[bool] = True  # without resampling or class weights, its outputs need no correction
    most_levels: ClassVar[int] = MANY_LEVELS  # a category with more is given to it encoded
    fits_share_scale: ClassVar[bool] = False  # each of its fits is calibrated, so that their outputs are alike
    overfits: ClassVar[bool] = False  # its outputs are too bold for new rows, unless they are calibrated
    slow: ClassVar[bool] = False  # its fits take long enough that it makes do with one inner fold where it can

    method: Literal[tuple(LEARNERS | RIVALS)] = option("regression", "The learner, or the model in use.")  # type: ignore[valid-type]
    class_weight: Literal["none", "balanced"] | dict[str, PositiveFloat] = option(
        "none", "`balanced` gives every level the same total weight. Or a weight for each level; 1 if left out."
    )
    costs: Costs | None = option(None, "Weight events by `false_negative` and non-events by `false_positive`.")
    tune: Tune | None = option(None, "Try settings on held-back records, and keep the best.")

    remedy_options: ClassVar = ("class_weight", "costs")

    @model_validator(mode="after")
    def _one_weighting(self) -> Self:
        if self.costs and self.class_weight != "none":
            raise ValueError("`costs` and `class_weight` both weight the classes. Keep one.")
        return self

    @classmethod
    def method_classes(cls) -> Mapping[str, type[Model]]:
        """The learners."""
        return _learners()

    @property
    def stops_early(self) -> bool:
        """Whether held-back records choose its size, by early stopping, pruning or a penalty."""
        return False

    def fit(self, data: TrainingData) -> LearnerFit:
        """Learn from these rows."""
        raise NotImplementedError

    def directions(self, train: Table) -> dict[str, int]:
        """For each input that the score must only rise with, 1; or only fall with, -1."""
        return {}

    def encoding(self, table: Table, seed: int) -> Encoding | None:
        """What stands in for the codes that have too many levels for it, learned from the real training rows."""
        if not many_levelled(table, self.most_levels):  # most tables have none, and are spared a copy of those rows
            return None
        return encode(table.real_training, many_levelled(table.real_training, self.most_levels), seed)

    @property
    def remedy(self) -> str | None:
        """The name of its own remedy for imbalance, if it has one."""
        if self.costs:
            return "costs"
        return None if self.class_weight == "none" else "class weights"

    def needs_correction(self, resampled: bool, target: Target) -> bool:
        """Whether its outputs are not true probabilities until they are calibrated."""
        return target.kind != "interval" and (resampled or not self.true_probabilities or self.remedy is not None)

    def needs_calibration(self, learned_from_target: bool, target: Target) -> bool:
        """Whether it is on the right scale, but may be too bold or too shy until it is calibrated."""
        if target.kind == "interval":
            return False
        return self.overfits or learned_from_target or (self.stops_early and target.kind == "binary")

    def predict_fold(self, context: Context, table: Table) -> FoldPrediction:
        """Fit on a table with some groups held back, and score those."""
        table = self._encoded(table, context)
        held_back = table.take(table.part == Part.HELD_BACK)
        predictor, fit = self._learn(context, table, held_back, None)
        own = None if self.fits_share_scale else Scale.of(predictor.outputs(table.take(_scale_rows(table)).data))
        outputs = predictor.outputs(held_back.data) if fit.held_back_outputs is None else fit.held_back_outputs
        return FoldPrediction(held_back.origin, outputs, fit.size, own)

    def run(self, context: Context, table: Table, *folds: FoldPrediction) -> FittedModel:
        """The final fit. Rows that its own table holds back take the place of the folds."""
        table = self._encoded(table, context)
        real = slice(0, int(table.real.sum()))
        held_back = np.flatnonzero(table.part == Part.HELD_BACK)
        sizes = [fold.size for fold in folds if fold.size is not None]
        size = np.mean(sizes, axis=0) if sizes else None
        predictor, fit = self._learn(context, table, table.take(held_back) if len(held_back) else None, size)
        outputs = predictor.outputs(table.data.take(real))
        unseen = outputs[held_back]
        if folds:
            held_back, unseen = _pooled(table, folds, Scale.of(outputs[_scale_rows(table)]))

        predictor, rule = self._calibrated(predictor, fit, table, outputs, (held_back, unseen), context)
        fit.describe(predictor, table)
        held_back_scores = predictor.scores(unseen)
        if fit.rounded:
            predictor = fit.rounded(predictor)
            outputs = predictor.outputs(table.data.take(real))
        recipe, needs = prune(table.recipe, predictor.prepared_columns)
        predictor = replace(predictor, recipe=recipe)
        show_inferred(table, predictor, context)
        scores = predictor.scores(outputs)
        if table.cross_fitted:  # a training row's score is the one that the saved model gives it
            train = np.flatnonzero(table.part[real] == Part.TRAIN)
            scores[train] = predictor.predict(table.raw[sorted(needs)].iloc[table.origin[train]])
        return FittedModel(
            target=table.target,
            needs={name: storage(table.raw[name]) for name in table.raw if name in needs},
            predictor=predictor,
            decision=rule,
            origin=table.origin[real],
            partition=table.partition[real],
            weight=table.weight[real],
            scores=scores,
            held_back=held_back,
            held_back_scores=held_back_scores,
        )

    def trial_loss(self, table: Table, select: str, *folds: FoldPrediction) -> float:
        """A tuning trial's loss on the held-back rows, after calibration."""
        places, outputs = _pooled(table, folds, folds[0].scale)
        target, y, weight = table.target, table.y[places], table.weight[places]
        if target.kind == "binary" and select == "roc_auc":
            return 1 + model_loss(target, outputs, y, weight)
        if target.kind != "interval":
            slope, shift = calibrate(outputs, y, weight)
            outputs = inverse_link(slope * outputs + shift, LINKS[target.kind])
        return model_loss(target, outputs, y, weight, ranked=False)

    def _encoded(self, table: Table, context: Context) -> Table:
        if (encoding := self.encoding(table, context.seed)) is None:
            return table
        context.show("Encoding", encoding.summary)
        return encoding.apply(table)

    def _learn(
        self, context: Context, table: Table, held_back: Table | None, size: Size
    ) -> tuple[Predictor, LearnerFit]:
        target, train = table.target, table.training
        if target.kind not in self.target_kinds:
            raise Fault(
                f"`{self.method}` cannot learn a {target.kind} target. Choose another method, or name an `event`.",
                "method",
            )
        weight = train.frequency * train.weight / train.weight.mean()
        if self.remedy:
            weight *= self._class_weights(target, train.y, weight)[train.y]
        data = TrainingData(
            train,
            weight,
            held_back,
            size,
            self.needs_correction(table.resampled, target),
            context,
            self.directions(train),
        )
        fit, no_shift = self.fit(data), [0.0] * len(data.mean)
        predictor = Predictor(
            members=fit.members,
            design=fit.design,
            scorer=fit.scorer,
            odds=fit.odds,
            shift=no_shift,
            link=data.link,
            points=fit.points,
        )
        return predictor, fit

    def _calibrated(
        self,
        predictor: Predictor,
        fit: LearnerFit,
        table: Table,
        outputs: np.ndarray,
        unseen: tuple[np.ndarray, np.ndarray],
        context: Context,
    ) -> tuple[Predictor, DecisionRule]:
        """The predictor with true probabilities, and its rule. `unseen` are the held-back rows, and their outputs."""
        target, train = table.target, np.flatnonzero(table.real & (table.partition == Part.TRAIN))
        corrected, held_back = self.needs_correction(table.resampled, target), len(unseen[0])
        rows, basis = unseen if held_back else (train, outputs[train])
        if corrected or (held_back and self.needs_calibration(table.learned_from_target, target)):
            evidence = with_inferred(table, predictor, rows, basis, len(rows) / len(train))
            slope, shift = calibrate(*evidence, None if held_back else 1.0)
            context.show("Correction", [{"slope": slope, "shift": shift[-1], "held_back_rows": held_back}])
        elif fit.shrinkage < 1:
            slope, shift = calibrate(outputs[train], table.y[train], table.weight[train], fit.shrinkage)
            context.show("Correction", [{"slope": slope, "shift": shift[-1], "held_back_rows": 0}])
        else:
            slope, shift = 1.0, np.array(predictor.shift)
        to_population = population_shift(table, table.weight, rows, slope * basis + shift, context)
        calibrated = replace(predictor, slope=slope, shift=(shift + to_population).tolist())
        if corrected:
            return calibrated, default_rule(calibrated)
        return calibrated, default_rule(replace(calibrated, shift=to_population.tolist()))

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


@cache
def _learners() -> dict[str, type[Model]]:
    return {name: resolve_name(place) for name, place in (LEARNERS | RIVALS).items()}


def _scale_rows(table: Table) -> np.ndarray:
    return subsample(np.flatnonzero(table.real & (table.part == Part.TRAIN)), SCALE_ROWS)


def _pooled(table: Table, folds: Sequence[FoldPrediction], scale: Scale | None) -> tuple[np.ndarray, np.ndarray]:
    """The positions of all held-back rows in the table, in order, and their outputs on one scale."""
    origin = np.concatenate([fold.origin for fold in folds])
    _, places, which = np.intersect1d(table.origin[table.real], origin, return_indices=True)
    as_given = table.target.kind == "interval"
    outputs = [
        fold.outputs if as_given or not (fold.scale and scale) else fold.scale.converted(fold.outputs, scale)
        for fold in folds
    ]
    return places, np.concatenate(outputs)[which]
