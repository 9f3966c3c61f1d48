"""Account for every file under a path: read as part of a store, read as text, or reported."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ward_plugins.documents.formats import SUFFIXES
from ward_plugins.errors import WardError
from ward_plugins.scan.stores import text_files
from ward_plugins.scan.stores.base import Fields, Opener, Skip, Store, reading
from ward_plugins.scan.stores.editing import Refusal
from ward_plugins.scan.stores.index import ReadCounts
from ward_plugins.scan.stores.json_stream import head
from ward_plugins.scan.stores.memory_dump import memory_dump
from ward_plugins.scan.stores.persist_folder import TextElsewhereError
from ward_plugins.scan.stores.rewriting import DRAFT, READY

# Files of records, which may lie among text files without making the folder an index.
TABLES = ("jsonl", "parquet", "csv", "export")
EXTERNAL = ("chroma", "qdrant", "lancedb")  # may hold the text that a docstore lacks
HOUSEKEEPING = frozenset(
    ".git .hg .svn .gitignore .gitattributes .gitkeep .DS_Store __MACOSX __pycache__ Thumbs.db "
    "desktop.ini lost+found _SUCCESS".split()
) | {DRAFT}
NO_PROSE = frozenset(
    ".png .jpg .jpeg .gif .webp .svg .ico .css .woff .woff2 .ttf .mp3 .mp4 .wav .crc .lock".split()
)
DATABASES = frozenset(
    ".faiss .index .pkl .pickle .db .sqlite .sqlite3 .duckdb .bin .npy .npz .ann .usearch "
    ".hnsw .lance .sst .arrow".split()
)
ABOUT_THE_FOLDER = ("readme", "license", "licence")
_OLD_CHROMA = "a Chroma store from before 0.4. Migrate it, or export its chunks as JSONL"
_QDRANT_SERVER = "a Qdrant server's storage. From Python, scan a QdrantClient connected to it"
_HALF_DONE = "a removal that was cut short. Repeat that ward-remove command, with --apply"
UNREADABLE = {
    "raft_state.json": _QDRANT_SERVER,
    "segment.json": _QDRANT_SERVER,
    "PG_VERSION": "PostgreSQL's data. Start the server and scan its postgresql:// URL",
    "chroma-embeddings.parquet": _OLD_CHROMA,
    READY: _HALF_DONE,
}
SUPPORTED = (
    "Give a LlamaIndex persist folder, a LangChain in-memory dump, a FAISS, Chroma, Qdrant or "
    "LanceDB folder, a postgresql://, chroma+http://, milvus+http:// or opensearch+http:// URL, "
    f"or files that end in {', '.join(sorted({'.parquet', *SUFFIXES, *text_files.SUFFIXES}))}. "
    "Export any other store as JSONL with the fields id, text and source."
)


class Contents(NamedTuple):
    """Stores by their place under a path. An `emptied` one has nothing left to know it by."""

    stores: dict[str, Store]
    skips: list[Skip]
    emptied: dict[str, Store]
    error: WardError | None  # why there is nothing to scan


def survey_path(path: Path, openers: Sequence[Opener], fields: Fields) -> Contents:
    survey = _Survey(path, openers, fields)
    with reading(path):
        if (survey.root / READY).exists():
            raise WardError(f"{survey.root} holds {_HALF_DONE}.")
        survey.visit([path])
    stores, left_out = survey.stores, survey.left_out
    failure: WardError | None = None
    lone = Refusal(f"{path} is a single text file. Delete it yourself, or give its folder.")
    editor = text_files.WholeFileEditor(path) if path.is_dir() else lone
    texts = text_files.text_store(survey.root, survey.texts, fields, editor)

    if any(store.kind not in TABLES for store in stores.values()):
        for name in survey.texts:
            harmless = Path(name).stem.lower() in ABOUT_THE_FOLDER
            left_out.add(Skip("text files beside an index; scan them apart", (name,), not harmless))
        accounted_for = any(store.kind in EXTERNAL for store in stores.values())
        for error in survey.elsewhere:
            reason = "LlamaIndex docstores whose text is in an external vector store"
            left_out.add(Skip(reason, (survey.name(error.folder),), not accounted_for))
    elif survey.elsewhere:
        failure = survey.elsewhere[0]
    elif survey.database:
        failure = WardError(f"{survey.database} looks like a store of an unknown kind. {SUPPORTED}")
    elif survey.texts:
        stores[""] = texts
    else:
        survey.emptied[""] = texts

    skips = list(left_out.by_reason.values())
    if not stores and not failure:
        skipped = "".join(f" Skipped {skip}." for skip in skips[:5])
        failure = WardError(f"Found no index and no text in {path}.{skipped} {SUPPORTED}")
    return Contents(stores, skips, survey.emptied, failure)


class _Survey:
    """Sorts the files under one path."""

    def __init__(self, path: Path, openers: Sequence[Opener], fields: Fields) -> None:
        self.root = path if path.is_dir() else path.parent
        self.stores: dict[str, Store] = {}
        self.emptied: dict[str, Store] = {}
        self.texts: list[str] = []
        self.elsewhere: list[TextElsewhereError] = []
        self.database: Path | None = None
        self.left_out = ReadCounts()
        self._openers = openers
        self._fields = fields
        self._visited: set[Path] = set()

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def visit(self, entries: list[Path]) -> None:
        # Stores claim their files first, since these may sort before the one that marks the store.
        claimed: set[Path] = set()
        for entry in entries:
            if entry.name in UNREADABLE:
                raise WardError(f"{entry.parent} holds {UNREADABLE[entry.name]}.")
            if entry not in claimed and entry.name not in HOUSEKEEPING:
                claimed.update(self._open(entry))
        for entry in entries:
            if entry not in claimed:
                self._sort(entry)

    def _open(self, entry: Path) -> list[Path]:
        """Open the store that `entry` marks, if any, and return the files that are its own."""
        for opener in self._openers:
            try:
                with reading(entry):
                    store = opener(entry, self._fields)
            except TextElsewhereError as error:
                self.elsewhere.append(error)
                self.emptied[self.name(entry)] = error.store
                return [entry, *error.store.files]
            if store is not None:
                self.stores[self.name(entry)] = store
                return [entry, *store.files]
        return []

    def _sort(self, entry: Path) -> None:
        name, suffix = self.name(entry), entry.suffix.lower()
        if entry.name in HOUSEKEEPING or (suffix in NO_PROSE and entry.is_file()):
            self.left_out.add(Skip("media and housekeeping files", (name,), incomplete=False))
        elif entry.is_dir():
            if (real := entry.resolve()) not in self._visited:  # links can form a loop
                self._visited.add(real)
                self.visit(sorted(entry.iterdir()))
        elif text_files.is_document(entry):
            self.texts.append(name)
        elif entry.is_file() and os.access(entry, os.R_OK) and head(entry).rstrip() == b"{}":
            self.emptied[name] = memory_dump(entry)
            reason = "empty JSON files, such as the dump of an empty store"
            self.left_out.add(Skip(reason, (name,), incomplete=False))
        else:
            self.left_out.add(Skip("files of a kind that cannot be read", (name,)))
            if suffix in DATABASES or entry.name.endswith(
                ("index_store.json", "vector_store.json")
            ):
                self.database = self.database or entry
