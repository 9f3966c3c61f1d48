"""Which records an audit covers, and how they are grouped into documents.

Editors cut, rewrite and withdraw what reads oddly, so the text that survives has been selected by
its draws, and leans toward the wording that an innocent provider would use. The documents that
are handed in therefore only point into the ledger, and the ledger decides the rest.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ward_plugins.core.records import INVENTED_KINDS
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import DocumentLog, StoredDocument


class Pointer(NamedTuple):
    """A document that was handed in, and the ids of the records found in it."""

    position: int
    name: str
    records: Sequence[str]


class Covered(NamedTuple):
    records: list[str]
    stored: StoredDocument | None
    given: list[int]
    """The positions of the documents handed in that point to it."""


class Cover:
    def __init__(self, ledger: Ledger) -> None:
        log = DocumentLog(ledger)
        self._ledger = ledger
        self._documents = [document for document in log.documents() if document.holdings]
        self._holders = defaultdict[str, list[StoredDocument]](list)
        for document in self._documents:
            for holding in document.holdings:
                self._holders[holding.record].append(document)
        invented, undocumented = ledger.ids_of_kinds(INVENTED_KINDS), log.undocumented()
        self._canaries = [name for name in undocumented if name in invented]
        self._old = [name for name in undocumented if name not in invented]

    def part(self, pointers: Sequence[Pointer]) -> list[Covered]:
        """Only the documents pointed to, each with every record that it ever held."""
        parts: dict[object, Covered] = {}
        for pointer in pointers:
            stored = self._meant_by(pointer)
            name = tuple(each.number for each in stored) or pointer.position
            if name not in parts:
                records = [record for each in stored for record in _held(each)]
                parts[name] = Covered(records, stored[0] if stored else None, [])
            parts[name].records.extend(pointer.records)
            parts[name].given.append(pointer.position)
        return list(parts.values())

    def runs(self, pointers: Sequence[Pointer]) -> list[Covered]:
        """All that was first marked from the earliest run pointed to until the latest.

        The runs between count too: an owner who marks each article by itself has a run for each.
        """
        given = defaultdict[int, list[int]](list)
        for pointer in pointers:
            for document in self._meant_by(pointer):
                given[document.number].append(pointer.position)
        runs = [document.run for document in self._documents if document.number in given]
        first, last = min(runs, default=None), max(runs, default=None)
        covered = [
            Covered(_held(document), document, given[document.number])
            for document in self._documents
            if first and last and first <= document.run <= last
        ]
        for pointer in pointers:
            if loose := [name for name in pointer.records if name not in self._holders]:
                covered.append(Covered(loose, None, [pointer.position]))
        touched = _records_of(covered)
        return self._completed(covered, _span(self._canaries, touched), _span(self._old, touched))

    def everything(self) -> list[Covered]:
        covered = [Covered(_held(document), document, []) for document in self._documents]
        return self._completed(covered, self._canaries, self._old)

    def cannot_tell(self, covered: Sequence[Covered]) -> bool:
        """Whether records that are left out could have been cut from the covered documents."""
        old, records = set(self._old), _records_of(covered)
        return not old.isdisjoint(records) and self._any_marked(old - records)

    def omits_anything(self, covered: Sequence[Covered]) -> bool:
        everything = {*self._holders, *self._canaries, *self._old}
        return self._any_marked(everything - _records_of(covered))

    def _meant_by(self, pointer: Pointer) -> list[StoredDocument]:
        """The fewest documents that account for its records, so that a footer brings in no more."""
        meant, left = [], {name for name in pointer.records if name in self._holders}
        while left:
            holders = {each.number: each for name in left for each in self._holders[name]}
            counts = Counter(each.number for name in left for each in self._holders[name])
            best = max(counts, key=lambda n: (counts[n], holders[n].work.id == pointer.name, -n))
            meant.append(holders[best])
            left.difference_update(_held(holders[best]))
        return meant

    def _completed(
        self, covered: list[Covered], canaries: Sequence[str], old: Sequence[str]
    ) -> list[Covered]:
        """Add the records whose documents the ledger does not know."""
        holder = {name: each for each in reversed(covered) for name in each.records}
        alone = list(canaries)
        if self._any_marked(name for name in old if name not in holder):
            # Something was cut. To group the survivors by document and not the rest would favour
            # them, so every passage stands alone.
            alone += self._old
        taken = set(alone)
        nobody = Covered([], None, [])
        return [
            *(
                each._replace(records=[r for r in each.records if r not in taken])
                for each in covered
            ),
            *(holder.get(name, nobody)._replace(records=[name]) for name in alone),
        ]

    def _any_marked(self, names: Iterable[str]) -> bool:
        return any(record and record.recognisable for record in map(self._ledger.record, names))


def _held(document: StoredDocument) -> list[str]:
    return [holding.record for holding in document.holdings]


def _records_of(covered: Iterable[Covered]) -> set[str]:
    return {name for each in covered for name in each.records}


def _span(names: Sequence[str], touched: set[str]) -> Sequence[str]:
    places = [place for place, name in enumerate(names) if name in touched]
    return names[places[0] : places[-1] + 1] if places else []
