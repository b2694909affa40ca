"""Nearest neighbours, on standardised inputs. The model is its training rows."""

import numpy as np

from nodes.base import State
from nodes.model.training import LearnerFit, TrainingData
from nodes.stats.design import linear_features, matrix


def through_neighbours(scorer: State, x: np.ndarray) -> np.ndarray:
    from sklearn.neighbors import NearestNeighbors

    points, k = scorer["points"], scorer["k"]
    search = NearestNeighbors(n_neighbors=min(k, len(points)), algorithm="brute").fit(points)
    near = search.kneighbors(np.ascontiguousarray(x), return_distance=False)
    copies = scorer["copies"][near]
    votes = np.clip(k - (copies.cumsum(axis=1) - copies), 0, copies) * scorer["weight"][near]  # copies take up places
    # Half a neighbour's worth of the overall rate keeps a unanimous vote from claiming certainty.
    total = np.einsum("rn,rno->ro", votes, scorer["answers"][near]) + scorer["mean"] / 2
    return total / (votes.sum(axis=1, keepdims=True) + 1 / 2)


def learn(data: TrainingData) -> LearnerFit:
    options, rng, train = data.options, np.random.default_rng(data.context.seed), data.train
    design = [feature.standardised for feature in linear_features(train)] or [0.0]
    rows = np.sort(rng.permutation(len(train))[: options.most_rows])
    if len(rows) < len(train):
        data.context.notice(
            f"Neighbours are sought among {len(rows):,} of the {len(train):,} training rows, drawn at random, since "
            "each scored row is compared with them all. `most_rows` changes that."
        )
    points = np.ascontiguousarray(matrix(design, train.take(rows).frame))
    points += rng.normal(0, 1e-5, points.shape)  # settles ties once, so that rounding never does
    scorer = {
        "kind": "neighbours",
        "k": options.k,
        "points": points,
        "answers": data.answers[rows],
        "copies": train.frequency[rows],
        "weight": (data.weight / train.frequency)[rows],
        "mean": data.mean,
    }
    return LearnerFit(design, scorer, more={"odds": data.link != "identity"})
