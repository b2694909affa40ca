"""The counterparts of the tools that change columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from nodes.faults import listed
from nodes.modify.cluster import MOST_CLUSTERS
from pipelines.em_import import sas_code
from pipelines.em_import.diagram import Spec, Tool
from pipelines.em_import.variables import FLAG

FILLINGS = {"COUNT": "mode", "TREESURR": "tree"} | {
    method.upper(): method for method in ("mean", "median", "constant", "distribution", "tree", "none")
}
# Each of Transform's methods: the node or formula that does it here, and the prefix that it gives a column there.
TRANSFORMS = {
    "NONE": ("transform", "none", ""),
    "LOG": ("transform", "log", "LOG_"),
    "LOG10": ("transform", "log", "LG10_"),
    "SQRT": ("transform", "sqrt", "SQRT_"),
    "STANDARDIZE": ("transform", "standardize", "STD_"),
    "RANGE": ("transform", "range", "RANGE_"),
    "MAX_NORM": ("transform", "max_normal", "LOG_ SQRT_ SQR_ PWR_ EXP_"),
    "QUANTILE": ("bin", "quantile", "PCTL_"),
    "BUCKET": ("bin", "width", "BIN_"),
    "OPTIMAL": ("bin", "optimal", "OPT_"),
    "GROUP": ("pool", "", "TG_"),
    "DUMMY": ("transform", "none", ""),
    "SQUARE": ("formula", "{} ** 2", "SQR_"),
    "INVERSE": ("formula", "1 / ({} + 1)", "INV_"),
}
LIMITS = {
    "STDDEV": ("std", "deviations", "StddevCutoff"),
    "MADS": ("mad", "mads", "MADSCutoff"),
    "PERCENTS": ("percentile", "percent", "PercentsCutoff"),
}
OUTLIERS = {"COMPUTED": "cap", "MISSING": "missing"}


def learned_limits(tool: Tool, key: str, skip: list[str]) -> Spec:
    """The options for the method of Replacement or Filter that a setting names."""
    if not (chosen := tool.choice(key, {**LIMITS, "NONE": None, "MANUAL": None})):
        return {"method": "none"}
    method, option, setting = chosen
    return {"method": method, option: tool.number(setting), "skip": skip or None}


def stated_limits(tool: Tool, key: str) -> tuple[dict[str, dict[str, float]], list[str]]:
    """The limits that were set by hand, and the inputs that are to have none. `key` names the tool's usual method."""
    usual, inputs = tool.peek(key).upper(), tool.variables.inputs
    methods = inputs(tool.by_variable("CALCMETHOD", {each: each for each in ("MANUAL", "NONE", usual)}))
    limits = defaultdict[str, dict[str, float]](dict)
    for end in ("min", "max"):
        for name, limit in inputs(tool.by_variable(f"INTERVAL{end.upper()}")).items():
            if methods.get(name, usual) == "MANUAL":
                limits[name][end] = limit
    without = [name for name, method in methods.items() if method != usual and name not in limits]
    return dict(limits), list(dict.fromkeys([*without, *tool.skipped()]))


def replace(tool: Tool) -> list[Spec]:
    """Replacement: a node for its usual treatment of outliers, and another for the inputs that get the other."""
    limits, skip = stated_limits(tool, "CalcMethod")
    usual = tool.choice("ReplaceMethod", OUTLIERS, "cap")
    own = tool.variables.inputs(tool.by_variable("REPLACEMETHOD", OUTLIERS | {"MANUAL": "manual"}))
    if manual := [name for name in limits if own.get(name) == "manual"]:
        tool.remarks.append(f"{listed(manual)} are capped at their limits, and not given the values that it states.")
    other = "cap" if usual == "missing" else "missing"
    others = {name: limits.pop(name) for name in list(limits) if own.get(name) == other}
    learned = learned_limits(tool, "CalcMethod", [*skip, *others])
    recode, missing, fillings = _new_values(tool)
    first = {"limits": limits or None, "recode": recode or None, "missing": missing or None}
    limited, specs = bool(limits) or learned["method"] != "none", []
    if limited or recode or missing:
        specs.append({"type": "replace", **learned, **first, "outliers": usual if limited and usual != "cap" else None})
    if others:
        specs.append({"type": "replace", "limits": others, "outliers": other})
    tool.variables.prefixes.add("REP_")
    return specs + [{"type": "impute", "method": "constant", "flags": False} | each for each in fillings]


