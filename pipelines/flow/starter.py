"""A first flow that suits a table, for `init`."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from textwrap import wrap
from typing import Any

import numpy as np
import yaml

from nodes.context import Context
from nodes.faults import Fault
from nodes.read.source import Source
from nodes.sample.groups import oversized
from nodes.sample.leakage import leaking_inputs
from nodes.sample.partition import Partition
from nodes.sample.resampled import copy_hiding_inputs
from nodes.stats.patterns import first_of, patterns
from nodes.table import Table
from pipelines.flow.variants import given, validated

FEWEST_FOR_CUTOFF, FEWEST_FOR_TEST, FEW_EVENTS, MANY_EVENTS = 20, 100, 300, 1000
FEWEST_VALUES = 20  # with fewer in every input, a fold may have none, and `impute` would leave it no input
RARE = 4  # the imbalance ratio from which remedies are worth a trial
WIDTH = 110


def starter_flow(data: str | Path, target: str, folder: str | Path, options: Mapping[str, Any] | None = None) -> str:
    """The text of a flow that is to be saved in `folder`. `options` are the source's."""
    options = dict(options or {})
    if fixed := [key for key in ("path", "target") if key in options]:
        raise Fault(f"give `{fixed[0]}` in its own place: minerflow init DATA --target COLUMN")
    is_url = "://" in str(data)
    place = {"url": str(data)} if is_url else {"path": str(data)}
    stated = given(validated(Source, place | {"target": target} | options))
    table, context, rejected = read_for_flow(stated)
    if not table.inputs:
        raise Fault(f"no column of {Path(data).name} can be an input. {context.notices[-1].text}")
    source = {"type": "source"} | stated | {"target": table.target.name}
    if not is_url:
        source["path"] = _path(Path(data), Path(folder))
    if table.target.kind == "binary":
        source.setdefault("event", table.target.levels[1])
    # An id that repeats stays a guess, which the partition may overrule.
    if ids := [
        name for name in table.with_role("id") if table.columns[name].declared or table.raw[name].dropna().is_unique
    ]:
        source["id"] = ids
    if rejected:
        source["reject"] = [*stated.get("reject", []), *rejected]
    split, about_split = _split(table)
    try:
        _try(Partition(**split), table, context)
    except Fault:
        if "duplicates" in stated or not oversized(table.replace(group=first_of(patterns(table)))).any():
            raise
        # A few records fill the table, so they cannot be kept whole.
        _try(Partition(**split), table.replace(duplicates="independent"), context)
        source["duplicates"] = "independent"

    lines = [
        *_comment(f"A first flow for {Path(data).name}. `minerflow nodes` lists every node and option."),
        f"name: {_yaml(re.split(r'[.*?[]', Path(data).name)[0].strip() or 'flow')}",
        "nodes:",
        *_comment(f"{len(table):,} rows and {len(table.inputs):,} inputs.", "  "),
        *(line for notice in context.notices for line in _comment(notice.text, "  ")),
        "  data:",
        *(f"    {key}: {_yaml(value)}" for key, value in source.items()),
    ]
    for name, about, node in [("split", about_split, {"type": "partition", **split}), *_modelling(table)]:
        lines += [*_comment(about, "  "), f"  {name + ':':10} {_yaml(node)}"]
    return "\n".join(lines) + "\n"


def read_for_flow(options: dict[str, Any]) -> tuple[Table, Context, dict[str, str]]:
    """The table without the inputs that hide copies or leak the target, and the reason for each of those."""
    context = Context()
    table = Source(**options).run(context)
    reasons = dict.fromkeys(copy_hiding_inputs(table), "it alone tells apart what look like copies of one record")
    if (leaks := leaking_inputs(table)) and len(leaks) < len(table.compared):
        advice = "Take it out of `reject` only if it is known before the outcome"
        reasons |= {name: f"it may leak the target: {why}. {advice}" for name, why in leaks.items()}
    reasons = {name: reason for name, reason in reasons.items() if not table.columns[name].declared}
    if reasons:
        context = Context()
        table = Source.model_validate(options | {"reject": [*options.get("reject", []), *reasons]}).run(context)
    for name, reason in reasons.items():
        context.notice(f"{name} is rejected, since {reason}.")
    return table, context, reasons


def _split(table: Table) -> tuple[dict[str, Any], str]:
    """Folds, unless one split has rows enough to tell the models apart. Test rows, if some can be spared."""
    events = _events(table)
    if events >= MANY_EVENTS:
        return {
            "train": 0.6,
            "validation": 0.2,
            "test": 0.2,
        }, "Validation rows pick the champion, and test rows check it."
    if events >= FEWEST_FOR_TEST:
        return {
            "folds": 5 if events < FEW_EVENTS else 3,
            "test": 0.2,
        }, "Cross-validation picks the champion, and test rows check it."
    about = "The table is too small to spare test rows. Cross-validation picks the champion, whose figures flatter it."
    return {"folds": int(np.clip(events // 2, 2, 5))}, about


def _events(table: Table) -> int:
    """The rows that the figures' precision goes by: for a binary target those of the rarer class."""
    if table.target.kind == "binary":
        return int(np.bincount(table.y).min())
    return len(table) // 5 if table.target.kind == "interval" else len(table) // len(table.target.levels)


def _try(partition: Partition, table: Table, context: Context) -> None:
    parted = partition.run(context, table)
    for fold in range(partition.folds or 0):
        partition.fold(parted, context.seed, 0, fold)


def _modelling(table: Table) -> list[tuple[str, str, dict[str, Any]]]:
    """Each further node's name, comment and options."""
    nodes: list[tuple[str, str, dict[str, Any]]] = [
        ("look", "", {"type": "explore"}),
        (
            "auto",
            "A blend, which needs no preparation. `effort: thorough` tries harder.",
            {"type": "model", "method": "auto"},
        ),
    ]
    filled = table.frame[table.inputs].count()
    if filled.min() < len(table) and filled.max() >= FEWEST_VALUES:
        nodes.append(("impute", "For the plain models: fill the gaps, and flag where they were.", {"type": "impute"}))
    if table.intervals:
        nodes.append(
            ("normalize", "For the plain models: tame skewed inputs.", {"type": "transform", "method": "max_normal"})
        )
    binary = table.target.kind == "binary"
    if binary and (share := table.y.mean()) <= 1 / (1 + RARE):
        about = f"{share:.1%} of the rows are events. Compare leaving them so with copying them; smote is a third way."
        nodes.append(("balance", about, {"type": "oversample", "vary": {"method": ["none", "random"]}}))
    learners = {"type": "model", "vary": {"method": ["regression", "tree"]}}
    nodes.append(("learner", "Models that can be read. Others are scorecard, boosting, neural and forest.", learners))
    if binary:
        about = "Flag the rows that give the best F1. If you know what errors cost, state `costs` instead."
        cutoff = "f1" if _events(table) >= FEWEST_FOR_CUTOFF else "prior"
        nodes.append(
            (
                "decide",
                about if cutoff == "f1" else "Flag the rows above the event rate.",
                {"type": "decision", "cutoff": cutoff},
            )
        )
    about = "Pick the champion, and fit it again on every row. The model to use is then final.mflow."
    return [*nodes, ("compare", about, {"type": "assess", "refit": True})]


def _path(data: Path, folder: Path) -> str:
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        return Path(os.path.relpath(data.resolve(), folder.resolve())).as_posix()
    return data.resolve().as_posix()


def _yaml(value: Any) -> str:
    """On one line, in quotes where YAML needs them."""
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=2**30)[1:-2]


def _comment(text: str, indent: str = "") -> list[str]:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return wrap(printable, WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")
