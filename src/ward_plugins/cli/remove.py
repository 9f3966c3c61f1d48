"""`ward-remove`."""

import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from ward_plugins.cli.common import new_app, run
from ward_plugins.core.phrasing import first_few
from ward_plugins.scan.removal import Removal, remove_chunks
from ward_plugins.scan.report.formats import printable

app = new_app()


@app.command()
def remove(
    report: Annotated[
        Path,
        typer.Argument(
            help="What 'ward-scan --format json' wrote. With --undo, also the file of saved rows."
        ),
    ],
    index: Annotated[str, typer.Argument(help="The folder, file or URL that was scanned.")],
    apply: Annotated[
        bool, typer.Option("--apply", help="Change the index. Without this, only say what would.")
    ] = False,
    backup: Annotated[
        Path | None,
        typer.Option(help="The file for the removed rows. Default: one in WARD_HOME/removed."),
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Put the saved rows back.")] = False,
) -> None:
    """Delete the chunks that a scan found, having saved them so that this can be undone.

    Refuses if a chunk has changed since the scan. Safe to stop and repeat. Exits 2 on an error.
    """
    with redirect_stdout(sys.stderr):  # store libraries print
        removal = remove_chunks(report, index, apply=apply, backup=backup, undo=undo)
    for line in _summary(removal):
        typer.echo(printable(line))


def _summary(removal: Removal) -> list[str]:
    lines = [str(removal)]
    for collection, ids in removal.chunk_ids.items():
        lines.append(f"  {f'{collection}: ' if collection else ''}{first_few(ids)}")
    if not removal.applied:
        lines.append("This was a dry run." + " Add --apply to do it." * bool(removal.chunks))
    elif removal.backup and not removal.undo:
        command = shlex.join(
            ["ward-remove", str(removal.backup), removal.index, "--undo", "--apply"]
        )
        lines.append(f"The removed rows are saved. To put them back: {command}")
    return lines


def main() -> None:
    run(app)
