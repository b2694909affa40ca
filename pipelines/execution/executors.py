"""Where work runs: in this process's threads, or on a Dask cluster. Both take the same calls."""

import pickle
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Protocol

from threadpoolctl import threadpool_limits

from nodes.faults import Fault, listed, require

CONNECT_SECONDS = 10


class Executor(Protocol):
    """An argument of `submit` may be the future of finished work, and then stands for its result."""

    width: int  # how many calls can run at once
    local: bool

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Start a call."""

    def share(self, value: Any) -> Any:
        """What to pass in place of a large value that several calls need."""


class Threads:
    """NumPy, Arrow and LightGBM let go of the interpreter, so threads use every core and share one copy of the data."""

    local = True

    def __init__(self, pool: ThreadPoolExecutor, width: int) -> None:
        self.pool, self.width = pool, width

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Start a call in a thread."""
        return self.pool.submit(work, *(each.result() if isinstance(each, Future) else each for each in arguments))

    def share(self, value: Any) -> Any:
        """The value itself."""
        return value


class Cluster:
    """Results stay on the workers until they are asked for, and Dask redoes what a lost worker held."""

    local = False

    def __init__(self, client: Any) -> None:
        self.client, self.width = client, 2 * max(sum(client.nthreads().values()), 1)

    def submit(self, work: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Start a call on a worker."""
        return self.client.submit(_on_worker, work, *arguments, pure=False)

    def share(self, value: Any) -> Any:
        """A future of the value, which is sent once."""
        # As a task and not by `scatter`, so that the scheduler can send it again when a worker is lost.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return self.submit(pickle.loads, pickle.dumps(value, protocol=5))


def _on_worker(work: Callable[..., Any], *arguments: Any) -> Any:
    threadpool_limits(1, "blas")
    return work(*arguments)


def cores() -> int:
    """The cores that this process may use."""
    import pyarrow

    return pyarrow.cpu_count()  # unlike os.cpu_count, it heeds the cores that this process is allowed


@contextmanager
def executor(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Executor]:
    """So many threads, or the cluster at a scheduler's address."""
    # One BLAS thread per call keeps results the same for any number of jobs.
    with threadpool_limits(1, "blas"):
        if scheduler:
            with _connect(scheduler) as client:
                _check_workers(client, scheduler)
                yield Cluster(client)
            return
        width = jobs or cores()
        pool = ThreadPoolExecutor(width)
        try:
            yield Threads(pool, width)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _connect(scheduler: str) -> Any:
    distributed = require("distributed", "cluster")
    try:
        return distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Fault(
            f"cannot reach a Dask scheduler at {scheduler}. Start one with `dask scheduler`, or check the address."
        ) from error


def _check_workers(client: Any, scheduler: str) -> None:
    from pipelines.execution.cache import versions

    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError as error:
        raise Fault(f"the scheduler has no workers. Start one with `dask worker {scheduler}`.") from error
    try:
        found = [client.submit(versions, pure=False).result(), *client.run(versions).values()]
    except Exception as error:  # Dask reports a missing module in several ways
        raise Fault("the scheduler or a worker cannot load minerflow. Install it on each of them.") from error
    ours = versions()
    if differing := sorted({name for theirs in found for name in ours if theirs.get(name, ours[name]) != ours[name]}):
        raise Fault(f"a worker has another version of: {listed(differing)}. Install the same ones on every machine.")
