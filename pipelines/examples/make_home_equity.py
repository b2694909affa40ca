"""Write home_equity_simulated.csv: simulated loans, in the columns of SAS's HMEQ sample table."""

from pathlib import Path

import numpy as np
import pandas as pd

JOBS = {"Other": 0.42, "ProfExe": 0.22, "Office": 0.17, "Mgr": 0.13, "Self": 0.04, "Sales": 0.02}
GAPS = {"MORTDUE": 0.08, "REASON": 0.04, "JOB": 0.05, "YOJ": 0.09, "DEROG": 0.1, "DELINQ": 0.09, "CLAGE": 0.05}


def simulate(rows: int = 4000, seed: int = 2027) -> pd.DataFrame:
    """The simulated loans."""
    rng = np.random.default_rng(seed)
    wealth, strain, age = rng.normal(size=(3, rows))
    value = np.exp(11.4 + 0.48 * wealth)
    loans = pd.DataFrame(
        {
            "LOAN": np.exp(9.65 + 0.2 * wealth + rng.normal(0, 0.5, rows)).round(-2),
            "MORTDUE": (value * rng.beta(7, 3, rows)).round(),
            "VALUE": value.round(),
            "REASON": rng.choice(["DebtCon", "HomeImp"], rows, p=[0.69, 0.31]),
            "JOB": rng.choice(list(JOBS), rows, p=list(JOBS.values())),
            "YOJ": (rng.gamma(1.5, 5.5, rows) * np.exp(0.2 * age)).round(),
            "DEROG": rng.poisson(np.exp(1.2 * strain - 2.1)).clip(max=10),
            "DELINQ": rng.poisson(np.exp(1.1 * strain - 1.4)).clip(max=15),
            "CLAGE": np.exp(5.1 + 0.45 * age).round(1),
            "NINQ": rng.poisson(np.exp(0.3 * strain + rng.normal(0, 0.7, rows) - 0.1)),
            "CLNO": rng.poisson(np.exp(3 + 0.2 * wealth + 0.15 * age)),
            "DEBTINC": rng.normal(34 + 1.5 * strain, 7).clip(1).round(2),
        }
    )
    unstated = rng.random(rows) < 0.2
    risk = 0.7 * loans.DELINQ + 0.55 * loans.DEROG + 0.15 * loans.NINQ - 0.55 * age
    risk += np.where(unstated, 2.4, 0.5 * (loans.DEBTINC - 42).clip(0)) + 1.4 * (loans.LOAN < 7000)
    risk += 1.2 * ((loans.YOJ < 3) & (loans.MORTDUE > 0.75 * loans.VALUE)) + 0.8 * loans.JOB.isin(["Self", "Sales"])
    risk += rng.logistic(0, 0.8, rows)
    loans.insert(0, "BAD", (risk > risk.quantile(0.8)).astype(int))
    loans["DEBTINC"] = loans.DEBTINC.mask(unstated)
    return loans.assign(**{name: loans[name].mask(rng.random(rows) < share) for name, share in GAPS.items()})


if __name__ == "__main__":
    path = Path(__file__).with_name("home_equity_simulated.csv")
    simulate().to_csv(path, index=False, float_format="%.10g", lineterminator="\n")
