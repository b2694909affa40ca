"""Simulated tables whose truth is known.

Each has a target `y` and each row's true probability, `risk`, which must be dropped before training.
Judge a run against a large fresh table from the same function, over many seeds.
"""

import numpy as np
import pandas as pd
from scipy.special import expit


def labelled(columns, risk, rng):
    table = pd.DataFrame(columns)
    table.columns = [name if isinstance(name, str) else f"x{name}" for name in table]
    return table.assign(y=(rng.random(len(table)) < risk).astype(int), risk=risk)


def plain(rows, rng):
    """Four telling inputs and four of pure noise; about 5% events."""
    x = rng.normal(size=(rows, 8))
    return labelled(x, expit(-3.3 + x[:, :4] @ [0.6, 0.5, 0.4, 0.3]), rng)


def dormant(rows, rng):
    """35% of customers have every input 0, and hardly any events."""
    x, idle = rng.normal(size=(rows, 4)), rng.random(rows) < 0.35
    risk = np.where(idle, 0.002, expit(-2.9 + x[:, :3] @ [0.8, 0.6, 0.4]))
    x[idle] = 0
    return labelled(np.c_[x, ~idle], risk, rng)


def risk_factors(rows, rng):
    """Different people, described by eight yes/no answers."""
    x = (rng.random((rows, 8)) < [0.3, 0.25, 0.2, 0.15, 0.1, 0.1, 0.05, 0.05]).astype(int)
    return labelled(x, expit(-4 + x @ [0.9, 0.8, 1, 0.7, 1.2, 0.6, 1.4, 1]), rng)


def passengers(rows, rng):
    """Different people, in fewer than sixteen patterns."""
    deck = rng.choice(4, rows, p=[0.15, 0.13, 0.32, 0.4])
    female = rng.random(rows) < np.take([0.45, 0.37, 0.28, 0.03], deck)
    child = rng.random(rows) < np.take([0.02, 0.08, 0.11, 0], deck)
    risk = expit(np.take([-0.4, -1.4, -2.15, -1.2], deck) + 2.4 * female + 1.05 * child)
    return labelled({"deck": np.take(list("ABCD"), deck), "female": female * 1, "child": child * 1}, risk, rng)


def scripted_fraud(rows, rng):
    """Never oversampled, but 40% of the frauds come from a script and look alike."""
    size, age, online = rng.normal(size=rows), rng.normal(size=rows), rng.random(rows) < 0.3
    script = rng.random(rows) < 0.008
    columns = {
        "amount": np.where(script, 1, np.exp(3.5 + size).round(2)),
        "hour": rng.integers(0, 24, rows),
        "account_days": np.where(script, 0, np.exp(6 + age).round()),
        "online": (online | script) * 1,
    }
    return labelled(columns, np.where(script, 1, expit(-5.3 + 0.5 * size - 0.8 * age + 1.2 * online)), rng)


