"""The `tune` option of a model."""

from itertools import product
from math import prod
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from nodes.base import Options, option


class Span(Options):
    """A range of values to try."""

    low: int | float = option(..., "The least value. If both ends are whole numbers, so are the values tried.")
    high: int | float = option(..., "The greatest value.")
    log: bool = option(False, "Spread the values evenly over their logs.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("`low` must be below `high`, and above 0 with `log`.")
        return self

    def at(self, share: float) -> float:
        """The value that lies this share of the way through the range."""
        value = self.low * (self.high / self.low) ** share if self.log else self.low + (self.high - self.low) * share
        return round(value) if isinstance(self.low, int) and isinstance(self.high, int) else float(f"{value:.4g}")


class Tune(Options):
    """What to try, and how to judge it."""

    over: dict[str, list[Any] | Span] = option(
        ..., "Option to its choices, or to `{low, high}`. `NODE.option` is an option of a sampler above.", min_length=1
    )
    trials: int = option(10, "The most settings to try.", ge=1, le=1000)
    select: Literal["roc_auc", "log_loss"] = option(
        "roc_auc", "What held-back records judge a binary target by. Others use log loss or squared error."
    )

    @model_validator(mode="after")
    def _choices(self) -> Self:
        if [] in self.over.values():
            raise ValueError("each option under `over` needs at least one choice.")
        return self

    def settings(self, seed: int) -> list[dict[str, Any]]:
        """Every combination if the budget allows, and otherwise a Latin hypercube, which covers each option evenly."""
        lists = [choices for choices in self.over.values() if isinstance(choices, list)]
        if len(lists) == len(self.over) and prod(map(len, lists)) <= self.trials:
            return [dict(zip(self.over, values, strict=True)) for values in product(*lists)]
        rng, trials = np.random.default_rng(seed), [dict[str, Any]() for _ in range(self.trials)]
        for name, choices in self.over.items():
            for trial, share in zip(
                trials, (rng.permutation(self.trials) + rng.random(self.trials)) / self.trials, strict=True
            ):
                trial[name] = choices.at(share) if isinstance(choices, Span) else choices[int(share * len(choices))]
        return list({repr(trial): trial for trial in trials}.values())
