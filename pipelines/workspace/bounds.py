"""What the workspace may read and write: its folder, and what a flow named when it was opened."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from nodes.faults import Fault
from nodes.paths import files_at
from nodes.registry import TYPES, node_class
from pipelines.flow.reader import Flow, NodeFault
from pipelines.flow.variants import typed_path
from pipelines.results.results import RECORD

MOST_LISTED, MOST_FOLDERS = 500, 2000


@dataclass
class Bounds:
    """A folder, and the files and databases beyond it that are allowed."""

    folder: Path
    named: set[Path | str] = field(default_factory=set)

    def inside(self, path: Path | str) -> Path:
        """A path from the folder, provided that it does not lead out of it, by a link or otherwise."""
        if not (found := (self.folder / path).resolve()).is_relative_to(self.folder):
            raise Fault(f'"{path}" is outside the folder that the workspace was started in.')
        return found

    def allow_named(self, flow: Flow) -> None:
        """Allow what a flow names."""
        self.named.update(place for _, _, place in _places(flow))

    def faults(self, flow: Flow) -> list[NodeFault]:
        """A fault for each file or database that a flow names and may not read."""
        advice = "Name it in the flow with an editor, and start the workspace again."
        faults = []
        for node, key, place in _places(flow):
            if place not in self.named and not (isinstance(place, Path) and self._holds(place)):
                what = "a database" if isinstance(place, str) else "a file outside the folder that it was started in"
                faults.append(flow.fault(node, f"the workspace cannot add {what}. {advice}", key))
        return faults

    def _holds(self, path: Path) -> bool:
        if not path.resolve().is_relative_to(self.folder):
            return False
        with suppress(Fault):  # an absent file is for the flow's own check to report
            return all(file.resolve().is_relative_to(self.folder) for file in files_at(path))
        return True

    def files(self, suffixes: str, results: bool = False) -> list[Path]:
        """Some of the folder's files, from the folder. Hidden ones are left out, and by default runs' results."""

        def walk() -> Iterator[Path]:
            for folder, folders, names in islice(self.folder.walk(), MOST_FOLDERS):
                if "pyvenv.cfg" in names or (RECORD in names and not results):
                    folders[:], names = [], []
                folders[:] = sorted(name for name in folders if not name.startswith((".", "_")))
                for name in sorted(names):
                    if name.rpartition(".")[2].lower() in suffixes.split() and not name.startswith((".", "~$")):
                        yield folder / name

        return [path.relative_to(self.folder) for path in islice(filter(self._holds, walk()), MOST_LISTED)]


def _places(flow: Flow) -> Iterator[tuple[str, str, Path | str]]:
    """Each node and option that names a file or a database, whether it is set, varied or tuned."""
    for node, entry in flow.content["nodes"].items():
        entry = _mapping(entry)
        for options in (entry, _mapping(entry.get("vary")), _mapping(_mapping(entry.get("tune")).get("over"))):
            for key, values in options.items():
                kind = _naming_options().get(key.rpartition(".")[2])
                for value in (values if isinstance(values, list) else [values]) if kind else ():
                    if isinstance(value, str):
                        yield node, key, flow.folder / typed_path(value) if kind == "file" else value


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


@cache
def _naming_options() -> dict[str, str]:
    kinds = [each for name in TYPES for each in (node_class(name), *node_class(name).method_classes().values())]
    named = [(key, kind.declared(key)["names"]) for kind in kinds for key in kind.model_fields]
    return {key: what for key, what in named if what in ("file", "database")}
