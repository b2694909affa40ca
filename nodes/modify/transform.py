"""Reshaping interval inputs."""

from typing import Literal

import numpy as np

from nodes.base import Derivation, Learning, option
from nodes.columns import Columns
from nodes.context import Context
from nodes.expression import Expression, column, evaluate
from nodes.faults import Fault
from nodes.modify.per_column import methods_by_column
from nodes.table import Table

Method = Literal["max_normal", "log", "sqrt", "standardize", "range", "yeo_johnson", "none"]
SHAPE_ROWS = 20_000  # a column's shape is judged on at most this many rows


class Transform(Learning):
    """Reshapes interval inputs, with ranges and powers learned from training rows. A column keeps its name."""

    method: Method = option(
        "max_normal",
        "`max_normal` takes whichever of seven powers and logs leaves the least skewness. `log` is ln(x + 1). `log` "
        "and `sqrt` first shift a column that goes below 0.",
    )
    columns: list[str] | dict[str, Method] | None = option(
        None,
        "The inputs to transform (default: all interval ones), or a method for each. Inputs that such a mapping "
        "leaves out get `method` if it is given, and otherwise stay as they are.",
        names="column",
    )

    def fit(self, train: Table, context: Context) -> Derivation:
        """Choose each input's least skewed form among those of its method."""
        usual = train.intervals if self.columns is None or "method" in self.model_fields_set else []
        methods = methods_by_column(train, dict.fromkeys(usual, self.method), self.method, self.columns)
        sample = np.random.default_rng(context.seed).permutation(len(train))[:SHAPE_ROWS]
        stage, rows = {}, list[dict[str, object]]()
        for name, method in methods.items():
            if train.is_category(name):
                raise Fault(f'"{name}" holds levels, not amounts. Name interval inputs only.', "columns")
            values, drawn = (each[~np.isnan(each)] for each in (train[name], train[name][sample]))
            some = Columns({name: drawn}, len(drawn))
            if not len(some) or not np.ptp(values):
                rows.append({"input": name, "transform": "none (it does not vary)"})
                continue
            candidates = _candidates(method, column(name), values, drawn)
            skews = {label: skewness(evaluate(candidate, some)) for label, candidate in candidates.items()}
            best = min(skews, key=lambda label: round(abs(skews[label]), 9))
            if best != "none":
                stage[name] = candidates[best]
            before = skewness(drawn)
            rows.append({"input": name, "transform": best, "skewness_before": before, "skewness_after": skews[best]})
        context.show("Transforms", rows)
        return {"stage": stage}


def skewness(x: np.ndarray) -> float:
    """Corrected for bias, as SAS reports it."""
    count, centred = len(x), x - x.mean()
    squares = centred * centred
    if count < 3 or not squares.any():
        return 0.0
    return float(np.mean(squares * centred) / squares.mean() ** 1.5 * np.sqrt(count * (count - 1)) / (count - 2))


def _candidates(method: str, x: Expression, values: np.ndarray, sample: np.ndarray) -> dict[str, Expression]:
    low, span = float(values.min()), float(np.ptp(values))
    if method == "standardize":
        return {method: ["divide", ["subtract", x, float(values.mean())], float(values.std(ddof=1))]}
    if method == "range":
        return {method: ["divide", ["subtract", x, low], span]}
    if method == "yeo_johnson":
        return _yeo_johnson(x, sample)
    if method in ("log", "sqrt"):
        positive = ["greatest", ["subtract", x, low] if low < 0 else x, 0.0]
        return {method: ["log", ["add", positive, 1.0]] if method == "log" else ["sqrt", positive]}
    scaled = ["divide", ["greatest", ["subtract", x, low], 0.0], span]
    return {
        "none": x,
        "log": ["log", ["add", scaled, 1.0]],
        "square root": ["sqrt", scaled],
        "fourth root": ["sqrt", ["sqrt", scaled]],
        "square": ["power", scaled, 2.0],
        "fourth power": ["power", scaled, 4.0],
        "exponential": ["exp", ["least", scaled, 50.0]],
    }


def _yeo_johnson(x: Expression, sample: np.ndarray) -> dict[str, Expression]:
    from scipy.stats import yeojohnson_normmax

    def side(distance: Expression, power: float) -> Expression:
        base = ["add", ["greatest", distance, 0.0], 1.0]
        return ["log", base] if abs(power) < 1e-6 else ["divide", ["subtract", ["power", base, power], 1.0], power]

    # Beyond these powers, doubles can no longer tell large values apart.
    reach = 20 / np.log(np.abs(sample).max() + np.e)
    power = float(np.clip(yeojohnson_normmax(sample) if np.ptp(sample) else 1, -reach, 2 + reach))
    return {f"Yeo-Johnson, power {power:.3f}": ["subtract", side(x, power), side(["subtract", 0.0, x], 2 - power)]}