def monthly(rows, rng, months=24):
    """A row for each customer and month, and one outcome for each customer. New customers are the truth."""
    customers = labelled(x := rng.normal(size=(rows // months, 4)).round(3), expit(-1.7 + 0.6 * x[:, 0]), rng)
    table = customers.loc[customers.index.repeat(months)]
    table = table.assign(customer_id=table.index + 1001, month=np.arange(len(table)) % months)
    return table.assign(spend=rng.normal(size=len(table))).reset_index(drop=True)


def rate_step(rows, rng):
    """The event rate doubles 40% of the way through time `t`, and stays there."""
    x, t = rng.normal(size=(rows, 3)), np.arange(rows)
    return labelled(x, expit(-3.5 + 0.7 * x[:, 0] + 0.4 * x[:, 1] + 0.78 * (t >= 0.4 * rows)), rng).assign(t=t)


def vintages(rows, rng):
    """Three years of applications: a good year, a bad year and an ordinary one."""
    day = pd.Timestamp("2022-01-01") + pd.to_timedelta(np.sort(rng.integers(0, 1096, rows)), unit="D")
    x, year = rng.normal(size=(rows, 3)), np.take([-0.45, 0.45, 0], day.year - 2022)
    return labelled(x, expit(-2.8 + x @ [0.7, 0.4, 0.3] + year), rng).assign(applied=day)


def donors(rows, rng):
    """`gift` is known only once someone has given. Likelier donors give less."""
    x = rng.normal(size=(rows, 3))
    table = labelled(x, expit(-3 + 0.4 * x[:, 0]), rng)
    gift = np.exp(2.45 - 0.3 * x[:, 0] + 0.5 * x[:, 1] + 0.4 * rng.normal(size=rows))
    return table.assign(gift=gift.round(2)).assign(gift=lambda rows: rows.gift.where(rows.y == 1))


def rare_flags(rows, rng):
    """About 1% events; six weak numbers, and two flags in 2% of rows with an odds ratio of 7."""
    x = np.c_[rng.normal(size=(rows, 6)), rng.random((rows, 2)) < 0.02]
    return labelled(x, expit(-5.5 + x @ [0.6, 0.5, 0.4, 0.4, 0.3, 0.3, 2, 2]), rng)


def merchants(rows, rng, levels=1500):
    """A code with many levels carries most of the signal. Each merchant's effect is the same for every seed."""
    effect, share = np.random.default_rng(0).normal(size=levels), np.arange(10, levels + 10) ** -0.5
    code, x = rng.choice(levels, rows, p=share / share.sum()), rng.normal(size=(rows, 2))
    table = labelled(x, expit(-3.3 + effect[code] + 0.5 * x[:, 0]), rng)
    return table.assign(merchant=[f"M{each}" for each in code])


def patients(rows, rng, visits=6):
    """Six visits each, under a number that is not called an id."""
    return monthly(rows, rng, visits).rename(columns={"customer_id": "patient_nbr"})


def unnamed_people(rows, rng, months=12):
    """As `monthly`, but nothing in the column's name says that it is a person."""
    return monthly(rows, rng, months).rename(columns={"customer_id": "ref"})


def no_id(rows, rng, months=12):
    """As `monthly`, with the id taken out. People differ only in their measurements."""
    return monthly(rows, rng, months).drop(columns="customer_id")


def wide_dormant(rows, rng):
    """A fifth of the customers have 0 in each of ten amounts and ten counts, but have a region."""
    x, counts, idle = rng.normal(size=(rows, 10)), rng.poisson(1.5, (rows, 10)), rng.random(rows) < 0.2
    risk = np.where(idle, 0.003, expit(-3.2 + x[:, :3] @ [0.8, 0.6, 0.4] + 0.2 * counts[:, 0]))
    table = labelled(np.where(idle[:, None], 0, np.c_[np.exp(x / 2).round(3), counts]), risk, rng)
    return table.assign(region=rng.choice(list("NESW"), rows))


def survey(rows, rng):
    """Five correlated answers on a scale of four."""
    x = np.digitize(rng.normal(size=(rows, 5)) + rng.normal(size=(rows, 1)), [-1, 0.3, 1.5])
    return labelled(x, expit(-4 + x @ [0.5, 0.4, 0.3, 0.2, 0]), rng)


def group_bookings(rows, rng):
    """Different bookings with equal inputs. A few large parties all cancel, or all come."""
    parties = labelled(x := rng.normal(size=(rows, 3)), expit(-1.1 + x @ [0.8, 0.5, 0]), rng)
    large = rng.random(rows) < np.where(parties.y == 1, 0.1, 0.01)
    table = parties.loc[parties.index.repeat(np.where(large, rng.integers(4, 16, rows), 1))]
    events, others = 1.85 * table.risk, 1.085 * (1 - table.risk)  # the mean size of a party of each sort
    return table.assign(risk=events / (events + others))[:rows].reset_index(drop=True)


def case_control(rows, rng):
    """Half of the events of `plain` and a twentieth of the rest, with the weight `w`."""
    table = plain(12 * rows, rng)
    table = table[(table.y == 1) & (rng.random(len(table)) < 0.5) | (table.y == 0) & (rng.random(len(table)) < 0.05)]
    return table.assign(w=np.where(table.y == 1, 2, 20)).reset_index(drop=True)
