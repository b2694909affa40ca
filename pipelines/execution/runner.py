"""Run a plan, and gather all that it found."""

import platform
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Concatenate

import numpy as np

from nodes.assess.assessment import Assessment
from nodes.base import Fixed, Node
from nodes.context import Context, Notice
from nodes.messages import message
from nodes.model.ensemble import Ensemble
from nodes.model.fitted import Candidate
from nodes.score.development import Development
from nodes.score.rivals import Saved
from nodes.score.saved import SavedModel, saved_models
from nodes.score.score import Score
from nodes.table import Table
from pipelines.execution import actions
from pipelines.execution.cache import Cache, file_digest, versions
from pipelines.execution.executors import Executor, executor
from pipelines.execution.output import RunOutput, StepOutput
from pipelines.execution.scheduler import Progress, Scheduler, TaskProgress
from pipelines.execution.task import Task, TaskResult, execute
from pipelines.execution.task_graph import EVERY_ROW, FITS, FoldLayout, TaskGraph
from pipelines.flow.graph import FaultList
from pipelines.flow.reader import read_flow
from pipelines.flow.variants import shown
from pipelines.planning.names import model_names
from pipelines.planning.plan import Plan, plan
from pipelines.planning.steps import Step, options_of, steps_of


def run_in_memory(flow: str | Path | Mapping[str, Any], jobs: int | None = None) -> RunOutput:
    """Run a flow with no cache, and write nothing."""
    return Runner(plan(read_flow(flow), allow_code=True), Cache(enabled=False)).output(jobs)


