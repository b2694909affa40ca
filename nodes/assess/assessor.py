"""All that is worked out for one model, on the rows that the models share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from nodes.assess.evaluation import Evaluation, RowAmounts, Rows, measure
from nodes.assess.rows import ScoredRows, amount_columns, as_read, assessed, scoring_fits
from nodes.context import Context
from nodes.faults import Fault
from nodes.model.fitted import Candidate
from nodes.model.rule import AmountMatrix
from nodes.stats.cases import Cases, ratio
from nodes.table import Part, Table
from nodes.values import coded

MOST_SEGMENTS = 50


@dataclass(frozen=True, eq=False)
class Assessor:
    """The rows on which every model is assessed, by partition."""

    table: Table
    position: dict[int, np.ndarray]
    cases: dict[int, Cases]
    segments: dict[int, list[tuple[Rows, np.ndarray]]]  # each segment's name, and its places among the cases

    @classmethod
    def of(cls, candidates: list[Candidate], table: Table, columns: list[str], context: Context) -> Self:
        first = candidates[0]
        position = {part: np.concatenate([rows for _, rows in frames]) for part, frames in scoring_fits(first).items()}
        weight = _shared_weight(candidates, table, context)
        cases = {part: Cases.of(first.fitted.target, table.y, weight, rows) for part, rows in position.items()}
        unseen = [part for part in cases if part != Part.TRAIN]
        cases |= {part: cases[part].resampled(table.group[position[part]], context.seed) for part in unseen}
        coded_columns = [_segment_codes(name, table) for name in columns]
        segments = {
            part: [
                ({"column": name, "segment": label}, rows)
                for name, codes, labels in coded_columns
                for code, label in enumerate(labels)
                if len(rows := np.flatnonzero(codes[position[part]] == code))
            ]
            for part in unseen or cases
        }
        return cls(table, position, cases, segments)

    def evaluate(self, candidate: Candidate, stated: AmountMatrix | None) -> dict[int, Evaluation]:
        """A model's figures by partition. `stated` is the matrix that prices it if it has none of its own."""
        by_partition, decision = {}, candidate.fitted.decision
        matrix, cutoff = decision.matrix or stated, decision.cutoff
        for rows in assessed(candidate, self.table):
            if not np.isfinite(rows.scores).all():
                raise Fault(f"{candidate.name} gave scores that are not numbers. Change its options, or leave it out.")
            cases = self.cases[rows.partition]
            amounts, decisions = self._priced(matrix, rows, cases) if matrix else (None, None)
            evaluation = by_partition[rows.partition] = measure(cases, rows.scores, rows.predicted, cutoff, amounts)
            if decisions:
                evaluation.frames["decisions"].append(decisions)
            if rows.partition != Part.VALIDATION:
                evaluation.equal_recall = None  # it holds the whole curve, and only verdicts need it
            for names, some in self.segments.get(rows.partition, ()):
                their_amounts = amounts and RowAmounts(amounts.unit, amounts.decided[some])
                segment = measure(cases.take(some), rows.scores[some], rows.predicted[some], cutoff, their_amounts)
                evaluation.frames["segments"].append(names | exact(segment))
        return by_partition

    def _priced(self, matrix: AmountMatrix, rows: ScoredRows, cases: Cases) -> tuple[RowAmounts, Rows]:
        raw, size = amount_columns(matrix.columns, self.table, rows.position), len(matrix.names)
        choice = matrix.choose(rows.scores, raw, rows.predicted)[0] if rows.choice is None else rows.choice
        choices = [choice]
        if cases.target.kind == "binary":
            choices += [matrix.choose(rows.scores, raw, side)[0] for side in (0, 1)]
        decided, *sides = (matrix.realised(each, cases.label, raw) for each in choices)
        weight = np.bincount(choice, cases.weight, size)
        amount = ratio(np.bincount(choice, cases.weight * decided, size), weight)
        taken = {"decision": np.array(matrix.names), "weight": weight, "share": ratio(weight, weight.sum())}
        return RowAmounts(matrix.unit, decided, tuple(sides)), taken | {"amount": amount}


def exact(evaluation: Evaluation) -> Rows:
    """The counts and the figures, without their draws."""
    rows = evaluation.cases.rows
    events = rows[1] if evaluation.cases.target.kind == "binary" else np.nan
    return {"rows": rows.sum(), "events": events} | {name: evaluation[name] for name in evaluation.metrics}


def _shared_weight(candidates: list[Candidate], table: Table, context: Context) -> np.ndarray:
    reweighted = (each for each in candidates if not np.array_equal(each.fitted.weight, table.weight))
    source = next(reweighted, candidates[0])
    if not all(np.array_equal(each.fitted.weight, source.fitted.weight) for each in candidates):
        context.notice(
            f"The models' rows carry different weights. So that they can be compared, all are assessed with those of "
            f"{source.name}."
        )
    return source.fitted.weight


def _segment_codes(name: str, table: Table) -> tuple[str, np.ndarray, list[str]]:
    """A column's name, each row's segment, and the segments in order."""
    name, read = as_read(name, table, "segments")
    if name in table.with_role("id", "group"):
        raise Fault(f'"{name}" identifies records, which must not appear in results. Name another column.', "segments")
    codes, values = coded(read)
    present = values[np.unique(codes[codes >= 0])].sort_values()
    if len(present) > MOST_SEGMENTS:
        raise Fault(
            f'"{name}" has {len(present):,} values, and segments can have {MOST_SEGMENTS} at most. '
            "Name a column with fewer, or make bands of this one in a formula node.",
            "segments",
        )
    labels = [f"{value:.15g}" for value in present] if present.dtype.kind == "f" else list(present.astype(str))
    return name, np.append(pd.Index(present).get_indexer(values), len(present))[codes], [*labels, "(missing)"]
