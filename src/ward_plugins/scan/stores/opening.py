"""Work out what kind of index the user has given."""

import os
import re
from collections.abc import Iterable, Mapping
from importlib.metadata import entry_points
from pathlib import Path

from ward_plugins.connect.redaction import summarise
from ward_plugins.errors import WardError
from ward_plugins.scan.stores.arrow import open_lance, open_parquet
from ward_plugins.scan.stores.base import Fields, Opener, Store, reading
from ward_plugins.scan.stores.chroma import open_chroma
from ward_plugins.scan.stores.faiss import open_faiss
from ward_plugins.scan.stores.folders import SUPPORTED, open_path
from ward_plugins.scan.stores.index import Index
from ward_plugins.scan.stores.jsonl import open_jsonl
from ward_plugins.scan.stores.memory_dump import open_memory_dump
from ward_plugins.scan.stores.objects import ancestry, iterable_store
from ward_plugins.scan.stores.persist_folder import open_persist_folder
from ward_plugins.scan.stores.postgres import open_postgres
from ward_plugins.scan.stores.qdrant import open_qdrant_client, open_qdrant_folder

GROUP = "ward_plugins.stores"
PATH_OPENERS: list[Opener] = [
    open_persist_folder,
    open_faiss,
    open_chroma,
    open_qdrant_folder,
    open_lance,
    open_parquet,
    open_jsonl,
    open_memory_dump,
]
OBJECT_OPENERS: list[Opener] = [open_postgres, open_qdrant_client]
# One slash is enough, since that is what pathlib leaves of two. One letter is a Windows drive.
_URL = re.compile(r"\s*((?:jdbc:)?[A-Za-z][\w+.-]+):/")


def open_index(
    index: object,
    *,
    collection: str | None = None,
    text_field: str | None = None,
    id_field: str | None = None,
    source_field: str | None = None,
) -> Index:
    """Open a path, a URL, a live store or an iterable of documents for reading.

    Every collection is read unless one is named. The field names override the usual ones, and
    may be dotted, as in "metadata.url".
    """
    fields = Fields(text_field, id_field, source_field)
    if isinstance(index, Index):  # as a mere iterable, it would lose what it skips
        if collection is not None or any(fields):
            raise WardError(f"{index.name} is already open. Give the options when opening it.")
        return index
    if isinstance(index, str | os.PathLike):
        index = os.fsdecode(index)
        if not _URL.match(index):
            openers = [*_plugins(index), *PATH_OPENERS]
            return open_path(_existing(index), openers, fields, collection)
        index = re.sub(r":/+", "://", index.strip(), count=1) if "://" not in index else index
    store = _open_object(index, fields)
    return Index(summarise(store.name or store.kind), {"": store}, fields, collection)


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
    for opener in (*_plugins(index), *OBJECT_OPENERS):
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
