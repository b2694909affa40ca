"""Default flows on simulated tables, judged against fresh rows whose true risk is known."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from nodes.context import Context
from nodes.read.options import ReadOptions
from nodes.read.reading import read_chunks
from tests import situations
from tests.flows import entry, metrics, outcome

FRESH = 60_000


@dataclass(frozen=True)
class Situation:
    simulate: Callable
    rows: int
    source: dict = field(default_factory=dict)
    split: dict = field(default_factory=dict)
    nodes: dict = field(default_factory=dict)  # between the partition and the models
    population: Callable | None = None  # where new rows do not come from `simulate`
    assessed: tuple = (0, 1)  # the part of a table in time order that validation rows are from


BY_T, BY_DATE, LATER = {"method": "time", "column": "t"}, {"method": "time", "column": "applied"}, (0.6, 0.8)
SITUATIONS = {
    "plain": Situation(situations.plain, 6000),
    "25 events": Situation(situations.plain, 500),
    "5 folds": Situation(situations.plain, 1500, split={"folds": 5}),
    "5 folds, 40 events": Situation(situations.plain, 800, split={"folds": 5}),
    "5 folds, 300 events": Situation(situations.plain, 6000, split={"folds": 5}),
    "oversampled": Situation(situations.plain, 6000, nodes={"more": entry("oversample")}),
    "case_control": Situation(situations.case_control, 3000, {"weight": "w"}, population=situations.plain),
    "dormant": Situation(situations.dormant, 6000),
    "wide_dormant": Situation(situations.wide_dormant, 6000),
    "risk_factors": Situation(situations.risk_factors, 6000),
    "passengers": Situation(situations.passengers, 2200),
    "survey": Situation(situations.survey, 6000),
    "scripted_fraud": Situation(situations.scripted_fraud, 20_000),
    "group_bookings": Situation(situations.group_bookings, 6000),
    "monthly": Situation(situations.monthly, 24_000),
    "patients": Situation(situations.patients, 6000),
    "unnamed_people": Situation(situations.unnamed_people, 12_000),
    "no_id": Situation(situations.no_id, 12_000),
    "rate_step": Situation(situations.rate_step, 20_000, split=BY_T, assessed=LATER),
    "vintages": Situation(situations.vintages, 20_000, split=BY_DATE, assessed=LATER),
    "rare_flags": Situation(situations.rare_flags, 20_000),
    "rare_flags, select": Situation(situations.rare_flags, 20_000, nodes={"pick": entry("select")}),
    "rare_flags, bin": Situation(situations.rare_flags, 20_000, nodes={"groups": entry("bin", output="woe")}),
    "merchants": Situation(situations.merchants, 20_000),
}


def judged(name, seed, methods=("regression", "boosting"), fresh_rows=FRESH):
    """For each learner: the reported AUC, its value on fresh rows, and its probabilities over the true ones."""
    situation, rng = SITUATIONS[name], np.random.default_rng(seed)
    table = situation.simulate(situation.rows, rng).drop(columns="risk")
    fresh = (situation.population or situation.simulate)(fresh_rows, rng)
    fresh = fresh[slice(*(int(share * len(fresh)) for share in situation.assessed))]
    nodes = {"split": entry("partition", **situation.split), **situation.nodes}
    nodes |= {"m": entry("model", vary={"method": list(methods)}), "top": entry("decision", cutoff={"top": 0.2})}
    nodes["compare"] = entry("assess", **{"from": "top"})
    found = outcome(table, {"target": "y", "event": "1"} | situation.source, **nodes)
    for method, candidate in zip(methods, found.candidates, strict=True):
        fitted, reported = candidate.fitted, metrics(found).loc[candidate.name]
        raw = pd.concat(read_chunks(ReadOptions(frame=fresh), Context(), fitted.needs or {"y": "number"}))
        scores = fitted.predictor.predict(raw)
        auc, top = roc_auc_score(fresh.y, scores), np.argsort(-scores)[: len(scores) // 100]
        yield {
            "situation": name,
            "learner": method,
            "auc": auc,
            "auc_error": reported.roc_auc - auc,
            "covered": np.nan
            if np.isnan(reported.roc_auc_low)
            else reported.roc_auc_low <= auc <= reported.roc_auc_high,
            "mean": scores.mean() / fresh.risk.mean(),
            "top_said": scores[top].mean(),
            "top_true": fresh.risk.to_numpy()[top].mean(),
            "flagged": np.mean(scores >= fitted.decision.cutoff),
        }


def summary(rows):
    """Means over the seeds, by situation and learner."""
    table = pd.DataFrame(rows).astype({"covered": float}).groupby(["situation", "learner"], sort=False)
    means = table.mean().assign(flagged_sd=table.flagged.std())
    return means.assign(top=means.top_said / means.top_true).drop(columns=["top_said", "top_true"])
