"""The counterparts of the tools that read, split, draw and filter rows."""

from pathlib import PureWindowsPath

from pipelines.em_import.diagram import Spec, Tool, as_number
from pipelines.em_import.modify import learned_limits, stated_limits
from pipelines.em_import.sas_code import literal, quoted


def data_file(tool: Tool) -> str:
    """The name that the tool's table would have as a file. The diagram does not say where its library is."""
    table = tool.text("Table") or tool.peek("NewTable").rpartition(".")[2] or "data"
    return PureWindowsPath(tool.text("IFileName")).name or f"{table.lower()}.sas7bdat"


def partition(tool: Tool) -> list[Spec]:
    """Data Partition, and its HP form."""
    tool.choice("Method", dict.fromkeys(["DEFAULT", "STRATIFIED", "STRATIFY"]))
    percents = [tool.number(key) or 0 for key in ("TrainPct", "ValidatePct", "TestPct")]
    if percents[2] and not percents[1]:
        tool.remarks.append("its test rows are validation rows here, since test rows never pick the champion.")
        percents[1:] = percents[2], 0
    shares = (round(percent / sum(percents), 9) if percent > 0 < sum(percents) else None for percent in percents)
    sides = dict(zip(("train", "validation", "test"), shares, strict=True))
    return [{"type": "partition", "method": "sas", **sides, "seed": tool.seed("RandomSeed")}]


def sample(tool: Tool) -> list[Spec]:
    """Sample. With equal or level-based strata, it drops non-events."""
    methods = {"DEFAULT": "stratified", "STRATIFY": "stratified", "RANDOM": "random", "FIRSTN": "first"}
    method, seed = tool.choice("Method", methods), tool.seed("RandomSeed")
    criterion = tool.choice("StratifyCriterion", {name: name for name in ("PROPORTIONAL", "EQUAL", "LEVELBASED")})
    if method == "stratified" and criterion in ("EQUAL", "LEVELBASED"):
        tool.remarks.append("every training event is kept, whatever size the node asked for.")
        share = tool.number("LevelSampleProportion", 100) if criterion == "LEVELBASED" else None
        return [{"type": "undersample", "share": share, "seed": seed}]
    if tool.choice("SizeType", {"OBS": True}):
        return [{"type": "sample", "method": method, "rows": tool.number("SizeObs"), "seed": seed}]
    return [{"type": "sample", "method": method, "share": tool.number("SizePercent", 100), "seed": seed}]


def filter_(tool: Tool) -> list[Spec]:
    """Filter. Above a partition, what is set by hand chooses the population, and so it takes out rows on every side."""
    every_row = tool.choice("TabletoFilter", {"ALL": True}, not tool.partitioned)
    limits, skip = stated_limits(tool, "IntervalFilterMethod")
    rare = tool.number("MinPercent") if tool.choice("ClassFilterMethod", {"MINPCT": True}) else None
    learned = learned_limits(tool, "IntervalFilterMethod", [*skip, *limits] if every_row else skip)
    conditions = _complete(tool) + _without_levels(tool)
    if every_row:
        conditions += [_within(name, bounds) for name, bounds in limits.items()]
        limits = {}
    elif conditions:
        tool.remarks.append(
            "rows with its levels or gaps are dropped from every partition, and not only from training."
        )
    specs: list[Spec] = [{"type": "where", "condition": " AND ".join(conditions)}] if conditions else []
    if limits or rare or learned["method"] != "none":
        specs.append({"type": "filter", **learned, "limits": limits or None, "rare": rare})
    return specs


def _within(name: str, bounds: dict[str, float]) -> str:
    tests = " AND ".join(f"{quoted(name)} {'>=' if end == 'min' else '<='} {limit}" for end, limit in bounds.items())
    return f"coalesce({tests}, true)"


def _complete(tool: Tool) -> list[str]:
    kept = tool.variables.renamed(tool.by_variable("KEEPMISSING", {"Y": True, "N": False}))
    return [f"{quoted(name)} IS NOT NULL" for name, keep in kept.items() if not keep]


def _without_levels(tool: Tool) -> list[str]:
    conditions = []
    for row in tool.rows("CLASSFILTER"):
        if row.get("FILTER") == "Y" and (name := tool.variables.ours(row.get("VARIABLE", ""))):
            value = row.get("VALUE", "")
            level = "NULL" if value in ("", ".") else literal(value) if as_number(value) is None else value
            conditions.append(f"{quoted(name)} IS DISTINCT FROM {level}")
    return conditions
