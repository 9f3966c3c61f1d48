"""Where state lives, and writing files so that nothing is half written or lost."""

import os
import re
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_data_path

from ward_plugins.errors import WardError

_HEAD_BYTES = 4096
# Told by content, since they can be stored anywhere and under any name.
_IRREPLACEABLE = {
    "a key": rb"ward-key-v\d+:[\w.-]+:[0-9a-f]{64}",
    "a ledger": rb"\ASQLite format 3.{53}Ward",
    "a backup": rb"\APK\x03\x04.{26}ward-backup\.json",
    "an audit's evidence": rb'"format":\s*"ward-evidence"',
}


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


@contextmanager
def replacing(path: Path, *, mode: int = 0o666) -> Iterator[Path]:
    """Yield an empty draft that takes the place of `path` in one step, if no error is raised."""
    draft = path.with_name(f".ward-{secrets.token_hex(8)}.tmp")
    draft.touch(mode=mode, exist_ok=False)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Path, content: str | bytes, *, inputs: Iterable[Path] = ()) -> None:
    """Write a file that the user named. Every command and every `save` goes through here."""
    check_output(path, inputs=inputs)
    with replacing(path) as draft:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)


def check_output(path: Path, *, inputs: Iterable[Path] = ()) -> None:
    """Raise if writing to `path` would destroy a key, a ledger, evidence or an input."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    # Without its zero bytes, text that PowerShell saved as UTF-16 reads as ASCII.
    heads = (head, head.replace(b"\0", b""))
    for kind, signature in _IRREPLACEABLE.items():
        if any(re.search(signature, each, re.DOTALL) for each in heads):
            raise WardError(f"{path} holds {kind}, which is never replaced. Name another file.")
    for given in inputs:
        inside = given.is_dir() and path.resolve().is_relative_to(given.resolve())
        if inside or (given.exists() and path.samefile(given)):
            raise WardError(f"{path} is an input, which is never replaced. Name another file.")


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
