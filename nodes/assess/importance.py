"""What each model leans on, found by changing source columns in a small sample and scoring it again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nodes.columns import Columns, columns_of
from nodes.labels import FEWEST_SHOWN
from nodes.model.fitted import Candidate, FittedModel
from nodes.stats.losses import model_loss
from nodes.stats.priors import at_shares
from nodes.table import PARTITIONS, Part, Table
from nodes.values import storage

CHAMPION_ROWS, OTHER_ROWS, DEPENDENCE_ROWS, SCREEN_ROWS, LEAST_ROWS = 1600, 400, 200, 12, 60
MEASURED = 40  # columns; of more, these are the ones that move the scores of SCREEN_ROWS most
DRAWN, POINTS = 6, 12  # columns with a partial dependence, and values of each
CELLS_AT_ONCE = 2_000_000
MEASURES = {"binary": "roc_auc", "multiclass": "log_loss", "interval": "rmse"}

Change = tuple[str, Any]  # a column, and the value or values that it is given; a text column's are codes


@dataclass(frozen=True)
class Importance:
    """One model's permutation importance, measured on so many rows."""

    rows: int
    table: pd.DataFrame  # column, importance: how much worse the measure is with the column shuffled


@dataclass(frozen=True)
class Dependence:
    """The champion's partial dependence on one column."""

    column: str
    labels: bool  # whether the values are unordered
    values: list[Any]
    scores: np.ndarray  # values by outputs
    missing: np.ndarray | None  # the mean scores with the column missing, if it ever is


@dataclass(frozen=True)
class Explanations:
    """Every model's importance, and the champion's partial dependence."""

    measure: str
    partition: str
    importance: dict[str, Importance]
    dependence: list[Dependence]
    outputs: tuple[str, ...]  # what each of a model's scores is for

    def dependence_table(self) -> pd.DataFrame:
        """The partial dependence as rows, for the workbook."""
        rows = []
        for each in self.dependence:
            gap = [] if each.missing is None else [("(missing)", each.missing)]
            for value, scores in [*zip(each.values, each.scores, strict=True), *gap]:
                rows += [(each.column, value, *pair) for pair in zip(self.outputs, scores, strict=True)]
        return pd.DataFrame(rows, columns=["column", "value", "level", "score"])


