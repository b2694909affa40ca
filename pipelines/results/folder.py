"""A results folder: filled all at once or not at all, and never at the cost of a file that no run wrote."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nodes.faults import Fault
from pipelines.results.results import RECORD, Results

ALWAYS = (RECORD, "report.html", "results.xlsx", "counts.csv")


def check_free(folder: Path, names: Collection[str] = ALWAYS, inputs: Collection[str] = ()) -> None:
    """Refuse a folder where these results would replace a file that no run wrote, or one that this run reads."""
    if blocked := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise Fault(f'"{blocked}" is a file, so it cannot hold results. Name a folder with --out.')
    written = _written(folder)
    for name in names:
        if (folder / name).exists() and (name not in written or _is_among(folder / name, inputs)):
            raise Fault(f'the results would replace "{folder / name}". Move it, or name another folder with --out.')


@contextmanager
def filling(folder: Path, inputs: Collection[str]) -> Iterator[Path]:
    """An empty folder to write in. If all goes well, its files then take the place of the last run's."""
    # Not by tempfile: on Windows, files from its folders stay readable by their owner alone wherever they are moved.
    scratch = folder / f".partial-{os.urandom(4).hex()}"
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir(parents=True)
        yield new
        check_free(folder, sizes(new), inputs)
        _swap(folder, new, old, inputs)
    except OSError as error:
        raise Fault(
            f'cannot write the results in "{folder}": {error.strerror} ({Path(error.filename or "").name}). '
            "Close any that are open in another program, or name another folder with --out."
        ) from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def sizes(folder: Path) -> dict[str, int]:
    """Each file under a folder, with its size in bytes."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}


def _is_among(path: Path, inputs: Collection[str]) -> bool:
    return any(path.resolve() == Path(each).resolve() for each in inputs)


def _written(folder: Path) -> dict[str, int]:
    """The files that the last run says it wrote here, and their sizes."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        files = Results(folder).record["files"].items()
        return {RECORD: -1} | {
            name: size for name, size in files if folder.resolve() in (folder / name).resolve().parents
        }
    return {}


def _swap(folder: Path, new: Path, old: Path, inputs: Collection[str]) -> None:
    fresh = sizes(new)
    stale = [
        name
        for name, size in _written(folder).items()
        if (path := folder / name).is_file()
        and (name in fresh or (path.stat().st_size == size and not _is_among(path, inputs)))
    ]
    moves = [(folder / name, old / name) for name in stale] + [(new / name, folder / name) for name in fresh]
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if target.exists() and not source.exists():
                shutil.move(target, source)
        raise
