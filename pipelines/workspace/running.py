"""A run in a process of its own, so that it can be stopped at any moment. Results are written whole or not at all."""

import multiprocessing
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from nodes.faults import Fault
from pipelines import api
from pipelines.execution.cache import Cache
from pipelines.execution.output import RunOutput, StepOutput
from pipelines.execution.runner import Runner
from pipelines.execution.task import Task
from pipelines.flow.reader import Flow
from pipelines.flow.variants import each
from pipelines.planning.plan import draft

REPORT_EVERY = 0.15  # seconds


@dataclass(frozen=True)
class Progress:
    """The share of each node's work that is done, and of all."""

    nodes: dict[str, float] = field(default_factory=dict)
    whole: float = 0


@dataclass(frozen=True)
class Findings:
    """What each node of a run found, without the rows."""

    steps: list[StepOutput]
    target_kind: str | None
    comparison: pd.DataFrame | None

    @classmethod
    def of(cls, output: RunOutput) -> Self:
        """The part of a run's output that is shown."""
        steps = [replace(step, files={}) for step in output.steps]
        kind = output.table.target.kind if output.table else None
        return cls(steps, kind, output.assessment.comparison if output.assessment else None)


class Run:
    """A run that has been started: of a whole flow, which writes its results in `out`, or up to a node."""

    def __init__(self, flow: Flow, allow_code: bool, out: Path, up_to: str | None) -> None:
        self.state: Literal["running", "finished", "failed", "stopped"] = "running"
        self.up_to = up_to
        self.progress, self.findings, self.faults = Progress(), list[Findings](), list[Fault]()
        context = multiprocessing.get_context("spawn")
        self._news, sender = context.Pipe(duplex=False)
        self._process = context.Process(target=_work, args=(flow, allow_code, out, up_to, sender), daemon=True)
        self._process.start()
        sender.close()

    def poll(self) -> bool:
        """Take in what the process has said, and say whether there was anything."""
        heard = False
        try:
            while self.state == "running" and self._news.poll():
                heard = True
                self._hear(self._news.recv())
        except EOFError, OSError:  # on Windows, it is `poll` that finds the pipe broken
            self._hear([Fault("the run ended unexpectedly. The terminal may say why, or memory may have run out.")])
            return True
        return heard

    def _hear(self, news: Progress | Findings | list[Fault]) -> None:
        if isinstance(news, Progress):
            self.progress = news
        elif isinstance(news, Findings):
            self.findings.append(news)
        else:
            self.faults = news
            self.stop()
            self.state = "failed" if news else "finished"

    def stop(self) -> None:
        """End it now."""
        if self.state == "running":
            self._process.kill()
            self._process.join()
            self._news.close()
            self.state = "stopped"


class _Reporter:
    """Sums the tasks' progress by node, and sends it now and then."""

    def __init__(self, send: Callable[[Any], None]) -> None:
        self.send, self.lock, self.sent = send, threading.Lock(), 0.0
        self.shares = defaultdict[str, dict[Task, float]](dict)

    def task(self, task: Task, share: float) -> None:
        with self.lock:
            self.shares[task.step.spec.id][task] = share

    def whole(self, doing: str, share: float) -> None:
        with self.lock:
            if time.monotonic() - self.sent > REPORT_EVERY:
                self.sent = time.monotonic()
                self.send(Progress({node: sum(own.values()) / len(own) for node, own in self.shares.items()}, share))


def _work(flow: Flow, allow_code: bool, out: Path, up_to: str | None, pipe: Connection) -> None:
    """It sends progress and findings, and last a list of faults, which is empty if all went well."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    reporter = _Reporter(pipe.send)
    faults: list[Fault] = []
    try:
        if up_to is None:
            callbacks = api.Callbacks(
                reporter.whole, task_progress=reporter.task, finished=lambda output: pipe.send(Findings.of(output))
            )
            api.run(flow, out, allow_code=allow_code, callbacks=callbacks)
        else:
            plan = draft(flow, allow_code).plan.up_to(up_to)
            pipe.send(Findings.of(Runner(plan, Cache(), reporter.whole, task_progress=reporter.task).output()))
    except Fault as fault:
        faults = list(each(fault))
    except KeyboardInterrupt:
        return
    with reporter.lock, suppress(OSError):
        pipe.send(faults)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
