"""Milvus, through its client."""

import json
import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from ward_plugins.errors import WardError, require_extra
from ward_plugins.scan.stores.addresses import server_address
from ward_plugins.scan.stores.base import PAGE, Collection, Editor, Fields, Row, Store
from ward_plugins.scan.stores.editing import pages
from ward_plugins.scan.stores.objects import ancestry

# The client returns the other kinds of vector in forms that it does not take back.
_SAVABLE_VECTORS = ("FLOAT_VECTOR", "SPARSE_FLOAT_VECTOR")
# The client would ping while idle, and Milvus Lite's server hangs up on that.
_GRPC_OPTIONS = {"grpc.keepalive_permit_without_calls": False}


def refuse_milvus_folder(path: Path, fields: Fields) -> None:
    """Its Parquet files lack the newest rows and keep deleted ones, so they must not be read."""
    if path.name == "LOCK" and (path.parent / "collections").is_dir():
        raise WardError(
            f"{path.parent} holds Milvus Lite's data, which opening would change. From Python, "
            "scan a MilvusClient connected to it."
        )


def open_milvus(target: Any, fields: Fields) -> Store | None:
    """A milvus+http(s):// URL or a `MilvusClient`."""
    if "pymilvus.MilvusClient" in ancestry(target):
        client, name = target, "Milvus client"
    elif address := server_address(target, "milvus"):
        require_extra("milvus", "pymilvus")
        from pymilvus import MilvusClient

        token = ":".join(filter(None, (address.user, address.password)))
        token = token or os.environ.get("MILVUS_TOKEN", "")
        database = "/".join(address.path)
        client = MilvusClient(
            address.url, token=token, db_name=database, grpc_options=_GRPC_OPTIONS
        )
        name = address.name
    else:
        return None
    names = sorted(client.list_collections())
    return Store("milvus", [_MilvusTable(client, n).collection(Fields()) for n in names], name)


def live_milvus(client: Any, name: str, layout: Fields) -> Store:
    if not client.has_collection(name):
        raise WardError(
            f"Milvus has no collection {name!r}. Check its name, and that it is filled."
        )
    part = _MilvusTable(client, name).collection(layout)
    return Store("milvus", [part], f"Milvus collection {name}")


class _MilvusTable(Editor):
    def __init__(self, client: Any, name: str) -> None:
        self._client, self._name = client, name
        self._schema = client.describe_collection(name)
        # What a function computes, such as BM25 weights, can be neither read nor inserted.
        self._fields = [f for f in self._schema["fields"] if not f.get("is_function_output")]
        self._key = next(f["name"] for f in self._fields if f.get("is_primary"))
        self.keeps_ids = not self._schema["auto_id"]

    def collection(self, layout: Fields) -> Collection:
        aliases = tuple(self._schema.get("aliases", ()))
        return Collection(self._name, self._rows, None, layout, aliases, self)

    def check(self) -> None:
        for field in self._fields:
            if _is_vector(field) and field["type"].name not in _SAVABLE_VECTORS:
                raise WardError(
                    f"A {field['type'].name} cannot be saved for undoing. Back {self._name} up, "
                    "and delete the ids that 'ward-scan --format ids' lists with the client."
                )

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        for page in pages(rows):
            records = self._client.query(
                self._name,
                self._among(page),
                self._outputs(self._fields),
                consistency_level="Strong",
            )
            found = {record[self._key]: dict(record) for record in records}
            yield from ({"partition": row.handle, "entity": found[row.id]} for row in page)

    def delete(self, rows: Sequence[Row]) -> None:
        for page in pages(rows):
            self._client.delete(self._name, filter=self._among(page))

    def restore(self, saved: Sequence[Any]) -> None:
        dropped = None if self.keeps_ids else self._key
        for partition, group in groupby(saved, lambda each: each["partition"]):
            entities = [{k: v for k, v in e["entity"].items() if k != dropped} for e in group]
            for page in pages(entities):
                self._client.insert(self._name, list(page), partition_name=partition)

    def _rows(self) -> Iterator[Row]:
        # With a partition key, Milvus chooses partitions itself and refuses their names.
        keyed = any(field.get("is_partition_key") for field in self._fields)
        for partition in [None] if keyed else self._client.list_partitions(self._name):
            records = self._client.query_iterator(
                self._name,
                PAGE,
                output_fields=self._outputs([f for f in self._fields if not _is_vector(f)]),
                partition_names=partition and [partition],
                consistency_level="Strong",
            )
            try:
                while page := records.next():
                    yield from (Row(dict(r), r[self._key], handle=partition) for r in page)
            finally:
                records.close()

    def _outputs(self, fields: list[Any]) -> list[str]:
        dynamic = ["$meta"] if self._schema["enable_dynamic_field"] else []
        return [*(field["name"] for field in fields), *dynamic]

    def _among(self, rows: Sequence[Row]) -> str:
        """The client's own `ids=` does not escape quotes."""
        return f"{self._key} in {json.dumps([row.id for row in rows], ensure_ascii=False)}"


def _is_vector(field: Any) -> bool:
    return "VECTOR" in field["type"].name
