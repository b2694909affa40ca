"""Intervals, ties with the champion, and whether each remedy for imbalance helped."""

import math

import numpy as np

from nodes.assess.assessment import LOWER_IS_BETTER
from nodes.assess.cases import SWING
from nodes.assess.figures import Measured, Piece
from nodes.model.fitted import Entrant

UNBOUNDED = {"r2", "mcc", "cost", "profit"}
POSITIVE = {"brier", "log_loss", "rmse", "mae", "lift_10"}  # the other figures are shares
RANKING = {"roc_auc": "AUC", "pr_auc": "average precision"}


def interval(measured: Measured, metric: str) -> tuple[float, float]:
    """A 95% interval, made on a scale that keeps it within the figure's range."""
    value, margin = measured[metric], measured.margin(metric)
    if not margin > 1e-12 * abs(value):  # a recall of 8 in 8 never varies among the draws, but it is not certain
        return math.nan, math.nan
    if metric in UNBOUNDED:
        return value - margin, min(value + margin, 1 if metric in ("r2", "mcc") else math.inf)
    if not 0 < value < (math.inf if metric in POSITIVE else 1):
        return math.nan, math.nan
    if metric in POSITIVE:
        factor = math.exp(min(margin / value, 50))
        return value / factor, value * factor
    # KS is the widest of many gaps, so chance inflates it; how far the draws inflate it further shows by how much.
    excess = max(measured.figures[metric][1:].mean() - value, 0) / SWING**2 if metric == "ks" else 0
    odds = value / (1 - value)
    lower, factor = (math.exp(min(reach / (value * (1 - value)), 50)) for reach in (margin + excess, margin))
    return odds / (odds + lower), odds * factor / (odds * factor + 1)


def signed(metric: str, value: float) -> float:
    """A figure or a difference, turned so that more is better."""
    return -value if metric in LOWER_IS_BETTER else value


def differences(validation: dict[str, Measured], champion: str, metric: str) -> list[Piece]:
    best, rows = validation[champion], []
    for name, measured in validation.items():
        if name != champion:
            paired = _paired(measured, measured.figures[metric] - best.figures[metric], len(validation) - 1)
            tie = not (_clear(paired) or math.isnan(paired["difference"]))
            rows.append({"model": name, "metric": metric} | paired | {"tie": tie})
    return rows


def judge(
    entrants: list[Entrant], validation: dict[str, Measured], unit: str | None, tolerance: float
) -> tuple[list[Piece], list[Piece]]:
    """The verdicts and the findings for every remedy that has a baseline."""
    pairs = [(entrant, entrant.baseline) for entrant in entrants if entrant.baseline in validation and entrant.baseline]
    verdicts, findings = [], []
    for entrant, baseline in pairs:
        remedied, plain = validation[entrant.name], validation[baseline]
        if remedied.equal_recall is None or plain.equal_recall is None:
            continue
        share = _share(remedied)
        figures = {metric: (remedied.figures[metric], plain.figures[metric]) for metric in RANKING}
        figures["recall"] = remedied.equal_recall(share), plain.equal_recall(share)
        if unit in remedied.figures and unit in plain.figures:
            figures[unit] = remedied.figures[unit], plain.figures[unit]
        said, names = {}, {"model": entrant.name, "baseline": baseline}
        for metric, (after, before) in figures.items():
            paired = _paired(remedied, after - before, len(pairs) * len(figures))
            matters = _clear(paired) and abs(paired["difference"]) >= tolerance * abs(before[0])
            said[metric] = "tie" if not matters else "better" if signed(metric, paired["difference"]) > 0 else "worse"
            verdicts.append(names | {"metric": metric} | paired | {"verdict": said[metric]})
        ranking = {said[metric] for metric in RANKING} - {"tie"}
        rise = remedied["recall"] - plain["recall"]
        facts = names | {
            "learner": entrant.learner,
            "remedy": entrant.remedy,
            "change": "raised" if rise >= 0.01 else "lowered" if rise <= -0.01 else "kept",
            "at_cutoff": said["recall"],
            "equal_recall": figures["recall"][0][0],
            "baseline_equal_recall": figures["recall"][1][0],
            "ranking": "mixed" if len(ranking) > 1 else next(iter(ranking), "tie"),
            "amounts": said.get(unit or "", ""),
            "enough": len(remedied.figures["roc_auc"]) > 1,
        }
        for metric in ("recall", *RANKING):
            facts |= {metric: remedied[metric], f"baseline_{metric}": plain[metric]}
        findings.append(facts | {"sentence": sentence(facts, unit)})
    return verdicts, findings


def _share(remedied: Measured) -> float:
    """The share of rows that both models flag when their cutoffs are equally chosen. Several classes need none."""
    if "flagged" not in remedied.figures:
        return math.nan
    return remedied["flagged"] if 0 < remedied["flagged"] < 1 else remedied["event_rate"]


def sentence(facts: Piece, unit: str | None) -> str:
    start = f"For {facts['learner']}, {facts['remedy']}"
    if not facts["enough"]:
        return f"{start} cannot be judged: the validation rows hold too few records of a class."
    change, verdict = facts["change"], facts["at_cutoff"]
    text = f"{start} {change} recall from {facts['baseline_recall']:.2f} to {facts['recall']:.2f}"
    if change == "kept":
        text = f"{start} left recall at about {facts['recall']:.2f}"
    if verdict != "tie":
        joint = "and" if (change, verdict) in (("raised", "better"), ("lowered", "worse")) else "but"
        text += f", {joint} at an equally chosen cutoff it does {verdict} "
        text += f"({facts['equal_recall']:.3f} against {facts['baseline_equal_recall']:.3f})"
    elif change != "kept":
        text += f", but moving the plain model's cutoff does about the same ({facts['baseline_equal_recall']:.2f})"
    if facts["ranking"] == "tie":
        text += "; ranking is unchanged"
    else:
        moves = (f"{name} {facts[f'baseline_{key}']:.3f} to {facts[key]:.3f}" for key, name in RANKING.items())
        text += f"; ranking is {facts['ranking']} ({', '.join(moves)})"
    if facts["amounts"]:
        text += f"; {unit} is {'unchanged' if facts['amounts'] == 'tie' else facts['amounts']}"
    return text + "."


def _paired(measured: Measured, difference: np.ndarray, comparisons: int) -> Piece:
    margin = measured.cases.margin(difference, comparisons)
    return {"difference": float(difference[0]), "low": difference[0] - margin, "high": difference[0] + margin}


def _clear(paired: Piece) -> bool:
    """Whether the interval leaves out zero, by more than rounding could."""
    return bool(paired["low"] > 1e-12 or paired["high"] < -1e-12)
