"""Scoring with a saved model: a file from the command line, or a frame from Python."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nodes.assess.saved import SavedModel
from nodes.assess.scoring import Headings, scored
from nodes.base import Context
from nodes.faults import Fault
from nodes.read.labels import label
from nodes.read.reading import Reading
from pipelines.archive import open_model
from pipelines.executors import Executor
from pipelines.tabular import write_table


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
    model, reading = _opened(model_path, allow_code), Reading(path=str(data), **reading_options)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_table(scored(model, reading, context, keep, reasons, partial(_in_order, pool, model)), out)
    except OSError as error:
        raise Fault(f"cannot write {out}: {error.strerror}. If it is open in another program, close it.") from error


def _opened(path: str | Path, allow_code: bool) -> SavedModel:
    def admit(kind: str) -> None:
        if kind == "estimator" and not allow_code:
            raise Fault(
                "it holds a user's own estimator, and opening that can run code. If you trust the file, add "
                "--allow-code (in Python, allow_code=True)."
            )

    return open_model(path, admit)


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


class LoadedModel:
    """A saved model, for pandas frames with the source's columns. `notices` and `tables` are of the last call."""

    def __init__(self, saved: SavedModel) -> None:
        self._saved, self._headings = saved, Headings.of(saved)
        self.name, self.target, self.inputs = saved.name, saved.target.name, list(saved.needs)
        self.classes_ = _typed(saved.target.levels)
        self.cutoff: float | None = saved.decision.get("cutoff")
        self.notices: list[str] = []
        self.tables: dict[str, pd.DataFrame] = {}

    def __repr__(self) -> str:
        return f"<minerflow model {self.name} of {self.target}>"

    def score(self, frame: pd.DataFrame, keep: Sequence[str] = (), reasons: int = 0) -> pd.DataFrame:
        """What the `score` command writes, on the frame's own index."""
        if not isinstance(frame, pd.DataFrame):
            raise Fault(f"a model scores a pandas frame with named columns, not a {type(frame).__name__}.")
        context = Context()
        results = pd.concat(scored(self._saved, Reading(frame=frame), context, keep, reasons))
        self.notices, self.tables = [notice.text for notice in context.notices], context.tables
        return results.set_axis(frame.index)

    def predict_proba(self, frame: pd.DataFrame) -> np.ndarray:
        """Probabilities, rows by `classes_`. A binary target's event is the second column."""
        if not len(self.classes_):
            raise Fault(f'"{self.target}" is an interval target, which has no probabilities. Use `predict`.')
        places = self._headings.scores
        return self.score(frame)[sorted(places, key=places.__getitem__)].to_numpy()

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """Each row's level at the model's own cutoff, or its value of an interval target."""
        results = self.score(frame)
        if not len(self.classes_):
            return results[next(iter(self._headings.scores))].to_numpy()
        return self.classes_[pd.Index(self._saved.target.levels).get_indexer(results[self._headings.predicted])]


def _typed(levels: Sequence[str]) -> np.ndarray:
    """Levels as numbers if that is what they are, so that they compare equal to the user's own column."""
    with suppress(ValueError):
        numbers = pd.to_numeric(list(levels))
        if list(map(label, numbers.tolist())) == list(levels):
            return numbers
    return np.array(levels, object)


def load_model(path: str | Path, allow_code: bool = False) -> LoadedModel:
    """Open a .mflow file. This runs no code from it, unless `allow_code` admits a user's own estimator."""
    return LoadedModel(_opened(path, allow_code))
