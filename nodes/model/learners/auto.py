"""A blend of several learners."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from nodes.base import option
from nodes.expression import column
from nodes.model.blend import Blend
from nodes.model.model import Model
from nodes.model.portfolio import PORTFOLIOS, Member, SharedRows
from nodes.model.predictor import Predictor, member_column
from nodes.model.training import THIN, LearnerFit, TrainingData
from nodes.stats.encoding import EVERY_PAIR, Encoding, discrete, encode
from nodes.stats.trees import Trees
from nodes.table import Table

QUICK_PAIRS = 4


class Auto(Model):
    """Boosted trees, a smooth regression and extra trees, blended by their scores on held-back records.

    It encodes codes with their counts and their strongest pairs. Members that add nothing are left out.
    """

    overfits = True
    fits_share_scale = True

    effort: Literal["quick", "normal", "thorough"] = option("normal", "Whether 2, 3 or 8 members are tried.")
    thin: bool = option(True, THIN)

    @property
    def stops_early(self) -> bool:
        """Held-back records choose the members, their sizes and their weights."""
        return True

    def encoding(self, train: Table, codes: list[str], seed: int) -> Encoding:
        """With counts and pairs."""
        return encode(train, codes, seed, True, QUICK_PAIRS if self.effort == "quick" else EVERY_PAIR, discrete(train))

    def fit(self, data: TrainingData) -> LearnerFit:
        """Try every member against the held-back rows; in a final fit, fit those that the folds chose."""
        data = replace(data.thinned() if self.thin else data, by_rank=False)  # the blend is judged by its log loss
        names, members = zip(*PORTFOLIOS[self.effort].items(), strict=True)
        rows, outputs = SharedRows(data), len(data.mean)
        blend = Blend.equal(_worth_trying(members, rows), outputs) if data.size is None else Blend(data.size).pruned()
        tried, fitted = blend.kept, {}
        for done, place in enumerate(tried):
            quiet = replace(data.context.between(done / len(tried), (done + 1) / len(tried)), tables={})
            size = None if np.isnan(blend.sizes[place]) else blend.sizes[place]
            fit = members[place].fit(replace(data, size=size, context=quiet), rows)
            blend.sizes[place] = fit.size
            fitted[place] = Predictor(
                design=fit.design, scorer=fit.scorer, odds=fit.odds, shift=[0.0] * outputs, link="identity"
            )
        if data.held_back is not None:
            blend.weigh(data, [member.outputs(data.held_back.frame) for member in fitted.values()])
        kept = blend.kept
        data.context.show("Members", [_described(names[place], blend.weights[place], fitted[place]) for place in kept])
        return LearnerFit(
            design=[column(member_column(member, output)) for member in range(len(kept)) for output in range(outputs)],
            scorer=blend.scorer,
            members=[fitted[place] for place in kept],
            size=blend.numbers,
        )


def _worth_trying(members: Sequence[Member], rows: SharedRows) -> list[bool]:
    """With no held-back rows to judge the others, the first two stand in."""
    most = 2 if rows.data.held_back is None else len(members)
    return [place < most and member.suits(rows) for place, member in enumerate(members)]


def _described(name: str, weight: float, member: Predictor) -> dict[str, object]:
    trees = len(member.scorer.roots) if isinstance(member.scorer, Trees) else np.nan
    return {"member": name, "weight": weight, "trees": trees}
