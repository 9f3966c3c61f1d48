"""`ward-key catalogue`."""

import sys
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from ward_plugins.cli.common import LedgerOption
from ward_plugins.cli.mark_flags import EncodingOption, encodings
from ward_plugins.core.phrasing import counted
from ward_plugins.documents import read_documents
from ward_plugins.notices.notice import CATALOGUE_PATH
from ward_plugins.notices.publishing import write_catalogue


def catalogue(
    output: Annotated[Path, typer.Option("--output", "-o", help="File to write or update.")],
    name: Annotated[str | None, typer.Argument(help="The key. Optional if there is one.")] = None,
    documents: Annotated[
        list[Path] | None,
        typer.Argument(help="Files or folders of other published text, such as an archive."),
    ] = None,
    owner: Annotated[str | None, typer.Option(help="Your public name. Default: the key's.")] = None,
    text_field: Annotated[str, typer.Option(help="The text's field in JSONL or CSV.")] = "text",
    id_field: Annotated[str, typer.Option(help="The id's field in JSONL or CSV.")] = "id",
    encoding: EncodingOption = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Forget the entries that the file has.")
    ] = False,
    ledger: LedgerOption = None,
) -> None:
    """Write the public fingerprints with which providers find every copy of your text.

    It covers all that the ledger has published, the DOCUMENTS, and what the file covered before.
    """
    given = chain.from_iterable(
        read_documents(path, text_field=text_field, id_field=id_field, encoding=encodings(encoding))
        for path in documents or ()
    )
    made = write_catalogue(output, name, given, owner=owner, ledger=ledger, fresh=fresh)
    notes = [
        made.too_short and f"Documents left out for having under 13 words: {made.too_short:,}.",
        made.originals
        and f"Passages left out for being unmarked originals: {made.originals:,}. "
        "Their published wording is covered.",
        made.anonymous
        and "Titles or URLs are left out, because canaries without them would stand out. "
        "To keep them, give the canaries' published pages as documents too.",
    ]
    for note in filter(None, notes):
        print(note, file=sys.stderr)
    print(
        f"Wrote {output} ({counted(made.documents, 'document')}, "
        f"{made.bytes:,} bytes). Serve it at https://YOUR-SITE{CATALOGUE_PATH}, beside your notice."
    )
