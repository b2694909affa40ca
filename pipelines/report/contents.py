"""Everything that the page and the workbook say, worked out once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields

import pandas as pd

from pipelines.execution.output import Outcome, StepOutcome
from pipelines.report import answer
from pipelines.report.importance import Explanations, explain
from pipelines.report.leaderboard import Model, Standings
from pipelines.report.leaks import Leaks, leaks
from pipelines.report.words import Words

DRAWN_ONLY = ("curves", "distributions", "Picture")  # thousands of points that mean little as rows


@dataclass(frozen=True, eq=False)
class Contents:
    outcome: Outcome
    words: Words
    leaks: Leaks | None
    standings: Standings | None
    explanations: Explanations | None

    def makers(self, model: str) -> list[StepOutcome]:
        """The step that fitted a model, and then the decision that it went through, if any."""
        named = {step.name: step for step in self.outcome.steps}
        steps = [next(step for step in self.outcome.steps if step.model == model)]
        while steps[0].type == "decision":
            steps.insert(0, named[steps[0].parents[0]])
        return steps

    def rescalers(self, model: str) -> list[str]:
        """The nodes above a model that put inputs on another scale while keeping their names."""
        above, found = {self.makers(model)[0].name}, []
        for step in reversed(self.outcome.steps):
            if step.name in above:
                above.update(step.parents)
                found += [step.id] * (step.type == "transform")
        return list(dict.fromkeys(found))

    def modelled(self) -> dict[str, list[Model]]:
        """The steps whose tables are shown with a model, and not with their node."""
        models = defaultdict(list)
        for model in self.standings.models if self.standings else ():
            for step in self.makers(model.name):
                models[step.name].append(model)
        return dict(models)

    def sheets(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """The workbook. Its headings are those of comparison.csv in any language, so that formulas carry over."""
        words, assessment = self.words, self.outcome.assessment
        yield words("Summary"), pd.DataFrame(self._summary(), columns=["topic", "text"])
        for field in fields(assessment) if assessment else ():
            frame = getattr(assessment, field.name)
            if isinstance(frame, pd.DataFrame) and field.name not in DRAWN_ONLY:
                yield words.term(field.name.capitalize()), frame
        if self.explanations and self.explanations.importance:
            yield words("Importance"), _stacked({n: e.table for n, e in self.explanations.importance.items()}, "model")
            yield words("Partial dependence"), self.explanations.dependence_table()
        if self.leaks:
            yield words("Leaks"), self.leaks.sides
        titled = defaultdict[str, dict[str, pd.DataFrame]](dict)
        for step in self.outcome.steps:
            for title, frame in ({"Counts": step.counts} | step.tables).items():
                if frame is not None and title not in DRAWN_ONLY:
                    titled[title][step.name] = frame
        yield from ((words.term(title), _stacked(frames, "step")) for title, frames in titled.items())

    def _summary(self) -> Iterator[tuple[str, str]]:
        words, standings = self.words, self.standings
        yield self.outcome.name, answer.subject(self.outcome, words)
        if standings:
            yield words("Champion"), standings.champion.name
            yield words("Champion"), answer.choice(standings, self.leaks.folds if self.leaks else 0, words)
            yield words("Champion"), answer.meaning(standings, words)
            yield from ((words("tie"), model.name) for model in standings.ties)
            if standings.target.kind != "interval":
                yield from ((words("Did sampling help?"), text) for text in answer.sampling(standings, words))
            for finding in standings.findings():
                yield finding["model"], answer.verdict(finding, words)
        if self.leaks:
            yield words("Leaks"), answer.safety(self.leaks, words)[1]
        yield from ((step.name, notice.text) for step in self.outcome.steps for notice in step.notices)


def _stacked(frames: dict[str, pd.DataFrame], key: str) -> pd.DataFrame:
    stacked = pd.concat(frames.values(), ignore_index=True)
    stacked.insert(0, key, [name for name, frame in frames.items() for _ in range(len(frame))], allow_duplicates=True)
    return stacked


def contents_of(outcome: Outcome, jobs: int) -> Contents:
    words, table, assessment = Words(outcome.language), outcome.table, outcome.assessment
    if table is None or assessment is None:
        return Contents(outcome, words, None, None, None)
    folds = next(entrant.folds for entrant in outcome.entrants if entrant.name == assessment.champion)
    explanations = explain(outcome.entrants, assessment.champion, table, outcome.record["seed"], jobs)
    return Contents(outcome, words, leaks(table, folds), Standings(assessment, table.goal), explanations)
