"""Where state lives, and writing it so that a crash leaves no half-written file."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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
    draft = Path(name)
    try:
        yield draft
        os.fsync(descriptor)
        os.link(draft, path)
    finally:
        os.close(descriptor)
        draft.unlink()
