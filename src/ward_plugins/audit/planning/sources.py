"""From whatever the user calls documents to the ledger's records that an audit covers."""

import os
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from ward_plugins.audit.planning.cover import Cover, Covered, Pointer
from ward_plugins.audit.planning.lookup import look_up
from ward_plugins.core.records import Record, digest
from ward_plugins.core.text import well_formed
from ward_plugins.documents import FORMATS, Format, guess_format, read_documents
from ward_plugins.documents.details import details_from
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.unrecorded import refuse_unrecorded_marks

_NAME_FIELDS = ("source", "file_name", "file_path")
_LONGEST_NAME = 200
# So that a large collection under the wrong key is refused quickly.
_MOST_IN_VAIN = 2000

Basis = Literal["ledger", "runs", "originals", "stated"]
_RESTS_ON: dict[Basis, str] = {
    "ledger": "The audit drew on everything that this ledger has marked, whether or not it is "
    "still published.",
    "runs": "The audit drew on everything that was marked in the same period as the documents "
    "given, whether or not it is still published. It rests on that period having been chosen "
    "without regard to how the marked text reads.",
    "originals": "The audit drew on the documents whose originals were given, with any passages "
    "that they have lost since. It rests on those documents having been chosen without regard to "
    "how their marked text reads.",
    "stated": "The audit drew only on the documents given, with any passages that they have lost "
    "since. It rests on the owner's word that they were chosen without regard to how their marked "
    "text reads.",
}
_CANNOT_TELL = (
    "Some of this text was marked before the ledger recorded documents, so the ledger cannot tell "
    "whether passages that the audit leaves out were cut from it. If any were cut or withdrawn "
    "because of how they read, the p-value is too small. Audit the whole ledger to rule that out."
)


class Source(NamedTuple):
    name: str
    text: str
    origin: object
    position: int
    """Among the documents given. One that the ledger adds gets a number beyond theirs."""
    title: str | None = None
    url: str | None = None
    date: str | None = None
    also: tuple[int, ...] = ()
    """The positions of further pieces of the same document, such as its other chunks."""


class Traced(NamedTuple):
    source: Source
    records: list[Record]


@dataclass
class TracedSources:
    known: list[Traced]
    """In an order that no draw decides. Each record is in one document."""
    left_out: list[str]
    sampled: bool
    """Whether there are documents that were not looked up."""
    basis: Basis
    warnings: list[str]
    revision: dict[str, int]
    """By record id: how often its document had been revised when it got the record. A revision
    may be an editor's answer to earlier draws, so it must not displace or precede them."""
    marked_at: dict[str, datetime]
    """By record id, where the ledger knows."""

    @property
    def rests_on(self) -> str:
        return _RESTS_ON[self.basis]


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
    metadata = getattr(item, "metadata", None)
    own = {field: getattr(item, field, None) for field in ("title", "url", "date")}
    details = details_from(metadata if isinstance(metadata, Mapping) else own)
    return Source(well_formed(name), text, item, position, *details)


def _file_name(item: object) -> str | None:
    metadata = getattr(item, "metadata", None)
    names = [metadata.get(name) for name in _NAME_FIELDS] if isinstance(metadata, Mapping) else []
    return next((str(name) for name in names if name), None)


def trace_sources(
    sources: Sequence[Source] | None,
    wanted: int | None,
    key: Key,
    ledger: Ledger,
    *,
    as_given: bool = False,
    seen: Set[str] = frozenset(),
) -> TracedSources:
    """Up to `wanted` documents for an audit of `sources`, or with None, of the whole ledger.

    Marked text stands for all that was marked with it. Originals stand only for their own
    documents, and so does any text `as_given`. A sample prefers documents with no record in `seen`.
    """
    pointers, left_out, are_originals = _look_up(sources or [], wanted, key, ledger)
    cover = Cover(ledger)
    basis: Basis
    if sources is None:
        basis, covered = "ledger", cover.everything()
    elif as_given or are_originals:
        basis, covered = "originals" if are_originals else "stated", cover.part(pointers)
    else:
        basis, covered = "runs", cover.runs(pointers)
    covered = [each for each in covered if each.records]
    if not covered:
        raise WardError(f"{ledger.path} is empty. Mark your documents first, or name their ledger.")
    # An id is a hash of an original and its options, so this shuffles without a look at any draw.
    covered.sort(key=lambda each: (not seen.isdisjoint(each.records), each.records[0]))
    sample = sorted(covered[:wanted], key=lambda each: each.records[0])
    revision, marked_at = _history(sample)
    return TracedSources(
        known=_load(sample, sources or [], ledger, marked_at),
        left_out=[source.name for source in left_out],
        sampled=len(sample) < len(covered) or len(pointers) + len(left_out) < len(sources or []),
        basis=basis if cover.omits_anything(covered) else "ledger",
        warnings=[_CANNOT_TELL] if cover.cannot_tell(covered) else [],
        revision=revision,
        marked_at=marked_at,
    )


