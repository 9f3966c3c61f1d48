"""Streaming a file or folder through a rewriter into another of the same shape."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ward_plugins.documents.base import (
    EmbeddedText,
    InputFile,
    NoTextFieldError,
    RecordWithoutText,
    UnreadableError,
)
from ward_plugins.documents.document import Document
from ward_plugins.documents.files import (
    Encoding,
    Entry,
    ReadSettings,
    as_document,
    check_text,
    list_entries,
    no_documents,
    reporting_os_errors,
)
from ward_plugins.errors import WardError
from ward_plugins.files import check_output, irreplaceable, replacing
from ward_plugins.progress import progress_bar

# A batch closes early at this many characters, which bounds memory when records are large.
_BATCH_CHARACTERS = 16_000_000

Rewriter = Callable[[list[Document]], list[str]]


@dataclass(slots=True)
class RewriteSummary:
    documents: int = 0
    """Documents handed to the rewriter."""
    changed: int = 0
    """Those that came back different."""
    files: int = 0
    """Files that held the documents."""
    copied: int = 0
    """Other files and links, carried over as they were."""
    without_text: list[str] = field(default_factory=list)
    """JSONL and CSV files, and single records as `file:line`, that have no text field."""
    unreadable: list[UnreadableError] = field(default_factory=list)
    """What is wrong with each file that could not be read or edited, and was carried over."""
    private: list[str] = field(default_factory=list)
    """Keys, ledgers, backups and evidence in the input, which were kept out of the output."""


class _Piece(NamedTuple):
    entry: Entry
    part: str | bytes | EmbeddedText
    new_text: str | None = None


class _InterruptedError(Exception):
    """Carries the rewriter's own error past the handlers for faults in writing one file."""


