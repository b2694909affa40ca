"""A tuned model's trials: its branch, once for each setting."""

from dataclasses import replace
from typing import Any

from nodes.base import Learning, Node
from nodes.faults import Fault, listed, unknown
from pipelines.flow.variants import applies, each, given, misplaced, validated
from pipelines.planning.steps import Step


def trials(model: Step, seed: int) -> list[tuple[dict[str, Any], Step]]:
    """Each setting, with the model step that has it. Options that this branch's methods lack are left out."""
    tunable = {step.spec.id: step for step in model.branch if step is model or isinstance(step.node, Learning)}
    owners = {}
    for key in model.node.tune.over:
        name, _, option = key.rpartition(".")
        if (owner := tunable.get(name or model.spec.id)) is None:
            raise Fault(f"in `tune`, {unknown('node above it', name, tunable)}", "tune")
        if not any(applies(node, option) for _, node in owner.spec.variants) and key != "method":
            raise Fault(f"in `tune`, {misplaced(owner.spec.kind, option)}", "tune")
        owners[key] = owner, option
    found = {}
    for setting in model.node.tune.settings(seed):
        step, used = None, dict[str, Any]()
        for old in model.branch:
            keys = {option: key for key, (owner, option) in owners.items() if owner is old}
            changed = bool(keys) or old is model
            node = _with(old, {option: setting[key] for option, key in keys.items()}) if changed else old.node
            used |= {key: getattr(node, option) for option, key in keys.items() if applies(node, option)}
            if changed or step:
                step = replace(old, node=node, parents=(step, *old.parents[1:]) if step else old.parents)
        assert step
        found[repr(used)] = used, step
    return list(found.values())


def _with(step: Step, values: dict[str, Any]) -> Any:
    values = given(step.node, exclude="tune") | values
    try:
        node: Node = validated(step.spec.kind, values)
        return validated(step.spec.kind, {key: value for key, value in values.items() if applies(node, key)})
    except Fault as fault:
        raise Fault(f"in `tune`, {listed(each(fault))}", "tune") from None
