"""Read the chunks of an index, whatever holds them, without changing it."""

from ward_plugins.scan.stores.base import (
    Chunk,
    Collection,
    Editor,
    Fields,
    Row,
    Skip,
    Store,
    text_digest,
)
from ward_plugins.scan.stores.index import Index
from ward_plugins.scan.stores.opening import open_index

__all__ = [
    "Chunk",
    "Collection",
    "Editor",
    "Fields",
    "Index",
    "Row",
    "Skip",
    "Store",
    "open_index",
    "text_digest",
]
