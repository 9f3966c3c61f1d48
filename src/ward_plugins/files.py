"""Where state lives, and writing files so that nothing is half written or lost."""

import os
import re
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import file_digest
from pathlib import Path

from platformdirs import user_data_path

from ward_plugins.errors import WardError

_HEAD_BYTES = 1 << 16
# Told by content, since they can be stored anywhere and under any name.
_IRREPLACEABLE = {
    "a key": rb"ward-key-v\d+:[\w.-]+:[0-9a-f]{64}",
    "a ledger": rb"\ASQLite format 3\0.{52}Ward",
    "a backup": rb"\APK\x03\x04.{26}ward-backup\.json",
    "an audit's evidence": rb'\A\W{0,8}\{\s*(?:".*?)?"format":\s*"ward-evidence"',
    "a review sheet": rb"\A\W*document\W+before\W+original\W+option\W+after\W+strike\W",
}
_SQLITE_COMPANION = re.compile(r"-(?:wal|shm|journal)\Z")
# Reports, notices and catalogues, which a later run may write again wherever they lie.
_EARLIER_OUTPUT = re.compile(
    rb"""\A\W{0,8}(?: format":\s*")?ward-(?:scan-report|notice|catalogue)
       | \A[^\n]{0,200}\bchunk_ids\W+log10_p\b
       | (?m:^(?:No|[\d,]+)[ ]findings?[ ]in[ ][\d,]+[ ]chunks?[ ]\()""",
    re.VERBOSE,
)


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
    """Yield an empty draft that takes the place of `path` in one step, if no error is raised.

    A file that would not change is left untouched, so that tools which watch times skip it.
    """
    draft = path.with_name(f".ward-{secrets.token_hex(8)}.tmp")
    draft.touch(mode=mode, exist_ok=False)
    try:
        yield draft
        if not _are_alike(draft, path):
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_output(path: Path, content: str | bytes, *, inputs: Iterable[Path] = ()) -> None:
    """Write a file that the user named. Every command and every `save` goes through here."""
    check_output(path, inputs=inputs)
    data = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        if path.exists() and not path.is_file():  # Such as /dev/stdout, or a named pipe.
            path.write_bytes(data)
            return
        real = path.resolve()
        with replacing(real, mode=0o600 if real.exists() else 0o666) as draft:
            draft.write_bytes(data)
            if real.exists():
                shutil.copymode(real, draft)
    except OSError as error:
        # Its own message would name the draft.
        raise type(error)(error.errno, error.strerror, str(path)) from None


def check_output(path: Path, *, inputs: Iterable[Path] = ()) -> None:
    """Raise if writing to `path` would destroy a key, a ledger, evidence or an input.

    Every file in an input folder is an input, except an earlier report, notice or catalogue.
    """
    if kind := irreplaceable(path):
        raise WardError(f"{path} holds {kind}, which is never replaced. Name another file.")
    if not path.is_file():
        return
    for given in inputs:
        if given.is_dir():
            inside = any(folder.samefile(given) for folder in path.resolve().parents)
            is_input = inside and not _EARLIER_OUTPUT.search(_head(path))
        else:
            is_input = given.exists() and path.samefile(given)
        if is_input:
            raise WardError(f"{path} is an input, which is never replaced. Name another file.")


def irreplaceable(path: Path) -> str | None:
    """What the file holds, if that is a key, a ledger, a backup, evidence or a review."""
    if _SQLITE_COMPANION.search(path.name):
        database = path.parent / _SQLITE_COMPANION.sub("", path.name)
        if irreplaceable(database) == "a ledger":
            return "part of a ledger"
    if not path.is_file():
        return None
    head = _head(path)
    # Without its zero bytes, text that PowerShell saved as UTF-16 reads as ASCII.
    heads = {head, head.replace(b"\0", b"")}
    for kind, signature in _IRREPLACEABLE.items():
        if any(re.search(signature, each, re.DOTALL) for each in heads):
            return kind
    return None


def _are_alike(draft: Path, path: Path) -> bool:
    try:
        new, old = draft.lstat(), path.lstat()
        if not stat.S_ISREG(old.st_mode) or (new.st_mode, new.st_size) != (
            old.st_mode,
            old.st_size,
        ):
            return False
        with draft.open("rb") as one, path.open("rb") as other:
            return file_digest(one, "sha256").digest() == file_digest(other, "sha256").digest()
    except OSError:
        return False


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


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
