"""What ward-mark says about the documents that it marked."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

from ward_plugins.documents.sheets import write_rows
from ward_plugins.mark.results import MarkedDocument

_NAMED = 10


def print_summary(documents: Sequence[MarkedDocument]) -> None:
    words, slots, edits = (
        sum(getattr(document, name) for document in documents)
        for name in ("words", "slots", "edits")
    )
    print(
        f"Documents: {len(documents):,}. Words of prose: {words:,}. Slots: {slots:,}. "
        f"Edits: {edits:,}. Median z: {median(document.z for document in documents):.1f}."
    )
    groups = {"Too weak to be found alone": [d.id for d in documents if d.weak]}
    for document in documents:
        for note in document.notes:
            groups.setdefault(f"Text left as written ({note})", []).append(document.id)
    for heading, ids in groups.items():
        if ids:
            more = f" and {len(ids) - _NAMED:,} more (see --strengths)" * (len(ids) > _NAMED)
            # By repr, so that a name cannot send control codes to the terminal.
            print(f"{heading}: {', '.join(map(repr, ids[:_NAMED]))}{more}.")


def write_strengths(path: Path, documents: Sequence[MarkedDocument]) -> None:
    header = ("id", "words", "slots", "edits", "z", "audit_nats", "weak", "notes")
    rows = [
        (
            *(d.id, d.words, d.slots, d.edits, round(d.z, 2), round(d.audit_nats, 1)),
            *("yes" if d.weak else "no", "; ".join(d.notes)),
        )
        for d in documents
    ]
    path.unlink(missing_ok=True)
    write_rows(path, [header, *rows])
