"""`ward-key notice`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ward_plugins.cli.common import LedgerOption
from ward_plugins.errors import WardError
from ward_plugins.notices.notice import WELL_KNOWN_PATH, Notice, why_unpublishable
from ward_plugins.owner.keys import load_key
from ward_plugins.owner.opening import schemes_in_use


def notice(
    name: Annotated[str | None, typer.Argument(help="The key. Optional if there is one.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="File to write. Default: stdout.")
    ] = None,
    owner: Annotated[str | None, typer.Option(help="Your public name. Default: the key's.")] = None,
    contact: Annotated[str | None, typer.Option(help="An address or URL for providers.")] = None,
    terms: Annotated[str | None, typer.Option(help="Your terms in a line, or their URL.")] = None,
    scope: Annotated[
        list[str] | None, typer.Option(help="A URL prefix under which you publish. Repeatable.")
    ] = None,
    ledger: LedgerOption = None,
) -> None:
    """Write the public notice with which providers find your text. It holds no secret."""
    key = load_key(name)
    made = Notice.for_key(
        key, owner=owner, contact=contact, terms=terms, scope=scope or (), ledger=ledger
    )
    for scheme in schemes_in_use(key, ledger):
        if reason := why_unpublishable(scheme):
            print(f"Left out the scheme {scheme.label}: {reason}.", file=sys.stderr)
    if output is None:
        typer.echo(made.to_json().encode(), nl=False)
        return
    _refuse_to_replace_another_file(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(made.to_json().encode())
    advice = "" if scope else " Add --scope, without which providers cannot verify its origin."
    print(f"Wrote {output}. Serve it at https://YOUR-SITE{WELL_KNOWN_PATH}.{advice}")


def _refuse_to_replace_another_file(output: Path) -> None:
    if output.is_file() and output.stat().st_size:
        try:
            Notice.load(output)
        except WardError:
            raise WardError(
                f"{output} exists and is not a notice. Remove it, or choose another name."
            ) from None
