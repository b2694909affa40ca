"""Results of earlier work, keyed by content, in the user's own cache folder.

Entries are pickles, which this user's own runs wrote. Nothing that is handed on, in results or models, is one.
"""

import hashlib
import json
import os
import pickle
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import platformdirs

from nodes.faults import Fault
from nodes.paths import files_at

ROOT = Path(__file__).resolve().parents[2]
DEFAULT_MEGABYTES = 2048
LIBRARIES = (
    "charset-normalizer duckdb imbalanced-learn lightgbm numpy pandas plotly pyarrow pydantic pyreadstat "
    "python-calamine scikit-learn scipy xgboost xgboost-cpu"
)


def digest(*parts: Any) -> str:
    """Of plain values and arrays."""
    text = json.dumps(parts, default=lambda array: hashlib.sha256(array).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()


def unrepeatable() -> str:
    """A key for work on what cannot be seen to change: a database, or outside code."""
    return os.urandom(32).hex()


def file_digest(path: str | Path) -> str:
    """A file's SHA-256. That of a folder or a pattern covers its files' names and contents."""
    if not Path(path).is_file():
        return digest([(str(each), file_digest(each)) for each in files_at(path)])
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def versions() -> dict[str, str]:
    """Of the libraries that results depend on, and a digest of minerflow's own code."""
    files = sorted(path for package in ("nodes", "pipelines") for path in (ROOT / package).rglob("*.*"))
    code = [file_digest(path) for path in files if path.suffix in (".py", ".html", ".css", ".js", ".toml")]
    found = {"minerflow code": digest(code)[:16]}
    for name in ["minerflow", *LIBRARIES.split()]:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


class Cache:
    """Safe under two runs at once and under a kill: an entry appears whole or not at all. A fault in it is a miss."""

    def __init__(self, enabled: bool = True) -> None:
        self.enabled = enabled
        self.folder = Path(os.environ.get("MINERFLOW_CACHE") or platformdirs.user_cache_dir("minerflow", False))
        size = os.environ.get("MINERFLOW_CACHE_MB") or str(DEFAULT_MEGABYTES)
        if not size.isdecimal():
            raise Fault(f'MINERFLOW_CACHE_MB is "{size}". Set it to a whole number of megabytes.')
        self.limit, self._unswept = int(size) * 2**20, 0

    def get(self, key: str) -> Any:
        """The value kept under a key, or None."""
        if not self.enabled:
            return None
        path = self._path(key)
        try:
            with path.open("rb") as file:
                value = pickle.load(file)
            path.touch()
        except Exception:
            return None
        return value

    def put(self, key: str, value: Any) -> None:
        """Keep a value, and make room now and then."""
        if not self.enabled:
            return
        path = self._path(key)
        partial = path.with_stem(unrepeatable())
        try:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            with partial.open("wb") as file:
                pickle.dump(value, file, protocol=5)
                self._unswept += file.tell()
            partial.replace(path)
        except OSError:
            with suppress(OSError):
                partial.unlink()
        if self._unswept > self.limit / 20:
            self.sweep()

    def sweep(self, limit: int | None = None) -> int:
        """Drop the entries that were used longest ago until the rest fit. Gives the bytes freed."""
        if not self.enabled:
            return 0
        entries, freed, self._unswept = [], 0, 0
        for path in self.folder.glob("?" * 64 + ".entry"):
            with suppress(OSError):
                entries.append((path.stat().st_mtime_ns, path.stat().st_size, path))
        excess = sum(size for _, size, _ in entries) - (self.limit if limit is None else limit)
        for _, size, path in sorted(entries):
            if freed < excess or limit == 0:
                with suppress(OSError):
                    path.unlink()
                    freed += size
        return freed

    def _path(self, key: str) -> Path:
        return self.folder / f"{digest(key, versions())}.entry"
