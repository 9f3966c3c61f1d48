"""From significant tests to findings: one for each owner and source."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ward_plugins.core.green import log10_tail
from ward_plugins.notices.scopes import place_in_scope
from ward_plugins.scan.assembly.batches import Layout
from ward_plugins.scan.assembly.spool import SOURCED, Label, Spool
from ward_plugins.scan.evidence.alpha_allocation import POOLED
from ward_plugins.scan.evidence.hits import Hit
from ward_plugins.scan.owners import KnownOwners
from ward_plugins.scan.report.result import Extent, Finding

# What a stretch adds to documents that were found on their own is their neighbours, if it is less.
_MIN_REMAINDER_BYTES = 2000
_NOWHERE = Label("", None, None, None)


@dataclass
class _Group:
    owner: int
    label: Label
    hits: list[Hit] = field(default_factory=list)
    ids: dict[int, str] = field(default_factory=dict)


def findings_from(
    hits: list[Hit], known: KnownOwners, spool: Spool, layout: Layout
) -> list[Finding]:
    groups: dict[object, _Group] = {}
    located: dict[int, float] = defaultdict(float)  # of each owner's evidence in the pool
    for number, (owner, hit) in enumerate(_without_repeats(hits, known, layout)):
        rows = [row for text in hit.texts for row in layout.copies(text)]
        if rows and spool.kinds[rows[0]] != SOURCED:
            gamma = known.marks[hit.mark].scheme.gamma
            located[owner] += float(log10_tail(hit.green, hit.windows, gamma))
        for row in rows:
            label = spool.label(row)
            unnamed = (hit.document, number if hit.document is None else None)
            # One source id may cover several URLs, and each is judged against the scope.
            scope = place_in_scope(label.location, known.owners[owner].scope)
            key = owner, label.collection, label.source or unnamed, scope
            group = groups.setdefault(key, _Group(owner, label))
            if not group.hits or group.hits[-1] is not hit:
                group.hits.append(hit)
            group.ids[row] = label.id
    for hit in hits:
        owner = known.marks[hit.mark].owner
        # The pool is news only if other findings account for under half of its evidence.
        if hit.test == POOLED and hit.log10_p < 2 * located[owner]:
            groups.setdefault(owner, _Group(owner, _NOWHERE)).hits.append(hit)
    findings = [_finding(group, known) for group in groups.values()]
    return sorted(findings, key=lambda f: (f.owner, f.log10_p, f.source or "", f.collection or ""))


def _without_repeats(
    hits: list[Hit], known: KnownOwners, layout: Layout
) -> Iterator[tuple[int, Hit]]:
    """Hits in documents, then what stretches across chunks without a source add to them."""
    found: set[tuple[int, int]] = set()
    for hit in sorted(hits, key=lambda hit: (hit.document is None, hit.log10_p)):
        owner = known.marks[hit.mark].owner
        if hit.document is None:
            rest = [text for text in hit.texts if (owner, text) not in found]
            if len(rest) < len(hit.texts) and sum(map(layout.size, rest)) < _MIN_REMAINDER_BYTES:
                continue
            hit = hit._replace(texts=rest)
        found.update((owner, text) for text in hit.texts)
        yield owner, hit


def _finding(group: _Group, known: KnownOwners) -> Finding:
    best = min(group.hits, key=lambda hit: hit.log10_p)
    owner, label = known.owners[group.owner], group.label
    extent: Extent = "document" if any(hit.whole for hit in group.hits) else "stretch"
    return Finding(
        owner=owner.name,
        source=label.source,
        chunk_ids=list(dict.fromkeys(group.ids[row] for row in sorted(group.ids))),
        log10_p=best.log10_p,
        extent="pooled" if best.test == POOLED else extent,
        collection=label.collection,
        location=label.location,
        contact=owner.contact,
        verified=owner.verified,
        scope=place_in_scope(label.location, owner.scope),
        notice_sha256=owner.notice_sha256,
        scheme=known.marks[best.mark].scheme.label,
        windows=best.windows,
        green=best.green,
    )
