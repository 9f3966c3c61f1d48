"""Find the text, id and source in a record, as either framework or a person would lay it out."""

import json
from array import array
from collections.abc import Callable, Iterable, Mapping
from typing import Any
from uuid import UUID

from pydantic_core import from_json

from ward_plugins.core.text import well_formed
from ward_plugins.errors import WardError
from ward_plugins.scan.stores.base import Chunk, Fields, Row, Skip

TEXT = ("text", "page_content", "content", "document", "contents", "body", "chunk")
ID = ("id", "chunk_id", "id_", "node_id", "_id")
METADATA = ("metadata", "metadata_", "cmetadata", "langchain_metadata", "meta")
SOURCE = ("ref_doc_id", "source", "doc_id", "document_id", "source_id", "url", "file_path")
LOCATION = ("url", "URL", "source_url", "link", "file_path", "source", "file_name")
NODE = "_node_content"  # a whole LlamaIndex node, as JSON
LINK = "_index_id"  # what a LlamaIndex IndexNode stands for, which a retriever returns instead
_PLAIN = {"id", "text", "source"}
USUAL = frozenset(
    (*TEXT, *ID, *METADATA, *SOURCE, *LOCATION, NODE, "start_index", "start_char_idx")
)

_PROSE_SPACES = 20
_DOUBT = (
    "the field {!r}, which is longer than the one scanned; name the field that the retriever "
    "returns with --text-field"
)

StoredFields = Mapping[str, Any]


def parse_json(data: str | bytes) -> Any:
    try:
        return from_json(data)
    except (ValueError, TypeError):
        # Slower, but takes the half surrogate pairs that PDF extraction leaves behind.
        return json.loads(data)


def wanted_columns(columns: Iterable[str], fields: Fields) -> list[str]:
    """The columns worth fetching, or all of them if there is no text, to list in the error."""
    columns = list(columns)
    named = {part for name in fields if name for part in (name, name.split(".")[0])}
    wanted = [column for column in columns if column in USUAL or column in named]
    texts = {fields.text, fields.text.split(".")[0]} if fields.text else set(TEXT)
    return wanted if texts.intersection(columns) else columns


def node_record(node: StoredFields) -> StoredFields:
    """Flatten a serialised LlamaIndex node."""
    parent = (node.get("relationships") or {}).get("1") or {}
    return {
        "id": node.get("id_"),
        "text": node.get("text") or (node.get("text_resource") or {}).get("text") or "",
        "ref_doc_id": parent.get("node_id"),
        "start_char_idx": node.get("start_char_idx"),
        "metadata": node.get("metadata") or node.get("extra_info"),
        LINK: node.get("index_id"),
    }


class RecordReader:
    """Turns one collection's rows into chunks.

    `named` are the user's field names and `layout` the store's. `doubt` is told of a record that
    was read, but whose real text may be in another field.
    """

    def __init__(
        self,
        named: Fields,
        layout: Fields,
        collection: str | None,
        source_is_id: bool,
        doubt: Callable[[Skip], None],
    ) -> None:
        self._fields = fields = named.over(layout)
        self._text_is_named = named.text is not None
        # A file of records has a documented text field. In a store, the retriever chooses one.
        self._text_is_guessed = fields.text is None and not source_is_id
        self._doubt = doubt
        self._collection = collection
        self._source_is_id = source_is_id
        self._metadata = (fields.metadata,) if fields.metadata else METADATA
        self.found_source = False
        self._has_usual_fields = not any(fields)
        self._node_ids = array("q")  # as hashes, to stay small
        self._links: set[str] = set()

    def read(self, row: Row) -> Chunk | Skip:
        record = row.record
        # The layout of an export, in which the largest indexes come, is read without a search.
        if self._has_usual_fields and row.id is None and record.keys() == _PLAIN:
            name, text, source = _label(record["id"]), record["text"], _label(record["source"])
            if name and source and source != "None" and type(text) is str and text.strip():
                self.found_source = True
                location = source if _is_place(source) else None
                return Chunk(name, well_formed(text), source, location, self._collection)
        return self._search(row)

    def _search(self, row: Row) -> Chunk | Skip:
        record, fields = row.record, self._fields
        metadata = _as_mapping(_first(record, self._metadata))
        flat = record
        if metadata:  # a table's empty cell must not hide the metadata of the same name
            flat = {**metadata, **{k: v for k, v in record.items() if v is not None}}

        own_id = _label(row.id) or _label(_first(record, ID))
        if fields.id:
            own_id = _label(_named(flat, fields.id))
        name = own_id or _label(row.place) or _label(row.id) or "?"

        node = _as_mapping(flat.get(NODE))
        if node or LINK in record:
            self._node_ids.append(hash(node.get("id_") or name))
            if link := node.get("index_id") or record.get(LINK):
                self._links.add(str(link))
        # Beside a whole node, any other field is the user's metadata, whatever it is called.
        text = node_record(node)["text"] if node and not self._text_is_named else None
        if not text:
            text = _named(flat, fields.text) if fields.text else _text(record, node)
            if self._text_is_guessed and not node and (other := _longer_prose(record, text)):
                self._doubt(Skip(_DOUBT.format(other[:50]), (name,)))
        if not isinstance(text, str):
            wanted = f"field {fields.text!r}" if fields.text else "usual field"
            present = ", ".join(sorted(map(str, record))[:20])[:300] or "none"
            reason = f"records with no text in the {wanted} (their fields: {present})"
            return Skip(reason, (name,))
        if not text or text.isspace():
            return Skip("chunks whose text is empty", (name,), incomplete=False)
        if fields.id and own_id is None:
            raise WardError(
                f"Record {name} has no id in the field {fields.id!r}. Name a field that every "
                f"record has; this one has: {', '.join(sorted(map(str, flat))[:20])}."
            )

        source = _label(_named(flat, fields.source)) if fields.source else _source(flat)
        if source is not None:
            self.found_source = True
        elif self._source_is_id:
            source = own_id
        start = _start(node or flat)
        return Chunk(name, well_formed(text), source, _location(flat), self._collection, start)

    def finish(self) -> None:
        """Report what the rows point to, but do not hold."""
        links = {hash(link): link for link in self._links}
        if links and (unread := sorted(links[key] for key in links.keys() - self._node_ids)):
            reason = "nodes or indexes that IndexNodes point to; scan those from Python"
            self._doubt(Skip(reason, tuple(unread[:5]), number=len(unread)))


