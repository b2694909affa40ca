"""Scoring a file with a saved model, a chunk at a time."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from nodes.context import Context
from nodes.faults import Fault
from nodes.read.options import ReadOptions
from nodes.score.chunks import scored
from nodes.score.saved import SavedModel
from pipelines.execution.executors import Executor
from pipelines.scoring.archive import open_for_scoring
from pipelines.table_files import write_table


def score_file(
    model_path: str | Path,
    data: str | Path,
    out: str | Path,
    context: Context,
    pool: Executor,
    keep: Sequence[str] = (),
    reasons: int = 0,
    allow_code: bool = False,
    **reading_options: Any,
) -> None:
    """Write the scores of a file's rows. Only this process touches the files; the pool is sent chunks."""
    out = Path(out)
    for what, path in {"data": data, "model": model_path}.items():
        if out.resolve().exists() and Path(path).exists() and out.resolve().samefile(path):
            raise Fault(f"{out} is the {what} file, and would be overwritten. Give --out another name.")
    if reasons < 0:
        raise Fault("--reasons cannot be below 0.")
    model, reading = open_for_scoring(model_path, allow_code), ReadOptions(path=str(data), **reading_options)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_table(scored(model, reading, context, keep, reasons, partial(_in_order, pool, model)), out)
    except OSError as error:
        raise Fault(f"cannot write {out}: {error.strerror}. If it is open in another program, close it.") from error


def _in_order(
    pool: Executor, model: SavedModel, work: Callable[..., Any], chunks: Iterator[pd.DataFrame]
) -> Iterator[Any]:
    """Keep the pool busy, and no more chunks in memory than that takes."""
    sent, waiting = pool.share(model), deque[Future[Any]]()
    for chunk in chunks:
        waiting.append(pool.submit(work, sent, pool.share(chunk)))
        while waiting and (len(waiting) > pool.width or waiting[0].done()):
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
