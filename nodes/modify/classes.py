"""Classes set by hand: the options that state them, and learned classes written as those options."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count, pairwise
from textwrap import indent
from typing import Annotated, Any

import numpy as np
import yaml
from pydantic import AfterValidator, Field

from nodes.base import Options, option
from nodes.context import Context
from nodes.faults import Fault, listed, unknown
from nodes.labels import label, meaning
from nodes.stats.binner import Binner, need_binary
from nodes.stats.binning import Binning
from nodes.table import Table
from nodes.values import coded, storage

FILE = "classes.yaml"
MOST_CLASSES = 200


def _rising(edges: list[float]) -> list[float]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("each edge must be greater than the one before")
    return edges


Edges = Annotated[list[float], Field(max_length=MOST_CLASSES), AfterValidator(_rising)]
Codes = Annotated[list[float], Field(max_length=50), AfterValidator(lambda codes: sorted(set(codes)))]


class StatedClasses(Options):
    """What a flow says of some inputs' classes."""

    edges: dict[str, Edges] = option(
        {}, "A number's edges. Each closes its bin, so [0, 1, 2] gives 0, 1, 2 and over 2.", names="column"
    )
    groups: dict[str, list[list[str] | str]] = option(
        {}, "A category's groups of levels, like [[Mgr, Office], Sales]. Other levels share one bin.", names="column"
    )
    special: dict[str, Codes] = option(
        {},
        "A number's codes, which get a bin each. `optimal` finds such codes as -9 and 999 by itself.",
        names="column",
    )
    missing: dict[str, str] = option(
        {},
        "Where an input's gaps go: `own`, `worst`, or a value whose bin they join. By default their own bin, or the "
        "worst if training has none.",
        names="column",
    )
    unseen: dict[str, str] = option(
        {}, "Where a category's other and unseen levels go: `own`, `worst`, or a level to join.", names="column"
    )

    def stated_for(self, train: Table) -> dict[str, dict[str, Any]]:
        """For each input that these options name, what they say of it."""
        stated: dict[str, dict[str, Any]] = {}
        for key in StatedClasses.model_fields:
            given = getattr(self, key)
            for name, value in zip(train.find_inputs(given, key), given.values(), strict=True):
                if key != "missing" and train.is_category(name) != (key in ("groups", "unseen")):
                    kind, way = ("a category", "groups") if train.is_category(name) else ("a number", "edges")
                    raise Fault(f'"{name}" is {kind}, so it has no `{key}`. Use `{way}`, or change its `levels`.', key)
                stated.setdefault(name, {})[key] = value
        return stated


def grouped(binner: Binner, name: str, stated: list[list[str] | str], context: Context) -> Binning:
    """A category's levels in the stated groups, and then a group for other levels and one for gaps."""
    groups = [[each] if isinstance(each, str) else each for each in stated if each != []]
    known = coded(binner.train[name])[1].tolist()
    keys = [_level(text, known, storage(binner.train[name]) == "text", "groups") for group in groups for text in group]
    if len(set(keys)) < len(keys):
        raise Fault(
            f'a level of "{name}" is in two groups: {listed({key for key in keys if keys.count(key) > 1})}.', "groups"
        )
    present = set(known)
    if absent := [key for key in keys if key not in present]:
        context.notice(t'No row of "{name}" has the level {listed(absent)}. Check its spelling in `groups`.', True)
    sizes = [*map(len, groups), 1, 1]
    return replace(binner.levels(name, keys), groups=np.repeat(np.arange(len(sizes)), sizes))


def placed(binning: Binning, stated: dict[str, Any], train: Table, has_worst: bool) -> Binning:
    """With its unseen levels and its gaps where the flow puts them."""
    for key, cell in {"unseen": binning.ordinary - 1, "missing": -1}.items():
        if (text := stated.get(key)) is None:
            continue
        word = None if text in binning.keys else text.casefold()
        if word == "own":
            binning = binning.joined(cell, None)
        elif word == "worst":
            need_binary(train, "`worst`", key)
            binning = binning.joined(cell, binning.worst_cell)
        else:
            binning = binning.joined(cell, _cell_of(text, binning, key))
    return binning.with_new_gaps_worst() if has_worst and "missing" not in stated else binning


def _level(text: str, known: list[Any], is_text: bool, option: str) -> Any:
    """The level that the flow means, as the column holds it."""
    if not is_text:
        return _number(text, option)
    alike = [text] if text in known else [level for level in known if meaning(level) == meaning(text)]
    return alike[0] if len(alike) == 1 else text


def _number(text: str, option: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise Fault(f'the input holds numbers, and "{text}" is none. Correct `{option}`.', option) from None


def _cell_of(text: str, binning: Binning, option: str) -> int:
    if binning.operator == "bins":
        x, codes = _number(text, option), list(binning.special)
        return binning.ordinary + codes.index(x) if x in codes else int(np.searchsorted(binning.keys, x))
    level = _level(text, binning.keys, not binning.keys or isinstance(binning.keys[0], str), option)
    if level not in binning.keys:
        raise Fault(unknown(f'level of "{binning.name}"', text, ["own", "worst", *map(label, binning.keys)]), option)
    return binning.keys.index(level)


def write_classes(binnings: Iterable[Binning], output: str, context: Context) -> None:
    """Ask for a file with the `bin` node that has just these classes."""
    node: dict[str, Any] = {"type": "bin", "output": output, "columns": []}
    node |= {key: {} for key in StatedClasses.model_fields}
    for each in binnings:
        node["columns"].append(each.name)
        for key, value in as_stated(each).items():
            node[key][each.name] = value
    if node["columns"]:
        stated = {key: value for key, value in node.items() if value}
        text = yaml.safe_dump(
            {"classes": stated}, allow_unicode=True, sort_keys=False, default_flow_style=None, width=110
        )
        context.write(
            FILE, f"# These classes, frozen. Paste this under `nodes:`, above the model.\n{indent(text, '  ')}"
        )


def as_stated(binning: Binning) -> dict[str, Any]:
    """What each option must say of an input to give it these classes."""
    plain = [key if isinstance(key, str) or key % 1 else int(key) for key in [*binning.keys, *binning.special]]
    keys, special = plain[: len(binning.keys)], plain[len(binning.keys) :]
    if binning.operator == "bins":
        stated: dict[str, Any] = {"edges": keys} | ({"special": special} if special else {})
        above = next(value for value in count(int(max(keys, default=0)) + 1) if value not in special)
        inside = [*(None if key in special else key for key in keys), above, *special]
    else:
        listed_groups = binning.groups[: len(keys)]
        groups = [[keys[at] for at in np.flatnonzero(listed_groups == group)] for group in np.unique(listed_groups)]
        stated, inside = {"groups": groups}, [*keys, None]
    for key, cell in {"unseen": binning.ordinary - 1, "missing": len(binning.groups) - 1}.items():
        fellows = [at for at in np.flatnonzero(binning.groups == binning.groups[cell]) if at < cell]
        if fellows and (key == "missing" or binning.operator == "lookup"):
            as_worst = not binning.cells[cell, 0] and binning.worst_cell in fellows
            stated[key] = next((inside[at] for at in fellows if inside[at] is not None and not as_worst), "worst")
        elif key == "missing" and not binning.cells[-1, 0]:
            stated[key] = "own"
    return stated
