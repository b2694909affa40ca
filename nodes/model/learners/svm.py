"""A support vector machine with a radial kernel, made linear in the rows by using a few of them as landmarks."""

import numpy as np

from nodes.base import State
from nodes.model.training import LearnerFit, TrainingData
from nodes.stats.design import linear_features, matrix
from nodes.stats.newton import Problem, hinge, squares

LANDMARKS, BLOCK = 300, 2048


def _likeness(x: np.ndarray, landmarks: np.ndarray, gamma: float) -> np.ndarray:
    distance = (x * x).sum(axis=1)[:, None] - 2 * x @ landmarks.T + (landmarks * landmarks).sum(axis=1)
    return np.exp(-gamma * distance.clip(0, 600 / gamma))


def through_kernel(scorer: State, x: np.ndarray) -> np.ndarray:
    blocks = (
        _likeness(x[start : start + BLOCK], scorer["landmarks"], scorer["gamma"]) for start in range(0, len(x), BLOCK)
    )
    return np.concatenate([block @ scorer["weights"] for block in blocks]) + scorer["biases"]


def learn(data: TrainingData) -> LearnerFit:
    options, rng = data.options, np.random.default_rng(data.context.seed)
    design = [feature.standardised for feature in linear_features(data.train)]
    x = matrix(design, data.train.frame, np.float32)
    landmarks = x[rng.permutation(len(x))[:LANDMARKS]].astype(float)
    gamma = options.gamma or 1 / max(float(x.var(axis=0).sum()), 1e-9)
    # Nystrom's map: in these coordinates a ridge penalty is the machine's own.
    spread, axes = np.linalg.eigh(_likeness(landmarks, landmarks, gamma))
    whitening = axes[:, spread > 1e-6] / np.sqrt(spread[spread > 1e-6])
    features = np.ones((len(x), whitening.shape[1] + 1), np.float32, order="F")
    for start in range(0, len(x), BLOCK):
        features[start : start + BLOCK, 1:] = _likeness(x[start : start + BLOCK], landmarks, gamma) @ whitening

    ridge = np.append(1e-6, np.full(whitening.shape[1], 1 / options.c))
    family = squares if data.link == "identity" else hinge
    beta = np.vstack([Problem(features, y[:, None], data.weight, family).solve(ridge).beta for y in data.answers.T]).T
    scorer = {
        "kind": "kernel",
        "landmarks": landmarks,
        "gamma": gamma,
        "weights": whitening @ beta[1:],
        "biases": beta[0],
    }
    return LearnerFit(design, scorer)
