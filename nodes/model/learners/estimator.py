"""Any scikit-learn estimator as a model. It is given filled, standardised numbers and a 0/1 column for each level."""

import ast
from contextlib import suppress
from functools import lru_cache
from pkgutil import resolve_name
from typing import Any

import numpy as np

from nodes.base import State
from nodes.faults import Fault, require
from nodes.model.training import LearnerFit, TrainingData
from nodes.stats.design import linear_features, matrix
from nodes.stats.links import log_odds

WORDS = {"true": True, "false": False, "null": None}
MOST_GROWTH = 4  # times the rows, when weights become copies


def learn(data: TrainingData) -> LearnerFit:
    import sklearn

    skops, train = require("skops.io", "estimators"), data.train
    estimator = _built(data)
    design = [feature.standardised for feature in linear_features(train)] or [0.0]
    rows, weights = _rows(data, estimator)
    try:
        estimator.fit(matrix(design, train.frame)[rows], train.y[rows], **weights)
        saved = skops.dumps(estimator)
    except Exception as error:  # the user's own code may raise anything
        raise Fault(f"{type(estimator).__name__} could not be fitted and saved: {error}", "estimator") from error
    scorer = {
        "kind": "estimator",
        "skops": np.frombuffer(saved, np.uint8),
        "scikit-learn": sklearn.__version__,
        "levels": len(train.target.levels),
    }
    return LearnerFit(design, scorer)


def through_estimator(scorer: State, x: np.ndarray) -> np.ndarray:
    """An interval target's values, or else margins from the finest answer that the estimator can give."""
    estimator, levels = _opened(scorer["skops"].tobytes(), scorer["scikit-learn"]), scorer["levels"]
    if not levels:
        return estimator.predict(x).reshape(-1, 1)
    chances = np.zeros((len(x), levels))
    if hasattr(estimator, "predict_proba"):
        chances[:, estimator.classes_] = estimator.predict_proba(x)
    elif hasattr(estimator, "decision_function") and len(estimator.classes_) == levels:
        return estimator.decision_function(x).reshape(len(x), -1)
    else:
        chances[np.arange(len(x)), estimator.predict(x)] = 1
    return log_odds(chances[:, 1:] if levels == 2 else chances)


@lru_cache(maxsize=4)
def _opened(saved: bytes, version: str) -> Any:
    import sklearn

    if version.split(".")[:2] != sklearn.__version__.split(".")[:2]:
        raise Fault(
            f"its estimator was fitted with scikit-learn {version}, and may not score alike with this one "
            f"({sklearn.__version__}). Install that version, or run the flow again."
        )
    skops = require("skops.io", "estimators")
    try:
        return skops.loads(saved, trusted=skops.get_untrusted_types(data=saved))
    except (ImportError, AttributeError) as error:
        raise Fault(f"the estimator's own code cannot be imported here: {error}. Install it first.") from error


def _built(data: TrainingData) -> Any:
    """A fresh estimator with the stated parameters, and with the flow's seed wherever it has none."""
    from sklearn.base import clone, is_classifier, is_regressor

    given, parameters = data.options.estimator, _literal(data.options.parameters)
    try:
        given = resolve_name(given) if isinstance(given, str) else given
        estimator = given(**parameters) if isinstance(given, type) else clone(given).set_params(**parameters)
        unseeded = [
            name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None
        ]
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise Fault(
            f"cannot make the estimator: {error}. Name a class, like sklearn.ensemble:ExtraTreesClassifier, and give "
            "its arguments in `parameters`.",
            "estimator",
        ) from error
    kind, suits = ("regressor", is_regressor) if data.link == "identity" else ("classifier", is_classifier)
    if not suits(estimator):
        raise Fault(f"this target needs a {kind}, and {type(estimator).__name__} is not one.", "estimator")
    return estimator.set_params(**dict.fromkeys(unseeded, data.context.seed))


def _literal(value: Any) -> Any:
    """A flow's values arrive as text, and no declaration says what type an estimator wants."""
    if isinstance(value, dict):
        return {_literal(key): _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    if not isinstance(value, str):
        return value
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(value)
    return WORDS.get(value, value)


def _rows(data: TrainingData, estimator: Any) -> tuple[np.ndarray, State]:
    """The rows to fit on, with copies written out, and the argument that carries their weights."""
    from sklearn.utils.validation import has_fit_parameter

    frequency = data.train.frequency
    each, rows = data.weight / frequency, np.repeat(np.arange(len(frequency)), frequency)
    if np.allclose(each, each[0], rtol=1e-9, atol=0):
        return rows, {}
    if has_fit_parameter(estimator, "sample_weight"):
        return rows, {"sample_weight": each[rows]}
    # Evenly spaced draws give each row its due to within one copy, and the lightest one copy if there is room.
    rng, reach = np.random.default_rng(data.context.seed), np.cumsum(data.weight)
    count = round(min(reach[-1] / each[each > 0].min(), MOST_GROWTH * len(rows)))
    data.context.notice(
        f"{type(estimator).__name__} takes no weights, so its {len(rows):,} rows were resampled to {count:,}, "
        "each in proportion to its weight."
    )
    return np.searchsorted(reach, (np.arange(count) + rng.uniform(0.001, 0.999)) * reach[-1] / count), {}
