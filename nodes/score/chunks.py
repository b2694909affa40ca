"""New rows through a saved model, a chunk at a time. A row's result never depends on the rows around it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from nodes.context import Context
from nodes.expression import assign
from nodes.faults import Fault, listed
from nodes.read.options import ReadOptions
from nodes.read.parsing import Kind
from nodes.read.reading import read_chunks
from nodes.score.columns import POINTS, WARNING, ScoreColumns, passed_on, refuse_clashes
from nodes.score.monitor import ChunkSummary, Monitor, summarise
from nodes.score.saved import SavedModel
from nodes.values import Values, pick, repeated

WARNINGS = (None, "M", "U", "MU")  # by 1 for a missing input plus 2 for an unseen level
LEAST_PUSH = 1e-12  # less than this is rounding


def scored(
    model: SavedModel,
    reading: ReadOptions,
    context: Context,
    keep: Sequence[str] = (),
    reasons: int = 0,
    mapper: Callable[[Callable[..., Any], Iterator[pd.DataFrame]], Iterator[Any]] | None = None,
) -> Iterator[pd.DataFrame]:
    """The results in input order. Drift and fit statistics go to the context after the last chunk.

    `mapper(work, chunks)` yields `work(model, chunk)` for each chunk, in order, wherever it chooses to run them.
    """
    kept, wanted = passed_on(model, keep), {name.casefold() for name in keep}
    storage: dict[str, Kind] = {**dict.fromkeys(kept), **model.target_needs, **model.needs}
    storage |= dict.fromkeys(model.numeric_codes, "code")
    optional = [name for name in storage if name not in model.needs and name.casefold() not in wanted]
    levels = {name: model.profiles[name].levels or [] for name in model.respelling}
    chunks = read_chunks(reading, context, storage, optional, model.reading, levels=levels)
    work, monitor = partial(_score, kept=kept, reasons=reasons), Monitor(model)
    for frame, summary in mapper(work, chunks) if mapper else (work(model, chunk) for chunk in chunks):
        monitor.add(summary)
        yield frame
    if not monitor.rows:
        raise Fault("the data has no rows to score.", "path")
    if absent := [name for name in model.ids if name not in frame]:
        context.notice(f"The data lacks the id {listed(absent)}, so the results have none. They are in input order.")
    monitor.report(context)


def score_trial_rows(model: SavedModel) -> None:
    """Take a typical row and an empty one through every part of a model, so that a part that cannot work fails."""
    ReadOptions.model_validate(model.reading)
    typical = {name: profile.typical for name, profile in model.profiles.items()}
    columns = {
        name: take(repeated(typical.get(name), kind, 1), np.array([0, -1]), allow_fill=True)
        for name, kind in (model.target_needs | model.needs).items()
    }
    monitor = Monitor(model)
    for profile, counts in zip(monitor.profiles, _score(model, pd.DataFrame(columns), [], 0)[1].counts, strict=True):
        if len(profile.counts) != len(counts) or min(profile.counts) < 0 or not sum(profile.counts):
            raise ValueError("a profile's counts do not fit its bins")


def _score(model: SavedModel, chunk: pd.DataFrame, kept: list[str], reasons: int) -> tuple[pd.DataFrame, ChunkSummary]:
    respelt = assign(chunk, model.respelling)
    raw, headings = respelt[list(model.needs)], ScoreColumns.of(model)
    scores = model.predictor.predict(raw)
    decided, by_level = model.decision.decide(scores, raw), levels_of(model, scores)
    summary, flags = summarise(model, chunk, respelt, scores, decided.predicted)
    results: dict[str, Values] = {name: by_level[:, place] for name, place in headings.scores.items()}
    if model.target.levels:
        results[headings.predicted] = pick(decided.predicted, model.target.levels)
    if decided.choice is not None:
        results |= {headings.decision: pick(decided.choice, decided.names), headings.expected: decided.expected}
    if points := model.predictor.points:
        results[POINTS] = points.of(scores)
    results[WARNING] = pick(flags, WARNINGS)
    if reasons:
        strongest = _strongest(model, raw, scores, decided.predicted, reasons)
        results |= {f"REASON_{rank}": pick(each, [*model.needs, None], True) for rank, each in enumerate(strongest, 1)}
    refuse_clashes(kept, results)
    return pd.concat([chunk.filter(kept), pd.DataFrame(results, chunk.index, copy=False)], axis=1), summary


def levels_of(model: SavedModel, scores: np.ndarray) -> np.ndarray:
    """Scores as rows by levels. An interval target has one column."""
    return np.column_stack([1 - scores, scores] if model.target.kind == "binary" else [scores])


def _strongest(
    model: SavedModel, raw: pd.DataFrame, scores: np.ndarray, predicted: np.ndarray, count: int
) -> np.ndarray:
    """The inputs that push each row's score up most, ranks by rows; -1 where no more do.

    An input's push is how far the score falls when it alone takes its typical value. That asks nothing of the
    learner, and follows a source column through all that was derived from it.
    """
    pushes = np.empty((len(model.needs), len(raw)))
    for place, (name, kind) in enumerate(model.needs.items()):
        changed = raw.copy(deep=False)
        changed[name] = repeated(model.profiles[name].typical, kind, len(raw))
        fall = scores - model.predictor.predict(changed)
        pushes[place] = fall if fall.ndim == 1 else fall[np.arange(len(raw)), predicted]
    order = np.argsort(-pushes.round(12), axis=0, kind="stable")[:count]
    return np.where(np.take_along_axis(pushes, order, axis=0) > LEAST_PUSH, order, -1)
