"""A model as it leaves a run: the whole path from source columns to a decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import ConfigDict, with_config

from nodes.expression import Stage, prune
from nodes.model.fitted import Candidate
from nodes.model.predictor import Predictor
from nodes.model.rule import DecisionRule
from nodes.score import drift
from nodes.score.drift import Profile
from nodes.stats.priors import at_prior
from nodes.table import Part, Table, Target
from nodes.values import Storage, storage, values_of

SAMPLE = 20_000  # rows behind the drift reference
FEW_LEVELS = 100  # text that is not itself an input has its levels kept only up to this many


@with_config(ConfigDict(arbitrary_types_allowed=True, extra="forbid"))
@dataclass(frozen=True, eq=False)
class SavedModel:
    """What a .mflow file holds."""

    name: str
    target: Target
    needs: dict[str, Storage]  # the source columns that it reads
    predictor: Predictor
    decision: DecisionRule
    ids: list[str]
    profiles: dict[str, Profile]  # of each input in training
    score_profiles: list[Profile]  # of each column of the scores
    target_needs: dict[str, Storage]  # the source columns that give the target, and the way from them to it
    target_recipe: list[Stage]
    reading: dict[str, Any]  # the source's options that say what a file's values mean


def saved_models(
    candidates: Sequence[Candidate], table: Table, reading: dict[str, Any] | None = None
) -> dict[str, SavedModel]:
    """Each candidate ready to save, by name. `table` holds the real rows in the order of `Fitted.origin`."""
    stored = {name: storage(values_of(table.raw, name)) for name in table.raw}
    weight = at_prior(table.target, table.y, table.weight)  # new files come from the population
    train = np.flatnonzero(table.partition == Part.TRAIN)
    every, sample = table.origin[train], table.origin[train[_drawn(weight[train])]]
    needed = set().union(*(candidate.fitted.needs for candidate in candidates))
    profiles = {name: _profile(table, name, sample, every) for name in needed}
    target_recipe, target_needs = prune(table.recipe, [table.target.name])
    # As text, a label of any kind can be read and reported, where a number column would stop the scoring.
    labels: dict[str, Storage] = {table.target.name: "text"} if table.target.levels and not target_recipe else {}
    # A model scores its own training rows more sharply than any others, so those would be a false reference.
    unseen = np.flatnonzero(table.partition == Part.VALIDATION)
    scored = unseen if len(unseen) else train
    scored = scored[_drawn(weight[scored])]
    return {
        candidate.name: SavedModel(
            name=candidate.name,
            target=candidate.fitted.target,
            needs={name: stored[name] for name in stored if name in candidate.fitted.needs},
            predictor=candidate.fitted.predictor,
            decision=candidate.fitted.decision,
            ids=[name for name in table.with_role("id") if name in stored],
            profiles={name: profiles[name] for name in stored if name in candidate.fitted.needs},
            score_profiles=[drift.number_profile(x) for x in np.atleast_2d(_reference(candidate, scored).T)],
            target_needs={name: stored[name] for name in stored if name in target_needs} | labels,
            target_recipe=target_recipe,
            reading=reading or {},
        )
        for candidate in candidates
    }


def _reference(candidate: Candidate, rows: np.ndarray) -> np.ndarray:
    """These rows' scores; under cross-validation, from the folds that left them out."""
    scores = candidate.fitted.scores[rows]
    for fold in candidate.folds:
        left_out = fold.partition[rows] == Part.VALIDATION
        scores[left_out] = fold.scores[rows[left_out]]
    return scores


def _drawn(weight: np.ndarray) -> np.ndarray:
    """Positions drawn in proportion to weight, one from each equal slice: every row once, if few and alike."""
    size, running = min(len(weight), SAMPLE), np.cumsum(weight)
    points = (np.arange(size) + np.random.default_rng(0).uniform(0.001, 0.999, size)) * running[-1] / size
    return np.searchsorted(running, points)


def _profile(table: Table, name: str, sample: np.ndarray, every: np.ndarray) -> Profile:
    values = values_of(table.raw, name)
    kind, column = storage(values), table.columns.get(name)
    if kind == "number" and not (column and column.level == "nominal" and storage(table[name]) == "number"):
        return drift.number_profile(values.take(sample))
    if kind != "date" and not (column and column.role == "id"):
        profile = drift.level_profile(values.take(sample), values.take(every))
        if (column and column.role == "input") or len(profile.levels or ()) <= FEW_LEVELS:
            return profile
    return drift.gap_profile(values.take(sample))
