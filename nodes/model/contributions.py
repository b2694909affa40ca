"""What each source column adds to a row's log odds.

A linear model's term gives its coefficient times its distance from the training mean, and trees give Shapley values.
Through a curve, such as a network's tanh, all parts are scaled by the change in the output over that in the input
(DeepLIFT's rescale rule; Shrikumar et al., 2017). So the parts always add up.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from nodes.columns import Columns, columns_of
from nodes.expression import Expression, Stage, evaluate, prepare, prune, reads
from nodes.model.predictor import Predictor, member_column
from nodes.model.scorers import Layers
from nodes.stats.design import matrix
from nodes.stats.links import FLOOR, inverse_link
from nodes.stats.tree_shap import TreeShap
from nodes.stats.trees import Trees
from nodes.values import Values

NUDGE = 1e-8  # of a curve's input. Its slope over a shorter step is taken over this one
type Curve = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Sum:
    """A number for each row, as a base that all rows share plus a part for each source column."""

    base: float
    parts: np.ndarray  # rows by source columns

    def through(self, curve: Curve) -> Sum:
        """A function of the number."""
        base = np.array([self.base])
        return Sum(float(curve(base)[0]), self.parts * _slopes(curve, base, self.parts.sum(axis=1))[:, None])


def why_no_contributions(predictor: Predictor) -> str | None:
    """What keeps a model from having them, if anything does."""
    for each in predictor.walk():
        if not isinstance(each.scorer, Layers | Trees) or (each.members and each.design[0][0] == "at_most"):
            return "it is or includes `svm`, `knn`, `estimator` or a vote"
        if not each.members and (each.scorer.cover if isinstance(each.scorer, Trees) else each.scorer.means) is None:
            return "its file is from an earlier minerflow, and lacks the training means. Run its flow again"
    return None


def contributions(predictor: Predictor, raw: pd.DataFrame, typical: Mapping[str, Values]) -> list[Sum]:
    """A sum for each output, with a part for each column of `raw`. `typical` has those columns at typical values.

    It adds up to the event's log odds; with several classes, to a level's log probability less the mean of all the
    levels'; and for an interval target, to the prediction.
    """
    sums = Explainer(raw, typical).margins(predictor, columns_of(raw), [])
    if predictor.link == "identity" and any(each.link in ("logistic", "softmax") for each in predictor.walk()):
        sums = _log_odds(sums, 1e-300)  # it averages probabilities
    return sums if len(sums) == 1 else _mixed(sums, np.eye(len(sums)) - 1 / len(sums), np.zeros(len(sums)))


@dataclass(frozen=True)
class Explainer:
    """Follows some rows' source columns through a predictor."""

    raw: pd.DataFrame
    typical: Mapping[str, Values]

    def margins(self, predictor: Predictor, frame: Columns, recipe: list[Stage]) -> list[Sum]:
        """Its margins. `recipe` made `frame` from the source columns."""
        frame, recipe = prepare(frame, predictor.recipe), recipe + predictor.recipe
        if predictor.members:
            outputs = self._combined(predictor, frame, recipe)
        else:
            outputs = list(self._outputs(predictor, matrix(predictor.design, frame), recipe))
        if predictor.odds:
            outputs = _log_odds(outputs, FLOOR)
        return _mixed(outputs, predictor.slope * np.eye(len(outputs)), np.array(predictor.shift))

    def _combined(self, predictor: Predictor, frame: Columns, recipe: list[Stage]) -> list[Sum]:
        assert isinstance(predictor.scorer, Layers)
        scores = {
            member_column(place, output): score
            for place, member in enumerate(predictor.members)
            for output, score in enumerate(_scores(self.margins(member, frame, recipe), member.link))
        }
        terms = [scores[name].through(partial(_term, term, name)) for term in predictor.design for name in reads(term)]
        return _mixed(terms, predictor.scorer.weights[0], predictor.scorer.biases[0])

    def _outputs(self, predictor: Predictor, x: np.ndarray, recipe: list[Stage]) -> Iterator[Sum]:
        """A term that reads several source columns is shared out by how far each, alone, moves it."""
        made_from = [prune(recipe, reads(term))[1] for term in predictor.design]
        used = np.array([[name in names for name in self.raw] for names in made_from]).reshape(-1, self.raw.shape[1])
        shared = np.flatnonzero(used.sum(axis=1) > 1)
        equal_shares = used / used.sum(axis=1, keepdims=True).clip(1)
        moves = list(self._moves([predictor.design[term] for term in shared], used[shared], recipe))
        if isinstance(predictor.scorer, Trees):
            shap, all_moves = _tree_shap(predictor.scorer, x.shape[1]), np.zeros_like(x)
            for _, terms, move in moves:
                all_moves[:, shared[terms]] += np.abs(move)
            for base, values in zip(shap.base, shap.values(x), strict=True):
                parts, per_move = (values * (all_moves == 0)) @ equal_shares, values / np.where(all_moves, all_moves, 1)
                for source, terms, move in moves:
                    parts[:, source] += np.vecdot(per_move[:, shared[terms]], np.abs(move))
                yield Sum(base, parts)
            return
        assert isinstance(predictor.scorer, Layers) and predictor.scorer.means is not None
        unmoved = x - predictor.scorer.means
        for _, terms, move in moves:
            unmoved[:, shared[terms]] -= move
        for base, slopes in _layer_slopes(predictor.scorer, predictor.scorer.means, x):
            parts = (slopes * unmoved) @ equal_shares
            for source, terms, move in moves:
                parts[:, source] += np.vecdot(slopes[:, shared[terms]], move)
            yield Sum(base, parts)

    def _moves(
        self, terms: list[Expression], used: np.ndarray, recipe: list[Stage]
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each source column, the terms that read it, and how far it moves them in an otherwise typical row."""

        def values(wanted: list[Expression], changed: Mapping[str, Values]) -> np.ndarray:
            stages, sources = prune(recipe, set().union(*map(reads, wanted)))
            frame = pd.DataFrame({name: changed.get(name, self.typical[name]) for name in sources}, self.raw.index)
            return np.nan_to_num(matrix(wanted, prepare(frame, stages)))

        at_typical = values(terms, {})
        for source in np.flatnonzero(used.any(axis=0)).tolist():
            name, reading = self.raw.columns[source], np.flatnonzero(used[:, source])
            moved = values([terms[term] for term in reading], {name: self.raw[name]})
            yield source, reading, moved - at_typical[:, reading]


@lru_cache(maxsize=16)
def _tree_shap(trees: Trees, inputs: int) -> TreeShap:
    return TreeShap(trees, inputs)


def _layer_slopes(scorer: Layers, means: np.ndarray, x: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
    """For each output, its value at the means, and rows by inputs of how much it changes for each unit of an input."""
    base, change, bends = means @ scorer.weights[0] + scorer.biases[0], (x - means) @ scorer.weights[0], []
    for weights, biases in zip(scorer.weights[1:], scorer.biases[1:], strict=True):
        bends.append(_slopes(np.tanh, base, change))
        base, change = np.tanh(base) @ weights + biases, (change * bends[-1]) @ weights
    for output, slopes in enumerate(scorer.weights[-1].T):
        for weights, bend in zip(scorer.weights[-2::-1], reversed(bends), strict=False):
            slopes = (slopes * bend) @ weights.T
        yield base[output], np.broadcast_to(slopes, x.shape)


def _slopes(curve: Curve, base: np.ndarray, change: np.ndarray) -> np.ndarray:
    step = np.where(np.abs(change) < NUDGE * np.abs(base) + 1e-300, NUDGE * np.abs(base) + 1e-300, change)
    return (curve(base + step) - curve(base)) / step


def _term(term: Expression, name: str, values: np.ndarray) -> np.ndarray:
    return evaluate(term, pd.DataFrame({name: values}))


def _mixed(sums: Sequence[Sum], weights: np.ndarray, biases: np.ndarray) -> list[Sum]:
    """Weighted sums of sums. `weights` are those given by those made."""
    bases, parts = np.array([each.base for each in sums]), np.array([each.parts for each in sums])
    return list(map(Sum, (bases @ weights + biases).tolist(), np.tensordot(weights.T, parts, 1), strict=True))


def _log_odds(probabilities: list[Sum], floor: float) -> list[Sum]:
    def curve(p: np.ndarray) -> np.ndarray:
        p = p.clip(floor, 1 - max(floor, 1e-16))
        return np.log(p / (1 - p) if len(probabilities) == 1 else p)

    return [each.through(curve) for each in probabilities]


def _scores(margins: list[Sum], link: str) -> list[Sum]:
    if link != "softmax":
        return [each.through(partial(inverse_link, link=link)) for each in margins]
    count = len(margins)
    [total] = _mixed([each.through(np.exp) for each in margins], np.ones((count, 1)), np.zeros(1))
    logs = _mixed([*margins, total.through(np.log)], np.vstack([np.eye(count), -np.ones(count)]), np.zeros(count))
    return [each.through(np.exp) for each in logs]
