"""Scoring pandas frames with a saved model, from Python."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from nodes.context import Context
from nodes.faults import Fault
from nodes.labels import label
from nodes.read.options import ReadOptions
from nodes.score.chunks import scored
from nodes.score.columns import ScoreColumns
from nodes.score.saved import SavedModel
from nodes.table import Target
from pipelines.scoring.archive import open_for_scoring


class LoadedModel:
    """A saved model, for pandas frames with the source's columns. `notices` and `tables` are of the last call."""

    def __init__(self, saved: SavedModel) -> None:
        self._saved, self._headings = saved, ScoreColumns.of(saved)
        self.name, self.target, self.inputs = saved.name, saved.target.name, list(saved.needs)
        self.classes_ = _typed(saved.target)
        self.cutoff: float | None = saved.decision.cutoff
        self.notices: list[str] = []
        self.tables: dict[str, pd.DataFrame] = {}

    def __repr__(self) -> str:
        return f"<minerflow model {self.name} of {self.target}>"

    def score(self, frame: pd.DataFrame, keep: Sequence[str] = (), reasons: int = 0) -> pd.DataFrame:
        """What the `score` command writes, on the frame's own index."""
        if not isinstance(frame, pd.DataFrame):
            raise Fault(f"a model scores a pandas frame with named columns, not a {type(frame).__name__}.")
        context = Context()
        results = pd.concat(scored(self._saved, ReadOptions(frame=frame), context, keep, reasons))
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


def _typed(target: Target) -> np.ndarray:
    """The levels in the type that the source held, or that pandas would read, so that they equal the user's own."""
    words = [level.casefold() for level in target.levels]
    if target.held_as != "text" and set(words) == {"true", "false"}:
        return np.array(words) == "true"
    if target.held_as != "text":
        with suppress(ValueError):
            numbers = pd.to_numeric(list(target.levels))
            if all(level in (label(x), str(x)) for level, x in zip(target.levels, numbers.tolist(), strict=True)):
                return numbers.astype(float) if target.held_as else numbers
    return np.array(target.levels, object)


def load_model(path: str | Path, allow_code: bool = False) -> LoadedModel:
    """Open a .mflow file. This runs no code from it, unless `allow_code` admits a user's own estimator."""
    return LoadedModel(open_for_scoring(path, allow_code))
