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

Outer = tuple[int, int] | None  # repeat and fold; None for the fit on all training rows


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
        return self.step.drawn.type == "model" and self.work in (actions.run, actions.rehearse)


@dataclass(frozen=True)
class Shape:
    """What the planning of fits must know of a partitioned table. The defaults call for the most fits."""

    folds: tuple[int, ...] = tuple(range(FOLDS))
    refit: bool = True
    resampled: bool = False
    target: Target = Target("", "binary")  # noqa: RUF009

    @classmethod
    def of(cls, table: Table) -> Self:
        return cls(tuple(inner_folds(table)), table.refit, table.resampled, table.goal)


class Tasks:
    def __init__(self, plan: Plan, data: Mapping[str, str]) -> None:
        self.plan, self.data = plan, data  # each file's digest
        self.shapes: dict[Task, Shape] = {}
        self.winners: dict[tuple[Step, Outer], int] = {}  # the trial that each tuned model takes
        self._made: dict[str, Task] = {}
        self._tables: dict[tuple[Step, Outer, int | None], Task] = {}
        self._contents: dict[int, tuple[Node, str]] = {}
        self._trials = {step: trials(step, plan.seed(step)) for step in plan.steps if getattr(step.node, "tune", None)}
        wanting = [step for step in plan.steps if getattr(step.node, "needs_held", False)]
        self._held_wanted = set[Step]().union(*(step.lineage() for step in wanting))

    def settle(self, shapes: dict[Task, Shape]) -> None:
        """Learn the partitioned tables' shapes, and forget which tables the guess at them called for."""
        self.shapes, self._tables = shapes, {}

    def outers(self, step: Step) -> list[Outer]:
        split = step.partition
        return [None, *(product(range(split.node.repeats), range(split.node.folds or 0)) if split else ())]

    def table(self, step: Step, outer: Outer = None, inner: int | None = None) -> Task:
        """A step's output, with an outer fold as its validation rows and an inner fold held back."""
        view = (step, outer, inner) if step.partition else (step, None, None)
        if view not in self._tables:
            self._tables[view] = self._table(*view)
        return self._tables[view]

    def _table(self, step: Step, outer: Outer, inner: int | None) -> Task:
        if step.node.idle:
            return self.table(step.parents[0], outer, inner)
        if inner is not None and not any(each.node.supervised and not each.node.idle for each in step.learning()):
            return self._task(actions.hold, step, self.table(step, outer), inner)
        if step is step.partition and outer:
            return self._task(actions.fold, step, self.table(step), *outer)
        tables = [self.table(parent, outer, inner) for parent in step.parents]
        if isinstance(step.node, Fixed):
            task = self._task(actions.run, step, *tables)
        else:
            task = self._task(actions.apply, step, self._task(actions.fit, step, *tables), *tables)
        return self._task(actions.vouch, step, task) if step.drawn.is_foreign else task

    def fitted(self, step: Step, outer: Outer = None) -> Task:
        """A model, an ensemble or a decision."""
        if step.drawn.kind.takes == "table":
            return self._model(step, outer)
        members, rows = [self.fitted(parent, outer) for parent in step.parents], self.table(step.ground, outer)
        if step.drawn.kind.takes == "model":
            return self._task(actions.run, step, *members, rows)
        return self._task(actions.gather, step, rows, tuple(parent.name for parent in step.parents), *members)

    def _model(self, drawn: Step, outer: Outer) -> Task:
        step = self._trials[drawn][self.winners.get((drawn, outer), 0)][1] if drawn in self._trials else drawn
        shape = self._shape(step, outer)
        sampled = any(isinstance(each.node, Sampling) and not each.node.idle for each in step.branch)
        corrects = step.node.corrects(sampled or shape.resampled, shape.target)
        if not (shape.folds and (corrects or step.node.sizes_itself or drawn in self._held_wanted)):
            return self._task(actions.run, step, self.table(step.parents[0], outer))
        if not shape.refit:
            return self._task(actions.run, step, self.table(step.parents[0], outer, shape.folds[0]))
        return self._task(actions.run, step, self.table(step.parents[0], outer), *self._rehearsals(step, outer))

    def contests(self) -> dict[tuple[Step, Outer], list[tuple[dict[str, Any], Task]]]:
        """For each fit of a tuned model, each trial's settings and its loss on held-back records."""
        return {
            (step, outer): [
                (
                    setting,
                    self._task(actions.judge, trial, self.table(step.ground, outer), step.node.tune.select, *held),
                )
                for setting, trial in tried
                if (held := self._rehearsals(trial, outer))
            ]
            for step, tried in self._trials.items()
            for outer in self.outers(step)
        }

    def _rehearsals(self, step: Step, outer: Outer) -> list[Task]:
        tables = (self.table(step.parents[0], outer, inner) for inner in self._shape(step, outer).folds)
        return [self._task(actions.rehearse, step, table) for table in tables]

    def _shape(self, step: Step, outer: Outer) -> Shape:
        assert step.partition
        return self.shapes.get(self.table(step.partition, outer), Shape())

    def reporting(self, step: Step) -> list[Task]:
        """The tasks whose findings stand for a step: those behind the final models, once these have been planned."""
        if step.drawn.kind.gives != "table":
            return [self.fitted(step)] if step.drawn.kind.gives == "model" else []
        assert isinstance(step.node, Node)
        only_held = (step, None, None) not in self._tables and (step, None, 0) in self._tables
        task = self.table(step, None, 0 if only_held else None)
        if isinstance(step.node, Observing):
            return [task, self._task(actions.observe, step, self.table(step.parents[0]))]
        if step.node.idle:
            return [task]
        while task.work in (actions.vouch, actions.hold):
            task = task.needs[0]
        return [*task.needs[:1] * (task.work is actions.apply), task]

    def fits(self) -> int:
        """How many times a learner will be fitted."""
        finals = [self.fitted(step, outer) for step in self.plan.models for outer in self.outers(step)]
        todo, seen = [*finals, *(task for tried in self.contests().values() for _, task in tried)], set()
        while todo:
            if (task := todo.pop()) not in seen:
                seen.add(task)
                todo += task.needs
        return sum(task.is_fit for task in seen)

    def _task(self, action: Callable[..., Any], step: Step, *inputs: Any) -> Task:
        node, seed = (None, 0) if action in (actions.hold, actions.vouch) else (step.node, self.plan.seed(step))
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
            self._contents[id(node)] = node, unrepeatable() if step.is_live else digest(step.drawn.type, options)
        return self._contents[id(node)][1]


def _frame_digest(frame: pd.DataFrame) -> str:
    try:
        return digest(repr(frame.dtypes.to_dict()), frame.index.names, pd.util.hash_pandas_object(frame).to_numpy())
    except TypeError:
        return unrepeatable()
