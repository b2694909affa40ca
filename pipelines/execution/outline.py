"""A plan in words."""

from pipelines.execution.task_graph import TaskGraph
from pipelines.planning.names import model_names
from pipelines.planning.plan import Plan


def outline(plan: Plan) -> str:
    """The nodes in the order in which they act, and then the models."""
    lines = [f'The flow "{plan.settings.name}" has no faults. Its plan:']
    for name in dict.fromkeys(step.spec.id for step in plan.steps):
        steps = [step for step in plan.steps if step.spec.id == name]
        parents = ", ".join(dict.fromkeys(parent.spec.id for step in steps for parent in step.parents))
        facts = [steps[0].spec.type]
        if parents:
            facts.append(f"from {parents}")
        if len(steps) > 1:
            facts.append(f"{len(steps):,} runs")
        if steps[0].moved_above:
            facts.append(f'acts before "{steps[0].moved_above}"')
        lines.append(f"  {name}: {', '.join(facts)}")
    fits = TaskGraph(plan, {path: path for path in plan.files}).fits()
    lines.append(f"{len(plan.models):,} model(s) from at most {fits:,} fit(s); a large table needs fewer:")
    return "\n".join(lines + [f"  {each.name}" for each in model_names(plan.models).values()])
