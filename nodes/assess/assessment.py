"""What a comparison found."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, eq=False)
class Assessment:
    champion: str
    select: str  # the column of `comparison` that chose it
    comparison: pd.DataFrame  # comparison.csv
    verdicts: pd.DataFrame  # verdicts.csv