def rewrite_documents(
    input: str | os.PathLike[str],
    output: str | os.PathLike[str],
    rewrite: Rewriter,
    *,
    text_field: str = "text",
    id_field: str = "id",
    encoding: Encoding = "utf-8",
    exclude: Sequence[str] = (),
    other_inputs: Sequence[Path] = (),
    overwrite: bool = False,
    batch_size: int = 64,
    progress: bool = False,
) -> RewriteSummary:
    """Copy `input` to `output`, with each document's text replaced by what `rewrite` returns.

    All the input and output is checked before `rewrite` is first called. Each file appears whole
    or not at all. `overwrite` allows the output to be the input; any other existing output is
    updated, unless it is one of `other_inputs`. Files that match `exclude` are copied unread.
    """
    if batch_size < 1:
        raise ValueError("batch_size must be at least 1.")
    root, settings = Path(input), ReadSettings(text_field, id_field, encoding)
    summary = RewriteSummary()
    with reporting_os_errors():
        entries = _public_entries(root, exclude, summary)
        target = Path(os.path.realpath(output))
        in_place = _check_output(root, target, overwrite)
        files = _survey(root, entries, settings, summary)
        targets = {e: target / e.name if root.is_dir() else target for e in entries}
        if not in_place:
            _check_targets(targets, other_inputs)

        (target if root.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
        others = [entry for entry in entries if entry not in files]
        summary.copied = sum(not _is_folder(entry.path) for entry in others)
        if not in_place:
            for entry in others:
                _copy(entry.path, targets[entry])
        for folder in {targets[entry].parent for entry in files}:
            if not os.access(folder, os.W_OK):
                raise WardError(f"Cannot write to {folder}. Check its permissions.")

    try:
        with progress_bar("Documents", summary.documents, show=progress) as advance:
            pieces = _rewritten(files, batch_size, rewrite, advance)
            for entry, group in groupby(pieces, key=lambda piece: piece.entry):
                with reporting_os_errors():
                    try:
                        summary.changed += _write(
                            entry, files[entry], group, targets[entry], in_place
                        )
                    except UnreadableError as error:
                        summary.unreadable.append(UnreadableError(f"{entry.name}: {error}"))
                        if not in_place:
                            _copy(entry.path, targets[entry])
    except _InterruptedError as interruption:
        cause = interruption.args[0]
    else:
        return summary
    raise cause


def _public_entries(root: Path, exclude: Sequence[str], summary: RewriteSummary) -> list[Entry]:
    entries = []
    for entry in list_entries(root, exclude):
        if not entry.path.is_symlink() and irreplaceable(entry.path):
            summary.private.append(entry.name)
        else:
            entries.append(entry)
    return entries


def _check_output(root: Path, target: Path, overwrite: bool) -> bool:
    """Refuse an output that would harm the input. Returns whether the two are the same."""
    if target.exists() and target.samefile(root):
        if not overwrite:
            raise WardError(
                f"The output is the input, {root}. Choose another output, or pass --overwrite."
            )
        return True
    if root.is_dir():
        source = root.resolve()
        for inner, outer in ((target, source), (source, target)):
            if outer.exists() and any(p.exists() and p.samefile(outer) for p in inner.parents):
                raise WardError(
                    f"{inner} is inside {outer}, so originals and output would get mixed up. "
                    "Choose an output folder beside the input."
                )
        if target.exists() and not target.is_dir():
            raise WardError(f"The input is a folder but {target} is a file. Name a folder.")
    elif target.exists() and not target.is_file():
        raise WardError(f"The input is a file but {target} is not. Name a file.")
    return False


def _survey(
    root: Path, entries: list[Entry], settings: ReadSettings, summary: RewriteSummary
) -> dict[Entry, InputFile]:
    """The files that hold documents and can be read to their end."""
    files = {}
    faults: list[UnreadableError] = []
    for entry in entries:
        if not entry.format:
            continue
        file, count, without_text = settings.file(entry), 0, []
        try:
            for part in entry.format.read(file):
                if isinstance(part, EmbeddedText):
                    check_text(part, file)
                    count += 1
                elif isinstance(part, RecordWithoutText):
                    without_text.append(f"{file.name}:{part.line}")
        except UnreadableError as error:
            faults.append(error)
            count, without_text = 0, [file.name] * isinstance(error, NoTextFieldError)
        summary.without_text += without_text
        summary.documents += count
        if count:
            files[entry] = file
    if not files:
        raise no_documents(root, faults)
    summary.files = len(files)
    summary.unreadable += [fault for fault in faults if not isinstance(fault, NoTextFieldError)]
    return files


def _check_targets(targets: dict[Entry, Path], other_inputs: Sequence[Path]) -> None:
    for entry, target in targets.items():
        # A link in place of a folder could lead writes anywhere, the input included.
        if os.path.lexists(target) and _is_folder(entry.path) != _is_folder(target):
            raise WardError(
                f"{target} is in the way: only one of it and {entry.path} is a real folder. "
                "Remove it, or choose another output."
            )
        # A link is replaced itself, and what it leads to stays.
        if not target.is_symlink() and not target.is_dir():
            check_output(target, inputs=other_inputs)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _batches(files: dict[Entry, InputFile], size: int) -> Iterator[list[_Piece]]:
    batch: list[_Piece] = []
    documents = characters = 0
    with reporting_os_errors():
        for entry, file in files.items():
            assert entry.format is not None
            for part in entry.format.read(file):
                if isinstance(part, RecordWithoutText):
                    continue
                is_document = isinstance(part, EmbeddedText)
                if (documents == size and is_document) or characters > _BATCH_CHARACTERS:
                    # An empty first piece of the next part's file lets a finished file be closed.
                    yield [*batch, _Piece(entry, "")]
                    batch, documents, characters = [], 0, 0
                batch.append(_Piece(entry, part))
                documents += is_document
                characters += len(part.spelling if isinstance(part, EmbeddedText) else part)
    yield batch


def _rewritten(
    files: dict[Entry, InputFile], size: int, rewrite: Rewriter, advance: Callable[[int], None]
) -> Iterator[_Piece]:
    try:
        for batch in _batches(files, size):
            documents = [
                as_document(part, files[entry])
                for entry, part, _ in batch
                if isinstance(part, EmbeddedText)
            ]
            count = len(documents)
            texts = rewrite(documents) if documents else []
            if len(texts) != count:
                raise ValueError(f"rewrite returned {len(texts)} texts for {count} documents.")
            advance(count)
            remaining = iter(texts)
            for entry, part, _ in batch:
                yield _Piece(
                    entry, part, next(remaining) if isinstance(part, EmbeddedText) else None
                )
    except Exception as error:
        raise _InterruptedError(error) from None


def _write(
    entry: Entry, file: InputFile, pieces: Iterable[_Piece], target: Path, in_place: bool
) -> int:
    """Returns how many of the file's documents changed."""
    changed = 0

    def spellings() -> Iterator[str | bytes]:
        nonlocal changed
        for _, part, text in pieces:
            if not isinstance(part, EmbeddedText):
                yield part
            elif text is None or text == part.text:
                yield part.spelling
            else:
                changed += 1
                yield part.spell(text)

    assert entry.format is not None
    with replacing(target, mode=0o600) as draft:
        with draft.open("wb") as output:
            entry.format.write(spellings(), file, output)
            if in_place and changed:
                output.flush()
                os.fsync(output.fileno())  # This is about to be the only copy.
        shutil.copymode(entry.path, draft)
    return changed


def _copy(source: Path, target: Path) -> None:
    if _is_folder(source):
        # The owner must be able to write here even if the input is read-only.
        target.mkdir(mode=source.stat().st_mode & 0o777 | 0o700, exist_ok=True)
        return
    with replacing(target, mode=0o600) as draft:
        if source.is_symlink():
            draft.unlink()
        shutil.copy2(source, draft, follow_symlinks=False)
