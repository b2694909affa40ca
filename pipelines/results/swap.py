"""Moving a run's files into place, so that a kill at any step leaves the old set or the new.

The moves are written down first, and the next run finishes any that are left. Where the system can exchange two folders
in one step, a linked copy of the old set stands in while they are made, so that no set is ever seen in part.
"""

import ctypes
import json
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

Move = tuple[str, str]  # from and to, within the folder

SCRATCH = ".partial"
JOURNAL = f"{SCRATCH}/moves.json"
MOST_LINKED = 5000  # files. A folder with more is not one of results alone
HERE, EXCHANGE = -100, 2  # AT_FDCWD and RENAME_EXCHANGE, on Linux


def swap(folder: Path, moves: Sequence[Move]) -> None:
    """Make all the moves, or on an error none."""
    with _stood_in_for(folder) as real:
        (real / JOURNAL).write_text(json.dumps(moves))
        try:
            _make(real, moves)
        except BaseException:
            _make(real, [(target, source) for source, target in reversed(moves)])
            raise
        finally:
            (real / JOURNAL).unlink()


def recover(folder: Path) -> None:
    """Finish the moves of a run that was killed, and clear what it left."""
    if not folder.is_dir():
        return
    with suppress(FileNotFoundError, ValueError, TypeError):  # a journal that is cut off was never acted on
        moves = json.loads((folder / JOURNAL).read_text())
        if all(folder.resolve() in (folder / name).resolve().parents for move in moves for name in move):
            _make(folder, moves)
            (folder / JOURNAL).unlink()
    for leftover in [_beside(folder), folder / SCRATCH, *folder.glob(f"{SCRATCH}-{'[0-9a-f]' * 8}")]:
        shutil.rmtree(leftover, ignore_errors=True)


def _make(folder: Path, moves: Sequence[Move]) -> None:
    """A move that has been made already is passed over."""
    for source, target in ((folder / source, folder / target) for source, target in moves):
        if source.exists() and not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)


def _beside(folder: Path) -> Path:
    return folder.resolve().parent / f".{folder.resolve().name}{SCRATCH}"


@contextmanager
def _stood_in_for(folder: Path) -> Iterator[Path]:
    """Where the real folder is. It gets its name back, so that a terminal that stands in it is not left behind."""
    real, beside, exchanged = folder.resolve(), _beside(folder), False
    small = next(islice(real.rglob("*"), MOST_LINKED, None), None) is None
    if sys.platform in ("linux", "darwin") and small and not Path.cwd().is_relative_to(real):
        with suppress(OSError):
            shutil.copytree(real, beside, True, shutil.ignore_patterns(SCRATCH), os.link)
            exchanged = _exchange(real, beside)
    try:
        yield beside if exchanged else folder
    finally:
        if exchanged and not _exchange(real, beside):
            raise OSError(0, "the folder could not be moved back", str(beside))
        shutil.rmtree(beside, ignore_errors=True)


def _exchange(one: Path, other: Path) -> bool:
    """Exchange two folders' names in one step, if this system and this disk can."""
    system, paths = ctypes.CDLL(None), (os.fsencode(one), os.fsencode(other))
    if hasattr(system, "renameat2"):
        return not system.renameat2(HERE, paths[0], HERE, paths[1], EXCHANGE)
    return hasattr(system, "renamex_np") and not system.renamex_np(*paths, EXCHANGE)