def _text(record: StoredFields, node: StoredFields) -> str | None:
    text = record.get("text") or record.get("page_content")
    if text and isinstance(text, str):
        return text
    # The other names also serve for titles and file names, so the longest is the best guess.
    texts = [text for name in TEXT if isinstance(text := record.get(name), str)]
    return max(texts, key=len, default="" if node else None)


def _longer_prose(record: StoredFields, text: str | None) -> str | None:
    """The name of a field that looks more like the record's text than `text` does."""
    if text is not None:
        for name, value in record.items():
            longer = isinstance(value, str) and len(value) > len(text) and name not in METADATA
            if longer and value.count(" ") >= _PROSE_SPACES:
                return str(name)
    return None


def _start(record: StoredFields) -> int | None:
    start = record.get("start_char_idx", record.get("start_index"))
    if start is None:
        return None
    if isinstance(start, str) and start.isdecimal():  # a text column
        start = float(start)
    if isinstance(start, float) and start.is_integer():
        start = int(start)
    return start if type(start) is int and start >= 0 else None  # LangChain writes -1 for unknown


def _first(record: StoredFields, names: tuple[str, ...]) -> Any:
    for name in names:
        if name in record and (value := record[name]) is not None:
            return value
    return None


def _named(record: StoredFields, name: str) -> Any:
    if name in record or "." not in name:
        return record.get(name)
    outer, inner = name.split(".", 1)
    return _named(_as_mapping(record.get(outer)), inner)


def _as_mapping(value: object) -> StoredFields:
    if value is None:
        return {}
    if isinstance(value, str):  # tables often keep metadata as JSON text
        try:
            value = parse_json(value)
        except ValueError:
            return {}
    if isinstance(value, list) and all(isinstance(pair, tuple) for pair in value):
        return dict(value)  # an Arrow map
    return value if isinstance(value, dict | Mapping) else {}


def _source(record: StoredFields) -> str | None:
    for name in SOURCE:
        # LlamaIndex writes "None" for a node without a parent.
        if name in record and (source := _label(record[name])) not in (None, "None"):
            return source
    return None


def _location(record: StoredFields) -> str | None:
    path = None
    for name in LOCATION:
        if name in record and (value := _label(record[name])):
            if value[:8].lower().startswith(("http://", "https://")):
                return value
            if path is None and (name != "source" or _is_place(value)):
                path = value
    source = _source(record) if "ref_doc_id" in record or "doc_id" in record else None
    return source if source and source.startswith(("http://", "https://")) else path


def _is_place(source: str) -> bool:
    """A source is often a bare id, which tells nobody where to look."""
    return "." in source or "/" in source or "\\" in source


def _label(value: object) -> str | None:
    if isinstance(value, str):
        return (value if value.isascii() else well_formed(value)) or None
    if value is None:
        return None
    if isinstance(value, float):  # pandas turns whole numbers into floats, and gaps into NaN
        return None if value != value else str(value).removesuffix(".0")
    if isinstance(value, int | UUID) or hasattr(value, "__fspath__"):
        return str(value)
    return None
