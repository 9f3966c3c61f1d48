"""Iterables of strings, dicts, chunks, LangChain documents and LlamaIndex nodes."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

from ward_plugins.errors import WardError
from ward_plugins.scan.stores.base import Chunk, Collection, Row, Store
from ward_plugins.scan.stores.editing import Refusal
from ward_plugins.scan.stores.records import LINK

_NOT_A_STORE = Refusal(
    "These are documents, not a store. Pass the store that holds them, or leave out those whose "
    "ids are in report.chunk_ids()."
)


def ancestry(value: object) -> set[str]:
    """`package.Class` for the value's class and its bases, to know it without importing it."""
    return {f"{cls.__module__.split('.')[0]}.{cls.__name__}" for cls in type(value).__mro__}


def iterable_store(items: Iterable[Any]) -> Store:
    def rows() -> Iterator[Row | Chunk]:
        for position, item in enumerate(items):
            yield item if isinstance(item, Chunk) else Row(as_record(item), None, position)

    count = len(items) if isinstance(items, Sized) else None
    return Store(
        "documents",
        [Collection(None, rows, count, editor=_NOT_A_STORE)],
        name=f"the {type(items).__name__} of documents",
        # Only a container is sure to start again; a wrapper round a stream would seem empty.
        repeatable=count is not None and not isinstance(items, Iterator),
    )


def as_record(item: Any) -> Mapping[str, Any]:
    if isinstance(item, str):
        return {"text": item}
    if isinstance(item, Mapping):
        return item
    if hasattr(item, "page_content"):
        return {"id": item.id, "text": item.page_content, "metadata": item.metadata}
    if hasattr(item, "get_content"):
        node = getattr(item, "node", item)  # a retriever's results wrap their nodes
        whole = "llama_index.Document" in ancestry(node)
        return {
            "id": node.node_id,
            "text": node.get_content(metadata_mode="none"),
            "ref_doc_id": node.ref_doc_id or (node.node_id if whole else None),
            "start_char_idx": getattr(node, "start_char_idx", None),
            "metadata": node.metadata,
            LINK: getattr(node, "index_id", None),
        }
    raise WardError(
        f"Cannot scan an item of type {type(item).__name__}. "
        "Pass strings, dicts, LangChain documents or LlamaIndex nodes."
    )
