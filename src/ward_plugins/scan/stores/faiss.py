"""LangChain's FAISS folder. The text is all in NAME.pkl, so faiss itself is not needed."""

from collections.abc import Iterator
from pathlib import Path

from ward_plugins.scan.stores.base import Collection, Fields, Row, Skip, Store
from ward_plugins.scan.stores.json_stream import head
from ward_plugins.scan.stores.pickles import attributes, load_inert, plain


def open_faiss(path: Path, fields: Fields) -> Store | None:
    if path.suffix not in (".faiss", ".pkl"):
        return None
    vectors, texts = path.with_suffix(".faiss"), path.with_suffix(".pkl")
    if not texts.is_file() or not (vectors.exists() or b"InMemoryDocstore" in head(texts, 200)):
        return None

    def rows() -> Iterator[Row | Skip]:
        with texts.open("rb") as file:
            docstore, row_ids = load_inert(file)
        documents = attributes(docstore)["_dict"]
        for key in dict.fromkeys(row_ids.values()):
            if (document := documents.pop(key, None)) is None:
                yield Skip("indexed ids whose text is not in the docstore", (str(key),))
            else:
                yield Row(plain(attributes(document)), plain(key))
        for key in documents:
            yield Skip("documents that have no vector", (str(key),), incomplete=False)

    return Store("faiss", [Collection(path.stem, rows)], files=[vectors, texts])
