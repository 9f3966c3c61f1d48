"""Streaming a file or folder through a rewriter into another of the same shape."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from ward_plugins.documents.files import (
    Entry,
    documents_in,
    list_entries,
    no_documents,
    read_parts,
    reporting_os_errors,
)
from ward_plugins.documents.records import (
    Document,
    EmbeddedDocument,
    FieldNames,
    NoTextFieldError,
    Part,
)
from ward_plugins.errors import WardError
from ward_plugins.progress import progress_bar

# A batch closes early at this many characters, which bounds memory when records are large.
_BATCH_CHARACTERS = 16_000_000

Rewriter = Callable[[list[Document]], list[str]]


@dataclass(frozen=True, slots=True)
class RewriteSummary:
    documents: int
    """Documents handed to the rewriter."""
    changed: int
    """Those that came back different."""
    files: int
    """Files that held the documents."""
    copied: int
    """Other files and links, carried over as they were."""
    without_text: tuple[str, ...]
    """The JSONL and CSV files among those, which have no text field."""


def rewrite_documents(
    input: str | os.PathLike[str],
    output: str | os.PathLike[str],
    rewrite: Rewriter,
    *,
    text_field: str = "text",
    id_field: str = "id",
    overwrite: bool = False,
    batch_size: int = 64,
    progress: bool = False,
) -> RewriteSummary:
    """Copy `input` to `output`, with each document's text replaced by what `rewrite` returns.

    All the input is checked before `rewrite` is first called. Each file appears whole or not at
    all. `overwrite` allows the output to be the input; any other existing output is updated.
    """
    if batch_size < 1:
        raise ValueError("batch_size must be at least 1.")
    root, fields = Path(input), FieldNames(text_field, id_field)
    with reporting_os_errors():
        entries = list(list_entries(root))
        target = Path(os.path.realpath(output))
        in_place = _check_output(root, target, overwrite)
        counts, without_text = _count_documents(root, entries, fields)
        targets = {e: target / e.name if root.is_dir() else target for e in entries}
        _check_targets(targets)

        (target if root.is_dir() else target.parent).mkdir(parents=True, exist_ok=True)
        others = [entry for entry in entries if entry not in counts]
        if not in_place:
            for entry in others:
                _copy(entry.path, targets[entry])
        for folder in {targets[entry].parent for entry in counts}:
            if not os.access(folder, os.W_OK):
                raise WardError(f"Cannot write to {folder}. Check its permissions.")

    total = sum(counts.values())
    changed = 0
    with progress_bar("Documents", total, show=progress) as advance:
        batches = _batches(_parts(counts, fields), batch_size)
        pieces = (piece for batch in batches for piece in _rewritten(batch, rewrite, advance))
        for entry, group in groupby(pieces, key=lambda piece: piece[0]):
            changed += _write(entry.path, targets[entry], group, in_place)
    copied = sum(not _is_folder(entry.path) for entry in others)
    return RewriteSummary(total, changed, len(counts), copied, without_text)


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


def _count_documents(
    root: Path, entries: list[Entry], fields: FieldNames
) -> tuple[dict[Entry, int], tuple[str, ...]]:
    counts = {}
    passed_over = {}
    for entry in entries:
        if entry.is_content:
            try:
                if count := sum(1 for _ in documents_in(entry, fields)):
                    counts[entry] = count
            except NoTextFieldError as error:
                passed_over[entry.name] = error
    if not counts:
        raise no_documents(root, list(passed_over.values()))
    return counts, tuple(passed_over)


def _check_targets(targets: dict[Entry, Path]) -> None:
    # A link in place of a folder could lead writes anywhere, the input included.
    for entry, target in targets.items():
        if os.path.lexists(target) and _is_folder(entry.path) != _is_folder(target):
            raise WardError(
                f"{target} is in the way: only one of it and {entry.path} is a real folder. "
                "Remove it, or choose another output."
            )


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _parts(entries: Iterable[Entry], fields: FieldNames) -> Iterator[tuple[Entry, Part]]:
    with reporting_os_errors():
        for entry in entries:
            for part in read_parts(entry, fields):
                yield entry, part


def _batches(parts: Iterator[tuple[Entry, Part]], size: int) -> Iterator[list[tuple[Entry, Part]]]:
    batch: list[tuple[Entry, Part]] = []
    documents = characters = 0
    for entry, part in parts:
        if (
            documents == size and isinstance(part, EmbeddedDocument)
        ) or characters > _BATCH_CHARACTERS:
            # An empty first piece of the next part's file lets a finished file be closed now.
            yield [*batch, (entry, "")]
            batch, documents, characters = [], 0, 0
        batch.append((entry, part))
        documents += isinstance(part, EmbeddedDocument)
        characters += len(part.spelling if isinstance(part, EmbeddedDocument) else part)
    yield batch


def _rewritten(
    batch: list[tuple[Entry, Part]], rewrite: Rewriter, advance: Callable[[int], None]
) -> Iterator[tuple[Entry, str, bool]]:
    """Each part's file, its new spelling, and whether it changed."""
    documents = [part.document for _, part in batch if isinstance(part, EmbeddedDocument)]
    texts = rewrite(list(documents)) if documents else []
    if len(texts) != len(documents):
        raise ValueError(f"rewrite returned {len(texts)} texts for {len(documents)} documents.")
    advance(len(documents))
    remaining = iter(texts)
    for entry, part in batch:
        if not isinstance(part, EmbeddedDocument):
            yield entry, part, False
        elif (text := next(remaining)) == part.document.text:
            yield entry, part.spelling, False
        else:
            yield entry, part.spell(text), True


def _write(
    source: Path, target: Path, pieces: Iterable[tuple[Entry, str, bool]], in_place: bool
) -> int:
    changed = 0
    with _beside(target) as temporary, ExitStack() as stack:
        with reporting_os_errors():
            file = stack.enter_context(open(temporary, "xb", opener=_private))
        # The rewriter runs as `pieces` is read, and its own errors must pass unchanged.
        for _, text, is_changed in pieces:
            changed += is_changed
            with reporting_os_errors():
                file.write(text.encode())
        if changed or not in_place:
            with reporting_os_errors():
                file.flush()
                if in_place:
                    os.fsync(file.fileno())  # This is about to be the only copy.
                file.close()
                shutil.copymode(source, temporary)
                temporary.replace(target)
    return changed


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _copy(source: Path, target: Path) -> None:
    if _is_folder(source):
        # The owner must be able to write here even if the input is read-only.
        target.mkdir(mode=source.stat().st_mode & 0o777 | 0o700, exist_ok=True)
        return
    with _beside(target) as temporary:
        shutil.copy2(source, temporary, follow_symlinks=False)
        temporary.replace(target)


@contextmanager
def _beside(target: Path) -> Iterator[Path]:
    """A path to write and then rename to `target`. Whatever is left there is removed."""
    temporary = target.with_name(f".ward-{secrets.token_hex(8)}.tmp")
    try:
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)
