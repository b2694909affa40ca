"""Simulated Enterprise Miner diagrams, and simulated tables for real ones."""

import re
from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement, fromstring, parse, tostring

import numpy as np
import pandas as pd

MADE = re.compile(r"^((IMP|REP|LOG|GRP|WOE|STD|M)_)+")
OUTPUT = re.compile(r"_(dataobs_|NODE_|WARN_|p_\w+)|([PIDFRUVQ]|[EBC]P)_TARGETB.?", re.IGNORECASE)


def tool(component, *variables, inside="<Empty/>", title=None, **settings):
    node = Element("NODE", COMPONENT=component, ID=title or component, DESCRIPTION=title or component)
    properties = SubElement(node, "PROPERTIES", {key: str(value) for key, value in settings.items()})
    properties.append(fromstring(inside))
    attributes = SubElement(properties, "EmVariableAttributes")
    for name, attribute, value in variables:
        SubElement(attributes, "DELTA", Variable=name, AttributeName=attribute, AttributeValue=value)
    return node


def data(*variables, **more):
    return tool(
        "FileImport", ("bad", "ROLE", "TARGET"), *variables, Role="TRAIN", IFileName=r"J:\a b\loans.csv", **more
    )


SPLIT = tool("Partition", TrainPct=70, ValidatePct=30, TestPct=0, RandomSeed=7)


def file_table(name, *rows):
    """What was entered in a tool's editor, for `inside`."""
    files = Element("EmFileProperties")
    SubElement(SubElement(files, name), "Data").extend(Element("Obs", row) for row in rows)
    return tostring(files, "unicode")


def diagram(*chains):
    """The XML of these chains of tools."""
    root = Element("_ROOT_")
    space = SubElement(root, "Workspace")
    SubElement(space, "NODES").extend(list(dict.fromkeys(node for chain in chains for node in chain)))
    for first, second in (pair for chain in chains for pair in pairwise(chain)):
        SubElement(space, "CONNECTION", FROM=first.get("ID"), TO=second.get("ID"))
    return tostring(root, "utf-8")


def table_for(path, rows=700):
    """A simulated table with every source column that a diagram names, read from the file without the import's help."""
    root, rng = parse(path).getroot(), np.random.default_rng(0)
    deltas = [
        (each.get("Variable"), each.get("AttributeName"), each.get("AttributeValue")) for each in root.iter("DELTA")
    ]
    cells = [each.attrib for table in ("NEWVALUES", "CLASSFILTER") for each in root.iterfind(f".//{table}/Data/Obs")]
    texts = {MADE.sub("", row.get("NAME") or row["VARIABLE"]) for row in cells if row.get("TYPE") != "N"}
    texts |= {name for name, _, value in deltas if value == "CONSTANT"}
    names = {MADE.sub("", name) for name, _, _ in deltas if not OUTPUT.fullmatch(name)} | texts | {"x1", "x2"}
    signal, columns = rng.normal(size=rows), {}
    for name in sorted(names):
        said = {(attribute, value) for variable, attribute, value in deltas if variable == name}
        noisy = signal + rng.normal(size=rows)
        if ("ROLE", "FREQ") in said:
            columns[name] = rng.integers(1, 4, rows)
        elif ("ROLE", "ID") in said or name.lower() == "id":
            columns[name] = np.arange(rows)
        else:
            codes = np.digitize(noisy, [0] if ("LEVEL", "BINARY") in said else [-1, 0, 1])
            coded = said & {("LEVEL", level) for level in ("BINARY", "NOMINAL", "ORDINAL")}
            values = (
                np.array([*"FAMS"])[codes] if name in texts else codes if coded else (35 * np.exp(noisy / 5)).round(1)
            )
            columns[name] = pd.Series(values).mask(rng.random(rows) < 0.05)
    for target in root.iterfind(".//EmTargetAttributes/*"):
        if levels := [row.get(target.tag.upper()) for row in target.iterfind("DecData/Data/Obs") if row.get("COUNT")]:
            edges = np.linspace(-1, 1, len(levels) - 1)
            columns[target.tag] = np.array(levels)[np.digitize(signal + rng.normal(size=rows), edges)]
    for name, attribute, value in deltas:
        if (attribute, value) == ("ROLE", "TARGET"):
            columns[name] = (signal + rng.normal(size=rows) < -1).astype(int)
    return pd.DataFrame(columns)
