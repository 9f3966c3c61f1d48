"""Edit a LlamaIndex index whose text is in its docstore, live or in a persist folder.

Both forms hold the same dicts. LlamaIndex's own deletion is not used: its FAISS store has none,
and with a document's last chunk it drops records that could not be put back.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ward_plugins.errors import WardError
from ward_plugins.scan.stores.base import Editor, Row
from ward_plugins.scan.stores.editing import spliced
from ward_plugins.scan.stores.faiss_vectors import FaissVectors, faiss_module, refill
from ward_plugins.scan.stores.json_stream import head
from ward_plugins.scan.stores.rewriting import FileEditor

VECTOR_TABLES = ("embedding_dict", "text_id_to_ref_doc_id", "metadata_dict")
CANNOT_EDIT = (
    "Chunks cannot be taken out of this LlamaIndex index, because {}. Delete the ids in "
    "report.chunk_ids() with the index's own delete_nodes, or build it again without them."
)


@dataclass
class NodeTables(Editor):
    """`tables` are keyed by node id, and `lists` hold node ids. Each has a lasting name."""

    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    lists: dict[str, list[str]] = field(default_factory=dict)
    parents: dict[str, Any] = field(default_factory=dict)
    faiss: FaissVectors | None = None
    labels: list[tuple[dict[Any, Any], str]] = field(default_factory=list)

    def add_docstore(self, collections: dict[str, Any], namespace: str = "docstore") -> None:
        for name in ("data", "metadata"):
            self.tables[f"docstore/{name}"] = collections.setdefault(f"{namespace}/{name}", {})
        self.parents = collections.setdefault(f"{namespace}/ref_doc_info", {})

    def add_vectors(self, name: str, data: Mapping[str, Any]) -> None:
        for table in VECTOR_TABLES:
            if data.get(table) is not None:
                self.tables[f"{name}/{table}"] = data[table]

    def add_index(self, kind: str, struct: Mapping[str, Any]) -> None:
        if kind == "list":
            self.lists[struct["index_id"]] = struct["nodes"]
        elif kind == "vector_store":
            self.tables[struct["index_id"]] = struct["nodes_dict"]
        else:
            raise WardError(CANNOT_EDIT.format(f"it is of the type {kind!r}"))

    def add_faiss(self, index: Any, struct: Mapping[str, Any], id_map: Sequence[Any] = ()) -> None:
        """`id_map` has the two dicts of a FaissMapVectorStore: to labels, and from them."""
        if id_map:
            self.labels = [(id_map[0], "to labels"), (id_map[1], "from labels")]
        else:
            self.labels = [(self.tables.pop(struct["index_id"]), "from strings")]
        keys = {int(label): key for label, key in self.labels[-1][0].items()}
        self.faiss = FaissVectors(index, keys)

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        places = {name: {key: at for at, key in enumerate(ids)} for name, ids in self.lists.items()}
        for key in (str(row.id) for row in rows):
            yield {
                "id": key,
                "tables": {name: table[key] for name, table in self.tables.items() if key in table},
                "lists": {name: at[key] for name, at in places.items() if key in at},
                "vectors": self.faiss.of(key) if self.faiss else [],
            }

    def delete(self, rows: Sequence[Row]) -> None:
        keys = {str(row.id) for row in rows}
        if self.faiss:
            self.faiss.remove(keys)
            self._relabel(self.faiss.keys)
        for table in self.tables.values():
            for key in keys:
                table.pop(key, None)
        for ids in (*self.lists.values(), *(each["node_ids"] for each in self.parents.values())):
            ids[:] = [key for key in ids if key not in keys]

    def restore(self, saved: Sequence[Any]) -> None:
        needed = {name for each in saved for name in (*each["tables"], *each["lists"])}
        if not needed <= {*self.tables, *self.lists}:
            raise WardError("This is not the LlamaIndex index that the chunks were removed from.")
        if self.faiss:
            self.faiss.add([(each["id"], vector) for each in saved for vector in each["vectors"]])
            self._relabel(self.faiss.keys)
        for each in saved:
            for name, value in each["tables"].items():
                self.tables[name][each["id"]] = value
            if parent := each["tables"].get("docstore/metadata", {}).get("ref_doc_id"):
                info = self.parents.setdefault(parent, {"node_ids": [], "metadata": {}})
                info["node_ids"].append(each["id"])
        for name, ids in self.lists.items():
            returning = [(e["lists"][name], e["id"]) for e in saved if name in e["lists"]]
            ids[:] = list(spliced(ids, returning))

    def _relabel(self, keys: Mapping[int, str]) -> None:
        forms: dict[str, Mapping[Any, Any]] = {
            "to labels": {key: label for label, key in keys.items()},
            "from labels": keys,
            "from strings": {str(label): key for label, key in keys.items()},
        }
        for target, form in self.labels:
            refill(target, forms[form])


class PersistFolderEditor(FileEditor):
    form = NodeTables.form

    @cached_property
    def _contents(self) -> dict[str, Any]:
        return {file.name: _read(file) for file in self.files if file.exists()}

    @cached_property
    def _indexes(self) -> list[tuple[dict[str, Any], dict[str, Any]]]:
        """Each entry of the index store, with its JSON string parsed."""
        entries = self._contents.get("index_store.json", {}).get("index_store/data", {}).values()
        return [(e, json.loads(d) if isinstance(d := e["__data__"], str) else d) for e in entries]

    @cached_property
    def _tables(self) -> NodeTables:
        tables = NodeTables()
        tables.add_docstore(self._contents["docstore.json"])
        for entry, struct in self._indexes:
            tables.add_index(entry["__type__"], struct)
        for name, content in self._contents.items():
            if not isinstance(content, dict):
                structs = [struct for _, struct in self._indexes if "nodes_dict" in struct]
                if len(structs) != 1 or tables.faiss:
                    raise WardError(CANNOT_EDIT.format("several indexes share its FAISS folder"))
                id_map = self._contents.get("id_map.json", {})
                both = ("node_id_to_faiss_id_map", "faiss_id_to_node_id_map")
                tables.add_faiss(content, structs[0], [id_map[key] for key in both if id_map])
            elif name.endswith("vector_store.json"):
                tables.add_vectors(name, content)
        return tables

    def check(self) -> None:
        super().check()
        _ = self._tables

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        return self._tables.export(rows)

    def delete(self, rows: Sequence[Row]) -> None:
        self._tables.delete(rows)
        self._save()

    def restore(self, saved: Sequence[Any]) -> None:
        self._tables.restore(saved)
        self._save()

    def _save(self) -> None:
        for entry, struct in self._indexes:
            if isinstance(entry["__data__"], str):
                entry["__data__"] = json.dumps(struct)
        with self.rewriting() as draft:
            for name, content in self._contents.items():
                if isinstance(content, dict):
                    (draft / name).write_text(json.dumps(content), encoding="utf-8")
                else:
                    faiss_module().write_index(content, str(draft / name))


def _read(file: Path) -> Any:
    """FAISS writes binary under the name of a JSON file."""
    if head(file).startswith(b"{"):
        return json.loads(file.read_bytes())
    return faiss_module().read_index(str(file))
