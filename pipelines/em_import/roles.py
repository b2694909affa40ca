"""The counterparts of the tools that set roles, and so decide the targets of the models below them."""

from collections.abc import Callable
from dataclasses import replace

from pipelines.em_import.diagram import Spec, Tool
from pipelines.em_import.rows import data_file
from pipelines.em_import.targets import TargetProfile, profiles

type Targets = dict[str, TargetProfile]  # by their names in capitals

ROLES = {"TARGET": "target", "INPUT": "input", "ID": "id", "KEY": "id", "FREQ": "weight"}  # no other is an input
LEVELS = {level.upper(): level for level in ("interval", "nominal", "ordinal", "binary")} | {"UNARY": None}


def source(tool: Tool, targets: Targets) -> list[Spec]:
    """Input Data and File Import. A target's role is often not stated, where Enterprise Miner went by its name."""
    if tool.choice("Role", {"TRAIN": False, "RAW": False, "": False}, True):
        return []
    names = [name for values in tool.attributes.values() for name in values]
    stated = {name.upper(): role for name, role in tool.attributes.get("ROLE", {}).items()}
    described = profiles(tool)
    known = {name.upper(): TargetProfile(name) for name in names} | described
    chosen = [name for name in known if stated.get(name, "TARGET" if name.startswith("TARGET") else "") == "TARGET"]
    # A column that was once the target keeps its profile, so a profile counts only where nothing else names one.
    targets |= {name: known[name] for name in chosen or described}
    tool.variables.present.update(map(str.upper, [*names, *targets]))
    return [{"type": "source", "path": data_file(tool)} | _roles(tool, "", targets) | {"input": None}]


def metadata(tool: Tool, targets: Targets) -> list[Spec]:
    """Metadata and Drop."""
    roles = _roles(tool, "NEW", targets)
    return [{"type": "roles"} | roles] if any(roles.values()) else []


def decisions(tool: Tool, targets: Targets) -> list[Spec]:
    """Decisions, whose priors and profits take the place of the data source's."""
    tool.choice("Decision", {"CUSTOM": None})
    targets |= {name: profile for name, profile in profiles(tool).items() if name in targets}
    return []


def _roles(tool: Tool, prefix: str, targets: Targets) -> Spec:
    """The roles and levels of all but the targets, which each flow sets on its source."""
    variables = tool.variables
    theirs = {name: ROLES.get(role, "reject") for name, role in tool.attributes.pop(f"{prefix}ROLE", {}).items()}
    theirs |= {name: "reject" for name, drop in tool.by_variable("DROP", {"Y": True, "N": False}).items() if drop}
    roles, levels = variables.renamed(theirs), variables.renamed(tool.by_variable(f"{prefix}LEVEL", LEVELS))
    for name, role in roles.items():
        if role == "target":
            targets.setdefault(name.upper(), TargetProfile(name))
        else:
            targets.pop(name.upper(), None)
        (variables.unused.discard if role == "input" else variables.unused.add)(name.upper())
    for name in [name for name in levels if name.upper() in targets]:
        targets[name.upper()] = replace(targets[name.upper()], level=levels.pop(name))
    variables.targets.update(targets)
    variables.unused.update(targets)

    named = {role: [name for name in roles if roles[name] == role] for role in ("input", "id", "weight", "reject")}
    weights = named.pop("weight")
    tool.remarks += [f"a flow has one weight, so {name} is rejected." for name in weights[1:]]
    named["reject"] += weights[1:]
    modelled = {name: level for name, level in levels.items() if level and name.upper() not in variables.unused}
    return (
        {"weight": next(iter(weights), None)}
        | {role: names or None for role, names in named.items()}
        | {"levels": modelled or None}
    )


ROLE_SETTERS: dict[str, Callable[[Tool, Targets], list[Spec]]] = {
    "DataSource": source,
    "FileImport": source,
    "Metadata": metadata,
    "Drop": metadata,
    "Decisions": decisions,
}
