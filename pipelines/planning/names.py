"""Name the models of a comparison, and pair each remedied one with the same model without its remedies."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nodes.base import Sampling
from nodes.model.model import Model
from pipelines.planning.steps import Step, named, options_of


@dataclass(frozen=True)
class ModelName:
    """What a model is called, as the fields of the same names in `Candidate`."""

    name: str
    learner: str
    remedy: str
    baseline: str | None


def model_names(models: Sequence[Step]) -> dict[Step, ModelName]:
    """Each model's name, learner, remedy and baseline."""
    names = _unique({step: _name(step) for step in models}, {step: _name(step, in_full=True) for step in models})
    bare = {step: _without_remedies(step) for step in models}
    first = {bare[step]: step for step in reversed(models)}
    learners = _unique(
        {key: _learner(step) for key, step in first.items()},
        {key: f"{_maker(step).spec.id}: {_learner(step, in_full=True)}" for key, step in first.items()},
    )
    remedies = _unique(
        {step: (bare[step], _remedy(step)) for step in models},
        {step: (bare[step], _remedy(step, in_full=True)) for step in models},
    )
    plain = {bare[step]: names[step] for step in reversed(models) if not _remedies(step)}
    return {
        step: ModelName(
            name=names[step],
            learner=learners[bare[step]],
            remedy=remedies[step][1],
            baseline=plain.get(bare[step]) if _remedies(step) else None,
        )
        for step in models
    }


def _unique(short: dict[Any, Any], long: dict[Any, Any]) -> dict[Any, Any]:
    uses = Counter(short.values())
    return {key: label if uses[label] == 1 else long[key] for key, label in short.items()}


def _maker(step: Step) -> Step:
    """The model or ensemble that a step gives, or decides for."""
    return _maker(step.parents[0]) if step.node.takes == "model" else step


def _way(step: Step) -> tuple[Step, ...]:
    """A model's branch. An ensemble has several, so its way starts at itself."""
    maker = _maker(step)
    if maker.node.takes == "models":
        return step.branch[step.branch.index(maker) :]
    return step.branch


def _labels(steps: Sequence[Step]) -> list[str]:
    return [label for step in steps for label in step.labels if not label.startswith(f"{step.spec.id}.from=")]


def _name(step: Step, in_full: bool = False) -> str:
    maker = _maker(step)
    decisions = step.branch[len(maker.branch) :]
    labels = sorted(maker.varied, key=maker.varied.__getitem__) + _labels(decisions)
    return named(maker.spec.id, labels + [f"decision={each.spec.id}" for each in decisions if in_full])


def _remedies(step: Step) -> dict[Step, str]:
    """The steps on a model's way that apply a remedy, each with its name."""
    return {
        each: each.node.remedy
        for each in _way(step)
        if isinstance(each.node, Sampling | Model) and each.node.remedy and not each.node.passes_through
    }


def _is_remedy(step: Step) -> bool:
    return isinstance(step.node, Sampling) and bool(step.node.passes_through or step.node.remedy)


def _without_remedies(step: Step) -> str:
    if _maker(step).node.takes == "models":
        return step.name
    kept = [each for each in _way(step) if not (each.node.passes_through or _is_remedy(each))]
    return repr([(each.spec.type, _apart_from_remedies(each)) for each in kept])


def _apart_from_remedies(step: Step) -> dict[str, Any]:
    return {key: value for key, value in options_of(step.node).items() if key not in _remedy_options(step)}


def _remedy_options(step: Step) -> tuple[str, ...]:
    return step.node.remedy_options if isinstance(step.node, Model) else ()


def _about_remedy(label: str, step: Step) -> bool:
    return label.startswith(tuple(f"{step.spec.id}.{key}=" for key in _remedy_options(step)))


def _learner(step: Step, in_full: bool = False) -> str:
    maker = _maker(step)
    labels = _labels([each for each in _way(step) if not _is_remedy(each)])
    labels = [
        label for label in labels if not label.startswith(f"{maker.spec.id}=") and not _about_remedy(label, maker)
    ]
    if in_full:
        labels += [each.spec.id for each in step.branch[len(maker.branch) - 1 :] if each is not maker]
        labels += [label for label in maker.labels if label.startswith(f"{maker.spec.id}.from=")]
    return named(maker.node.chosen_method or maker.spec.type, labels)


def _remedy(step: Step, in_full: bool = False) -> str:
    def described(each: Step, remedy: str) -> str:
        labels = [label for label in _labels([each]) if _is_remedy(each) or _about_remedy(label, each)]
        return named(remedy, [each.spec.id, *labels] if in_full else [])

    return " + ".join(described(each, remedy) for each, remedy in _remedies(step).items()) or "none"
