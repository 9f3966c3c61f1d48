"""ward-mark: mark a file or a folder."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, get_type_hints

from ward_plugins.cli.common import new_app, run
from ward_plugins.cli.mark_canaries import write_canaries
from ward_plugins.cli.mark_flags import MarkFlags, Method
from ward_plugins.cli.mark_summary import (
    print_files,
    print_summary,
    print_unused_patterns,
    raise_for_unreadable,
    write_strengths,
)
from ward_plugins.connect import Limits, OpenAIEndpoint
from ward_plugins.documents import (
    Document,
    Scope,
    UnreadableError,
    read_documents,
    rewrite_documents,
)
from ward_plugins.errors import WardError
from ward_plugins.files import write_output
from ward_plugins.mark.base import Marker, Proposer
from ward_plugins.mark.changes import render_changes
from ward_plugins.mark.edit.chat import ChatProposer
from ward_plugins.mark.edit.local import LocalProposer
from ward_plugins.mark.edit.marker import EditMarker
from ward_plugins.mark.edit.review import ReviewedOptions
from ward_plugins.mark.results import MarkedDocument
from ward_plugins.mark.style import HouseStyle
from ward_plugins.mark.watermarker import Watermarker

app = new_app()

# Documents at a time: few, so that progress shows, unless each batch starts a job on a cluster.
_BATCH, _RAY_BATCH = 8, 4096


def _with_flags(command: Callable[[MarkFlags], None]) -> None:
    """Register a command whose flags are the fields of MarkFlags."""

    def parsed(**values: Any) -> None:
        command(MarkFlags(**values))

    vars(parsed)["__signature__"] = inspect.signature(MarkFlags)
    parsed.__annotations__ = get_type_hints(MarkFlags, include_extras=True)
    app.command(command.__name__, help=command.__doc__)(parsed)


@_with_flags
def mark(flags: MarkFlags) -> None:
    """Mark the prose in INPUT, and change nothing else."""
    chat = OpenAIEndpoint(flags.url, flags.model) if flags.url and flags.model else None
    if flags.canaries:
        write_canaries(flags, (document.text for document in _read(flags)), chat)
        return
    watermarker = Watermarker(
        key=flags.key,
        ledger=flags.ledger,
        marker=_marker(flags, chat),
        protect=flags.protected(),
        style=HouseStyle(flags.keep or (), learn_terms=not flags.no_learn_terms),
        scope=Scope(**flags.given("select", "skip", "exclude")),
    )
    print_unused_patterns(flags, partial(_read, flags))
    faults: list[UnreadableError] = []
    marked: list[MarkedDocument] = []
    if flags.export_options:
        count = watermarker.export_options(_read(flags, faults.append), flags.export_options)
        print(f"Wrote {count:,} options to {flags.export_options}. Nothing was drawn.")
        print("Put an x under 'strike' beside any you dislike, then mark with --reviewed.")
    else:
        if flags.dry_run:
            marked = watermarker.preview(_read(flags, faults.append))
            print("Dry run: nothing was recorded, and real draws will differ.")
        else:
            marked, faults = _publish(flags, watermarker)
        _report(flags, marked)
    raise_for_unreadable(faults, marked)
    refused = any(each.notes and each.words for each in marked)
    if chat and refused and not any(each.slots for each in marked):
        raise WardError("Nothing was marked, for the reasons above. Check --url and --model.")


def _read(
    flags: MarkFlags, unreadable: Callable[[UnreadableError], None] = lambda _: None
) -> Iterator[Document]:
    return read_documents(flags.input, unreadable=unreadable, **flags.reading)


def _publish(
    flags: MarkFlags, watermarker: Watermarker
) -> tuple[list[MarkedDocument], list[UnreadableError]]:
    assert flags.output is not None
    marked: list[MarkedDocument] = []

    def rewrite(documents: list[Document]) -> list[str]:
        batch = watermarker.mark(documents)
        marked.extend(batch if flags.changes else map(_without_text, batch))
        return [document.text for document in batch]

    watermarker.learn_terms_from(partial(_read, flags))
    summary = rewrite_documents(
        flags.input,
        flags.output,
        rewrite,
        other_inputs=flags.other_inputs,
        overwrite=flags.overwrite,
        batch_size=_RAY_BATCH if flags.ray else _BATCH,
        progress=True,
        **flags.reading,
    )
    print_files(flags, summary)
    return marked, summary.unreadable


def _without_text(document: MarkedDocument) -> MarkedDocument:
    """All that the summary needs, so that a large collection is not held in memory."""
    noted = [passage for passage in document._passages if passage.note] if document.notes else []
    return replace(document, text="", _passages=noted)


def _report(flags: MarkFlags, marked: list[MarkedDocument]) -> None:
    print_summary(marked)
    if flags.strengths:
        write_strengths(flags.strengths, marked)
    if flags.changes:
        write_output(flags.changes, "".join(render_changes(marked, preview=flags.dry_run)))


def _marker(flags: MarkFlags, chat: OpenAIEndpoint | None) -> Marker:
    if flags.method is Method.EDIT:
        return EditMarker(_proposer(flags, chat), **flags.given("delta"))
    from ward_plugins import ParaphraseMarker

    settings = flags.given("model", "delta", "collection", "device")
    if flags.method is Method.PAPER:
        return ParaphraseMarker.paper(**settings)
    return ParaphraseMarker(scheme="ward" if flags.method is Method.WARD else "unigram", **settings)


def _proposer(flags: MarkFlags, chat: OpenAIEndpoint | None) -> Proposer:
    if chat:
        return ChatProposer(chat, limits=Limits(concurrency=flags.concurrency))
    if flags.reviewed:
        return ReviewedOptions(flags.reviewed)
    local = LocalProposer(**flags.given("model", "device"))
    if flags.ray:
        from ward_plugins.mark.edit.distributed import RayProposer

        return RayProposer(local, gpus=1 if flags.device == "cuda" else 0)
    return local


def main() -> None:
    run(app)
