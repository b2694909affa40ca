"""What reject inference does where the rejects' outcomes are known: python -m benchmarks.reject_inference [SEEDS]

Each scorecard learns from 20,000 simulated applicants, of whom 30% were rejected, and then scores 50,000 new ones.
"""

import sys

import pandas as pd
from sklearn.metrics import roc_auc_score

from pipelines.examples.make_applications import applicants
from tests.flows import entry, outcome

TRIED = [("none", 1), *((method, increase) for increase in (1, 2) for method in ("fuzzy", "parceling", "hard_cutoff"))]


def judged(unrecorded: float, seed: int, method: str, increase: float) -> dict[str, object]:
    past, new = (
        applicants(20_000, seed, unrecorded).drop(columns="APPLIED"),
        applicants(50_000, seed + 1000, unrecorded),
    )
    accepted = past.pop("ACCEPTED")
    infer = entry("reject_inference", method, **({"increase": increase} if increase != 1 else {}))
    found = outcome(
        past[accepted],
        {"target": "BAD"},
        split=entry("partition", train=0.8, validation=0.2),
        rejects={"type": "source", "frame": past[~accepted].drop(columns="BAD")},
        infer=infer | {"from": ["split", "rejects"]},
        card=entry("model", "scorecard"),
    )
    fitted = found.candidates[0].fitted
    raw = new.astype({name: "category" if kind == "text" else float for name, kind in fitted.needs.items()})
    scores = fitted.predictor.predict(raw)
    return {
        "unrecorded": unrecorded,
        "method": f"{method}, {increase}",
        "rejects_predicted": scores[~new.ACCEPTED].mean(),
        "rejects_true": new.BAD[~new.ACCEPTED].mean(),
        "accepts_predicted": scores[new.ACCEPTED].mean(),
        "accepts_true": new.BAD[new.ACCEPTED].mean(),
        "auc_of_all": roc_auc_score(new.BAD, scores),
    }


def main(seeds: str = "10") -> None:
    rows = [judged(hidden, seed, *tried) for hidden in (0, 0.8) for tried in TRIED for seed in range(int(seeds))]
    print(pd.DataFrame(rows).groupby(["unrecorded", "method"], sort=False).mean().round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
