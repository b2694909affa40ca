"""The counterparts of the tools that fit and assess models."""

from collections.abc import Callable

from pipelines.em_import.diagram import Spec, Tool, as_number
from pipelines.em_import.modify import only_used

SELECTIONS = {"NONE": None} | {method.upper(): method for method in ("forward", "backward", "stepwise")}
# Validation rows choose nothing in a fit here. AIC estimates the error that they would show.
STEP_CRITERIA = {"AIC": "aic", "AICC": "aic", "SBC": "sbc", "BIC": "sbc"} | {"DEFAULT": None, "NONE": None, "SL": None}
STEP_CRITERIA |= dict.fromkeys(["VERROR", "VMISC", "VDECDATA", "XERROR", "XMISC", "XDECDATA"], "aic")
CRITERIA = {
    "DEFAULT": None,
    "_MISC_": "misclassification",
    "_ASE_": "brier",
    "_MSE_": "brier",
    "_AUR_": "roc_auc",
    "_KS_": "ks",
}
SCALING = {"scorecardPoints": 200, "odds": 50, "pointsToDoubleOdds": 20}
CUTOFFS = {"USER": None, "KS": "ks", "PRIOR": "prior"}  # by a word in the name of the method


def model(method: str, more: Callable[[Tool], Spec] = lambda tool: {}, **numbers: str) -> Callable[[Tool], list[Spec]]:
    """A learner, with the setting that gives each of its numeric options."""

    def counterpart(tool: Tool) -> list[Spec]:
        options = {name: tool.seed(key) if name == "seed" else tool.number(key) for name, key in numbers.items()}
        return [*only_used(tool), {"type": "model", "method": method} | options | more(tool)]

    return counterpart


def stepwise(tool: Tool) -> Spec:
    """How a regression chooses its inputs. Under a criterion, the HP form heeds no p-value."""
    selection = tool.choice("ModelSelection", SELECTIONS) or tool.choice("SelectMethod", SELECTIONS)
    criterion = tool.choice("SelectionCriterion", STEP_CRITERIA)
    alone = tool.choice("SelectCriterion", STEP_CRITERIA)
    if tool.choice("SelectMethod", {"LASSO": True, "LAR": True}):
        return {"selection": "lasso"}
    if not selection:
        return {}
    if alone:
        return {"selection": selection, "criterion": alone}
    return {
        "selection": selection,
        "entry": tool.number("SlEntry"),
        "stay": tool.number("SlStay"),
        "criterion": criterion,
    }


def lasso(tool: Tool) -> Spec:
    """LARS."""
    return {"selection": tool.choice("SelMethod", {"LASSO": "lasso", "LAR": "lasso", "NONE": None}, "lasso")}


def searched(tool: Tool) -> Spec:
    """AutoNeural's settings steer a search for the network's size. Early stopping does that work here."""
    tool.settings.clear()
    return {}


def pruning(tool: Tool) -> Spec:
    """Whether a tree is pruned."""
    return {"prune": tool.choice("Subtree", {"ASSESSMENT": None, "LARGEST": False})}


def scaling(tool: Tool) -> Spec:
    """A scorecard's direction and selection."""
    sign = tool.choice("reverseScore", {"N": 1, "Y": -1}, 1)
    return {"double": sign * (tool.number("pointsToDoubleOdds") or 20)} | stepwise(tool)


def reject_inference(tool: Tool) -> list[Spec]:
    """Reject Inference. A cutoff in points is taken on the scale of the scorecard above."""
    method = tool.choice("InferenceMethod", {"FUZZY": "fuzzy", "PARCELING": "parceling", "HARDCUTOFF": "hard_cutoff"})
    spec: Spec = {"type": "reject_inference", "method": method, "reject_rate": tool.number("RejectRate")}
    increase, bands, points = map(tool.number, ("RateIncrease", "NumScoreBuckets", "CutOffScore"))
    if method != "hard_cutoff":
        drawn = {"bands": bands, "seed": tool.seed("RandomSeed")} if method == "parceling" else {}
        return [spec | {"increase": None if increase == 1 else increase} | drawn]
    card = next((parent.properties for parent in tool.parents if parent.component == "Scorecard"), tool.properties)
    base, odds, double = (as_number(card.get(key, "")) or usual for key, usual in SCALING.items())
    double *= -1 if card.get("reverseScore") == "Y" else 1
    return [spec | {"cutoff": points and round(1 / (1 + odds * 2 ** ((points - base) / double)), 6)}]


def cutoff(tool: Tool) -> list[Spec]:
    """Cutoff. No real file has shown its settings' names, so they are known by the words in them."""
    methods = [
        key
        for key, (_, value) in tool.settings.items()
        if "method" in key and any(word in value.upper() for word in CUTOFFS)
    ]
    method = tool.text(methods[0]).upper() if methods else ""
    rule = next((rule for word, rule in CUTOFFS.items() if word in method), None)
    typed = [key for key in tool.settings if "user" in key and 0 < (as_number(tool.peek(key)) or 0) < 1]
    stated = tool.number(typed[0]) if typed else None
    if chosen := rule or (stated if methods or not any("method" in key for key in tool.settings) else None):
        return [{"type": "decision", "cutoff": chosen}]
    tool.remarks.append("its cutoff. Write a `decision` node with `cutoff`.")
    return []


def comparison(tool: Tool) -> list[Spec]:
    """Model Comparison. The table that it selects on counts only beside a statistic that the user chose."""
    select = tool.choice("SelectionCriteria", CRITERIA)
    if (table := tool.text("SelectionTable").upper()) in ("TRAIN", "TEST") and select:
        tool.remarks.append(f"validation rows pick the champion, and not {table.lower()} rows.")
    if not select and tool.peek("StatisticUsed").endswith("MISC_"):
        tool.remarks.append(
            "the champion is picked by roc_auc. For Enterprise Miner's, set `select: misclassification`."
        )
    return [{"type": "assess", "select": select}]


def ensemble(tool: Tool) -> list[Spec]:
    """Ensemble."""
    tool.choice("Predicted", {"AVERAGE": None})
    return [{"type": "ensemble", "method": tool.choice("Posterior", {"AVERAGE": None, "VOTING": "vote"})}]
