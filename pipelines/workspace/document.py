"""A flow's file while it is being edited."""

from pathlib import Path

from nodes.faults import Fault
from nodes.labels import numbered
from pipelines.flow.reader import MOST_BYTES, flow_text
from pipelines.output_files import write_text

MOST_UNDONE = 500


class ChangedOnDisk(Fault):
    """Another program has changed the file since it was read."""


class Document:
    """The text, with its history. Its lines end in \\n here, and in the file as they did."""

    def __init__(self, path: Path) -> None:
        self.path, self.stored = path, flow_text(path)  # what the file held when it was last read or written
        self.text = _unix(self.stored)
        self.earlier, self.later = list[str](), list[str]()
        self._last_edit: object = None

    @property
    def unsaved(self) -> bool:
        """Whether it has edits that the file lacks."""
        return self.text != _unix(self.stored)

    @property
    def changed_on_disk(self) -> bool:
        """Whether another program has changed the file. One that has been removed can simply be written again."""
        return self.path.exists() and flow_text(self.path) != self.stored

    def edit(self, text: str, field: object = None) -> None:
        """Take a new text. Edits in a row to one field are undone as one."""
        if len(text.encode()) > MOST_BYTES:
            raise Fault(f"a flow may hold {MOST_BYTES // 2**20} MB at most.")
        if text != self.text:
            if field is None or field != self._last_edit:
                self.earlier = [*self.earlier[-MOST_UNDONE:], self.text]
            self.text, self.later, self._last_edit = text, [], field

    def undo(self) -> None:
        """Go back one edit."""
        self._step(self.earlier, self.later)

    def redo(self) -> None:
        """Go forward one."""
        self._step(self.later, self.earlier)

    def _step(self, source: list[str], keep: list[str]) -> None:
        if source:
            keep.append(self.text)
            self.text, self._last_edit = source.pop(), None

    def reload(self) -> None:
        """Take what the file now holds. That can be undone."""
        self.stored = flow_text(self.path)
        self.edit(_unix(self.stored))

    def save(self) -> None:
        """Write the file whole, if there is anything to write."""
        if self.changed_on_disk:
            raise ChangedOnDisk(f"{self.path.name} was changed by another program, so it is not overwritten.")
        if self.unsaved or not self.path.exists():
            self._write(self.path)

    def save_copy(self) -> None:
        """Write it beside the file under a free name, and go on editing that copy."""
        self._write(free_name(self.path))

    def _write(self, path: Path) -> None:
        text = self.text.replace("\n", "\r\n") if "\r\n" in self.stored else self.text
        write_text(text, path, force=True)
        self.path, self.stored, self._last_edit = path, text, None


def free_name(path: Path) -> Path:
    """This path if nothing is there, and otherwise the first free one of name_2, name_3 and so on."""
    names = map(path.with_stem, numbered(path.stem))
    return next(name for name in names if not name.exists(follow_symlinks=False))


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n")
