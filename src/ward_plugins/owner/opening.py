"""A key and its ledger, which are only useful together."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from ward_plugins.core.scheme import Scheme
from ward_plugins.errors import WardError
from ward_plugins.files import ward_home
from ward_plugins.owner.keys import Key, key_path, save_key
from ward_plugins.owner.ledger.database import Ledger

PathLike = str | os.PathLike[str]

MOVED = "moved to"
"""The one fact that is about this machine, and so is never merged."""


def new_key(name: str) -> Key:
    """Make a random key and its empty ledger in WARD_HOME. Nothing is ever overwritten.

    Args:
        name: Up to 64 letters, digits, dots, hyphens and underscores.
    """
    key = Key.generate(name)
    if home_ledger_path(name).exists() and not key_path(name).exists():
        raise WardError(
            f"{home_ledger_path(name)} belongs to an earlier key of this name. Bring that key "
            "back with 'ward-key restore', or use another name."
        )
    save_key(key)
    Ledger.create(home_ledger_path(name), key.fingerprint)
    return key


def home_ledger_path(name: str) -> Path:
    return ward_home() / "ledgers" / f"{name}.sqlite"


def named_ledger(ledger: PathLike | None = None) -> Path | None:
    """The ledger that was named, else WARD_LEDGER."""
    named = ledger or os.environ.get("WARD_LEDGER")
    return Path(named).expanduser() if named else None


def ledger_path(key: Key, ledger: PathLike | None = None) -> Path:
    """The ledger that was named, else WARD_LEDGER, else the key's own."""
    return follow_move(key, named_ledger(ledger) or home_ledger_path(key.name))


def follow_move(key: Key, path: Path) -> Path:
    """A ledger that was moved leaves an empty one behind, which must never be used instead."""
    if path.is_file():
        with Ledger(path) as own:
            if own.fact("key") == key.fingerprint and (moved := own.fact(MOVED)):
                return Path(moved)
    return path


def open_ledger(key: Key, ledger: PathLike | None = None) -> Ledger:
    """Open a key's ledger. A missing one is an error, unless the key has never marked anything."""
    path = ledger_path(key, ledger)
    # A ledger that was named works even if WARD_HOME is read-only or damaged.
    with suppress(sqlite3.Error, WardError):
        _forward_unused_ledger(key, path)
    if not path.is_file():
        raise WardError(
            f"The ledger of key {key.name!r} is missing: there is no file {path}. Without it, "
            "published text cannot be audited and would be marked anew. Name it with --ledger or "
            "WARD_LEDGER, or bring it back with 'ward-key restore'. If this key has never marked "
            "anything, start one with 'ward-key new-ledger'."
        )
    opened = Ledger(path)
    if opened.fact("key") != key.fingerprint:
        with opened:
            raise WardError(
                f"{path} belongs to the key with fingerprint {opened.fact('key')}, not to "
                f"{key.name!r} ({key.fingerprint}). Use the key and ledger that belong together."
            )
    return opened


def new_ledger(key: Key, ledger: PathLike | None = None) -> Path:
    """Start an empty ledger, on the owner's word that the key has marked nothing."""
    path = ledger_path(key, ledger)
    try:
        Ledger.create(path, key.fingerprint)
    except FileExistsError:
        raise WardError(
            f"{path} exists, and ledgers are never overwritten. Use it, or name another file "
            "with --ledger."
        ) from None
    with open_ledger(key, path):
        return path


def _forward_unused_ledger(key: Key, path: Path) -> None:
    """Point the empty ledger of a new key at the one in use, starting that if need be.

    Otherwise leaving out --ledger once would start afresh, and the mark of a single article is
    often too faint to show that it is no original.
    """
    home = home_ledger_path(key.name)
    if not home.is_file() or home.resolve() == path.resolve():
        return
    with Ledger(home) as own:
        if ((moved := own.fact(MOVED)) and Path(moved).is_file()) or not _is_unused(own, key):
            return
        with own.writing():
            if not _is_unused(own, key):
                return
            if not own.fact(MOVED) and not path.exists():
                with suppress(FileExistsError):
                    Ledger.create(path, key.fingerprint)
            with Ledger(path) as real:
                if real.fact("key") == key.fingerprint:
                    own.set_fact(MOVED, str(path.resolve()))


def _is_unused(ledger: Ledger, key: Key) -> bool:
    # A marker notes its scheme before its first record.
    used = ledger.sql.execute(
        "SELECT 1 FROM records UNION ALL SELECT 1 FROM schemes UNION ALL SELECT 1 FROM audits "
        "UNION ALL SELECT 1 FROM facts WHERE name NOT IN ('key', ?) LIMIT 1",
        [MOVED],
    ).fetchall()
    return not used and ledger.fact("key") == key.fingerprint


def schemes_in_use(key: Key, ledger: PathLike | None = None) -> list[Scheme]:
    """The default scheme, and every other that the key's ledger has seen, if it is at hand."""
    schemes = [Scheme()]
    if ledger or ledger_path(key).exists():
        with open_ledger(key, ledger) as opened:
            schemes += opened.schemes()
    return list({scheme.label: scheme for scheme in schemes}.values())