def _look_up(
    sources: Sequence[Source], wanted: int | None, key: Key, ledger: Ledger
) -> tuple[list[Pointer], list[Source], bool]:
    """The known documents until there are `wanted`, the unknown, and whether they are originals.

    They are taken by a hash of their position. A hash of their text would depend on the mark.
    """
    pointers: list[Pointer] = []
    left_out: list[Source] = []
    unknown: dict[str, list[str]] = {}
    wordings: set[str] = set()
    for source in sorted(sources, key=lambda source: digest(source.position)):
        if len(pointers) == wanted or (not pointers and len(left_out) == _MOST_IN_VAIN):
            break
        found = look_up(source.text, _format(source), ledger)
        wordings |= found.wordings
        if found.missing:
            unknown.setdefault(source.name, []).extend(found.missing)
        if found.records:
            pointers.append(Pointer(source.position, source.name, found.records))
        else:
            left_out.append(source)
    refuse_unrecorded_marks(unknown, key, ledger)
    if sources and not pointers:
        which = "documents" if len(left_out) == len(sources) else f"{len(left_out):,} tried"
        raise WardError(
            f"None of the {which} is in the ledger of key {key.name!r} ({ledger.path}). Mark "
            "them first, or use the key and ledger that marked them."
        )
    left_out.sort(key=lambda source: source.position)
    # Text that marking left as it was shows neither, and may be all that an editor has kept.
    return sorted(pointers), left_out, wordings == {"original"}


def _history(sample: Sequence[Covered]) -> tuple[dict[str, int], dict[str, datetime]]:
    """Each record's revision and time, in the document that held it first."""
    first: dict[str, tuple[datetime, int]] = {}
    for stored in {each.stored.number: each.stored for each in sample if each.stored}.values():
        times = {at: n for n, at in enumerate(sorted({at for _, at in stored.holdings}))}
        for name, at in stored.holdings:
            first[name] = min(first.get(name, (at, times[at])), (at, times[at]))
    names = [name for each in sample for name in each.records]
    return (
        {name: first[name][1] if name in first else 0 for name in names},
        {name: first[name][0] for name in names if name in first},
    )


def _load(
    sample: Sequence[Covered],
    sources: Sequence[Source],
    ledger: Ledger,
    marked_at: Mapping[str, datetime],
) -> list[Traced]:
    given = {source.position: source for source in sources}
    spare = count(max(given, default=-1) + 1)
    retired = ledger.facts("retired/")
    known, taken, used = [], set(), set()
    for each in sample:
        held = dict(each.stored.holdings) if each.stored else {}
        # A passage that was copied into a document later stays with the one that had it first.
        own = [n for n in dict.fromkeys(each.records) if held.get(n) in (None, marked_at.get(n))]
        records = [r for n in own if n not in taken and (r := ledger.record(n))]
        taken.update(own)
        if not each.given:
            records = [r for r in records if not (r.layer and r.layer.collection in retired)]
        if records:
            source = _cite(each, given.get(each.given[0]) if each.given else None)
            if source.position < 0 or source.position in used:
                source = source._replace(position=next(spare), also=())
            used.add(source.position)
            known.append(Traced(source, records))
    return known


def _cite(covered: Covered, given: Source | None) -> Source:
    """Under the name that it was given by, if any, with the details that it was marked with."""
    if covered.stored:
        name, title, url, date = covered.stored.work
        name = f"document {covered.stored.number} of the ledger" if name.isdigit() else name
    else:
        name, title, url, date = f"passage {covered.records[0][:8]} of the ledger", None, None, None
    if given is None:
        return Source(name[:_LONGEST_NAME], "", None, -1, title, url, date)
    return given._replace(
        title=title or given.title,
        url=url or given.url,
        date=date or given.date,
        also=tuple(covered.given[1:]),
    )


def _format(source: Source) -> Format:
    stated = getattr(source.origin, "format", None)
    guesses = (format for format in FORMATS if format == stated)
    return next(guesses, None) or guess_format(source.text, _file_name(source.origin))
