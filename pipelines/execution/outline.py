"""A plan in words."""

from pipelines.execution.tasks import Tasks
from pipelines.planning.names import billing
from pipelines.planning.plan import Plan


def outline(plan: Plan) -> str:
    """The nodes in the order in which they act, and then the models."""
    lines = [f'The flow "{plan.settings.name}" has no faults. Its plan:']
    for name in dict.fromkeys(step.drawn.id for step in plan.steps):
        steps = [step for step in plan.steps if step.drawn.id == name]
        parents = ", ".join(dict.fromkeys(parent.drawn.id for step in steps for parent in step.parents))
        told = [steps[0].drawn.type, parents and f"from {parents}", f"{len(steps):,} runs" * (len(steps) > 1)]
        told.append(f'acts before "{steps[0].moved_above}"' if steps[0].moved_above else "")
        lines.append(f"  {name}: {', '.join(filter(None, told))}")
    fits = Tasks(plan, {path: path for path in plan.files}).fits()
    lines.append(f"{len(plan.models):,} model(s) from at most {fits:,} fit(s); a large table needs fewer:")
    return "\n".join(lines + [f"  {each['name']}" for each in billing(plan.models).values()])
