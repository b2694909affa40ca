"""What a sampler did, as counts on a coarse grid, so that the report can draw it without holding any record."""

import numpy as np
import pandas as pd

from nodes.base import Resampling, Synthetic
from nodes.stats.distance import DistanceSpace
from nodes.stats.draws import subsample
from nodes.table import Table

CELLS = 24
DRAWN = 600  # rows that stand for each kind of each class


def picture(train: Table, state: Resampling) -> pd.DataFrame:
    """Rows by cell (x and y, over the first two principal components), class and kind, estimated from a sample."""
    sample = train.take(subsample(np.flatnonzero(train.real), 2 * DRAWN))
    space = DistanceSpace.of(sample)
    if not space.width:
        return pd.DataFrame()
    cloud = space.points(sample)
    axes = _widest(cloud - cloud.mean(axis=0))
    low, high = np.quantile(cloud @ axes, [0.005, 0.995], axis=0)

    new = state.get("synthetic", Synthetic(like=np.arange(0), values={}))
    before, after = train.frequency, state["frequency"]
    kept = np.minimum(before, after)
    kinds = {"kept": kept * train.real, "copied": after - kept, "synthetic": kept * ~train.real}
    kinds["removed"] = before - kept
    parts = [_drawn(train.y, counts).assign(kind=kind) for kind, counts in kinds.items() if counts.any()]
    old = sum(map(len, parts))
    drawn = pd.concat([*parts, _drawn(train.y[new["like"]], np.ones(len(new["like"]))).assign(kind="synthetic")])
    rows, made = drawn["row"].to_numpy()[:old], drawn["row"].to_numpy()[old:]
    values = {name: each[made] for name, each in new["values"].items()}
    chosen = np.append(rows, len(train) + np.arange(len(made)))
    data = train.data.extended(new["like"][made], values).take(chosen)
    shown = train.take(np.append(rows, new["like"][made])).replace(data=data)
    cells = ((space.points(shown) @ axes - low) / np.where(high > low, high - low, 1) * CELLS).clip(0, CELLS - 1)
    drawn = drawn.assign(x=cells[:, 0].astype(int), y=cells[:, 1].astype(int))
    counts = drawn.groupby(["x", "y", "level", "kind"], as_index=False)["rows"].sum()
    return counts.assign(level=np.array(train.target.levels)[counts["level"]], rows=counts["rows"].round().astype(int))


def _widest(centred: np.ndarray) -> np.ndarray:
    """The first two principal axes, by power iteration, whose cost stays in proportion to the number of columns."""
    axes = np.random.default_rng(0).normal(size=(centred.shape[1], 2))
    for _ in range(20):
        axes = np.linalg.qr(centred.T @ (centred @ axes)).Q
    return np.pad(axes, ((0, 0), (0, 2 - axes.shape[1])))


def _drawn(y: np.ndarray, counts: np.ndarray) -> pd.DataFrame:
    """A few rows of each class, and how many rows each stands for."""
    present = np.flatnonzero(counts)
    totals = np.bincount(y[present], counts[present])
    rows = np.concatenate([present[:0], *(subsample(present[y[present] == c], DRAWN) for c in np.flatnonzero(totals))])
    share = counts[rows] / np.bincount(y[rows], counts[rows])[y[rows]]
    return pd.DataFrame({"row": rows, "level": y[rows], "rows": share * totals[y[rows]]})
