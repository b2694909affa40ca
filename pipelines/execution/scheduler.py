"""Run tasks: each once, none that the cache holds, and no table kept past its last reader."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from nodes.context import Context
from nodes.faults import Fault
from pipelines.execution.cache import Cache
from pipelines.execution.executors import Executor
from pipelines.execution.task import Task, TaskResult, execute, table_bytes, without_table
from pipelines.flow.reader import Flow

Progress = Callable[[str, float], None]  # what is being done, and the share that is finished

TaskProgress = Callable[[Task, float], None]  # the same for one task, which is first reported when it is queued


class Scheduler:
    """Runs tasks on an executor, and keeps their results."""

    def __init__(self, flow: Flow, cache: Cache, progress: Progress, task_progress: TaskProgress) -> None:
        self.flow, self.cache, self.progress, self.task_progress = flow, cache, progress, task_progress
        self.results: dict[Task, TaskResult] = {}  # with a table only where that was to be kept
        self.ran: set[Task] = set()

    def run(self, pool: Executor, wanted: Iterable[Task], keep: Collection[Task] = ()) -> None:
        """Have the findings of the wanted tasks in `done`, and the tables too of those to keep."""
        order = self._missing(wanted, keep)
        readers: dict[Task, set[Task]] = defaultdict(set)
        for task in order:
            self.task_progress(task, 0)
            for need in task.needs:
                readers[need].add(task)
        waiting = {task: {need for need in task.needs if need in order} for task in order}
        ready = [(rank, task) for task, rank in order.items() if not waiting[task]]
        held: dict[Task, Any] = {need: pool.share(self.results[need]) for need in readers if need not in order}
        running: dict[Task, float] = {}
        finished: SimpleQueue[Task] = SimpleQueue()

        def report(task: Task, share: float) -> None:
            running[task] = max(share, running[task])
            self.task_progress(task, running[task])
            self.progress(task.step.name, (len(order) - len(waiting) + sum(list(running.values()))) / len(order))

        def start(task: Task) -> Future[TaskResult]:
            context = Context(task.seed)
            if pool.local:
                context.threads = max(pool.width // (len(running) + len(ready)), 1)
                context.progress = lambda share: report(task, share)
            inputs = (held[each] if isinstance(each, Task) else each for each in task.inputs)
            future = pool.submit(execute, task.action, task.step.node, context, *inputs)
            future.add_done_callback(lambda _: finished.put(task))
            return future

        while waiting:
            while ready and len(running) < pool.width:
                task = heapq.heappop(ready)[1]
                running[task] = 0
                report(task, 0)
                held[task] = start(task)
            # Without a timeout, Windows would not notice Ctrl+C.
            with suppress(Empty):
                task = finished.get(timeout=1)
                self._record(pool, task, held[task], task in keep)
                del running[task], waiting[task]
                for reader in readers[task]:
                    waiting[reader].remove(task)
                    if not waiting[reader]:
                        heapq.heappush(ready, (order[reader], reader))
                for need in {task, *task.needs}:
                    readers[need].discard(task)
                    if not readers[need]:
                        del held[need]

    def _missing(self, wanted: Iterable[Task], keep: Collection[Task]) -> dict[Task, int]:
        """The tasks to run, ranked depth first, so that a branch is finished and freed before the next is begun."""
        order: dict[Task, int] = {}

        def visit(task: Task, in_full: bool) -> None:
            if task not in self.results and (stored := self.cache.get(task.key)):
                self.results[task] = stored
            known = self.results.get(task)
            if task not in order and (known is None or (in_full and known.value is None)):
                for need in task.needs:
                    visit(need, True)
                order[task] = len(order)

        for task in [*keep, *wanted]:
            visit(task, task in keep)
        return order

    def _record(self, pool: Executor, task: Task, future: Future[TaskResult], keep: bool) -> None:
        try:
            result = future.result() if keep else pool.submit(without_table, future).result()
        except Fault as fault:
            step = task.step
            branch = "" if step.name == step.spec.id else f"in {step.name}, "
            raise self.flow.fault(step.spec.id, f"{branch}{fault} {step.caveat}".strip(), fault.option) from fault
        worth_storing = keep and pool.local and table_bytes(result) < self.cache.limit / 4
        if worth_storing and all(step.cacheable for step in task.step.lineage()):
            self.cache.put(task.key, result)  # the partitioned rows, which every later run needs
        elif task not in self.results:
            self.cache.put(task.key, without_table(result))
        self.results[task] = result
        self.ran.add(task)
        self.task_progress(task, 1)
