"""A key and its ledger, which are only useful together."""

import os
from contextlib import suppress
from pathlib import Path

from ward_plugins.core.scheme import Scheme
from ward_plugins.errors import WardError
from ward_plugins.store.files import ward_home
from ward_plugins.store.keys import Key, key_path, save_key
from ward_plugins.store.ledger import Ledger

PathLike = str | os.PathLike[str]


def new_key(name: str) -> Key:
    """Make a random key and its empty ledger in WARD_HOME. Nothing is ever overwritten."""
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


def ledger_path(key: Key, ledger: PathLike | None = None) -> Path:
    """The ledger that was named, else WARD_LEDGER, else the key's own."""
    if named := ledger or os.environ.get("WARD_LEDGER"):
        return Path(named).expanduser()
    home = home_ledger_path(key.name)
    if home.is_file():
        with Ledger(home) as own:
            if own.fact("key") == key.fingerprint and (moved := own.fact("moved to")):
                return Path(moved)
    return home


def open_ledger(key: Key, ledger: PathLike | None = None) -> Ledger:
    """Open a key's ledger. A missing one is an error, unless the key has never marked anything."""
    path = ledger_path(key, ledger)
    if not path.exists():
        _move_unused_ledger(key, path)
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


def _move_unused_ledger(key: Key, path: Path) -> None:
    home = home_ledger_path(key.name)
    if not home.is_file():
        return
    with Ledger(home) as own, own.writing():
        if own.fact("key") == key.fingerprint and not len(own) and not own.fact("moved to"):
            with suppress(FileExistsError):
                Ledger.create(path, key.fingerprint)
            own.set_fact("moved to", str(path.resolve()))


def schemes_in_use(key: Key, ledger: PathLike | None = None) -> list[Scheme]:
    """The default scheme, and every other that the key's ledger has seen, if it is at hand."""
    schemes = [Scheme()]
    if ledger or ledger_path(key).exists():
        with open_ledger(key, ledger) as opened:
            schemes += opened.schemes()
    return list({scheme.label: scheme for scheme in schemes}.values())
