"""A diagram's targets, with what its Decisions dialogs say of each."""

from dataclasses import dataclass
from xml.etree.ElementTree import Element

from pipelines.em_import.diagram import Tool, as_number


@dataclass(frozen=True)
class TargetProfile:
    """One target. None stands for what the diagram leaves to the data."""

    name: str
    level: str | None = None
    event: str | None = None
    prior: dict[str, float | None] | None = None
    profit: dict[str, dict[str, float]] | None = None


def profiles(tool: Tool) -> dict[str, TargetProfile]:
    """The targets that a tool describes, by their names in capitals."""
    return {each.tag.upper(): _profile(tool, each) for each in tool.properties.iterfind("EmTargetAttributes/*")}


def _profile(tool: Tool, target: Element) -> TargetProfile:
    rows = ({key.upper(): value for key, value in row.items()} for row in target.iterfind("DecData/Data/Obs"))
    levels = {row.get(target.tag.upper(), ""): row for row in rows}
    settings = [each.attrib for each in target.iterfind("DecMeta/Data/Obs")]

    def in_use(kind: str) -> list[dict[str, str]]:
        return [each for each in settings if each.get("_TYPE_") == kind and each.get("USE") == "Y"]

    own = next((each for each in settings if each.get("_TYPE_") == "TARGET"), {})
    level, profit = own.get("LEVEL", "").lower() or None, {}
    for matrix in in_use("MATRIX")[:1]:
        sign = -1 if matrix.get("LEVEL") == "LOSS" else 1
        for each in in_use("DECISION"):
            name = each.get("VARIABLE", "").upper()
            amounts = {label: sign * (as_number(row.get(name, "")) or 0) for label, row in levels.items()}
            profit[each.get("LABEL") or name] = amounts
            if each.get("COST"):
                tool.remarks.append(f"the cost {each['COST']} of {name}. Put it in `profit`.")
    prior = {label: as_number(row.get("DECPRIOR", "")) for label, row in levels.items()}
    return TargetProfile(
        own.get("VARIABLE") or target.tag,
        level,
        own.get("EVENT") or None if level == "binary" else None,
        prior if in_use("DECPRIOR") and prior and all(prior.values()) else None,
        profit or None,
    )