class Runner:
    """One run of a plan."""

    def __init__(
        self,
        plan: Plan,
        cache: Cache,
        progress: Progress = lambda doing, share: None,
        announce: Callable[[str], None] = lambda text: None,
        task_progress: TaskProgress = lambda task, share: None,
    ) -> None:
        self.plan, self.announce = plan, announce
        self.data = {path: file_digest(path) for path in plan.files}
        self.tasks, self.scheduler = TaskGraph(plan, self.data), Scheduler(plan.flow, cache, progress, task_progress)
        self.model_names = model_names(plan.models)
        self.own: dict[Step, TaskResult] = {}  # from work that is done here, outside the schedule
        self.saved: dict[str, SavedModel] = {}
        self.refits = bool(plan.comparison and plan.comparison.node.refit)

    def output(
        self, jobs: int | None = None, scheduler: str | None = None, meanwhile: Callable[[], None] = lambda: None
    ) -> RunOutput:
        """Read and partition, tune, fit, assess and score. `meanwhile` is called beside the fitting."""
        plan, tasks, results = self.plan, self.tasks, self.scheduler.results
        tasks.fits()  # refuses too many before any data is read
        with executor(jobs) as here, executor(jobs, scheduler) as pool:
            self._settle_rows(here)
            fits = tasks.fits()
            refit = t", and a refit" if self.refits else ""
            self.announce(message(t"{len(plan.models):,} model(s) from {fits:,} fit(s){refit}"))
            here.submit(meanwhile)
            self._tune(pool)
            finals = {step: [tasks.fitted(step, outer) for outer in tasks.outer_folds(step)] for step in plan.models}
            reporting = {step: tasks.reporting(step) for step in plan.steps}
            shared = [tasks.table(step.last_fixed) for step in plan.models[:1]]
            measured = {self.model_names[step].name: tasks.importance(step) for step in plan.models}
            self.scheduler.run(pool, chain(_in_order(finals), *reporting.values(), measured.values()), shared)
            importance = {name: results[task].value for name, task in measured.items()}

            candidates = [
                Candidate(
                    **vars(self.model_names[step]),
                    fitted=results[whole].value,
                    folds=tuple(results[fold].value for fold in folds),
                )
                for step, (whole, *folds) in finals.items()
            ]
            table = candidates[0].fitted.rows_of(results[shared[0]].value) if candidates else None
            assessment, final = None, None
            if plan.comparison and table is not None:
                assessment = self._execute(actions.assess, plan.comparison, here, table, candidates)
                self.saved = self._recorded(saved_models(candidates, table), table, assessment)
                self._score(here, assessment.champion)
                if self.refits:
                    [champion] = (step for step in finals if self.model_names[step].name == assessment.champion)
                    final, fits = self._refit(pool, champion, assessment), tasks.fits(champion)

        steps = [self._step_output(step, [results[task] for task in reporting[step]]) for step in plan.steps]
        record = {
            "flow": plan.resolved(),
            "seed": plan.settings.seed,
            "data": self.data,
            "versions": {"python": platform.python_version()} | versions(),
            "fits": {"planned": fits, "made": sum(task.action in FITS for task in self.scheduler.ran)},
        }
        name, language = plan.settings.name, plan.settings.language
        return RunOutput(
            name,
            language,
            steps,
            table,
            candidates,
            importance,
            assessment,
            record,
            plan.without_folders(record),
            final,
        )

    def table(self, step: Step) -> Table:
        """The table that leaves one step."""
        task = self.tasks.table(step)
        with executor() as pool:
            self.scheduler.run(pool, [], [task])
        return self.scheduler.results[task].value

    def _settle_rows(self, here: Executor) -> None:
        """Read and partition on this machine, where the files are. How many fits are needed depends on the rows."""
        tasks, results = self.tasks, self.scheduler.results
        settled = {step for step in self.plan.steps if isinstance(step.node, Fixed) and not step.first_trainable}
        edge = {parent for step in self.plan.steps if step not in settled for parent in step.parents}
        splits = {step.partition: None for step in self.plan.steps if step.partition}
        views = [tasks.table(step, outer) for step in splits for outer in tasks.outer_folds(step)]
        views += [tasks.table(step, EVERY_ROW) for step in splits if self.refits]
        keep = dict.fromkeys([*(tasks.table(step) for step in self.plan.steps if step in settled & edge), *views])
        self.scheduler.run(here, [tasks.table(step) for step in self.plan.steps if step in settled], keep)
        tasks.settle({task: FoldLayout.of(results[task].value) for task in views})

        used = {step.partition: step for model in self.plan.models for step in model.lineage() if step.partition}
        tables = {step: results[tasks.table(step)].value for step in sorted(used, key=self.plan.steps.index)}
        for step, table in tables.items():
            first, other = next(iter(tables.items()))
            same_rows = np.array_equal(table.row, other.row) and np.array_equal(table.part, other.part)
            if not (same_rows and table.target == other.target and np.array_equal(table.y, other.y)):
                message = f"{first.name} and {step.name} differ in target, rows or partition, so their models cannot"
                raise self.plan.flow.fault(step.spec.id, f"{message} be compared. Run them as two flows.")

    def _tune(self, pool: Executor) -> None:
        tuning_trials = self.tasks.tuning_trials()
        self.scheduler.run(pool, [task for tried in tuning_trials.values() for _, task in tried])
        for (step, outer), tried in tuning_trials.items():
            if not tried:
                message = "tuning needs held-back records, and training has too few events. Remove `tune`."
                raise self.plan.flow.fault(step.spec.id, message, "tune")
            losses = np.array([self.scheduler.results[task].value for _, task in tried])
            best = self.tasks.winners[step, outer] = int(np.nan_to_num(losses, nan=np.inf).argmin())
            if outer is None:
                context = Context()
                rows = [{key: shown(value) for key, value in trial.setting.items()} for trial, _ in tried]
                marks = [{"held-back loss": loss, "chosen": trial == best} for trial, loss in enumerate(losses)]
                context.show("Tuning", [row | mark for row, mark in zip(rows, marks, strict=True)])
                if chosen := ", ".join(f"{key}={value}" for key, value in rows[best].items()):
                    context.notice(t"Of {len(rows)} trials, held-back records chose {chosen}.")
                self.own[step] = TaskResult(None, context.notices, context.tables, {}, {}, None, 0)

    def _refit(self, pool: Executor, champion: Step, assessment: Assessment) -> SavedModel:
        """The champion's whole branch on every row. What its nodes find there is not reported."""
        fitted, rows = self.tasks.fitted(champion, EVERY_ROW), self.tasks.table(champion.last_fixed, EVERY_ROW)
        self.scheduler.run(pool, [fitted], [rows])
        candidate = Candidate(**vars(self.model_names[champion]), fitted=self.scheduler.results[fitted].value)
        table = candidate.fitted.rows_of(self.scheduler.results[rows].value)
        return self._recorded(saved_models([candidate], table), table, assessment)[candidate.name]

    def _recorded(self, models: dict[str, SavedModel], table: Table, assessment: Assessment) -> dict[str, SavedModel]:
        """The models with their reason codes and the record of this run. A saved rival keeps its own record."""
        assert self.plan.comparison
        development = Development.of(table, *self.plan.without_folders([self.data, self.plan.resolved()]))
        records: dict[str, Development | None] = {
            name: development.assessed(assessment.comparison, name) for name in models
        }
        for step, named in self.model_names.items():
            if rivals := step.on_branch(Saved) if not step.on_branch(Ensemble) else []:
                records[named.name] = rivals[0].node.opened().development
        stated = {name.casefold(): each for name, each in self.plan.comparison.node.reason_codes.items()}
        columns = [name for name in {*table.raw, *table.columns} if name.casefold() in stated]
        codes = {name: stated[name.casefold()].model_dump(exclude_none=True) for name in sorted(columns)}
        return {
            name: replace(model, reason_codes=codes or None, development=records[name])
            for name, model in models.items()
        }

    def _score(self, here: Executor, champion: str) -> None:
        for step in steps_of(Score, self.plan.steps):
            [model] = step.parents
            if model is not self.plan.comparison and model not in self.model_names:
                message = f'"{model.name}" is not among the assessed models. Name one that is, or the comparison.'
                raise self.plan.flow.fault(step.spec.id, message, "from")
            name = champion if model is self.plan.comparison else self.model_names[model].name
            self._execute(actions.score, step, here, self.saved[name])

    def _execute[Kind: Node](
        self, action: Callable[Concatenate[Kind, Context, ...], Any], step: Step[Kind], here: Executor, *inputs: Any
    ) -> Any:
        context = Context(self.plan.seed(step), here.width, lambda share: self.scheduler.progress(step.name, share))
        faults = FaultList(self.plan.flow)
        with faults.about(step.spec.id):
            self.own[step] = execute(action, step.node, context, *inputs)
        faults.stop_if_any()
        return self.own[step].value

    def _step_output(self, step: Step, reports: list[TaskResult]) -> StepOutput:
        counts = next((each.counts for each in reversed(reports) if each.counts is not None), None)
        if step.node.passes_through:  # the first report is of the table that it passes on
            reports = reports[1:]
        if step in self.own:
            reports = [*reports, self.own[step]]
        notices = [notice for each in reports for notice in each.notices]
        if step.moved_above:
            text = (
                t'The partition acts before "{step.moved_above}", so that no node learns from validation or test rows.'
            )
            notices.insert(0, Notice(message(text)))
        if step.node.gives == "model" and self.plan.comparison and step not in self.plan.comparison.lineage():
            notices.append(Notice(message(t"This model is fitted, but `from:` leaves it out of the comparison.")))
        return StepOutput(
            name=step.name,
            id=step.spec.id,
            type=step.spec.type,
            node=step.node,
            parents=[parent.name for parent in step.parents],
            options=self.plan.without_folders(options_of(step.node)),
            notices=notices,
            tables={title: table for each in reports for title, table in each.tables.items()},
            charts={kind: rows for each in reports for kind, rows in each.charts.items()},
            files={name: table for each in reports for name, table in each.files.items()},
            counts=counts,
            seconds=sum(each.seconds for each in reports),
            model=self.model_names[step].name if step in self.model_names else None,
        )


def _in_order(fits: Mapping[Step, list[Task]]) -> Iterator[Task]:
    """Short branches first, so that their tables are freed before the larger ones below are made.

    On each branch, what the final fits wait for comes before any of them, so that no core is left waiting at the end.
    """
    branches: dict[Step, list[Task]] = {}
    for step in sorted(fits, key=lambda step: len(step.branch)):
        branches.setdefault(step.parents[0], []).extend(fits[step])
    for finals in branches.values():
        yield from (need for task in finals for need in task.needs if need.action is actions.predict_fold)
        yield from finals
