"""A marked document as the ledger keeps it, so that an unchanged one is never worked on twice."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ward_plugins.core.records import Edit
from ward_plugins.mark.results import MarkedDocument, MarkedPassage
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import Edition

_FIGURES = ("words", "slots", "edits", "z", "audit_nats", "weak")


def summarise(marked: MarkedDocument, labels: Sequence[str]) -> str:
    passages = [
        # A passage that is an original needs no more than its record.
        [each.edits, [record.id for record in each.records]]
        + ([] if each.record and each.record.original == each.text else [each.text])
        for each in marked._passages
    ]
    figures = {name: getattr(marked, name) for name in _FIGURES}
    notes = {number: each.note for number, each in enumerate(marked._passages) if each.note}
    return json.dumps({"figures": figures, "labels": labels, "passages": passages, "notes": notes})


def labels_in(edition: Edition) -> list[str]:
    return list(json.loads(edition.summary)["labels"])


def as_marked(id: str, edition: Edition, ledger: Ledger) -> MarkedDocument:
    summary = json.loads(edition.summary)
    by_passage = {int(number): note for number, note in summary.get("notes", {}).items()}
    passages = _StoredPassages(ledger.path, summary["passages"], by_passage)
    notes = tuple(dict.fromkeys(by_passage.values()))
    return MarkedDocument(id, edition.text, **summary["figures"], notes=notes, _passages=passages)


@dataclass(frozen=True)
class _StoredPassages:
    """Read from the ledger on demand, which only notes and a page of changes make."""

    ledger: Path
    rows: list[Any]
    notes: dict[int, str]

    def __iter__(self) -> Iterator[MarkedPassage]:
        with Ledger(self.ledger) as ledger:
            records = [[r for name in row[1] if (r := ledger.record(name))] for row in self.rows]
        for number, ((edits, _, *text), own) in enumerate(zip(self.rows, records, strict=True)):
            if text or own:
                given = text[0] if text else own[0].original
                yield MarkedPassage(given, [Edit(*e) for e in edits], own, self.notes.get(number))

    def __reversed__(self) -> Iterator[MarkedPassage]:
        return reversed(list(self))
