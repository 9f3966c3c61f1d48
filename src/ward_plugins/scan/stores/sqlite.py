"""Query someone else's SQLite file without changing a byte beside it."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ward_plugins.errors import WardError

BUSY_SECONDS = 60  # how long a page waits for a writer that starts during the pass


def side_files(path: Path) -> list[Path]:
    return [path.with_name(path.name + suffix) for suffix in ("-wal", "-journal", "-shm")]


class Database:
    """Read in place where that is harmless, and otherwise from a temporary copy.

    Even a read-only connection writes the side files of a write-ahead log, and it can neither
    pass an exclusive lock nor roll back a journal left by a crash. `immutable=1` would avoid
    all that only by missing the rows in the log.
    """

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._copy: TemporaryDirectory[str] | None = None
        self._copied_state: object = None

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        with closing(self._in_place() or self._from_copy()) as connection:
            yield connection

    def _in_place(self) -> sqlite3.Connection | None:
        with self._path.open("rb") as file:
            if file.read(19)[18:] == b"\x02":  # the header's mark of a write-ahead log
                return None
        uri = f"{self._path.as_uri()}?mode=ro"
        connection = sqlite3.connect(uri, uri=True, timeout=0.2, check_same_thread=False)
        try:
            connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
        except sqlite3.OperationalError:
            connection.close()
            return None
        connection.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
        return connection

    def _from_copy(self) -> sqlite3.Connection:
        for _ in range(4):
            state = self._state()
            if self._copy is not None and state == self._copied_state:
                return sqlite3.connect(
                    Path(self._copy.name, self._path.name), check_same_thread=False
                )
            self._copy, self._copied_state = TemporaryDirectory(prefix="ward-"), state
            for file in state:
                shutil.copyfile(file, Path(self._copy.name, file.name))
        raise WardError(f"{self._path} keeps changing. Scan it again when writing has stopped.")

    def _state(self) -> dict[Path, tuple[int, int]]:
        files = [self._path, *side_files(self._path)[:2]]
        stats = {file: file.stat() for file in files if file.exists()}
        return {file: (stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()}
