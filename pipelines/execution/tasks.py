"""From steps to tasks, keyed by content, so that equal work is done once and can be cached.

A branch is run for each outer fold (cross-validation) and each inner fold (held-back records) that a model needs.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import pandas as pd

from nodes.base import Fixed, Node, Observing, Sampling
from nodes.sample.held_back import FOLDS, inner_folds
from nodes.table import Table, Target
from pipelines.execution import actions
from pipelines.execution.cache import digest, unrepeatable
from pipelines.planning.plan import Plan
from pipelines.planning.steps import Step, options_of
from pipelines.planning.trials import trials

OuterFold = tuple[int, int] | None  # repeat and fold; None for the fit on all training rows


@dataclass(frozen=True, eq=False)
class Task:
    key: str
    work: Callable[..., Any]
    step: Step
    node: Node | None
    seed: int
    inputs: tuple[Any, ...]  # a task stands for its result

    @property
    def needs(self) -> list["Task"]:
        return [each for each in self.inputs if isinstance(each, Task)]

    @property
    def is_fit(self) -> bool:
        return self.step.spec.type == "model" and self.work in (actions.run, actions.predict_fold)


@dataclass(frozen=True)
class FoldLayout:
    """What the planning of fits must know of a partitioned table. The defaults call for the most fits."""

    folds: tuple[int, ...] = tuple(range(FOLDS))
    refit: bool = True
    resampled: bool = False
    target: Target = Target("", "binary")  # noqa: RUF009

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls(tuple(inner_folds(table)), table.refit, table.resampled, table.target)


class TaskGraph:
    def __init__(self, plan: Plan, data: Mapping[str, str]) -> None:
        self.plan, self.data = plan, data  # each file's digest
        self.layouts: dict[Task, FoldLayout] = {}
        self.winners: dict[tuple[Step, OuterFold], int] = {}  # the trial that each tuned model takes
        self._made: dict[str, Task] = {}
        self._tables: dict[tuple[Step, OuterFold, int | None], Task] = {}
        self._contents: dict[int, tuple[Node, str]] = {}
        self._trials = {step: trials(step, plan.seed(step)) for step in plan.steps if getattr(step.node, "tune", None)}
        wanting = [step for step in plan.steps if getattr(step.node, "needs_held_back", False)]
        self._held_wanted = set[Step]().union(*(step.lineage() for step in wanting))

    def settle(self, layouts: dict[Task, FoldLayout]) -> None:
        """Learn the partitioned tables' shapes, and forget which tables the guess at them called for."""
        self.layouts, self._tables = layouts, {}

    def outer_folds(self, step: Step) -> list[OuterFold]:
        split = step.partition
        return [None, *(product(range(split.node.repeats), range(split.node.folds or 0)) if split else ())]

    def table(self, step: Step, outer: OuterFold = None, inner: int | None = None) -> Task:
        """A step's output, with an outer fold as its validation rows and an inner fold held back."""
        view = (step, outer, inner) if step.partition else (step, None, None)
        if view not in self._tables:
            self._tables[view] = self._table(*view)
        return self._tables[view]

    def _table(self, step: Step, outer: OuterFold, inner: int | None) -> Task:
        if step.node.passes_through:
            return self.table(step.parents[0], outer, inner)
        if inner is not None and not any(
            each.node.supervised and not each.node.passes_through for each in step.learning()
        ):
            return self._task(actions.hold_back_fold, step, self.table(step, outer), inner)
        if step is step.partition and outer:
            return self._task(actions.fold, step, self.table(step), *outer)
        tables = [self.table(parent, outer, inner) for parent in step.parents]
        if isinstance(step.node, Fixed):
            task = self._task(actions.run, step, *tables)
        else:
            task = self._task(actions.apply, step, self._task(actions.fit, step, *tables), *tables)
        return self._task(actions.check_recipe, step, task) if step.spec.is_custom else task

    def fitted(self, step: Step, outer: OuterFold = None) -> Task:
        """A model, an ensemble or a decision."""
        if step.spec.kind.takes == "table":
            return self._model(step, outer)
        members, rows = [self.fitted(parent, outer) for parent in step.parents], self.table(step.last_fixed, outer)
        if step.spec.kind.takes == "model":
            return self._task(actions.run, step, *members, rows)
        return self._task(actions.combine, step, rows, tuple(parent.name for parent in step.parents), *members)

    def _model(self, spec: Step, outer: OuterFold) -> Task:
        step = self._trials[spec][self.winners.get((spec, outer), 0)][1] if spec in self._trials else spec
        layout = self._layout(step, outer)
        sampled = any(isinstance(each.node, Sampling) and not each.node.passes_through for each in step.branch)
        needs_correction = step.node.needs_correction(sampled or layout.resampled, layout.target)
        if not (layout.folds and (needs_correction or step.node.stops_early or spec in self._held_wanted)):
            return self._task(actions.run, step, self.table(step.parents[0], outer))
        if not layout.refit:
            return self._task(actions.run, step, self.table(step.parents[0], outer, layout.folds[0]))
        return self._task(actions.run, step, self.table(step.parents[0], outer), *self._fold_predictions(step, outer))

    def tuning_trials(self) -> dict[tuple[Step, OuterFold], list[tuple[dict[str, Any], Task]]]:
        """For each fit of a tuned model, each trial's settings and its loss on held-back records."""
        return {
            (step, outer): [
                (
                    setting,
                    self._task(
                        actions.trial_loss, trial, self.table(step.last_fixed, outer), step.node.tune.select, *held
                    ),
                )
                for setting, trial in tried
                if (held := self._fold_predictions(trial, outer))
            ]
            for step, tried in self._trials.items()
            for outer in self.outer_folds(step)
        }

    def _fold_predictions(self, step: Step, outer: OuterFold) -> list[Task]:
        tables = (self.table(step.parents[0], outer, inner) for inner in self._layout(step, outer).folds)
        return [self._task(actions.predict_fold, step, table) for table in tables]

    def _layout(self, step: Step, outer: OuterFold) -> FoldLayout:
        assert step.partition
        return self.layouts.get(self.table(step.partition, outer), FoldLayout())

    def reporting(self, step: Step) -> list[Task]:
        """The tasks whose findings stand for a step: those behind the final models, once these have been planned."""
        if step.spec.kind.gives != "table":
            return [self.fitted(step)] if step.spec.kind.gives == "model" else []
        assert isinstance(step.node, Node)
        only_held = (step, None, None) not in self._tables and (step, None, 0) in self._tables
        task = self.table(step, None, 0 if only_held else None)
        if isinstance(step.node, Observing):
            return [task, self._task(actions.observe, step, self.table(step.parents[0]))]
        if step.node.passes_through:
            return [task]
        while task.work in (actions.check_recipe, actions.hold_back_fold):
            task = task.needs[0]
        return [*task.needs[:1] * (task.work is actions.apply), task]

    def fits(self) -> int:
        """How many times a learner will be fitted."""
        finals = [self.fitted(step, outer) for step in self.plan.models for outer in self.outer_folds(step)]
        todo, seen = [*finals, *(task for tried in self.tuning_trials().values() for _, task in tried)], set()
        while todo:
            if (task := todo.pop()) not in seen:
                seen.add(task)
                todo += task.needs
        return sum(task.is_fit for task in seen)

    def _task(self, action: Callable[..., Any], step: Step, *inputs: Any) -> Task:
        node, seed = (
            (None, 0) if action in (actions.hold_back_fold, actions.check_recipe) else (step.node, self.plan.seed(step))
        )
        keys = [each.key if isinstance(each, Task) else each for each in inputs]
        key = digest(action.__name__, node and self._content(step), seed, keys)
        return self._made.setdefault(key, Task(key, action, step, node, seed, inputs))

    def _content(self, step: Step) -> str:
        node = step.node
        if id(node) not in self._contents:
            options = options_of(node, *node.model_fields_set)
            options |= {key: self.data.get(path) for key, path in node.named("file")}
            if isinstance(frame := getattr(node, "frame", None), pd.DataFrame):
                options["frame"] = _frame_digest(frame)
            self._contents[id(node)] = node, unrepeatable() if step.is_live else digest(step.spec.type, options)
        return self._contents[id(node)][1]


def _frame_digest(frame: pd.DataFrame) -> str:
    try:
        return digest(repr(frame.dtypes.to_dict()), frame.index.names, pd.util.hash_pandas_object(frame).to_numpy())
    except TypeError:
        return unrepeatable()
