"""Replace a store's files together, so that a killed run leaves nothing that cannot be finished.

New files are written to DRAFT. Renaming that folder to READY is the one step that decides: before
it the old files stand, and after it the new ones are moved into place, by a later run if need be.
"""

import os
import shutil
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from ward_plugins.errors import WardError
from ward_plugins.scan.stores.base import Editor, Row
from ward_plugins.scan.stores.editing import changed_meanwhile, spliced

DRAFT, READY = ".ward-draft", ".ward-ready"


class FileEditor(Editor):
    """Edits `files`, which lie in one folder, provided that they stay as they were when opened."""

    form = "file"

    def __init__(self, *files: Path) -> None:
        self.files = files
        self._opened = self._state()

    def check(self) -> None:
        for file in self.files:
            if file.is_symlink():
                raise WardError(f"{file} is a link. Scan and edit the files where they really are.")

    @contextmanager
    def rewriting(self) -> Iterator[Path]:
        """Yield an empty folder. Its files then replace those of the same names."""
        folder = self.files[0].parent
        draft = folder / DRAFT
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        try:
            yield draft
            for file in draft.iterdir():
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
                _copy_permissions(folder / file.name, file)
            if self._state() != self._opened:
                raise changed_meanwhile(self.files[0])
            draft.rename(folder / READY)
        finally:
            _finish(folder)

    def _state(self) -> list[tuple[int, int, int]]:
        stats = [file.stat() for file in self.files if file.exists()]
        return [(stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in stats]


class LineEditor(FileEditor):
    """For a text file of records. Keeps the others byte for byte, and restores one in place."""

    encoding = "utf-8"

    @abstractmethod
    def records(self) -> Iterator[tuple[object, str]]:
        """The whole file, record by record with its line end, each with its row's handle."""

    def create(self, path: Path) -> IO[bytes]:
        return path.open("wb")

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        wanted = {row.handle for row in rows}
        for position, (handle, line) in enumerate(self.records()):
            if handle in wanted:
                yield {"position": position, "line": line}

    def delete(self, rows: Sequence[Row]) -> None:
        doomed = {row.handle for row in rows}
        self._write(line for handle, line in self.records() if handle not in doomed)

    def restore(self, saved: Sequence[Any]) -> None:
        returning = ((each["position"], each["line"]) for each in saved)
        self._write(spliced((line for _, line in self.records()), returning))

    def _write(self, lines: Iterable[str]) -> None:
        with self.rewriting() as draft, self.create(draft / self.files[0].name) as file:
            gap = ""  # after what used to be the last line
            for line in lines:
                file.write((gap + line).encode(self.encoding, "surrogateescape"))
                gap = "" if line.endswith(("\n", "\r")) else "\n"


def finish_rewrites(path: Path) -> None:
    """Clear up after a killed run on the file or folder `path`."""
    if path.is_file():
        _finish(path.parent)
    for left in list(path.rglob(".ward-*/")):
        _finish(left.parent)


def _finish(folder: Path) -> None:
    shutil.rmtree(folder / DRAFT, ignore_errors=True)
    if (ready := folder / READY).is_dir() and not ready.is_symlink():
        for file in sorted(ready.iterdir()):
            file.replace(folder / file.name)
        ready.rmdir()


def _copy_permissions(old: Path, new: Path) -> None:
    stat = old.stat()
    with suppress(AttributeError, PermissionError):  # Windows has no owners, and only root may
        os.chown(new, stat.st_uid, stat.st_gid)
    shutil.copymode(old, new)
