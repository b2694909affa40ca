"""Flows for the tests, as dicts."""

from typing import get_args

import numpy as np

from nodes.registry import LEARNERS, node_class
from pipelines.execution.runner import run_in_memory

# What a node needs in order to act on `tables.loans`, where its defaults are not enough.
NEEDED = {
    "where": {"condition": "lines < 7"},
    "formula": {"columns": {"each": "ln(amount) / (lines + 1)"}},
    "roles": {"reject": ["owner"]},
    "sample": {"share": 0.8},
    "sample cluster": {"by": ["lines"]},
    "reweight rake": {"shares": {"owner": {"0": 0.5, "1": 0.5}}},
    "reweight post_stratify": {"by": ["owner"], "cells": [["0", 0.5], ["1", 0.5]]},
    "encode": {"columns": ["job"], "counts": True},
    "cluster": {"most": 3},
    "pool": {"share": 0.2},
    "partition time": {"column": "ratio"},
    "partition column": {"column": "side"},
    "oversample imblearn": {"sampler": "SMOTENC"},
    "undersample imblearn": {"sampler": "AllKNN"},
    "decision": {"cutoff": "f1"},
}


def methods(type_):
    field = node_class(type_).model_fields.get("method")
    return [each for each in get_args(field.annotation) if type_ != "model" or each in LEARNERS] if field else [None]


def entry(type_, method=None, **options):
    needed = NEEDED.get(type_, {}) | NEEDED.get(f"{type_} {method}", {})
    return {"type": type_} | ({"method": method} if method else {}) | needed | options


def flow(frame, source=None, **nodes):
    return {"nodes": {"data": {"type": "source", "frame": frame, "target": "bad"} | (source or {})} | nodes}


def outcome(frame, source=None, **nodes):
    return run_in_memory(flow(frame, source, **nodes), jobs=1)


def sided(frame, train=0.6, validation=0.25):
    """With a column `side` for `method: column`."""
    place = np.arange(len(frame)) / len(frame)
    return frame.assign(side=np.select([place < train, place < train + validation], ["train", "validation"], "test"))


def metrics(outcome, partition="validation"):
    rows = outcome.assessment.comparison
    return rows[rows.partition == partition].set_index("model")


def step(outcome, name):
    return next(each for each in outcome.steps if each.name == name)
