"""Backups: keys with their ledgers in one private ZIP file, and putting them back."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from ward_plugins.errors import WardError
from ward_plugins.files import new_private_file
from ward_plugins.owner.keys import Key, NotAKey, key_path, read_key, save_key
from ward_plugins.owner.ledger.database import Ledger, NotALedger
from ward_plugins.owner.ledger.merging import check_mergeable, merge_ledger
from ward_plugins.owner.opening import MOVED, follow_move, home_ledger_path, open_ledger

VERSION = 1
_MANIFEST = "ward-backup.json"
_DAMAGE = (
    NotAKey,
    NotALedger,
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    TypeError,
    ValueError,
)

Saved = tuple[Key, Path | None]
"""A key, and a copy of its ledger if there is one."""


def write_backup(path: Path, keys: Sequence[Key], named: Path | None = None) -> list[Key]:
    """Back up each key with its own ledger, and with `named` if that is the key's too.

    Returns the keys whose ledger is missing, which are saved without one.
    """
    if named and _owner_of(named) not in [key.fingerprint for key in keys]:
        raise WardError(f"{named} belongs to none of these keys. Check --ledger and WARD_LEDGER.")
    try:
        with (
            new_private_file(path) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive,
            TemporaryDirectory() as folder,
        ):
            manifest = {"version": VERSION, "keys": [key.export() for key in keys]}
            archive.writestr(_MANIFEST, json.dumps(manifest, indent=2))
            incomplete = []
            for number, key in enumerate(keys):
                copy = Path(folder) / f"{number}.sqlite"
                if _copy_ledgers(key, named, copy):
                    archive.write(copy, copy.name)
                else:
                    incomplete.append(key)
    except FileExistsError:
        raise WardError(
            f"{path} exists, and backups are never overwritten. Use another name."
        ) from None
    return incomplete


def _owner_of(path: Path) -> str | None:
    with Ledger(path) as ledger:
        return ledger.fact("key")


def _copy_ledgers(key: Key, named: Path | None, copy: Path) -> bool:
    places = [follow_move(key, place) for place in (named, home_ledger_path(key.name)) if place]
    for place in dict.fromkeys(place.resolve() for place in places):
        if not place.is_file() or _owner_of(place) != key.fingerprint:
            continue
        if copy.exists():
            with Ledger(copy) as both:
                merge_ledger(both, place)
        else:
            with Ledger(place) as ledger:
                ledger.check_intact()
                ledger.copy_to(copy)
    return copy.exists()


@contextmanager
def read_backup(path: Path) -> Iterator[list[Saved]]:
    """What a backup, or a file with an exported key, holds. All of it is checked first."""
    with path.open("rb") as file:
        is_archive = file.read(2) == b"PK"
    saved: list[Saved]
    with TemporaryDirectory() as folder:
        try:
            saved = _unpack(path, Path(folder)) if is_archive else [(read_key(path), None)]
        except _DAMAGE:
            saved = []
        if not saved:
            raise WardError(
                f"{path} is damaged, or comes from neither 'ward-key backup' nor 'ward-key export'"
                ". Try another copy. To add a ledger file, use 'ward-key merge'."
            )
        yield saved


def _unpack(path: Path, folder: Path) -> list[Saved]:
    saved: list[Saved] = []
    with zipfile.ZipFile(path) as archive:
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["version"] > VERSION:
            raise WardError(f"{path} was written by a newer ward-plugins. Upgrade to read it.")
        for number, line in enumerate(manifest["keys"]):
            key, copy = Key.parse(str(line), str(path)), folder / f"{number}.sqlite"
            if copy.name in archive.namelist():
                with archive.open(copy.name) as packed, copy.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
                with Ledger(copy) as ledger:
                    check_mergeable(ledger, key.fingerprint)
            saved.append((key, copy if copy.exists() else None))
    return saved


def restore(key: Key, copy: Path | None, named: Path | None = None) -> Iterator[str]:
    """Put back a key and its ledger, saying what was done. Nothing is overwritten."""
    key_file, home = key_path(key.name), home_ledger_path(key.name)
    owners = set()
    with suppress(NotAKey, FileNotFoundError):
        owners.add(read_key(key_file).fingerprint)
    with suppress(NotALedger):
        owners.add(str(_owner_of(home)) if home.is_file() else key.fingerprint)
    if owners - {key.fingerprint}:
        raise WardError(
            f"The name {key.name!r} is taken by another key, which is never overwritten. "
            f"Restore this one with '--key {key.name} --as NEW_NAME'."
        )
    try:
        read_key(key_file)
    except (NotAKey, FileNotFoundError):
        yield from _set_aside(key_file)
        save_key(key)
        yield f"Restored key {key.name!r} ({key.fingerprint})."
    else:
        yield f"Key {key.name!r} ({key.fingerprint}) is already here."
    if copy:
        yield from _restore_ledger(key, copy, named)


def _restore_ledger(key: Key, copy: Path, named: Path | None) -> Iterator[str]:
    home = home_ledger_path(key.name)
    yield from _set_aside_if_damaged(named or home)
    place = follow_move(key, named or home)
    if not named and place != home and not place.parent.is_dir():
        # It was moved to a folder that this machine lacks.
        with Ledger(place := home) as own, own.writing():
            merge_ledger(own, copy)
            own.sql.execute("DELETE FROM facts WHERE name = ?", [MOVED])
        yield f"Restored its ledger to {place}."
        return
    if place != (named or home):
        yield from _set_aside_if_damaged(place)
    if place.exists():
        with open_ledger(key, place) as ledger:
            yield f"Merged its ledger into {place}: {merge_ledger(ledger, copy)} new records."
        return
    # SQLite would play a dead ledger's journal back into the restored one.
    yield from _set_aside(place.with_name(f"{place.name}-journal"))
    with Ledger(copy) as saved:
        saved.copy_to(place)
    with open_ledger(key, place) as ledger:
        yield f"Restored its ledger to {place}: {len(ledger)} records."


def _set_aside_if_damaged(path: Path) -> Iterator[str]:
    if path.is_file():
        try:
            with Ledger(path) as ledger:
                ledger.check_intact()
        except NotALedger:
            yield from _set_aside(path)


def _set_aside(path: Path) -> Iterator[str]:
    if path.exists():
        names = (path.with_name(f"{path.name}.damaged-{number}") for number in count(1))
        kept = path.rename(next(name for name in names if not name.exists()))
        yield f"{path} was unreadable, and is kept as {kept.name}."
