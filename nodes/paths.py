"""The files that a path stands for: one file, the tables in a folder, or those that match a pattern."""

from pathlib import Path

from nodes.faults import Fault, listed, unknown

TABLES = "csv tsv txt dat xlsx xlsm xlsb xls ods parquet pq feather arrow jsonl ndjson json arff sas7bdat xpt sav dta"
COMPRESSED = "gz bz2 xz zip"
IGNORED = (".", "_", "~$")  # hidden files, Spark's markers, and Excel's locks


def files_at(path: str | Path) -> list[Path]:
    """In the order of their names. There is at least one, or else a Fault."""
    path = Path(path)
    if path.is_file():
        return [path]
    if path.is_dir():
        return _tables_in(path)
    folder = next(parent for parent in [*path.parents, Path()] if parent.is_dir())
    if set("*?[") & set(pattern := str(path.relative_to(folder))):
        if found := sorted(
            each for each in folder.glob(pattern) if each.is_file() and not each.name.startswith(IGNORED)
        ):
            return found
        raise Fault(f'no file matches "{path}".', "path")
    if folder != path.parent:
        raise Fault(f'there is no file "{path}". In a flow, a path starts from the flow\'s folder.', "path")
    raise Fault(f"in {folder}, {unknown('file', path.name, sorted(each.name for each in folder.iterdir()))}", "path")


def _tables_in(folder: Path) -> list[Path]:
    found = sorted(path for path in _walk(folder) if _kind(path) in TABLES.split())
    if not found:
        raise Fault(
            f'the folder "{folder}" holds no table. Name a file, or a pattern such as {folder}/*/*.csv.', "path"
        )
    if len(kinds := sorted({_kind(path) for path in found})) > 1:
        raise Fault(
            f'the folder "{folder}" holds files of several kinds: {listed(kinds)}. Name a file, or a pattern such as '
            f"{folder}/*.{kinds[0]}.",
            "path",
        )
    return found


def _walk(folder: Path) -> list[Path]:
    """Its files, and those in folders named like `year=2024`."""
    entries = [each for each in folder.iterdir() if not each.name.startswith(IGNORED)]
    return [
        path for each in entries for path in ([each] if each.is_file() else _walk(each) if "=" in each.name else [])
    ]


def _kind(path: Path) -> str:
    return next((word for word in reversed(path.name.lower().split(".")[1:]) if word not in COMPRESSED.split()), "")
