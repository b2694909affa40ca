"""A frame in each format that a source reads, as its usual writer saves it."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import pyreadstat


def on_the_clock(frame):
    """For a format with no time zones."""
    zoned = frame.select_dtypes("datetimetz")
    return frame.assign(**{name: zoned[name].dt.tz_localize(None) for name in zoned})


def statistical(frame):
    """These formats hold booleans as 0 and 1."""
    return on_the_clock(frame).astype(dict.fromkeys(frame.select_dtypes(["bool", "boolean"]), float))


def to_sqlite(frame, path):
    with closing(sqlite3.connect(path)) as connection:
        frame.to_sql("loans", connection, index=False)


def to_json(frame, path):
    records = frame.astype(object).where(frame.notna(), None).to_dict("records")
    path.write_text("".join(json.dumps(record, default=str, ensure_ascii=False) + "\n" for record in records), "utf-8")


def to_arff(frame, path):
    numeric = {name: frame[name].dtype.kind in "if" for name in frame}
    lines = ["% Simulated", "@relation loans"]
    lines += [f"@attribute '{name}' {'numeric' if numeric[name] else 'string'}" for name in frame]
    rows = frame.astype(object).itertuples(index=False)
    cells = ([("?" if pd.isna(x) else repr(x if type(x) in (int, float) else str(x))) for x in row] for row in rows)
    path.write_text("\n".join([*lines, "@data", *map(",".join, cells)]), "utf-8")


def to_folder(frame, path):
    path.mkdir()
    for number, start in enumerate(range(0, len(frame), len(frame) // 2 + 1)):
        frame[start : start + len(frame) // 2 + 1].to_parquet(path / f"part-{number}.parquet", index=False)
    (path / "_SUCCESS").touch()


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "txt": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=",", encoding="cp949"),
    "zip": lambda frame, path: frame.to_csv(path, index=False),
    "bz2": lambda frame, path: frame.to_csv(path, index=False, compression={"method": "bz2", "compresslevel": 3}),
    "xlsx": lambda frame, path: on_the_clock(frame).to_excel(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "feather": lambda frame, path: frame.to_feather(path),
    "xpt": lambda frame, path: pyreadstat.write_xport(statistical(frame), path),
    "sav": lambda frame, path: pyreadstat.write_sav(statistical(frame), path),
    "dta": lambda frame, path: pyreadstat.write_dta(statistical(frame), path),
    "db": to_sqlite,
    "jsonl": to_json,
    "arff": to_arff,
    "folder": to_folder,
}
