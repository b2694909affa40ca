"""Write poll_simulated.csv: a simulated poll, which older people and one party's voters answer more often."""

from pathlib import Path

import numpy as np
import pandas as pd


def population(rows: int = 200_000, seed: int = 2027) -> pd.DataFrame:
    """Everyone who could be asked. Ages and past votes have exactly the shares that poll.yaml states."""
    rng = np.random.default_rng(seed)
    years, outlook, means = rng.normal(size=(3, rows))
    leaning = outlook + 0.4 * years
    return pd.DataFrame(
        {
            "age": pd.qcut(years, [0, 0.3, 0.7, 1], ["18-39", "40-59", "60+"]),
            "last_vote": pd.qcut(leaning, [0, 0.4, 0.62, 1], ["Pine", "neither", "Oak"]),
            "area": rng.choice(["city", "town", "country"], rows, p=[0.5, 0.3, 0.2]),
            "income": np.exp(3.7 + 0.5 * means).round(),
            "approves": np.where(1.5 * leaning + 0.5 * means + rng.logistic(size=rows) > 0.5, "yes", "no"),
        }
    )


def simulate(answers: int = 1500, seed: int = 7) -> pd.DataFrame:
    """The simulated poll."""
    people = population()
    keenness = (1 + 1.5 * (people["last_vote"] == "Oak")) * (1 + 0.5 * people["age"].cat.codes)
    return people.sample(answers, weights=keenness, random_state=seed)


if __name__ == "__main__":
    simulate().to_csv(
        Path(__file__).with_name("poll_simulated.csv"), index=False, float_format="%g", lineterminator="\n"
    )