def _new_values(tool: Tool) -> tuple[dict[str, dict[str, str]], dict[str, list[str]], list[Spec]]:
    """From the Replacement Editor: new levels for old, levels that mean missing, and what fills the gaps."""
    recode, missing = defaultdict[str, dict[str, str]](dict), defaultdict[str, list[str]](list)
    filled = defaultdict[tuple[str, str], list[str]](list)
    for row in tool.rows("NEWVALUES"):
        theirs, old, new = (row.get(key, "") for key in ("NAME", "LEVEL", "REPLACE_VALUE"))
        if new.upper() in ("", "_DEFAULT_") or new == old:
            continue
        name = next(iter(tool.variables.inputs({theirs: None})), None)
        if name is None or old == "_UNKNOWN_" or new.upper() in ("_MODE_", "_UNKNOWN_"):
            tool.remarks.append(f"{old} of {theirs} does not become {new}.")
        elif old in ("", "."):
            filled["value" if row.get("TYPE") == "N" else "label", new].append(name)
        elif new.upper() in ("_MISSING_", "."):
            missing[name].append(old)
        else:
            recode[name][old] = new
    return dict(recode), dict(missing), [{"columns": names, key: new} for (key, new), names in filled.items()]


def impute(tool: Tool) -> list[Spec]:
    """Impute, and its HP form."""
    method, for_classes = tool.choice("MethodInterval", FILLINGS, "mean"), tool.choice("MethodClass", FILLINGS, "mode")
    implied = "mode" if method in ("mean", "median") else method
    columns = tool.variables.inputs(tool.by_variable("METHOD", FILLINGS)) | dict.fromkeys(tool.skipped(), "none")
    flags = tool.choice("Indicator", {"NONE": False, "UNIQUE": True}, False) and tool.text("IndicatorRole") == "INPUT"
    spec = {"type": "impute", "method": method, "class_method": None if for_classes == implied else for_classes}
    spec |= {"columns": columns or None, "flags": flags}
    if "constant" in (method, for_classes, *columns.values()):
        spec |= {"value": tool.number("DefaultNum"), "label": tool.text("DefaultChar") or None}
    tool.variables.prefixes |= {"IMP_", FLAG} if flags else {"IMP_"}
    return [spec]


def transform(tool: Tool) -> list[Spec]:
    """Transform Variables, and its HP form. Formulas come first, since they read the columns as they arrive."""
    specs = list(_formulas(tool))
    if tool.peek("DefaultMethod").upper() == "BEST":
        tool.remarks.append(f"each input gets its least skewed form, in place of {tool.text('DefaultMethod')}.")
        usual = TRANSFORMS["MAX_NORM"]
    else:
        whole_table = {name: each for name, each in TRANSFORMS.items() if each[0] in ("transform", "bin")}
        usual = tool.choice("DefaultMethod", whole_table, TRANSFORMS["NONE"])
    stated = tool.by_variable("METHOD", TRANSFORMS)
    own = tool.variables.inputs(stated)
    if passed := [name for name, each in tool.variables.renamed(stated).items() if name not in own and each[2]]:
        tool.remarks.append(f"the methods of {listed(passed)}, which are not inputs.")

    def having(kind: str) -> dict[str, str]:
        return {name: method for name, (node, method, _) in own.items() if node == kind}

    if formulas := having("formula"):
        specs.append(
            {"type": "formula", "columns": {name: sql.format(sas_code.quoted(name)) for name, sql in formulas.items()}}
        )
    shape = usual[1] if usual[0] == "transform" else "none"
    shapes = {
        name: method for name, method in (dict.fromkeys(own, "none") | having("transform")).items() if method != shape
    }
    if shapes or shape != "none":
        specs.append({"type": "transform", "method": shape, "columns": shapes or None})
    sizes = {"optimal": tool.number("MaxOptimalBins") or 4}
    for method, names in _by_value(having("bin")).items():
        specs.append({"type": "bin", "method": method, "bins": sizes.get(method, 4), "columns": names})
    if usual[0] == "bin":
        bins = sizes.get(usual[1]) or tool.number("NumberofBins") or 4
        specs.append({"type": "bin", "method": usual[1], "bins": bins, "skip": list(own) or None})
    every_class = tool.choice("DefaultClassMethod", {"GROUP": True, "NONE": False, "DUMMY": False})
    if every_class or having("pool"):
        specs.append(
            {
                "type": "pool",
                "share": tool.number("GroupCutoff"),
                "columns": None if every_class else list(having("pool")),
            }
        )
        tool.remarks.append("the cutoff for rare levels is read as a share, and not as a percentage. Check it.")
    used = [usual, *own.values(), TRANSFORMS["GROUP" if every_class else "NONE"]]
    tool.variables.prefixes.update(*(prefixes.split() for _, _, prefixes in used))
    return specs


