"""`ward-scan`."""

import os
import sys
from contextlib import redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated, TextIO

import typer

from ward_plugins.cli.common import EXIT_ERROR, EXIT_FOUND, new_app, run
from ward_plugins.errors import WardError
from ward_plugins.notices.catalogue import Catalogue
from ward_plugins.notices.saved import (
    Received,
    receive,
    remove_notice,
    save_catalogue,
    save_notice,
    saved_notices,
)
from ward_plugins.scan.report import formats
from ward_plugins.scan.scanner import DEFAULT_ALPHA, scan_index

app = new_app()


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    ids = "ids"


_WRITERS = {
    Format.table: formats.as_text,
    Format.json: formats.as_json,
    Format.csv: formats.as_csv,
    Format.ids: formats.as_ids,
}


@app.command()
def scan(
    index: Annotated[str | None, typer.Argument(help="A folder, a file or a server's URL.")] = None,
    owners: Annotated[
        list[str] | None,
        typer.Option(help="A notice, a catalogue, a folder of them or a site's URL. Repeatable."),
    ] = None,
    home: Annotated[bool, typer.Option(help="Also scan for WARD_HOME's notices and keys.")] = True,
    output_format: Annotated[
        Format, typer.Option("--format", help="'ids' lists the chunks to delete.")
    ] = Format.table,
    policy: Annotated[
        Path | None,
        typer.Option("--policy", "--allow", help="What to allow, drop and approve, in TOML."),
    ] = None,
    discover: Annotated[
        bool,
        typer.Option("--discover", help="Ask the index's own sites what they have opted out."),
    ] = False,
    allow_hosts: Annotated[
        list[str] | None,
        typer.Option("--allow-host", help="A private or http host to ask too. Repeatable."),
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Ask every site again, whatever is cached.")
    ] = False,
    state: Annotated[
        Path | None,
        typer.Option(help="Where to remember what was checked. Default: in WARD_HOME."),
    ] = None,
    no_state: Annotated[
        bool, typer.Option("--no-state", help="Read everything, and remember nothing.")
    ] = False,
    alpha: Annotated[
        float, typer.Option(help="The chance of any false mark in the whole scan.")
    ] = DEFAULT_ALPHA,
    collection: Annotated[str | None, typer.Option(help="Read only this collection.")] = None,
    text_field: Annotated[str | None, typer.Option(help="The field with the text.")] = None,
    id_field: Annotated[str | None, typer.Option(help="The field with the chunk's id.")] = None,
    source_field: Annotated[
        str | None, typer.Option(help="The field that names the chunk's document.")
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The encoding of text and CSV files. Default: UTF-8.")
    ] = None,
    download_tokenizers: Annotated[
        bool,
        typer.Option("--download-tokenizers", help="Fetch tokenizers that notices name."),
    ] = False,
    workers: Annotated[
        int | None, typer.Option(help="Processes to use. Default: all cores for a large index.")
    ] = None,
    ray: Annotated[
        bool, typer.Option("--ray", help="Run on Ray: at RAY_ADDRESS, else on this machine.")
    ] = False,
    add: Annotated[
        list[str] | None,
        typer.Option("--add-notice", help="Save what --owners would read. Repeatable."),
    ] = None,
    remove: Annotated[
        list[str] | None,
        typer.Option("--remove-notice", help="Forget a saved notice, by id or owner. Repeatable."),
    ] = None,
    list_notices: Annotated[
        bool, typer.Option("--list-notices", help="List the saved notices.")
    ] = False,
) -> None:
    """Find opted-out documents in an index, without changing it.

    Exits 1 on a finding, else 2 on an error or an incomplete scan, else 0.
    """
    if add or remove or list_notices:
        if index is not None:
            raise WardError("Manage notices and scan in separate commands, or use --owners.")
        raise typer.Exit(_manage_notices(add or [], remove or [], list_notices))
    if index is None:
        raise WardError("Name the index to scan, as in 'ward-scan index/'. See --help.")
    # Ray and store libraries print to stdout, which belongs to the report.
    with redirect_stdout(sys.stderr):
        report = scan_index(
            index,
            owners,
            alpha=alpha,
            policy=policy,
            discover=discover,
            allow_hosts=allow_hosts or (),
            refresh=refresh,
            state=False if no_state else state or True,
            use_home=home,
            download_tokenizers=download_tokenizers,
            collection=collection,
            text_field=text_field,
            id_field=id_field,
            source_field=source_field,
            encoding=encoding,
            workers=workers,
            ray=ray,
        )
    if output := _WRITERS[output_format](report):
        # What scripts read is UTF-8 on every system.
        _write(output, sys.stdout, None if output_format == Format.table else "utf-8")
    if output_format != Format.table:
        _write("\n".join(formats.summary(report)), sys.stderr)
    raise typer.Exit(EXIT_FOUND if report.findings else 0 if report.complete else EXIT_ERROR)


def _write(text: str, stream: TextIO, encoding: str | None = None) -> None:
    """A reader that has seen enough, as `head` does, leaves the exit code as it is."""
    try:
        typer.echo(text.encode(encoding or stream.encoding, "backslashreplace"), stream)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _manage_notices(add: list[str], remove: list[str], list_all: bool) -> int:
    errors = []
    for name in remove:
        _write(formats.printable(f"Removed the notice of {remove_notice(name).owner}."), sys.stdout)
    for received in (each for source in add for each in receive(source)):
        try:
            _write(formats.printable(_save(received)), sys.stdout)
        except WardError as error:
            errors.append(error)
    if list_all:
        rows = [("ID", "OWNER", "VERIFIED", "RECEIVED", "SCOPE", "FROM")]
        for each in saved_notices().values():
            if isinstance(each, WardError):
                errors.append(each)
                continue
            verified, day = "yes" if each.verified else "no", str(each.received.date())
            scope, origins = " ".join(each.notice.scope) or "-", " ".join(each.origins)
            rows.append((each.id, each.notice.owner, verified, day, scope, origins))
        _write("\n".join(formats.table(rows)) if rows[1:] else "No notices are saved.", sys.stdout)
    for problem in errors:
        _write(f"Error: {formats.printable(str(problem))}", sys.stderr)
    return EXIT_ERROR if errors else 0


def _save(received: Received) -> str:
    if isinstance(received, WardError):
        raise received
    if isinstance(received, Catalogue):
        save_catalogue(received)
        return f"Saved the catalogue {received.origin}."
    saved = save_notice(received)
    origin = "verified" if saved.verified else "unverified"
    return f"Saved {saved.id}: {saved.notice.owner} ({origin} origin)."


def main() -> None:
    run(app)
