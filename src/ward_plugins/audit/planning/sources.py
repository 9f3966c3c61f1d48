"""From whatever the user calls documents to the ledger's records of their originals."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ward_plugins.core.records import Record, digest
from ward_plugins.core.text import well_formed
from ward_plugins.documents import Format, find_passages, guess_format, read_documents
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.unrecorded import refuse_unrecorded_marks

_NAME_FIELDS = ("source", "file_name", "file_path")
_LONGEST_NAME = 200
# So that a large collection under the wrong key is refused quickly.
_MOST_IN_VAIN = 2000


class Source(NamedTuple):
    name: str
    text: str
    origin: object
    position: int


class Traced(NamedTuple):
    source: Source
    records: list[Record]


@dataclass
class TracedSources:
    known: list[Traced]
    left_out: list[str]
    sampled: bool
    """Whether there are documents that were not looked up."""


def read_sources(docs: object) -> list[Source]:
    # A string is a path, even a mistyped one, unless it reads as prose.
    if isinstance(docs, str) and (len(docs.split()) == 1 or os.path.exists(docs)):  # noqa: PTH110
        docs = Path(docs)
    if isinstance(docs, os.PathLike) or _text(docs) is not None:
        docs = [docs]
    if not isinstance(docs, Iterable) or isinstance(docs, Mapping | bytes):
        raise WardError(f"Give a list of documents or a path, not a {type(docs).__name__}.")
    items = (
        each
        for item in docs
        for each in (read_documents(item) if isinstance(item, os.PathLike) else [item])
    )
    sources = [_source(item, position) for position, item in enumerate(items)]
    if not sources:
        raise WardError("There are no documents to audit. Give the marked ones or their originals.")
    return sources


def _text(item: object) -> str | None:
    texts = (item, getattr(item, "page_content", None), getattr(item, "text", None))
    return next((text for text in texts if isinstance(text, str)), None)


def _source(item: object, position: int) -> Source:
    text = _text(item)
    if text is None:
        raise WardError(
            f"Document {position + 1} is a {type(item).__name__}, which has no text. Give strings, "
            "LangChain documents, LlamaIndex nodes or a path."
        )
    name = getattr(item, "id", None) or _file_name(item) or getattr(item, "id_", None)
    name = str(name or f"document {position + 1}")[:_LONGEST_NAME]
    return Source(well_formed(name), text, item, position)


def _file_name(item: object) -> str | None:
    metadata = getattr(item, "metadata", None)
    names = [metadata.get(name) for name in _NAME_FIELDS] if isinstance(metadata, Mapping) else []
    return next((str(name) for name in names if name), None)


def trace_sources(
    sources: Sequence[Source], wanted: int, key: Key, ledger: Ledger
) -> TracedSources:
    """Look documents up until `wanted` are known.

    They are taken by a hash of their position. A hash of their text would depend on the mark.
    """
    known: list[Traced] = []
    left_out: list[Source] = []
    unknown: dict[str, list[str]] = {}
    for source in sorted(sources, key=lambda source: digest(source.position)):
        if len(known) == wanted or (not known and len(left_out) == _MOST_IN_VAIN):
            break
        records, missing = _trace(source, ledger)
        if missing:
            unknown.setdefault(source.name, []).extend(missing)
        if records:
            known.append(Traced(source, records))
        else:
            left_out.append(source)
    refuse_unrecorded_marks(unknown, key, ledger)
    if not known:
        which = "documents" if len(left_out) == len(sources) else f"{len(left_out):,} tried"
        raise WardError(
            f"None of the {which} is in the ledger of key {key.name!r} ({ledger.path}). Mark "
            "them first, or use the key and ledger that marked them."
        )
    names = [source.name for source in sorted(left_out, key=lambda source: source.position)]
    return TracedSources(known, names, len(known) + len(left_out) < len(sources))


def _trace(source: Source, ledger: Ledger) -> tuple[list[Record], list[str]]:
    """A document's records in reading order, and its passages that have none."""
    for text in (source.text, source.text.strip()):
        if whole := _records(text, ledger, near=False):
            return whole, []
    records: dict[str, Record] = {}
    missing = []
    for passage in find_passages(source.text, _format(source)):
        found = _records(passage.text, ledger, near=True)
        records |= {record.id: record for record in found}
        if not found:
            missing.append(passage.text)
    if not records and (alike := _records(source.text, ledger, near=True)):
        return alike, []
    return list(records.values()), missing


def _records(text: str, ledger: Ledger, *, near: bool) -> list[Record]:
    traces = ledger.trace(text, near=near)
    if traces and traces[0].relation != "original":
        # Every record of the original: which of them a text matches depends on their draws.
        traces = ledger.trace(traces[0].record.original, near=False)
    return [trace.record for trace in traces]


def _format(source: Source) -> Format:
    stated = getattr(source.origin, "format", None)
    known: tuple[Format, ...] = ("text", "markdown", "html")
    guesses = (format for format in known if format == stated)
    return next(guesses, None) or guess_format(source.text, _file_name(source.origin))
