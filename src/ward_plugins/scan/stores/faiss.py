"""LangChain's FAISS folder. The text is all in NAME.pkl, so a scan does not need faiss itself."""

import io
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from ward_plugins.scan.stores.base import Collection, Editor, Fields, Row, Skip, Store
from ward_plugins.scan.stores.faiss_vectors import FaissVectors, faiss_module, refill
from ward_plugins.scan.stores.json_stream import head
from ward_plugins.scan.stores.pickles import as_dict, attributes, dump_inert, load_inert, plain
from ward_plugins.scan.stores.rewriting import FileEditor


def open_faiss(path: Path, fields: Fields) -> Store | None:
    if path.suffix not in (".faiss", ".pkl"):
        return None
    vectors, texts = path.with_suffix(".faiss"), path.with_suffix(".pkl")
    if not texts.is_file() or not (vectors.exists() or b"InMemoryDocstore" in head(texts, 200)):
        return None

    def rows() -> Iterator[Row | Skip]:
        _, documents, row_ids = _load(texts)
        for key in dict.fromkeys(row_ids.values()):
            if (document := documents.pop(key, None)) is None:
                yield Skip("indexed ids whose text is not in the docstore", (str(key),))
            else:
                yield Row(plain(attributes(document)), plain(key))
        for key in documents:
            yield Skip("documents that have no vector", (str(key),), incomplete=False)

    part = Collection(path.stem, rows, editor=_FolderEditor(vectors, texts))
    return Store("faiss", [part], files=[vectors, texts])


def _load(texts: Path) -> tuple[Any, dict[Any, Any], dict[int, Any]]:
    """The whole pickle, its documents by id, and its ids by label."""
    with texts.open("rb") as file:
        docstore, row_ids = whole = load_inert(file)
    return whole, as_dict(attributes(docstore)["_dict"]), as_dict(row_ids)


class FaissEditor(Editor):
    """Edits the parts of a LangChain FAISS store in place. `_pack` makes a document savable."""

    def __init__(self, index: Any, documents: dict[Any, Any], row_ids: dict[int, Any]) -> None:
        self._index, self._documents, self._row_ids = index, documents, row_ids

    @cached_property
    def _vectors(self) -> FaissVectors:
        return FaissVectors(self._index, self._row_ids)

    def check(self) -> None:
        _ = self._vectors

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        for key in self._keys(rows):
            yield {
                "document": self._pack(key, self._documents[key]),
                "vectors": self._vectors.of(key),
            }

    def delete(self, rows: Sequence[Row]) -> None:
        keys = set(self._keys(rows))
        self._vectors.remove(keys)
        refill(self._row_ids, self._vectors.keys)
        for key in keys:
            del self._documents[key]

    def restore(self, saved: Sequence[Any]) -> None:
        documents = dict(self._unpack(each["document"]) for each in saved)
        pairs = zip(documents, saved, strict=True)
        self._vectors.add([(key, vector) for key, each in pairs for vector in each["vectors"]])
        self._documents.update(documents)
        refill(self._row_ids, self._vectors.keys)

    def _keys(self, rows: Sequence[Row]) -> list[Any]:
        stored = {plain(key): key for key in self._row_ids.values()}
        return [stored[row.id] for row in rows]

    def _pack(self, key: Any, document: Any) -> Any:
        return dump_inert((key, document), 4)

    def _unpack(self, packed: Any) -> Any:
        return load_inert(io.BytesIO(packed))


class _FolderEditor(FileEditor):
    @cached_property
    def _loaded(self) -> tuple[Any, Any, FaissEditor]:
        index = faiss_module().read_index(str(self.files[0]))
        whole, documents, row_ids = _load(self.files[1])
        return index, whole, FaissEditor(index, documents, row_ids)

    def check(self) -> None:
        super().check()
        self._loaded[2].check()

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        return self._loaded[2].export(rows)

    def delete(self, rows: Sequence[Row]) -> None:
        self._loaded[2].delete(rows)
        self._save()

    def restore(self, saved: Sequence[Any]) -> None:
        self._loaded[2].restore(saved)
        self._save()

    def _save(self) -> None:
        (vectors, texts), (index, whole, _) = self.files, self._loaded
        # Some names in a pickle are only understood under the protocol that wrote them.
        opcode, protocol = head(texts, 2)
        with self.rewriting() as draft:
            faiss_module().write_index(index, str(draft / vectors.name))
            (draft / texts.name).write_bytes(dump_inert(whole, protocol if opcode == 0x80 else 2))