def _by_value(values: dict[str, str]) -> dict[str, list[str]]:
    return {value: [name for name in values if values[name] == value] for value in values.values()}


def _formulas(tool: Tool) -> Iterator[Spec]:
    variables, made, roles = tool.variables, [], {}
    for row in tool.rows("FORMULA"):
        name, formula = row.get("NAME", ""), row.get("FORMULA", "")
        try:
            made.append((name, sas_code.expression(formula, variables.ours)))
        except sas_code.UntranslatableError:
            variables.absent.add(name.upper())
            tool.remarks.append(f"the formula {name} = {formula}. Write it in a `formula` node.")
        else:
            variables.present.add(name.upper())
            roles[name] = row.get("ROLE", "INPUT").upper()
    try:
        made += sas_code.assignments(tool.code("EDITORCODE"), variables.ours)
    except sas_code.UntranslatableError:
        tool.remarks.append("its SAS code, which does more than assign by IF, THEN and ELSE. Write a `formula` node.")
    yield from _in_turn(made)
    if rejected := [name for name, role in roles.items() if role != "INPUT"]:
        variables.unused.update(map(str.upper, rejected))
        yield {"type": "roles", "reject": rejected}


def _in_turn(formulas: Iterable[tuple[str, str]]) -> list[Spec]:
    """As few nodes as can be. A column that is set again needs another."""
    specs: list[Spec] = []
    for name, sql in formulas:
        if not specs or name.upper() in map(str.upper, specs[-1]["columns"]):
            specs.append({"type": "formula", "columns": {}})
        specs[-1]["columns"][name] = sql
    return specs


def binning(tool: Tool) -> list[Spec]:
    """Interactive Binning, which bins numbers and pools the rare levels of categories."""
    method = tool.choice("BinMethod", {"QUANTILE": "quantile", "BUCKET": "width"}, "quantile")
    specs = [{"type": "bin", "method": method, "bins": tool.number("NumBins"), "skip": tool.skipped() or None}]
    if tool.choice("ClassGroupRare", {"Y": True, "N": False}):
        specs.append({"type": "pool", "share": tool.number("GroupCutoff", 100)})
    tool.variables.prefixes.add("GRP_")
    return specs


def grouping(tool: Tool) -> list[Spec]:
    """Interactive Grouping."""
    only = only_used(tool)
    tool.variables.prefixes |= {"GRP_", "WOE_"}
    groups = {
        "type": "bin",
        "output": "woe",
        "bins": tool.number("MaxBranch"),
        "smallest": tool.number("MinPercentDist", 100),
        "monotone": tool.choice("GroupInt", {"OPTIMAL": None, "MONOTONIC": True}),
    }
    if not tool.choice("VarSelMethod", {"INFOVAL": True, "NONE": False}):
        return [*only, groups]
    return [*only, {"type": "select", "method": "iv", "min_iv": tool.number("InfoValCutoff")}, groups]


def selection(tool: Tool) -> list[Spec]:
    """Variable Selection."""
    only = only_used(tool)
    tool.variables.prefixes |= {"G_", "AOV16_"}
    if tool.choice("TargetModel", {"DEFAULT": False, "RSQUARE": False, "CHISQUARE": True}):
        return [*only, {"type": "select", "method": "chi_square"}]
    return [
        *only,
        {"type": "select", "method": "r2", "min_r2": tool.number("MinR2"), "min_gain": tool.number("StopR2")},
    ]


def cluster(tool: Tool) -> list[Spec]:
    """Cluster. Its segment is an input only if the tool gives it that role."""
    name = tool.text("Clusvar") or "_SEGMENT_"
    if tool.choice("NumberClusterMethod", {"USER": True, "AUTOMATIC": False}):
        size = {"clusters": tool.number("MaxC")}
    else:
        size = {"most": min(tool.number("FinalMaxNum") or 10, MOST_CLUSTERS)}
    scale = tool.choice("Stdize", {"STD": None, "RANGE": None, "NONE": False})
    spec = {"type": "cluster", **size, "scale": scale, "skip": tool.skipped() or None}
    spec["name"] = None if name == "_SEGMENT_" else name
    tool.variables.present.add(name.upper())
    return [spec] if tool.text("ClusvarRole").upper() == "INPUT" else [spec, {"type": "roles", "reject": [name]}]


def only_used(tool: Tool) -> list[Spec]:
    """The node, if one is needed, that makes the inputs those that a tool is told to use."""
    use = tool.variables.renamed(tool.by_variable("USE", {"N": "reject", "Y": "input"}))
    roles = _by_value({name: role for name, role in use.items() if name.upper() not in tool.variables.targets})
    return [{"type": "roles"} | roles] if roles else []
