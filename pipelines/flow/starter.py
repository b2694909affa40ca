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

FEW = 100  # with fewer rows than this in a class, or ten times this in all, one split is too noisy to compare on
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
    table, context, rejected = _read(stated)
    if not table.inputs:
        raise Fault(f"no column of {Path(data).name} can be an input. {context.notices[-1].text}")
    source = {"type": "source"} | stated | {"target": table.target.name}
    if not is_url:
        source["path"] = _path(Path(data), Path(folder))
    if table.target.kind == "binary":
        source.setdefault("event", table.target.levels[1])
    # An id that repeats stays a guess, which the partition may overrule.
    if ids := [
        name for name in table.with_role("id") if table.columns[name].declared or table.frame[name].dropna().is_unique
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


def _read(options: dict[str, Any]) -> tuple[Table, Context, list[str]]:
    """The table without the inputs that hide copies or leak the target, and the names of those."""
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
    return table, context, list(reasons)


def _split(table: Table) -> tuple[dict[str, Any], str]:
    fewest = np.bincount(table.y).min() if table.target.kind == "binary" else len(table)
    if fewest < FEW or len(table) < 10 * FEW:
        folds = int(np.clip(fewest // 2, 2, 5))
        return {"folds": folds}, "The table is small, so models are compared by cross-validation."
    return {"train": 0.6, "validation": 0.2, "test": 0.2}, "Validation rows pick the champion, and test rows check it."


def _try(partition: Partition, table: Table, context: Context) -> None:
    parted = partition.run(context, table)
    for fold in range(partition.folds or 0):
        partition.fold(parted, context.seed, 0, fold)


def _modelling(table: Table) -> list[tuple[str, str, dict[str, Any]]]:
    """Each further node's name, comment and options."""
    nodes: list[tuple[str, str, dict[str, Any]]] = [("look", "", {"type": "explore"})]
    if table.frame[table.inputs].isna().any(axis=None):
        nodes.append(("impute", "Fill the gaps, and flag where they were.", {"type": "impute"}))
    if table.intervals:
        nodes.append(("normalize", "Tame skewed inputs.", {"type": "transform", "method": "max_normal"}))
    if table.target.kind == "binary" and (share := table.y.mean()) <= 1 / (1 + RARE):
        about = f"{share:.1%} of the rows are events. Compare leaving them so with copying them; smote is a third way."
        nodes.append(("balance", about, {"type": "oversample", "vary": {"method": ["none", "random"]}}))
    learners = {"type": "model", "vary": {"method": ["regression", "tree", "boosting"]}}
    return [*nodes, ("learner", "Others are neural and forest.", learners), ("compare", "", {"type": "assess"})]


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
