"""Each owner's claims on the rows of an index, with the evidence of all kinds put together."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ward_plugins.notices.catalogue import CataloguedDocument
from ward_plugins.scan.assembly.batches import Layout
from ward_plugins.scan.assembly.spool import NAMELESS
from ward_plugins.scan.evidence.copies import Copy, CopyKind
from ward_plugins.scan.evidence.hits import Hit
from ward_plugins.scan.owners import KnownCatalogue, KnownOwners
from ward_plugins.scan.report.finding import CopyEvidence, DeclaredEvidence, MarkEvidence

# What a stretch adds to documents that were found on their own is their neighbours, if it is less.
_MIN_REMAINDER_BYTES = 2000

Copied = dict[tuple[str, CataloguedDocument], set[int]]
"""The fingerprints that matched, by catalogue and document."""


@dataclass(eq=False)
class RowClaim:
    owner: int
    rows: list[int]
    """Of the spool."""
    unnamed: object = None
    """Claims with the same value make one finding, where their rows have no source."""
    kind: CopyKind = "copy"
    whole: bool = False
    verified: bool = True
    """False if it rests on a catalogue that did not come with the owner's notice."""
    marks: list[MarkEvidence] = field(default_factory=list)
    copied: Copied = field(default_factory=dict)
    declared: list[DeclaredEvidence] = field(default_factory=list)


def claims_from(
    hits: list[Hit], copies: list[tuple[KnownCatalogue, Copy]], known: KnownOwners, layout: Layout
) -> list[RowClaim]:
    """A catalogue knows which chunks are meant, so a mark found among them only adds evidence."""
    claims = []
    holder: dict[tuple[int, int], RowClaim] = {}
    for catalogue, copy in copies:
        origin, first = catalogue.catalogue.origin, next(iter(copy.texts))
        claim = RowClaim(
            catalogue.owner,
            _rows(copy.texts, layout),
            unnamed=(origin, next(iter(copy.documents))),
            kind=copy.kind,
            whole=layout.kinds[first] != NAMELESS and len(copy.texts) == layout.siblings(first),
            verified=catalogue.verified,
            copied={(origin, document): found for document, found in copy.documents.items()},
        )
        claims.append(claim)
        if copy.kind != "quotation":
            holder.update({(claim.owner, text): claim for text in copy.texts})

    for number, (owner, hit) in enumerate(_without_repeats(hits, known, layout)):
        mark = MarkEvidence(
            log10_p=hit.log10_p,
            scheme=known.marks[hit.mark].scheme.label,
            windows=hit.windows,
            green=hit.green,
        )
        shared = Counter(holder[owner, text] for text in hit.texts if (owner, text) in holder)
        if shared:
            claim = max(shared, key=lambda each: (each.kind == "copy", shared[each]))
            claim.kind = "copy"  # however many print it, marked text is the owner's wording
            claim.marks.append(mark)
        else:
            unnamed = hit.document, number if hit.document is None else None
            rows = _rows(hit.texts, layout)
            claims.append(RowClaim(owner, rows, unnamed, whole=hit.whole, marks=[mark]))
    return claims


def copy_evidence(copied: Copied) -> list[CopyEvidence]:
    evidence = [
        CopyEvidence(
            document=document.id,
            title=document.title,
            url=document.url,
            share=round(min(len(found) / document.size, 1), 3),
            fingerprints=len(found),
            catalogue=origin,
        )
        for (origin, document), found in copied.items()
    ]
    return sorted(evidence, key=lambda each: (-each.fingerprints, each.document))


def _rows(texts: Iterable[int], layout: Layout) -> list[int]:
    return [row for text in texts for row in layout.copies(text)]


def _without_repeats(
    hits: list[Hit], known: KnownOwners, layout: Layout
) -> Iterator[tuple[int, Hit]]:
    """Hits in documents, then what stretches across chunks without a source add to them."""
    found: set[tuple[int, int]] = set()
    for hit in sorted(hits, key=lambda hit: (hit.document is None, hit.log10_p)):
        owner = known.marks[hit.mark].owner
        if hit.document is None:
            rest = [text for text in hit.texts if (owner, text) not in found]
            if len(rest) < len(hit.texts) and layout.sizes[rest].sum() < _MIN_REMAINDER_BYTES:
                continue
            hit = hit._replace(texts=rest)
        found.update((owner, text) for text in hit.texts)
        yield owner, hit
