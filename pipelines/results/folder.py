"""A results folder: filled all at once or not at all, and never at the cost of a file that the user wrote or edited."""

import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from nodes.faults import Fault
from nodes.messages import message
from nodes.paths import files_at
from pipelines.execution.cache import digest, file_digest
from pipelines.results.results import RECORD, Results
from pipelines.results.swap import SCRATCH, Move, recover, swap

ALWAYS = (RECORD, "report.html", "results.xlsx", "counts.csv")


def prepare(folder: Path, inputs: Collection[str]) -> None:
    """Before any work, refuse a folder that could not take the results."""
    if blocked := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise Fault(f'"{blocked}" is a file, so it cannot hold results. Name a folder with --out.')
    with _held(folder):
        tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.absolute().parents) if path.exists())).close()
        _check_free(folder, ALWAYS, inputs)
        for path in (folder / name for name in ALWAYS if (folder / name).exists()):
            path.rename(path)  # Windows refuses this while Excel has the file open


@contextmanager
def filling(folder: Path, inputs: Collection[str], announce: Callable[[str], None]) -> Iterator[Path]:
    """An empty folder to write in. If all goes well, its files then take the place of the last run's."""
    with _held(folder):
        # Not by tempfile: on Windows, files from its folders stay private to their owner wherever they are moved.
        new = folder / SCRATCH / "new"
        try:
            new.mkdir(parents=True)
            yield new
            fresh = sorted(sizes(new), key=lambda name: name == RECORD)
            _check_free(folder, fresh, inputs)
            leaving = list(_leaving(folder, inputs))
            swap(folder, [*leaving, *((f"{SCRATCH}/new/{name}", name) for name in fresh)])
        finally:
            shutil.rmtree(folder / SCRATCH, ignore_errors=True)
    for name, aside in leaving:
        if not aside.startswith(SCRATCH):
            announce(message(t'"{name}" had been edited, so it is kept as "{aside}"'))


def sizes(folder: Path) -> dict[str, int]:
    """Each file under a folder, with its size in bytes."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}


def digests(folder: Path) -> dict[str, str]:
    """Each file under a folder, with its SHA-256."""
    with ThreadPoolExecutor() as pool:
        return dict(zip(names := sizes(folder), pool.map(file_digest, (folder / name for name in names)), strict=True))


@contextmanager
def _held(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder, having cleared up after any that was killed in it."""
    try:
        with FileLock(
            Path(tempfile.gettempdir(), f"minerflow-{digest(str(folder.resolve()), str(Path.home()))[:32]}.lock")
        ):
            recover(folder)
            yield
    except OSError as error:
        raise Fault(
            f'cannot write the results in "{folder}": {error.strerror} ({Path(error.filename or "").name}). '
            "Close any that are open in another program, or name another folder with --out."
        ) from error


def _check_free(folder: Path, names: Collection[str], inputs: Collection[str]) -> None:
    written, read = _written(folder), _resolved(inputs)
    for name in names:
        if (folder / name).exists() and (name not in written or (folder / name).resolve() in read):
            raise Fault(f'the results would replace "{folder / name}". Move it, or name another folder with --out.')


def _resolved(inputs: Collection[str]) -> set[Path]:
    found = set[Path]()
    for each in inputs:
        with suppress(Fault):  # it has been read, and may since have been moved
            found.update(path.resolve() for path in files_at(each))
    return found


def _written(folder: Path) -> list[str]:
    """The files that the last run says it wrote here, its record first."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        names = [RECORD, *Results(folder).record["files"].keys()]
        return [name for name in names if folder.resolve() in (folder / name).resolve().parents]
    return []


def _leaving(folder: Path, inputs: Collection[str]) -> Iterator[Move]:
    """Where each of the last run's files goes: away, or to another name if it has been edited since."""
    read, last = _resolved(inputs), Results(folder)
    for name in _written(folder):
        if not (path := folder / name).is_file() or path.resolve() in read:
            continue
        if name == RECORD or _is_as_written(path, last.record["files"][name], last.record.get("digests", {}).get(name)):
            yield name, f"{SCRATCH}/old/{name}"
        else:
            names = (path.with_stem(f"{path.stem} (edited {number})") for number in count(1))
            yield name, next(aside for aside in names if not aside.exists()).relative_to(folder).as_posix()


def _is_as_written(path: Path, size: int, known: str | None) -> bool:
    return path.stat().st_size == size and known in (None, file_digest(path))
