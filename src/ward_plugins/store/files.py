"""Where state lives, and writing it so that a crash leaves no half-written file."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_data_path


def ward_home() -> Path:
    return Path(os.environ.get("WARD_HOME") or user_data_path("ward-plugins")).expanduser()


@contextmanager
def new_private_file(path: Path) -> Iterator[Path]:
    """Yield a draft that only its owner can read, then give it the name `path`.

    Raises FileExistsError rather than replace anything, even in a race.
    """
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    # Closed at once: a later close would drop every lock that SQLite holds on the file.
    os.close(descriptor)
    draft = Path(name)
    try:
        yield draft
        _flush(draft, os.O_RDWR)
        _publish(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    with suppress(OSError):  # Not every system can flush a folder.
        _flush(path.parent, os.O_RDONLY)


def _publish(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)
    except FileExistsError:
        raise
    except OSError:
        # FAT and many network and container mounts have no hard links. Claim the name instead.
        path.touch(mode=0o600, exist_ok=False)
        draft.replace(path)


def _flush(path: Path, access: int) -> None:
    descriptor = os.open(path, access)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
