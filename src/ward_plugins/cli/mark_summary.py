"""What ward-mark says about the documents that it marked."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median

from ward_plugins.cli.mark_flags import MarkFlags
from ward_plugins.core.phrasing import first_few
from ward_plugins.documents import Document, RewriteSummary, Scope, UnreadableError
from ward_plugins.documents.files import list_entries
from ward_plugins.documents.scope import path_matches
from ward_plugins.documents.sheets import as_csv
from ward_plugins.errors import WardError
from ward_plugins.files import write_output
from ward_plugins.mark.edit.review import LATE_CHANGE
from ward_plugins.mark.results import UNREADABLE_NOTE, MarkedDocument

_NAMED = 10


def print_unused_patterns(flags: MarkFlags, documents: Callable[[], Iterable[Document]]) -> None:
    for pattern in flags.exclude or ():
        names_a_file = any(path_matches(each.name, pattern) for each in list_entries(flags.input))
        if not names_a_file and not any(map(Scope(exclude=pattern).names, documents())):
            print(f"Warning: --exclude {pattern!r} matches nothing. Paths start inside INPUT.")


def print_files(flags: MarkFlags, summary: RewriteSummary) -> None:
    copied = f" Other files copied: {summary.copied:,}." if summary.copied else ""
    print(f"Wrote {flags.output}.{copied}")
    if summary.without_text:
        print(f"No {flags.text_field!r} field, so not marked: {_some(summary.without_text)}.")
    if summary.private:
        print(f"Private, so neither marked nor copied: {_some(summary.private)}.")


def print_summary(documents: Sequence[MarkedDocument]) -> None:
    words, slots, edits = (
        sum(getattr(document, name) for document in documents)
        for name in ("words", "slots", "edits")
    )
    with_prose = [document for document in documents if document.words]
    print(
        f"Documents: {len(documents):,}. Words of prose: {words:,}. Slots: {slots:,}. "
        f"Edits: {edits:,}. Median z: {median([each.z for each in with_prose] or [0]):.1f}."
    )
    groups = {
        "Too weak to be found alone": [d.id for d in with_prose if d.weak],
        "No prose to mark": [d.id for d in documents if not d.words and not d.notes],
    }
    for heading, ids in groups.items():
        if ids:
            print(f"{heading}: {_some(ids, ' (see --strengths)')}.")
    _print_notes([document for document in documents if document.notes])


def _print_notes(documents: Sequence[MarkedDocument]) -> None:
    ids: dict[str, list[str]] = {}
    words: Counter[str | None] = Counter()
    for document in documents:
        for note in document.notes:
            ids.setdefault(note, []).append(document.id)
        for passage in document._passages:
            words[passage.note] += len(passage.text.split())
    for note, names in ids.items():
        count = f" Words: {words[note]:,}." if words[note] else ""
        heading = "Note" if note == LATE_CHANGE else "Text left as written"
        print(f"{heading} ({note}): {_some(names, ' (see --strengths)')}.{count}")


def raise_for_unreadable(
    faults: Sequence[UnreadableError], documents: Sequence[MarkedDocument]
) -> None:
    for fault in faults:
        print(f"Left as it was: {''.join(filter(str.isprintable, str(fault)))}")
    noted = sum(note.startswith(UNREADABLE_NOTE) for each in documents for note in each.notes)
    if count := len(faults) + noted:
        raise WardError(
            f"The rest is done, but {count:,} named above could not be read. Correct each, or "
            "leave it out with --exclude."
        )


def _some(names: Sequence[str], hint: str = "") -> str:
    # By repr, so that a name cannot send control codes to the terminal.
    return first_few(list(map(repr, names)), _NAMED, hint=hint)


def write_strengths(path: Path, documents: Sequence[MarkedDocument]) -> None:
    header = ("id", "words", "slots", "edits", "z", "audit_nats", "weak", "notes")
    rows = [
        (
            *(d.id, d.words, d.slots, d.edits, round(d.z, 2), round(d.audit_nats, 1)),
            *("yes" if d.weak else "no", "; ".join(d.notes)),
        )
        for d in documents
    ]
    write_output(path, as_csv([header, *rows]))
