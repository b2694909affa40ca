"""Reading a scorecard as a person would."""

import pandas as pd


def holds(label, value):
    """Whether a bin's label, as a person would read it, names a value."""
    if pd.isna(value):
        return "(missing)" in label
    if isinstance(value, str):
        return value in label.split(", ")
    match label.split(", ")[0].split():
        case [code, "(code)"] | [code] if code != "(missing)":
            return value == float(code)
        case [low, "to", high]:
            return float(low) <= value <= float(high)
        case [">", low, "and", "<=", high]:
            return float(low) < value <= float(high)
        case [sign, edge]:
            return (value > float(edge)) == (sign == ">")
    return False


def points_by_hand(card, rows):
    """A code's bin comes after the range that would hold the code, and is the one that counts."""

    def points(bins, value):
        return [float(p) for label, p in zip(bins.bin, bins.points, strict=True) if holds(label, value)][-1]

    return sum(rows[name].map(lambda value, bins=bins: points(bins, value)) for name, bins in card.groupby("input"))
