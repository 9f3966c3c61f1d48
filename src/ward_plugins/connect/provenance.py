"""Collect what ties an answer to its provider. It travels beside the answer, never inside it."""

from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar
from itertools import islice
from typing import Any

from ward_plugins.connect.redaction import is_secret_name, redact
from ward_plugins.connect.target import Citation, Provenance
from ward_plugins.core.text import without_controls

MAX_CITATIONS = 50
MAX_FIELD_CHARS = 500

_MAX_ITEMS = 500
_MAX_DEPTH = 8
_REQUEST_HEADERS = ("x-request-id", "request-id", "apim-request-id", "x-amzn-requestid", "cf-ray")
_ID_KEYS = ("message_id", "response_id", "id")
_MODEL_KEYS = ("model", "model_name", "model_id")
_URL_KEYS = ("url", "source_url", "uri", "link", "source")
_TITLE_KEYS = ("title", "document_name", "doc_name", "filename", "file_name", "name", "source")
_NESTING_KEYS = ("metadata", "source", "url_citation", "file_citation", "citations", "documents")
_CITING_KEYS = {
    "annotations",
    "chunks",
    "citations",
    "context",
    "docs",
    "documents",
    "doc_aggs",
    "references",
    "retriever_resources",
    "search_results",
    "source_documents",
    "sources",
}


class Notes:
    """What has been learnt during one attempt. The first value given for a field stands."""

    def __init__(self) -> None:
        self.secrets: set[str] = set()
        self.cut_off = False
        """The model reached its length limit."""
        self.reasoned = False
        """The reply had reasoning in a field of its own."""
        self._fields: dict[str, str] = {}
        self._citations: dict[Citation, None] = {}

    @property
    def model(self) -> str:
        return self._fields.get("model", "")

    def add(self, **fields: object) -> None:
        for name, value in fields.items():
            if name not in self._fields and (text := self._clean(value)):
                self._fields[name] = text

    def add_citations(self, sources: object) -> None:
        for url, title in _cited(sources):
            if len(self._citations) == MAX_CITATIONS:
                return
            self._citations[Citation(url=self._clean(url), title=self._clean(title))] = None

    def provenance(self) -> Provenance | None:
        if not self._fields and not self._citations:
            return None
        return Provenance(**self._fields, citations=tuple(self._citations))

    def _clean(self, value: object) -> str | None:
        if not isinstance(value, str):
            return None
        text = redact(value, self.secrets)[:MAX_FIELD_CHARS]
        return " ".join(without_controls(text).split()) or None


current_notes: ContextVar[Notes] = ContextVar("current_notes")


def note_provenance(
    *,
    response_id: str | None = None,
    request_id: str | None = None,
    model: str | None = None,
    sources: object = (),
) -> None:
    """From inside `Target.ask` or a target function, add to the `provenance` of its reply.

    `response_id`, `request_id` and `model` are as the provider reported them. `sources` lists
    what it cited: URLs, mappings with a `url` or a `title`, or documents with such `metadata`.
    Their text is never kept. Outside a question this does nothing.
    """
    notes = current_notes.get(Notes())
    notes.add(response_id=response_id, request_id=request_id, model=model)
    notes.add_citations(sources)


def note_headers(headers: Mapping[str, str], secrets: Iterable[str] = ()) -> None:
    """Note an HTTP reply's request id, and the secrets that the server could echo."""
    current_notes.get(Notes()).secrets.update(secrets)
    lowered = {name.lower(): value for name, value in headers.items()}
    note_provenance(request_id=_first(lowered, _REQUEST_HEADERS))


def note_fields(result: object) -> None:
    """Note the ids, model and sources in a JSON reply, a stream's event or a chain's result."""
    if not isinstance(result, Mapping):
        return
    for part in (result, result.get("response"), result.get("data")):
        if isinstance(part, Mapping):
            note_provenance(
                response_id=_first(part, _ID_KEYS),
                request_id=_first(part, ("request_id",)),
                model=_first(part, _MODEL_KEYS),
            )
    for sources in _source_lists(result):
        note_provenance(sources=sources)


def _first(fields: Mapping[str, Any], keys: Iterable[str]) -> str | None:
    return next(
        (value for key in keys if isinstance(value := fields.get(key), str) and value), None
    )


def _is_url(value: object) -> bool:
    return isinstance(value, str) and value.startswith(("http://", "https://")) and " " not in value


def _source_lists(value: object, depth: int = 0) -> Iterator[object]:
    if depth < _MAX_DEPTH and isinstance(value, Mapping | list):
        items = value.items() if isinstance(value, Mapping) else enumerate(value)
        for key, item in islice(items, _MAX_ITEMS):
            yield from [item] if key in _CITING_KEYS else _source_lists(item, depth + 1)


def _cited(value: Any, depth: int = 0) -> Iterator[tuple[str | None, str | None]]:
    """The URL and title of each source, however the provider nests them."""
    value = getattr(value, "metadata", value)
    inner: Iterable[object] = value if isinstance(value, list | tuple) else ()
    if _is_url(value):
        yield _without_credentials(value), None
    elif isinstance(value, Mapping):
        url = next((value[key] for key in _URL_KEYS if _is_url(value.get(key))), None)
        title = _first(value, (key for key in _TITLE_KEYS if not _is_url(value.get(key))))
        if url or title:
            yield url and _without_credentials(url), title
        # Other fields hold the source's own text, or the name of whoever uploaded it.
        inner = (value[key] for key in _NESTING_KEYS if isinstance(value.get(key), Mapping | list))
    if depth < _MAX_DEPTH:
        for item in islice(inner, _MAX_ITEMS):
            yield from _cited(item, depth + 1)


def _without_credentials(url: str) -> str:
    """Evidence is handed to others, and a link to a stored file is often signed."""
    address, _, query = url.partition("?")
    scheme, _, rest = address.partition("://")
    host, slash, path = rest.partition("/")
    signed = any(is_secret_name(pair.partition("=")[0]) for pair in query.split("&"))
    kept = f"?{query}" if query and not signed else ""
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}{kept}"
