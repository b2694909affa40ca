"""Adding rows of the rare classes."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from nodes.base import Resampling, option
from nodes.context import Context
from nodes.sample import cleaners, library
from nodes.sample.balancing import SHARE, Balancing, Share, class_counts, dropped, redrawn
from nodes.sample.smote import VARIANTS, synthesise
from nodes.stats.distance import DistanceSpace
from nodes.stats.neighbours import refuse_long_search
from nodes.table import Table

REMEDIES = {
    "none": None,
    "random": "random oversampling",
    "smote": "SMOTE",
    "borderline_smote": "Borderline SMOTE",
    "svm_smote": "SVM SMOTE",
    "kmeans_smote": "KMeans SMOTE",
    "adasyn": "ADASYN",
    "smote_tomek": "SMOTE with Tomek links",
    "smote_enn": "SMOTE with ENN",
    "over_under": "over- and undersampling",
    "imblearn": None,  # named after its sampler
}
CLEANED = ("smote_tomek", "smote_enn")
SYNTHETIC = ("smote", *VARIANTS, *CLEANED)


class Oversample(Balancing):
    """Adds training rows of the rare classes: copies of real rows, or synthetic rows between real neighbours.

    Validation and test rows are never touched, and a model's probabilities are corrected back to the real event rate.
    """

    method: Literal[tuple(REMEDIES)] = option(  # type: ignore[valid-type]
        "random",
        "`random` copies rows, and `over_under` also drops common ones, so that the total stays. The others are SMOTE, "
        "its variants, and SMOTE followed by a cleaner. `imblearn` is any oversampler of imbalanced-learn.",
    )
    share: Share = option(None, SHARE, methods=("random", "over_under", *SYNTHETIC))
    draw: Literal["top_up", "redraw"] = option(
        "top_up",
        "`top_up` keeps every row and adds copies. `redraw` draws the whole class with replacement, as PROC "
        "SURVEYSELECT's METHOD=URS does, and so loses a few rows.",
        methods=("random", "over_under"),
    )
    k: int = option(5, "The neighbours towards which a row's synthetic rows may lie.", SYNTHETIC, ge=1, le=100)
    scale: bool = option(True, "Measure distances on standardised inputs.", (*SYNTHETIC, "imblearn"))
    sampler: str | None = option(None, library.SAMPLER.format("SMOTENC or SMOTEENN"), ("imblearn",))
    parameters: dict[str, Any] = option({}, library.PARAMETERS, ("imblearn",))

    @model_validator(mode="after")
    def _names_a_sampler(self) -> Self:
        if self.method == "imblearn":
            library.check_sampler(self.sampler, "oversample", self.parameters)
        return self

    @property
    def remedy(self) -> str | None:
        """The method's usual name."""
        if self.method == "imblearn":
            return library.sampler_class(self.sampler, "oversample").__name__
        return REMEDIES[self.method]

    def fit(self, train: Table, context: Context) -> Resampling:
        """Bring the classes to `share`."""
        return self.balance(train, self.share, context)

    def aim(self, counts: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
        """The counts at which no class loses a row; for `over_under`, at which the total stays."""
        if self.method == "imblearn":
            return None
        return shares * (counts.sum() if self.method == "over_under" else (counts / shares).max())

    def resample(self, train: Table, asked: np.ndarray, context: Context) -> Resampling:
        """Copy or synthesise rows, and then clean if the method does."""
        if self.method == "imblearn":
            kind = library.sampler_class(self.sampler, "oversample")
            return library.resample(kind, self.parameters, train, self.scale, context)
        if self.method not in SYNTHETIC:
            return {"frequency": redrawn(train, asked, context.seed, self.draw == "redraw")}
        space, extra = (
            DistanceSpace.for_search(train, self.scale, context),
            asked - class_counts(train, train.frequency),
        )
        if self.method not in CLEANED:
            return synthesise(train, space, extra, self.method, self.k, context)
        refuse_long_search(extra.sum(), len(train) + extra.sum())
        state = synthesise(train, space, extra, self.method, self.k, context.between(0, 0.05))
        grown, context = self.apply(state, train), context.between(0.05, 1)
        points, y = space.points(grown), grown.y
        if self.method == "smote_tomek":
            mask = cleaners.tomek_links(points, y, context)
        else:
            mask = cleaners.near_other_class(points, y, np.unique(y), 3, context)
        frequency, made = np.split(dropped(grown, mask, context), [len(train)])
        if not made.any():
            return {"frequency": frequency}
        new, kept = state["synthetic"], made > 0
        values = {name: column[kept] for name, column in new["values"].items()}
        return {
            "frequency": frequency,
            "synthetic": {"like": new["like"][kept], "other": new["other"][kept], "values": values},
        }
