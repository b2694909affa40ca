"""The sentences that head the report, and each remedy's verdict."""

from collections import Counter, defaultdict

from nodes.table import Target
from pipelines.execution.output import RunOutput, StepOutput
from pipelines.report.leaderboard import Leaderboard
from pipelines.report.leaks import Leaks
from pipelines.report.words import Translator, is_absent, number, percent


def subject(output: RunOutput, words: Translator) -> str:
    """The line under the title."""
    table, counts = output.table, output.steps[0].counts
    if table is None:
        return "" if counts is None else words("{count:,} rows", count=counts["rows"].sum())
    return " · ".join([words("{count:,} rows", count=len(table)), *_target(table.target, words)])


def _target(target: Target, words: Translator) -> list[str]:
    parts = [words("target {name}", name=target.name)]
    if target.kind == "binary":
        parts.append(words("event {level}", level=target.levels[1]))
        if target.prior:
            parts.append(words("assessed at a prior of {share}", share=percent(target.prior[1])))
    elif target.kind == "multiclass":
        parts.append(words("{count} levels", count=len(target.levels)))
        if target.prior:
            parts.append(words("assessed at the declared priors"))
    return parts


def choice(leaderboard: Leaderboard, folds: int, words: Translator) -> str:
    """How the champion was chosen."""
    if not leaderboard.assessment.chosen:
        return words("No validation figure could choose a champion, so the first model stands in.")
    facts = {
        "count": len(leaderboard.models),
        "metric": words.term(leaderboard.select),
        "rows": int(leaderboard.champion.metrics[leaderboard.side]["rows"]),
        "folds": folds,
    }
    if folds and len(leaderboard.models) > 1:
        return words("Best of {count} models by {metric}, cross-validated on {rows:,} rows in {folds} fits.", **facts)
    if folds:
        return words("The only model, cross-validated on {rows:,} rows in {folds} fits.", **facts)
    if len(leaderboard.models) > 1:
        return words("Best of {count} models by {metric}, on {rows:,} validation rows that no model saw.", **facts)
    return words("The only model, assessed on {rows:,} validation rows that it never saw.", **facts)


def headline(leaderboard: Leaderboard, words: Translator) -> str:
    """The champion's figure that new records can be expected to give, or a warning that there is none."""
    row, select = leaderboard.champion.metrics[leaderboard.headline_side], leaderboard.select
    if is_absent(row[select]):
        return words(
            "It has no {metric} on the {partition} rows.",
            metric=words.term(select),
            partition=words.term(leaderboard.headline_side),
        )
    figure = number(row[select])
    if not is_absent(low := row[f"{select}_low"]):
        figure = words(
            "{figure} (95% interval {low} to {high})",
            figure=figure,
            low=number(low),
            high=number(row[f"{select}_high"]),
        )
    facts = {"metric": words.term(select), "figure": figure, "rows": int(row["rows"])}
    if leaderboard.headline_side == "test":
        return words("On {rows:,} test rows, which played no part in the choice, its {metric} is {figure}.", **facts)
    if leaderboard.headline_side == "train":
        return words("Its {metric} on its own training rows is {figure}, which is optimistic.", **facts)
    if len(leaderboard.models) == 1:
        return words("Its validation {metric} is {figure}.", **facts)
    return words(
        "Its validation {metric} is {figure}. That is optimistic, since the same rows chose it: "
        "give the partition a test share for a fair figure.",
        **facts,
    )


def model_to_use(output: RunOutput, words: Translator) -> str:
    """Which saved file to score with."""
    if output.final:
        return words(
            "Score with final.mflow: the champion, fitted again on every row. The figures are champion.mflow's."
        )
    return words("Score with champion.mflow.")


def meaning(leaderboard: Leaderboard, words: Translator) -> str:
    """What the champion's figures come to in practice."""
    row = leaderboard.champion.metrics[leaderboard.headline_side]
    if leaderboard.target.kind == "interval":
        return words("Its predictions are off by {error} on average.", error=number(row["mae"]))
    if leaderboard.target.kind == "multiclass":
        return words(
            "It names the right level for {right} of rows; always guessing the commonest would get {guess}.",
            right=percent(row["accuracy"]),
            guess=percent(row["majority_accuracy"]),
        )
    if not row["flagged"]:
        return words("At its cutoff it flags no row. A decision node can choose a lower cutoff.")
    flags = words(
        "It flags {flagged} of rows and catches {recall} of the events. "
        "Of the rows that it flags, {precision} are events, against {event_rate} of all rows.",
        **{name: percent(row[name]) for name in ("flagged", "recall", "precision", "event_rate")},
    )
    cutoff = "" if is_absent(row["cutoff"]) else words(" Its cutoff is {cutoff}.", cutoff=number(row["cutoff"]))
    return flags + cutoff


def sampling(leaderboard: Leaderboard, words: Translator) -> list[str]:
    """Whether the remedies for imbalance helped, over all the models that had one."""
    findings = leaderboard.assessment.findings
    if findings.empty:
        if all(model.metrics[leaderboard.side]["remedy"] == "none" for model in leaderboard.models):
            return [words("No model had a remedy for imbalance, so there is nothing to compare.")]
        return [words("To find out, add the same models with no remedy: put none among the sampler's methods.")]
    judged = findings[findings["enough"].astype(bool)]
    if judged.empty:
        return [words("There are too few events in validation to tell.")]
    ranking = Counter(judged["ranking"])
    if not ranking["better"]:
        lead = words("No remedy clearly improved a model's ranking.")
    elif leaderboard.champion.name in set(judged["model"][judged["ranking"] == "better"]):
        lead = words("Yes: the champion ranks better with its remedy than without.")
    else:
        lead = words("For some models, but not for the champion.")
    tally = words(
        "Against the same model with no remedy, ranking was better in {better} of {count}, worse in {worse}, "
        "and not clearly different in {rest}.",
        count=len(findings),
        better=ranking["better"],
        worse=ranking["worse"],
        rest=len(findings) - ranking["better"] - ranking["worse"],
    )
    raised = judged[judged["change"] == "raised"]
    moved = int(raised["at_cutoff"].isin(["tie", "worse"]).sum())
    recall = words(
        "Recall rose in {raised} of {count} comparisons; in {moved} of those, "
        "moving the plain model's cutoff is not clearly worse.",
        count=len(findings),
        raised=len(raised),
        moved=moved,
    )
    if not moved:
        return [lead, tally]
    return [lead, tally, recall] if ranking["better"] or ranking["worse"] else [lead, recall]


def safety(found: Leaks, words: Translator) -> tuple[bool, str]:
    """Whether the sides of the partition are clear of each other, and the sentence that says so."""
    crossing = found.crossing if found.independent else max(found.crossing, found.crossing_patterns)
    if crossing:
        return False, words(
            "Groups with rows on two sides of a split: {count:,}. The figures may flatter the models.", count=crossing
        )
    return True, words("None of the {count:,} groups of rows lies on two sides of a split.", count=found.groups)


def notices(steps: list[StepOutput], urgent: bool | None = None) -> dict[str, list[StepOutput]]:
    """Each notice once, with the steps that gave it."""
    givers = defaultdict(list)
    for step in steps:
        for text in dict.fromkeys(notice.text for notice in step.notices if urgent in (None, notice.urgent)):
            givers[text].append(step)
    return dict(givers)
