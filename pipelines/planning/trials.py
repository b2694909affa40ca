"""A tuned model's trials: its branch, once for each setting."""

from dataclasses import dataclass, replace
from typing import Any, cast

from nodes.base import Node, Trainable
from nodes.faults import Fault, listed, unknown
from nodes.model.model import Model
from pipelines.flow.variants import each, given, misplaced, node_from
from pipelines.planning.steps import Step


@dataclass(frozen=True, eq=False)
class Trial:
    """One setting, and the model step that has it. Options that the branch's methods lack are left out."""

    setting: dict[str, Any]
    step: Step[Model]


def trials(model: Step[Model], seed: int) -> list[Trial]:
    """The distinct trials of a model's `tune`; none if it has no such option."""
    if model.node.tune is None:
        return []
    owners = {key: _owner(model, key) for key in model.node.tune.over}
    every = (_trial(model, setting, owners) for setting in model.node.tune.settings(seed))
    return list({repr(trial.setting): trial for trial in every}.values())


def _owner(model: Step[Model], key: str) -> tuple[Step, str]:
    """The step and the option that a key under `over` names."""
    tunable: dict[str, Step] = {step.spec.id: step for step in model.on_branch(Trainable)}
    tunable[model.spec.id] = model
    name, _, option = key.rpartition(".")
    if (owner := tunable.get(name or model.spec.id)) is None:
        raise Fault(f"in `tune`, {unknown('node above it', name, tunable)}", "tune")
    if not any(node.uses_option(option) for _, node in owner.spec.variants):
        raise Fault(f"in `tune`, {misplaced(owner.spec.kind, option)}", "tune")
    return owner, option


def _trial(model: Step[Model], setting: dict[str, Any], owners: dict[str, tuple[Step, str]]) -> Trial:
    """The steps above the first one that changes are shared with the model as drawn."""
    step, used = model.branch[0], dict[str, Any]()
    for old in model.branch[1:]:
        keys = {option: key for key, (owner, option) in owners.items() if owner is old}
        node = old.node
        if keys or old is model:
            node = _changed(old, {option: setting[key] for option, key in keys.items()})
        used |= {key: dict(node)[option] for option, key in keys.items() if node.uses_option(option)}
        unchanged = node is old.node and step is old.parents[0]
        step = old if unchanged else replace(old, node=node, parents=(step, *old.parents[1:]))
    return Trial(used, cast("Step[Model]", step))


def _changed(step: Step, values: dict[str, Any]) -> Node:
    try:
        return node_from(step.spec.kind, given(step.node, exclude="tune" if step.of(Model) else "") | values)
    except Fault as fault:
        raise Fault(f"in `tune`, {listed(each(fault))}", "tune") from None
