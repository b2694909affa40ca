"""From steps to tasks, keyed by content, so that equal work is done once and can be cached.

A branch is run for each outer fold (cross-validation) and each inner fold (held-back records) that a model needs.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain, product
from typing import Any, Concatenate, Final, Literal, Self

import pandas as pd

from nodes.assess.decision import Decision
from nodes.base import Fixed, Node, Observing, Sampling, Trainable
from nodes.context import Context
from nodes.model.ensemble import Ensemble
from nodes.model.model import Model
from nodes.model.reject_inference import RejectInference
from nodes.sample.held_back import FOLDS, first_fold_suffices, inner_folds
from nodes.sample.partition import Partition
from nodes.table import Table, Target
from pipelines.execution import actions
from pipelines.execution.cache import digest, unrepeatable
from pipelines.execution.task import Task
from pipelines.planning.plan import MOST_FITS, Plan, too_many_fits
from pipelines.planning.steps import Step, options_of, steps_of
from pipelines.planning.trials import Trial, trials

EVERY_ROW: Final = "every row"  # the champion's second fit, in which validation and test rows train too
OuterFold = tuple[int, int] | Literal["every row"] | None  # repeat and fold; None for the fit on all training rows
FITS = (actions.fit_model, actions.predict_fold)


@dataclass(frozen=True)
class FoldLayout:
    """What the planning of fits must know of a partitioned table. The defaults call for the most fits."""

    folds: tuple[int, ...] = tuple(range(FOLDS))
    refit: bool = True
    resampled: bool = False
    target: Target = Target("", "binary")  # noqa: RUF009
    first_suffices: bool = False

    @classmethod
    def of(cls, table: Table) -> Self:
        """The layout that the partition chose."""
        return cls(tuple(inner_folds(table)), table.refit, table.resampled, table.target, first_fold_suffices(table))


class TaskGraph:
    """Makes a plan's tasks as they are asked for."""

    def __init__(self, plan: Plan, data: Mapping[str, str]) -> None:
        self.plan, self.data = plan, data  # each file's digest
        self.layouts: dict[Task, FoldLayout] = {}
        self.winners: dict[tuple[Step, OuterFold], int] = {}  # the trial that each tuned model takes
        self._made: dict[str, Task] = {}
        self._tables: dict[tuple[Step, OuterFold, int | None], Task] = {}
        self._contents: dict[int, tuple[Node, str]] = {}
        self._trials = {step: trials(step, plan.seed(step)) for step in steps_of(Model, plan.steps)}
        wanting = [step for step in plan.steps if step.node.needs_held_back]
        self._held_back_wanted = set[Step]().union(*(step.lineage() for step in wanting))

    def settle(self, layouts: dict[Task, FoldLayout]) -> None:
        """Learn the partitioned tables' layouts, and forget which tables the guess at them called for."""
        self.layouts, self._tables = layouts, {}

    def outer_folds(self, step: Step) -> list[OuterFold]:
        """The final fit, and then each fold of any cross-validation."""
        if step.partition is None:
            return [None]
        return [None, *product(range(step.partition.node.repeats), range(step.partition.node.folds or 0))]

    def table(self, step: Step, outer: OuterFold = None, inner: int | None = None) -> Task:
        """A step's output, with an outer fold as its validation rows and an inner fold held back."""
        view = (step, outer, inner) if step.partition else (step, None, None)
        if view not in self._tables:
            self._tables[view] = self._table(*view)
        return self._tables[view]

    def _table(self, step: Step, outer: OuterFold, inner: int | None) -> Task:
        if step.node.passes_through:
            return self.table(step.parents[0], outer, inner)
        if step.partition and inner is not None and not _reads_target(step):
            return self._task(actions.inner_fold, step.partition, self.table(step, outer), inner)
        if outer and (partition := step.of(Partition)):
            if outer == EVERY_ROW:
                return self._task(actions.every_row, partition, self.table(step))
            return self._task(actions.outer_fold, partition, self.table(step), *outer)
        tables = [self.table(parent, outer, inner) for parent in step.parents]
        if fixed := step.of(Fixed):
            task = self._task(actions.run_fixed, fixed, *tables)
        elif inference := step.of(RejectInference):
            task = self._task(actions.infer_rejects, inference, *tables)
        else:
            [trainable] = steps_of(Trainable, [step])
            task = self._task(actions.apply, trainable, self._task(actions.fit, trainable, *tables), *tables)
        return self._task(actions.check_recipe, step, task) if step.spec.is_custom else task

    def fitted(self, step: Step, outer: OuterFold = None) -> Task:
        """A model, an ensemble or a decision."""
        if model := step.of(Model):
            return self._model(model, outer)
        members, rows = [self.fitted(parent, outer) for parent in step.parents], self.table(step.last_fixed, outer)
        if decision := step.of(Decision):
            return self._task(actions.decide, decision, rows, *members)
        [ensemble] = steps_of(Ensemble, [step])
        return self._task(actions.combine, ensemble, rows, [parent.name for parent in step.parents], *members)

    def importance(self, step: Step) -> Task:
        """What a model leans on."""
        rows = self.table(step.last_fixed)
        return self._task(actions.measure_importance, step, rows, self.fitted(step), self.plan.settings.seed)

    def _model(self, drawn: Step[Model], outer: OuterFold) -> Task:
        tried = self._trials[drawn]
        step = tried[self.winners.get((drawn, None if outer == EVERY_ROW else outer), 0)].step if tried else drawn
        layout, parent = self._layout(step, outer), step.parents[0]
        sampled = any(not each.node.passes_through for each in step.on_branch(Sampling))
        corrected = step.node.needs_correction(sampled or layout.resampled, layout.target)
        calibrated = step.node.needs_calibration(_reads_target(step), layout.target)
        if not (layout.folds and (corrected or calibrated or step.node.stops_early or drawn in self._held_back_wanted)):
            return self._task(actions.fit_model, step, self.table(parent, outer))
        if not layout.refit:
            return self._task(actions.fit_model, step, self.table(parent, outer, layout.folds[0]))
        folds = self._fold_predictions(step, outer)
        if step.node.slow and layout.first_suffices and not (tried or drawn in self._held_back_wanted):
            folds = folds[:1]
        return self._task(actions.fit_model, step, self.table(parent, outer), *folds)

    def tuning_trials(self) -> dict[tuple[Step, OuterFold], list[tuple[Trial, Task]]]:
        """For each fit of a tuned model, each trial and its loss on held-back records."""
        return {
            (step, outer): [
                (
                    trial,
                    self._task(actions.trial_loss, trial.step, self.table(step.last_fixed, outer), tune.select, *folds),
                )
                for trial in tried
                if (folds := self._fold_predictions(trial.step, outer))
            ]
            for step, tried in self._trials.items()
            if (tune := step.node.tune)
            for outer in self.outer_folds(step)
        }

    def _fold_predictions(self, step: Step[Model], outer: OuterFold) -> list[Task]:
        tables = (self.table(step.parents[0], outer, inner) for inner in self._layout(step, outer).folds)
        return [self._task(actions.predict_fold, step, table) for table in tables]

    def _layout(self, step: Step, outer: OuterFold) -> FoldLayout:
        assert step.partition
        return self.layouts.get(self.table(step.partition, outer), FoldLayout())

    def reporting(self, step: Step) -> list[Task]:
        """The tasks whose findings stand for a step: those behind the final models, once these have been planned."""
        if step.node.gives != "table":
            return [self.fitted(step)] if step.node.gives == "model" else []
        only_held_back = (step, None, None) not in self._tables and (step, None, 0) in self._tables
        task = self.table(step, None, 0 if only_held_back else None)
        if observer := step.of(Observing):
            return [task, self._task(actions.observe, observer, self.table(step.parents[0]))]
        if step.node.passes_through:
            return [task]
        while task.action in (actions.check_recipe, actions.inner_fold):
            task = task.needs[0]
        return [task.needs[0], task] if task.action is actions.apply else [task]

    def fits(self, refitted: Step | None = None) -> int:
        """How many times a learner will be fitted, before a refit or with it. At the limit it stops with a Fault."""
        todo = [task for tried in self.tuning_trials().values() for _, task in tried]
        finals = (self.fitted(step, outer) for step in self.plan.models for outer in self.outer_folds(step))
        seen, count = set[Task](), 0
        for final in chain(finals, [self.fitted(refitted, EVERY_ROW)] if refitted else []):
            todo.append(final)
            while todo:
                if (task := todo.pop()) not in seen:
                    seen.add(task)
                    todo += task.needs
                    count += task.action in FITS
            if count > MOST_FITS:
                raise too_many_fits(self.plan.flow)
        return count

    def _task[Kind: Node](
        self, action: Callable[Concatenate[Kind, Context, ...], Any], step: Step[Kind], *inputs: Any
    ) -> Task:
        seed, keys = self.plan.seed(step), [each.key if isinstance(each, Task) else each for each in inputs]
        key = digest(action.__name__, self._content(step), seed, keys)
        return self._made.setdefault(key, Task(key, action, step, seed, inputs))

    def _content(self, step: Step) -> str:
        """A digest of a node's type and options, and of the files and frames that these name."""
        node = step.node
        if id(node) not in self._contents:
            options = options_of(node, node.model_fields_set)
            options |= {key: self.data.get(path) for key, path in node.references("file")}
            options |= {key: _frame_digest(value) for key, value in node if isinstance(value, pd.DataFrame)}
            self._contents[id(node)] = node, digest(step.spec.type, options) if step.cacheable else unrepeatable()
        return self._contents[id(node)][1]


def _reads_target(step: Step) -> bool:
    """Whether any node on the branch does. The branch must then be run again without the held-back rows."""
    return any(each.node.supervised and not each.node.passes_through for each in step.on_branch(Trainable))


def _frame_digest(frame: pd.DataFrame) -> str:
    try:
        return digest(repr(frame.dtypes.to_dict()), frame.index.names, pd.util.hash_pandas_object(frame).to_numpy())
    except TypeError:
        return unrepeatable()
