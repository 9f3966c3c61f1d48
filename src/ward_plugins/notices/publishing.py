"""Write the two files that an owner serves. Writing one again updates it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from ward_plugins.core.records import CanaryRecord, digest
from ward_plugins.documents import Document, find_passages, named_document
from ward_plugins.errors import WardError
from ward_plugins.files import check_output, write_output
from ward_plugins.notices.catalogue import Catalogue, catalogue_bytes, scan_key_sha256
from ward_plugins.notices.cataloguing import CatalogueDraft, DraftEntry, listings_in, listings_of
from ward_plugins.notices.notice import Notice
from ward_plugins.owner.keys import Key, load_key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import DocumentLog
from ward_plugins.owner.opening import PathLike, open_ledger


def write_notice(
    path: PathLike,
    key: str | Key | None = None,
    *,
    owner: str | None = None,
    contact: str | None = None,
    terms: str | None = None,
    scope: Sequence[str] = (),
    ledger: PathLike | None = None,
) -> Notice:
    """Write a key's notice, and keep whatever the file says that is not given anew.

    Args:
        path: The file. It must be new, or a notice that has this key.
        key: A key or its name. Optional if there is only one.
        owner: The name that providers see. At first it defaults to the key's name.
        contact: An address or URL for providers. "" removes it.
        terms: A line of terms, or their URL. "" removes it.
        scope: URL prefixes under which the owner publishes. [""] removes them.
        ledger: The ledger whose schemes to list, if not the key's own.
    """
    path, key = Path(path), load_key(key)
    if old := _old_notice(path, key):
        owner, scope = owner or old.owner, scope or old.scope
        contact = old.contact if contact is None else contact
        terms = old.terms if terms is None else terms
    made = Notice.for_key(
        key,
        owner=owner,
        contact=contact or None,
        terms=terms or None,
        scope=[entry for entry in scope if entry],
        ledger=ledger,
    )
    if old:  # Keys and schemes that the ledger does not know may still be in published text.
        schemes = {each.label: each for each in (*made.schemes, *old.schemes)}
        kept = {"scan_keys": old.scan_keys, "schemes": list(schemes.values())}
        made = Notice.from_json({**made.model_dump(), **kept}, f"The update of {path}")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_output(path, made.to_json())
    return made


def _old_notice(path: Path, key: Key) -> Notice | None:
    if not _has_content(path):
        return None
    try:
        old = Notice.load(path)
    except WardError:
        raise WardError(
            f"{path} exists and is not a notice. Remove it, or choose another name."
        ) from None
    if key.scan_key.hex() not in old.scan_keys:
        raise WardError(
            f"{path} is the notice of another key. Choose another name or, if you have changed "
            f"keys, add {key.scan_key.hex()} to its scan_keys and run this again."
        )
    return old


def _has_content(path: Path) -> bool:
    check_output(path)
    return path.is_file() and path.stat().st_size > 0


@dataclass
class CatalogueSummary:
    documents: int = 0
    bytes: int = 0
    too_short: int = 0
    """Given documents with too few words to have a fingerprint."""
    originals: int = 0
    """Passages of the given documents that were left out, because they were marked since."""
    anonymous: bool = False
    """Titles or URLs were left out, because a canary has none."""


def write_catalogue(
    path: PathLike,
    key: str | Key | None = None,
    documents: Iterable[Any] = (),
    *,
    owner: str | None = None,
    ledger: PathLike | None = None,
    fresh: bool = False,
) -> CatalogueSummary:
    """Write the fingerprints of all that a key's ledger has published, and of other documents.

    Args:
        path: The file. It must be new, or this key's catalogue, whose entries are then kept.
        key: A key or its name. Optional if there is only one.
        documents: Published documents, marked or not: strings, or objects with `text` and,
            if known, `id`, `title` and `url`.
        owner: The name that providers see if they lack the notice. At first, the key's name.
        ledger: The ledger, if not the key's own.
        fresh: Forget the entries that the file has.
    """
    path, key = Path(path), load_key(key)
    old = _old_catalogue(path, key)
    draft, summary = CatalogueDraft(key.draw_key), CatalogueSummary()
    with open_ledger(key, ledger) as opened:
        log = DocumentLog(opened)
        given = map(_as_document, [documents] if isinstance(documents, str) else documents)
        for listing in listings_of(_without_originals(given, opened, summary)):
            summary.too_short += not len(listing.every)
            draft.add(listing)
        kept = listings_in(old.contents()) if old and not fresh else ()
        for listing in chain(listings_of(map(_as_document, log.published())), kept):
            draft.add(listing)
        records = [record for name in log.undocumented() if (record := opened.record(name))]
    canaries = [each for each in records if isinstance(each, CanaryRecord)]
    passages = [each for each in records if not isinstance(each, CanaryRecord)]
    draft.add_passages(_listed(each.published for each in passages))
    pages = _listed(each.before + each.published + each.after for each in canaries)
    draft.add_canaries(pages, [None if each.lineup else each.original for each in canaries])

    table, entries, summary.anonymous = draft.finish()
    if not entries:
        raise WardError(
            f"There is nothing to catalogue: the key {key.name!r} has marked nothing, and no "
            "document of 13 words or more was given. Name your published documents."
        )
    name = owner or (old.header.owner if old else key.name)
    content = catalogue_bytes(name, key.scan_key, table, entries)
    path.parent.mkdir(parents=True, exist_ok=True)
    # An unchanged file keeps its date, so providers do not download it again.
    if not old or path.read_bytes() != content:
        write_output(path, content)
    summary.documents, summary.bytes = len(entries), len(content)
    return summary


def _old_catalogue(path: Path, key: Key) -> Catalogue | None:
    if not _has_content(path):
        return None
    try:
        old = Catalogue.load(path)
    except WardError as error:
        cause = str(error).partition(". ")[0]
        raise WardError(f"{cause}. Remove it, or choose another name.") from None
    if old.header.scan_key_sha256 != scan_key_sha256(key.scan_key):
        raise WardError(f"{path} is the catalogue of another key. Choose another name.")
    return old


def _listed(texts: Iterable[str]) -> list[DraftEntry]:
    return list(listings_of(map(_as_document, texts)))


def _as_document(given: Any) -> Document:
    if isinstance(given, Document):
        return given
    text = given if isinstance(given, str) else getattr(given, "text", None)
    if not isinstance(text, str):
        raise WardError(
            f"A document must be a string or have a text, unlike {type(given).__name__}."
        )
    name, title, url = (
        value if isinstance(value := getattr(given, field, None), str) else None
        for field in ("id", "title", "url")
    )
    format = getattr(given, "format", None) if text is not given else None
    return named_document(text, name or digest(text)[:16], format, {"title": title, "url": url})


def _without_originals(
    documents: Iterable[Document], ledger: Ledger, summary: CatalogueSummary
) -> Iterator[Document]:
    """The fingerprints of an unpublished original would help to strip the mark."""
    has_records = len(ledger) > 0
    for document in documents:
        passages = find_passages(document.text, document.format) if has_records else []
        safe = [each.text for each in passages if not _is_original(each.text, ledger)]
        if len(safe) == len(passages):
            yield document
            continue
        summary.originals += len(passages) - len(safe)
        if safe:
            yield replace(document, text="\n\n".join(safe), format="text")


def _is_original(passage: str, ledger: Ledger) -> bool:
    traces = ledger.trace(passage, near=False)
    return bool(traces) and all(
        each.relation == "original" and each.record.published != passage for each in traces
    )
