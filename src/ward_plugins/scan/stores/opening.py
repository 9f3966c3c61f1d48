"""Work out what kind of index the user has given."""

import os
import re
from collections.abc import Iterable, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name

from ward_plugins.connect.redaction import summarise
from ward_plugins.errors import WardError
from ward_plugins.scan.stores.base import Fields, Opener, Store, reading
from ward_plugins.scan.stores.folders import SUPPORTED, Contents, survey_path
from ward_plugins.scan.stores.index import Index
from ward_plugins.scan.stores.objects import ancestry, iterable_store

GROUP = "ward_plugins.stores"
# A built-in store is one file in this folder and one line here. The first to answer is used.
PATH_OPENERS = [
    "persist_folder:open_persist_folder",
    "faiss:open_faiss",
    "chroma:open_chroma",
    "qdrant:open_qdrant_folder",
    "milvus:refuse_milvus_folder",
    "arrow:open_lance",
    "arrow:open_parquet",
    "jsonl:open_jsonl",
    "memory_dump:open_memory_dump",
    "document_files:open_document_file",
]
URL_AND_OBJECT_OPENERS = [
    "postgres:open_postgres",
    "qdrant:open_qdrant_client",
    "chroma:open_chroma_server",
    "milvus:open_milvus",
    "opensearch:open_opensearch",
]
# One slash is enough, since that is what pathlib leaves of two. One letter is a Windows drive.
_URL = re.compile(r"\s*((?:jdbc:)?[A-Za-z][\w+.-]+):/")


def open_index(
    index: object,
    *,
    collection: str | None = None,
    text_field: str | None = None,
    id_field: str | None = None,
    source_field: str | None = None,
    encoding: str | None = None,
) -> Index:
    """Open a path, a URL, a live store or an iterable of documents for reading.

    Every collection of `index` is read unless `collection` names one. `text_field`, `id_field`
    and `source_field` override the usual names, and may be dotted, as in "metadata.url".
    `encoding` is that of text and CSV files, by default UTF-8.
    """
    fields = Fields(text_field, id_field, source_field, encoding=encoding)
    if isinstance(index, Index):  # as a mere iterable, it would lose what it skips
        if collection is not None or any(fields):
            raise WardError(f"{index.name} is already open. Give the options when opening it.")
        return index
    name, contents = find_stores(index, fields)
    if contents.error:
        raise contents.error
    opened = Index(name, contents.stores, fields, collection, contents.skips)
    if opened.count == 0:
        raise opened.nothing_to_scan()
    return opened


def find_stores(index: object, fields: Fields) -> tuple[str, Contents]:
    """An index's name and its stores, even if they hold nothing."""
    if (path := as_path(index)) is not None:
        openers = [*_plugins(str(path)), *_built_in(PATH_OPENERS)]
        return str(path), survey_path(path, openers, fields)
    if isinstance(index, str | os.PathLike):
        index = os.fsdecode(index)
        index = re.sub(r":/+", "://", index.strip(), count=1) if "://" not in index else index
    store = _open_object(index, fields)
    return summarise(store.name or store.kind), Contents({"": store}, [], {}, None)


def as_path(index: object) -> Path | None:
    if isinstance(index, str | os.PathLike) and not _URL.match(text := os.fsdecode(index)):
        return _existing(text)
    return None


def _built_in(names: list[str]) -> list[Opener]:
    return [resolve_name(f"{__package__}.{name}") for name in names]


def _existing(text: str) -> Path:
    path = Path(text).expanduser()
    if text and os.path.exists(path):  # noqa: PTH110 (Path.exists raises on an overlong name)
        return path
    # A mistyped connection string ends up here too.
    shown = "That path" if re.search(r"@|password", text, re.I) else repr(text[:200])
    raise WardError(f"{shown} does not exist or is out of reach. {SUPPORTED}")


def _open_object(index: object, fields: Fields) -> Store:
    url = _URL.match(index) if isinstance(index, str) else None
    what = f"a {url[1]}:// URL" if url else f"an object of type {type(index).__name__}"
    for opener in (*_plugins(index), *_built_in(URL_AND_OBJECT_OPENERS)):
        with reading(what):
            if (store := opener(index, fields)) is not None:
                return store
    # These iterate over their keys, bytes or columns, which would be scanned and found clean.
    misleading = isinstance(index, str | bytes | Mapping) or hasattr(index, "columns")
    if isinstance(index, Iterable) and not misleading and not hasattr(index, "model_dump"):
        return iterable_store(index)
    if url:
        raise WardError(f"Cannot read {what}. {SUPPORTED}")
    raise WardError(
        f"Cannot read {what}. Pass a path, a supported store, or a list of strings, dicts, "
        "LangChain documents or LlamaIndex nodes. For another store, pass its documents."
    )


def _plugins(index: object) -> list[Opener]:
    """Registered openers. One named `live.PACKAGE` is loaded only for that package's objects."""
    packages = {name.split(".")[0] for name in ancestry(index)}
    openers = []
    for point in sorted(entry_points(group=GROUP), key=lambda point: point.name):
        if point.name.startswith("live.") and point.name.removeprefix("live.") not in packages:
            continue
        try:
            openers.append(point.load())
        except Exception as error:
            raise WardError(
                f"The store plugin {point.name!r} ({point.value}) failed to load: {error}. "
                "Repair or uninstall its package."
            ) from error
    return openers
