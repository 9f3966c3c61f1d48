"""ward-key: keys, their ledgers, and backups of both."""

import os
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from ward_plugins.cli.catalogue import catalogue
from ward_plugins.cli.commit import commit
from ward_plugins.cli.common import KeyOption, LedgerOption, new_app, run
from ward_plugins.cli.notice import notice
from ward_plugins.errors import WardError
from ward_plugins.files import ward_home
from ward_plugins.owner import backup as backups
from ward_plugins.owner import opening as owner
from ward_plugins.owner.keys import Key, environment_key, key_names, key_path, load_key, read_key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.merging import check_mergeable, merge_ledger
from ward_plugins.owner.stamps import check_stamp, write_stamp

app = new_app()

OptionalName = Annotated[
    str | None, typer.Argument(help="The key. Optional if WARD_KEY is set or there is one key.")
]


@app.callback()
def _commands() -> None:
    """Make, back up and restore keys and their ledgers."""


@app.command()
def new(name: Annotated[str, typer.Argument(help="A name for the key, such as acme.")]) -> None:
    """Make a random key and its empty ledger."""
    key = owner.new_key(name)
    print(f"Made key {key.name!r} ({key.fingerprint}) in {key_path(key.name)}.")
    print("A lost key or ledger cannot be made again. Save both with 'ward-key backup FILE'.")


@app.command("list")
def list_keys() -> None:
    """Show each key's fingerprint and ledger. Prints no secret."""
    sources = [(name, name) for name in key_names()]
    if key := environment_key():
        sources = [(key.name, f"{key.name} (WARD_KEY)"), *(s for s in sources if s[0] != key.name)]
    if not sources:
        print(f"There is no key in {ward_home()}. Make one with 'ward-key new NAME'.")
    for name, label in sources:
        try:
            key = load_key(name)
            print(f"{label}  {key.fingerprint}  {_ledger_state(key)}")
        except WardError as error:
            print(f"{label}  {error}")


def _ledger_state(key: Key) -> str:
    for path in (owner.ledger_path(key), owner.follow_move(key, owner.home_ledger_path(key.name))):
        if path.is_file():
            with Ledger(path) as ledger:
                if ledger.fact("key") == key.fingerprint:
                    return f"{len(ledger)} records in {path}"
    return f"its ledger is missing from {owner.ledger_path(key)}"


@app.command()
def export(name: OptionalName = None) -> None:
    """Print the secret as the one line that WARD_KEY takes."""
    print(load_key(name).export())


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The backup to write. It must not exist.")],
    key: Annotated[str | None, typer.Option(help="Only this key. Default: every key.")] = None,
    ledger: LedgerOption = None,
) -> None:
    """Save keys and their ledgers in one private file. It is not encrypted."""
    keys = [load_key(key)] if key else _every_key()
    incomplete = backups.write_backup(file, keys, owner.named_ledger(ledger))
    print(f"Saved {', '.join(each.name for each in keys)} in {file}. Keep it as secret as a key.")
    if incomplete:
        raise WardError(
            f"The backup lacks the ledger of {', '.join(each.name for each in incomplete)}, which "
            "is missing. Name it with --ledger and back up again."
        )


def _every_key() -> list[Key]:
    keys = [Key(name, read_key(key_path(name)).secret) for name in key_names()]
    if (given := environment_key()) and given not in keys:
        keys.append(given)
    return keys or [load_key()]  # With no key, this says how to make one.


@app.command()
def restore(
    file: Annotated[
        str, typer.Argument(help="A backup, a file with an exported key, or - to read that line.")
    ],
    key: Annotated[str | None, typer.Option(help="Only this key of the backup.")] = None,
    name: Annotated[str | None, typer.Option("--as", help="Give the key this name.")] = None,
    ledger: LedgerOption = None,
) -> None:
    """Bring back keys and ledgers. Nothing is overwritten: an existing ledger is merged."""
    if re.search(r"ward-key-v\d+:|[0-9a-f]{64}(?![\w./])", file) and not os.path.lexists(file):
        raise WardError("Keep keys off the command line. Pipe the line to 'ward-key restore -'.")
    named = owner.named_ledger(ledger)
    with (
        nullcontext([(Key.parse(sys.stdin.read(), "The input"), None)])
        if file == "-"
        else backups.read_backup(Path(file))
    ) as saved:
        chosen = [(each, copy) for each, copy in saved if key in (None, each.name)]
        if not chosen or (len(chosen) > 1 and (name or named)):
            names = ", ".join(each.name for each, _ in saved)
            raise WardError(f"The backup holds {names}. Choose one with --key.")
        for each, copy in chosen:
            restored = Key(name or each.name, each.secret)
            for step in backups.restore(restored, copy, named):
                print(step)
            if not copy and not owner.ledger_path(restored, ledger).exists():
                print(
                    "It came without a ledger. Add that with 'ward-key merge FILE' or, if the key "
                    "has never marked anything, start one with 'ward-key new-ledger'."
                )


@app.command()
def merge(
    ledgers: Annotated[list[Path], typer.Argument(help="Ledgers to add. They are not changed.")],
    key: KeyOption = None,
    ledger: LedgerOption = None,
) -> None:
    """Add other ledgers of the same key, such as those of parallel CI jobs, to the key's ledger."""
    own = load_key(key)
    ledgers = [owner.follow_move(own, path) for path in ledgers]
    for path in ledgers:
        with Ledger(path) as source:
            check_mergeable(source, own.fingerprint)
    place = owner.ledger_path(own, ledger)
    if not place.exists():
        with Ledger(ledgers[0]) as first:
            first.copy_to(place)
        print(f"There was no ledger at {place}, so it starts as a copy of {ledgers[0]}.")
    with owner.open_ledger(own, place) as target:
        for path in ledgers:
            print(f"{path}: {merge_ledger(target, path)} new records.")
        print(f"{place} has {len(target)} records.")


@app.command("new-ledger")
def new_ledger(
    name: OptionalName = None, key: KeyOption = None, ledger: LedgerOption = None
) -> None:
    """Start an empty ledger, only for a key that has never marked anything."""
    print(f"Started {owner.new_ledger(load_key(name or key), ledger)}.")


@app.command()
def stamp(
    site: Annotated[Path, typer.Argument(help="The folder that is about to be published.")],
    key: KeyOption = None,
    ledger: LedgerOption = None,
) -> None:
    """Note in a site how far the ledger has got, for 'ward-key check' in the next build."""
    own = load_key(key)
    if not site.is_dir():
        raise WardError(f"{site} is not a folder. Name the one that you publish.")
    with owner.open_ledger(own, ledger) as opened:
        print(f"Wrote {write_stamp(site, own, opened)}. Save the ledger before you publish it.")


@app.command()
def check(
    site: Annotated[str, typer.Argument(help="The URL or folder of the published site.")],
    key: KeyOption = None,
    ledger: LedgerOption = None,
) -> None:
    """Fail if the ledger is missing, or older than the published site."""
    own = load_key(key)
    with owner.open_ledger(own, ledger) as opened:
        if check_stamp(site, own, opened):
            print(f"{opened.path} has all that is published at {site}.")
        else:
            print(f"{site} has no stamp. That is right only if it has not been marked before.")


app.command()(notice)
app.command()(catalogue)
app.command()(commit)


def main() -> None:
    run(app)
