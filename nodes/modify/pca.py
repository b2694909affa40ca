"""Principal components."""

from typing import Self

import numpy as np
from pydantic import model_validator

from nodes.base import Derivation, Learning, option
from nodes.context import Context
from nodes.expression import column, total
from nodes.faults import Fault, listed
from nodes.modify.limits import numbers
from nodes.stats.moments import covariance
from nodes.table import Table

VARIANCE = 0.95
MOST_INPUTS = 2_000
MOST_LOADINGS = 100_000


class Pca(Learning):
    """Learns the principal components of interval inputs, which they then replace. A gap counts as the mean."""

    components: int | None = option(None, "How many components to keep, in place of `variance`.", ge=1)
    variance: float | None = option(None, f"The share of variance to keep. By default, {VARIANCE}.", gt=0, le=1)
    scale: bool = option(True, "Standardise the inputs first, so that their units do not matter.")
    columns: list[str] | None = option(None, "The inputs to combine. By default, all interval ones.", names="column")
    prefix: str = option("PC_", "The components are named this, then 1, 2 and so on.", min_length=1)

    @model_validator(mode="after")
    def _has_one_size(self) -> Self:
        if self.components is not None and self.variance is not None:
            raise ValueError("`components` and `variance` both give the size. Keep one of them.")
        return self

    def added_columns(self, columns: list[str]) -> list[str]:
        """The names of as many components as there could be."""
        return [f"{self.prefix}{number + 1}" for number in range(min(self.components or MOST_INPUTS, len(columns)))]

    def fit(self, train: Table, context: Context) -> Derivation:
        """Learn each component as a weighted sum of the inputs."""
        asked = train.intervals if self.columns is None else numbers(train, self.columns, "columns")
        names = [name for name in dict.fromkeys(asked) if np.fmax.reduce(train[name]) > np.fmin.reduce(train[name])]
        if not 0 < len(names) <= MOST_INPUTS:
            raise Fault(f"pca takes 1 to {MOST_INPUTS:,} interval inputs that vary, not {len(names):,}. Set `columns`.")
        if flat := [name for name in asked if name not in names]:
            context.notice(t"Left out of the components, since they do not vary: {listed(flat)}.")
        known = {name: ~np.isnan(train[name]) for name in names}
        means = [float(np.average(train[name][rows], weights=train.weight[rows])) for name, rows in known.items()]
        filled = [["fill", ["subtract", column(name), mean], 0.0] for name, mean in zip(names, means, strict=True)]
        moments = covariance(filled, train.data, train.weight)
        spread = np.sqrt(moments.diagonal()) if self.scale else np.ones(len(names))
        variances, loadings = (each[..., ::-1] for each in np.linalg.eigh(moments / np.outer(spread, spread)))
        shares = variances[variances > 1e-12 * variances[0]] / variances.sum()
        count = min(self.components or np.searchsorted(shares.cumsum(), self.variance or VARIANCE) + 1, len(shares))
        if self.components and count < self.components:
            context.notice(t"These inputs have only {count} components, not {self.components}.")
        if count * len(names) > MOST_LOADINGS:
            most = MOST_LOADINGS // len(names)
            raise Fault(
                f"{len(names):,} inputs can give {most} components, not {count:,}. Ask for fewer.", "components"
            )
        made = self.added_columns(names)[:count]
        if taken := [name for name in train.columns if name.casefold() in map(str.casefold, made)]:
            raise Fault(f"the table already has {listed(taken)}. Choose another `prefix`.", "prefix")
        # An eigenvector's sign is arbitrary: make its largest loading positive.
        loadings = (loadings * np.sign(loadings[np.abs(loadings).round(9).argmax(0), range(len(names))]))[:, :count]
        context.show(
            "Components",
            [
                {"component": name, "variance_share": shares[k], "cumulative": shares[: k + 1].sum()}
                for k, name in enumerate(made)
            ],
        )
        context.show(
            "Loadings",
            [{"input": name, **dict(zip(made, row, strict=True))} for name, row in zip(names, loadings, strict=True)],
        )
        weights = (loadings.T / spread).tolist()
        sums = [total([["multiply", x, w] for x, w in zip(filled, each, strict=True)]) for each in weights]
        return {"stage": dict(zip(made, sums, strict=True)), "reject": names}
