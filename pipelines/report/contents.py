"""Everything that the page and the workbook say, worked out once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, fields

import pandas as pd

from nodes.assess.importance import Explanations, explain
from nodes.modify.transform import Transform
from pipelines.execution.output import RunOutput, StepOutput
from pipelines.report import answer
from pipelines.report.leaderboard import Leaderboard, RankedModel
from pipelines.report.leaks import Leaks, leaks
from pipelines.report.verdicts import sentence
from pipelines.report.words import Translator

DRAWN_ONLY = ("curves", "cutoffs", "distributions")  # thousands of points that mean little as rows
SHEETS = {"classes": "Figures by class", "findings": "Remedies in detail", "periods": "Figures by period"}


@dataclass(frozen=True, eq=False)
class ReportData:
    """A run's output, and what the report works out from it."""

    output: RunOutput
    words: Translator
    leaks: Leaks | None
    leaderboard: Leaderboard | None
    explanations: Explanations | None

    def makers(self, model: str) -> list[StepOutput]:
        """The step that fitted a model, and then the decision that it went through, if any."""
        named = {step.name: step for step in self.output.steps}
        steps = [next(step for step in self.output.steps if step.model == model)]
        while steps[0].node.takes == "model":
            steps.insert(0, named[steps[0].parents[0]])
        return steps

    def rescalers(self, model: str) -> list[str]:
        """The nodes above a model that put inputs on another scale while keeping their names."""
        above, found = {self.makers(model)[0].name}, []
        for step in reversed(self.output.steps):
            if step.name in above:
                above.update(step.parents)
                if isinstance(step.node, Transform):
                    found.append(step.id)
        return list(dict.fromkeys(found))

    @property
    def for_committee(self) -> bool:
        """Whether a binary flow has a scorecard, or anything else that only a validation committee's tables show."""
        if not (self.leaderboard and self.leaderboard.target.kind == "binary"):
            return False
        assessment = self.leaderboard.assessment
        asked = any(step.options.get("swap_against") for step in self.output.steps)
        tables = (assessment.grades, assessment.periods, assessment.segments)
        return asked or any(map(len, tables)) or any(each.fitted.predictor.points for each in self.output.candidates)

    def modelled(self) -> dict[str, list[RankedModel]]:
        """The steps whose tables are shown with a model, and not with their node."""
        models = defaultdict(list)
        for model in self.leaderboard.models if self.leaderboard else ():
            for step in self.makers(model.name):
                models[step.name].append(model)
        return dict(models)

    def sheets(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """The workbook. Its headings are those of comparison.csv in any language, so that formulas carry over."""
        words, assessment = self.words, self.output.assessment
        yield words("Summary"), pd.DataFrame(self._summary(), columns=["topic", "text"])
        for field in fields(assessment) if assessment else ():
            frame = getattr(assessment, field.name)
            if isinstance(frame, pd.DataFrame) and field.name not in DRAWN_ONLY:
                yield words.term(SHEETS.get(field.name, field.name.capitalize())), frame
        if self.explanations and self.explanations.importance:
            yield (
                words("Importance"),
                _stacked([(name, each.table) for name, each in self.explanations.importance.items()], "model"),
            )
            yield words("Partial dependence"), self.explanations.dependence_table()
        if self.leaks:
            yield words("Leaks"), self.leaks.sides
        titled = defaultdict[str, list[tuple[str, pd.DataFrame]]](list)
        for step in self.output.steps:
            for title, frame in [
                ("Rows after each node", step.counts),
                *step.tables.items(),
                ("Tree", step.charts.get("tree")),
                ("Distribution by class", step.charts.get("distribution")),
            ]:
                if frame is not None:
                    titled[title].append((step.name, frame))
        yield from ((words.term(title), _said(_stacked(frames, "step"), words)) for title, frames in titled.items())

    def _summary(self) -> Iterator[tuple[str, str]]:
        words, leaderboard = self.words, self.leaderboard
        yield self.output.name, answer.subject(self.output, words)
        if leaderboard:
            yield words("Champion"), leaderboard.champion.name
            yield words("Champion"), answer.choice(leaderboard, self.leaks.folds if self.leaks else 0, words)
            yield words("Champion"), answer.headline(leaderboard, words)
            yield words("Champion"), answer.meaning(leaderboard, words)
            yield words("Champion"), answer.model_to_use(self.output, words)
            yield from ((words("tie"), model.name) for model in leaderboard.ties)
            if leaderboard.target.kind != "interval":
                yield from ((answer.question(self.output, words), text) for text in answer.sampling(leaderboard, words))
            for finding in leaderboard.findings():
                yield finding["model"], sentence(finding, leaderboard.assessment.unit, words)
        if self.leaks:
            yield words("Leaks"), answer.safety(self.leaks, words)[1]
        yield from ((step.name, words.said(notice.text)) for step in self.output.steps for notice in step.notices)


def _said(frame: pd.DataFrame, words: Translator) -> pd.DataFrame:
    for name in frame.columns[frame.dtypes.map(str) == "object"]:
        frame[name] = frame[name].map(lambda cell: words.said(cell) if isinstance(cell, str) else cell)
    return frame


def _stacked(frames: list[tuple[str, pd.DataFrame]], key: str) -> pd.DataFrame:
    stacked = pd.concat([frame for _, frame in frames], ignore_index=True)
    stacked.insert(0, key, [name for name, frame in frames for _ in range(len(frame))], allow_duplicates=True)
    return stacked


def report_data(output: RunOutput) -> ReportData:
    """Count the leaks, rank the models and explain them."""
    words, table, assessment = Translator(output.language), output.table, output.assessment
    if table is None or assessment is None:
        return ReportData(output, words, None, None, None)
    champion = next(candidate for candidate in output.candidates if candidate.name == assessment.champion)
    explanations = explain(champion, table, output.record["seed"], output.importance)
    leaderboard = Leaderboard(assessment, output.candidates)
    return ReportData(output, words, leaks(table, champion.folds), leaderboard, explanations)
