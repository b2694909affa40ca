"""Reported figures against simulated truth: python -m benchmarks.truth [SEEDS [LEARNERS [SITUATION...]]]

`auc` is each model's on fresh rows, and `auc_error` the reported one less that. `covered` is how often its 95% interval
held it. `mean` and `top` are the probabilities over the true risks, of all rows and of the top 1%. `flagged` is the
share that `cutoff: {top: 0.2}` flags. All are means over the seeds.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import chain

from tests.truth import SITUATIONS, judged, summary


def rows(name: str, seed: int, learners: list[str]) -> list[dict]:
    return list(judged(name, seed, learners))


def main(seeds: str = "40", learners: str = "regression,boosting", *names: str) -> None:
    jobs = [(name, seed, learners.split(",")) for name in names or SITUATIONS for seed in range(int(seeds))]
    with ProcessPoolExecutor() as pool:
        print(summary(list(chain(*pool.map(rows, *zip(*jobs, strict=True))))).to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main(*sys.argv[1:])
