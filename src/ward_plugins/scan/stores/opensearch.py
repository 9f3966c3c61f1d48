"""OpenSearch, through its client."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from ward_plugins.errors import WardError, require_extra
from ward_plugins.scan.stores.addresses import server_address
from ward_plugins.scan.stores.base import PAGE, Collection, Editor, Fields, Row, Store
from ward_plugins.scan.stores.editing import changed_meanwhile, pages
from ward_plugins.scan.stores.objects import ancestry

# The server's own indexes, and the logs that its plugins keep beside the user's.
_NOT_CONTENT = (".", "security-auditlog-", "top_queries-")
_VECTOR_FIELDS = ["vector_field", "embedding"]  # the frameworks' names; a scan leaves them behind


def open_opensearch(target: Any, fields: Fields) -> Store | None:
    """An opensearch+http(s):// URL, whose path may name an index, or a client."""
    if "opensearchpy.OpenSearch" in ancestry(target):
        return live_opensearch(target)
    if (address := server_address(target, "opensearch")) is None:
        return None
    require_extra("opensearch", "opensearchpy")
    from opensearchpy import OpenSearch

    password = address.password or os.environ.get("OPENSEARCH_PASSWORD", "")
    login = (address.user, password) if address.user else None
    client = OpenSearch(address.url, http_auth=login, timeout=60)
    return live_opensearch(client, "/".join(address.path), name=address.name)


def live_opensearch(
    client: Any, pattern: str = "", layout: Fields | None = None, name: str | None = None
) -> Store:
    """The indexes that `pattern` gives as a name, an alias or a wildcard, or else all of them."""
    collections = []
    for index, about in sorted(client.indices.get(index=pattern or "*").items()):
        if pattern or not index.startswith(_NOT_CONTENT):
            table = _SearchIndex(client, index, about["mappings"])
            aliases = tuple(about["aliases"])
            collections.append(
                Collection(index, table.rows, None, layout or Fields(), aliases, table)
            )
    return Store("opensearch", collections, name or f"OpenSearch {pattern or 'client'}")


class _SearchIndex(Editor):
    def __init__(self, client: Any, name: str, mappings: dict[str, Any]) -> None:
        self._client, self._name, self._mappings = client, name, mappings

    def rows(self) -> Iterator[Row]:
        from opensearchpy.helpers import scan

        # The helper raises if a shard fails, where a plain search would return the others.
        query = {"_source": {"excludes": _VECTOR_FIELDS}, "seq_no_primary_term": True}
        for hit in scan(self._client, query, index=self._name, size=PAGE):
            yield Row(hit.get("_source", {}), hit["_id"], handle=_version(hit))

    def check(self) -> None:
        if {"includes", "excludes"} & self._mappings.get("_source", {}).keys():
            raise WardError(
                f"{self._name} keeps some fields out of _source, so they cannot be saved for "
                "undoing. Take a snapshot, and delete the ids that 'ward-scan --format ids' lists."
            )

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        for page in pages(rows):
            wanted = [_address(row.id, row.handle["routing"]) for row in page]
            found = self._client.mget(body={"docs": wanted}, index=self._name)["docs"]
            for row, hit in zip(page, found, strict=True):
                if not hit.get("found") or _version(hit) != row.handle:
                    raise changed_meanwhile(self._name)
                yield {**_address(row.id, hit.get("_routing")), "_source": hit["_source"]}

    def delete(self, rows: Sequence[Row]) -> None:
        for page in pages(rows):
            self._bulk([{"delete": {**row.handle, "_id": row.id}} for row in page])

    def restore(self, saved: Sequence[Any]) -> None:
        for page in pages(saved, PAGE // 10):
            lines = []
            for each in page:
                # An ingest pipeline has already been through the saved document.
                target = {**_address(each["_id"], each.get("routing")), "pipeline": "_none"}
                lines += [{"create": target}, each["_source"]]
            self._bulk(lines)

    def _bulk(self, lines: list[Any]) -> None:
        reply = self._client.bulk(body=lines, index=self._name, refresh=True)
        for result in (result for item in reply["items"] for result in item.values()):
            if error := result.get("error"):
                raise RuntimeError(error["reason"])


def _version(hit: dict[str, Any]) -> dict[str, Any]:
    """With these, the server refuses to delete a document that has changed since."""
    return {
        "routing": hit.get("_routing"),
        "if_seq_no": hit["_seq_no"],
        "if_primary_term": hit["_primary_term"],
    }


def _address(key: object, routing: str | None) -> dict[str, Any]:
    return {"_id": key} if routing is None else {"_id": key, "routing": routing}