class ExplainedRows:
    """Rows with the classes taking turns, so that any first few are a stratified sample too."""

    def __init__(self, table: Table, seed: int) -> None:
        self.table, self.target, self.raw = table, table.target, columns_of(table.raw)
        self.side = Part.VALIDATION if (table.partition == Part.VALIDATION).any() else Part.TRAIN
        rng = np.random.default_rng(seed)
        self.pool = pool = rng.permutation(np.flatnonzero((table.partition == self.side) & (table.weight > 0)))
        classes = np.zeros(len(pool), int) if self.target.kind == "interval" else table.y[pool]
        mass = np.bincount(classes, table.weight[pool])
        self.shares = np.array(self.target.prior or mass / mass.sum())
        firsts = [np.flatnonzero(classes == level)[:CHAMPION_ROWS] for level in range(len(mass))]
        turns = np.argsort(np.concatenate([np.arange(len(each)) for each in firsts]), kind="stable")
        chosen = np.concatenate(firsts)[turns[:CHAMPION_ROWS]]
        self.rows, self.classes = pool[chosen], classes[chosen]
        # A shuffled column takes its values from the population, in which the rare class is rare.
        chance = at_shares(classes, table.weight[pool], self.shares)
        self.donors = rng.choice(pool, len(chosen), p=chance / chance.sum())

    def weights(self, count: int) -> np.ndarray:
        """What the first rows stand for, with each class back at its share of the population."""
        return at_shares(self.classes[:count], self.table.weight[self.rows[:count]], self.shares)

    def values(self, name: str, rows: np.ndarray) -> np.ndarray:
        """A source column in these rows; a text column's codes."""
        values = self.raw[name]
        return (values.codes if isinstance(values, pd.Categorical) else values)[self.table.origin[rows]]

    def shuffles(self, names: Sequence[str], count: int) -> list[Change]:
        """For each column, the change that gives the first rows other rows' values."""
        return [(name, self.values(name, self.donors[:count])) for name in names]

    def scores(self, fitted: FittedModel, count: int, changes: Sequence[Change]) -> np.ndarray:
        """The first rows' scores under each change in turn, from few large calls: changes by rows by outputs."""
        step = max(CELLS_AT_ONCE // (count * len(fitted.needs)), 1)
        blocks = [changes[start : start + step] for start in range(0, len(changes), step)]
        scores = [fitted.predictor.predict(self._stacked(list(fitted.needs), count, block)) for block in blocks]
        return np.concatenate(scores).reshape(len(changes), count, -1)

    def _stacked(self, names: list[str], count: int, changes: Sequence[Change]) -> Columns:
        columns: dict[str, Any] = {name: np.tile(self.values(name, self.rows[:count]), len(changes)) for name in names}
        for index, (name, values) in enumerate(changes):
            columns[name][index * count : (index + 1) * count] = values
        for name in names:
            if isinstance(dtype := self.raw[name].dtype, pd.CategoricalDtype):
                columns[name] = pd.Categorical.from_codes(columns[name], dtype=dtype, validate=False)
        return Columns(columns, count * len(changes))


def explain(champion: Candidate, table: Table, seed: int, others: Mapping[str, Importance | None]) -> Explanations:
    """Explain the champion, on more rows than the other models had."""
    sample, drawn = ExplainedRows(table, seed), []
    found = {champion.name: None} | dict(others)
    if own := importance(champion.fitted, sample, CHAMPION_ROWS):
        strongest = own.table["column"][own.table["importance"] > 0]
        names = [name for name in strongest if name not in table.with_role("id", "group")]
        found[champion.name], drawn = own, dependence(champion.fitted, sample, names[:DRAWN])
    return Explanations(
        MEASURES[table.target.kind],
        PARTITIONS[sample.side],
        {name: each for name, each in found.items() if each},
        drawn,
        tuple(table.target.modelled_levels.values()) or (table.target.name,),
    )


def importance(fitted: FittedModel, sample: ExplainedRows, wanted: int = OTHER_ROWS) -> Importance | None:
    """How much each column's shuffling raises the model's loss. None for a model that reads no column."""
    if not fitted.needs:
        return None
    names, count = list(fitted.needs), _affordable(fitted, sample, wanted)

    def shuffled(count: int) -> np.ndarray:
        unchanged = (names[0], sample.values(names[0], sample.rows[:count]))
        return sample.scores(fitted, count, [unchanged, *sample.shuffles(names, count)])

    if len(names) > MEASURED:
        scores = shuffled(min(SCREEN_ROWS, count))
        moved = np.abs(scores[1:] - scores[0]).sum(axis=(1, 2))
        names = [names[index] for index in np.argsort(-moved, kind="stable")[:MEASURED]]
    y, weights = sample.table.y[sample.rows[:count]], sample.weights(count)
    losses = np.array([model_loss(sample.target, scores, y, weights) for scores in shuffled(count)])
    if sample.target.kind == "interval":
        losses = np.sqrt(losses)
    order = np.argsort(-losses[1:], kind="stable")
    return Importance(
        count, pd.DataFrame({"column": np.array(names)[order], "importance": losses[1:][order] - losses[0]})
    )


def _affordable(fitted: FittedModel, sample: ExplainedRows, wanted: int) -> int:
    """Fewer rows for a model that is slow to score. It goes by size, not by the clock, so that runs repeat."""
    effort = max(sum(max(each.scorer.cost, 1) for each in fitted.predictor.walk()), len(fitted.needs) / 100)
    return min(len(sample.rows), wanted, max(int(wanted / effort), LEAST_ROWS))


def dependence(fitted: FittedModel, sample: ExplainedRows, names: Sequence[str]) -> list[Dependence]:
    """The mean score with every sampled row given each of a column's usual values in turn."""
    count = _affordable(fitted, sample, DEPENDENCE_ROWS)
    grids = {name: _grid(sample, name) for name in names}
    changes = [(name, value) for name, (_, values) in grids.items() for value in values]
    if not changes:
        return []
    means = np.average(sample.scores(fitted, count, changes), axis=1, weights=sample.weights(count))
    found = []
    for name, (shown, values) in grids.items():
        own, means = means[: len(values)], means[len(values) :]
        missing = own[-1] if len(values) > len(shown) else None
        found.append(Dependence(name, sample.table.is_category(name), shown, own[: len(shown)], missing))
    return [each for each in found if each.values]


def _grid(sample: ExplainedRows, name: str) -> tuple[list[Any], list[Any]]:
    """A column's usual values as they are shown and as they are given, the latter with a gap last if it has gaps."""
    values, column = sample.values(name, sample.pool[:20_000]), sample.raw[name]
    kind = storage(column)
    gaps = values < 0 if kind == "text" else pd.isna(values)
    present, gap = values[~gaps], list(values[gaps][:1])
    distinct, counts = np.unique(present, return_counts=True)
    if kind == "text" or sample.table.is_category(name) or not len(present):
        common = np.argsort(-counts, kind="stable")[:POINTS]
        given = list(np.sort(distinct[common[counts[common] >= FEWEST_SHOWN]]))
        return [column.categories[each] if kind == "text" else f"{each:.15g}" for each in given], given + gap
    points = np.sort(present)[(np.linspace(0.02, 0.98, POINTS) * len(present)).astype(int)]
    if kind == "date":
        given = list(np.unique(points.astype("datetime64[D]")))
        return [str(each) for each in given], given + gap
    # Rounded to a hundredth of their range, so that none is a record's own value.
    digits = 2 - int(np.floor(np.log10(np.ptp(points) or 1)))
    given = np.unique(points.round(digits)).tolist()
    return given, given + gap
