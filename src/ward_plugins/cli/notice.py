"""`ward-key notice`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ward_plugins.cli.common import LedgerOption
from ward_plugins.notices.notice import WELL_KNOWN_PATH, Notice, why_unpublishable
from ward_plugins.notices.publishing import write_notice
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
    """Write the public notice with which providers find your text. It holds no secret.

    Run again, it keeps whatever the file says that is not given anew. An empty value removes it.
    """
    key = load_key(name)
    for scheme in schemes_in_use(key, ledger):
        if reason := why_unpublishable(scheme):
            print(f"Left out the scheme {scheme.label}: {reason}.", file=sys.stderr)
    if output is None:
        made = Notice.for_key(
            key, owner=owner, contact=contact, terms=terms, scope=scope or (), ledger=ledger
        )
        typer.echo(made.to_json().encode(), nl=False)
        return
    made = write_notice(
        output, key, owner=owner, contact=contact, terms=terms, scope=scope or (), ledger=ledger
    )
    advice = "" if made.scope else " Add --scope, without which providers cannot verify its origin."
    print(f"Wrote {output}. Serve it at https://YOUR-SITE{WELL_KNOWN_PATH}.{advice}")
