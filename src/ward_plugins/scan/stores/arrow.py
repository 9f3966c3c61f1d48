"""Parquet files and LanceDB tables, read in batches and without their vectors."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ward_plugins.errors import WardError, require_extra
from ward_plugins.scan.stores.base import PAGE, Collection, Editor, Fields, Row, Store
from ward_plugins.scan.stores.editing import changed_meanwhile, pages
from ward_plugins.scan.stores.records import wanted_columns
from ward_plugins.scan.stores.rewriting import FileEditor

# One query over a whole table reads far ahead of a scan, and holds all of that in memory.
LANCE_WINDOW = 10 * PAGE
ROW_GROUP_BYTES = 64 << 20
# Of Delta Lake, Hudi, Iceberg and Dask.
_TABLE_RECORDS = ("_delta_log", ".hoodie", "metadata/*.metadata.json", "_metadata")


def open_parquet(path: Path, fields: Fields) -> Store | None:
    if path.suffix.lower() not in (".parquet", ".pq") or path.is_dir():
        return None
    require_extra("parquet", "pyarrow")

    def rows() -> Iterator[Row]:
        with _parquet_file(path) as file:
            columns = wanted_columns(file.schema_arrow.names, fields)
            yield from _rows(file.iter_batches(PAGE, columns=columns), path.name)

    with _parquet_file(path) as file:
        part = Collection(None, rows, file.metadata.num_rows, editor=_ParquetEditor(path))
    return Store("parquet", [part], source_is_id=True)


def _parquet_file(path: Path) -> Any:
    from pyarrow import parquet

    # Without a buffer size, a whole row group is loaded at once, and it may be the whole file.
    return parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)


def open_lance(path: Path, fields: Fields) -> Store | None:
    if path.suffix != ".lance" or not (path / "_versions").is_dir():
        return None
    require_extra("lancedb", "lancedb")
    import lancedb

    table = lancedb.connect(path.parent.absolute()).open_table(path.stem)
    return live_lance(table, fields)


def live_lance(table: Any, fields: Fields, layout: Fields | None = None) -> Store:
    """A `lancedb.Table`, at its current version: older ones still hold deleted rows."""
    layout = layout or Fields()

    def batches() -> Iterator[Any]:
        columns = wanted_columns(table.schema.names, fields.over(layout))
        for offset in range(0, table.count_rows(), LANCE_WINDOW):
            query = table.search().select(columns).offset(offset).limit(LANCE_WINDOW)
            yield from query.with_row_id(True).to_batches(PAGE)

    def rows() -> Iterator[Row]:
        return _rows(batches(), table.name)

    part = Collection(table.name, rows, table.count_rows(), layout, editor=_LanceEditor(table))
    return Store("lancedb", [part], name=f"LanceDB table {table.name}")


def _rows(batches: Iterable[Any], name: str) -> Iterator[Row]:
    records = (record for batch in batches for record in batch.to_pylist())
    for number, record in enumerate(records, 1):
        yield Row(record, None, f"{name}:{number}", record.pop("_rowid", number - 1))


def _packed(rows: Any, position: int) -> bytes:
    """One row in Arrow's own format, which keeps every type exactly."""
    import pyarrow

    sink = pyarrow.BufferOutputStream()
    with pyarrow.ipc.new_stream(sink, rows.schema) as stream:
        stream.write(rows.take([position]))
    return bytes(sink.getvalue())


def _unpacked(packed: Iterable[bytes]) -> Any:
    import pyarrow

    return pyarrow.concat_tables(pyarrow.ipc.open_stream(each).read_all() for each in packed)


class _ParquetEditor(FileEditor):
    def check(self) -> None:
        super().check()
        (path,) = self.files
        summed = path.with_name(f".{path.name}.crc").exists()  # by Spark
        for folder in path.absolute().parents:
            if summed or any(next(folder.glob(pattern), None) for pattern in _TABLE_RECORDS):
                raise WardError(
                    f"{folder} keeps a record of its Parquet files, which editing one would break. "
                    "Delete the ids that 'ward-scan --format ids' lists with the table's own tools."
                )

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        wanted = {row.handle for row in rows}
        for start, batch in self._batches():
            for at in sorted(wanted.intersection(range(start, start + len(batch)))):
                yield {"position": at, "row": _packed(batch, at - start)}

    def delete(self, rows: Sequence[Row]) -> None:
        doomed = {row.handle for row in rows}
        self._write(
            batch.filter([at not in doomed for at in range(start, start + len(batch))])
            for start, batch in self._batches()
        )

    def restore(self, saved: Sequence[Any]) -> None:
        self._write(self._spliced(sorted(saved, key=lambda each: -each["position"])))

    def _spliced(self, waiting: list[Any]) -> Iterator[Any]:
        position = 0
        for _, batch in self._batches():
            while waiting and (before := waiting[-1]["position"] - position) < len(batch):
                before = max(before, 0)
                yield batch[:before]
                yield from _unpacked([waiting.pop()["row"]]).to_batches()
                batch, position = batch[before:], position + before + 1
            yield batch
            position += len(batch)
        for each in reversed(waiting):
            yield from _unpacked([each["row"]]).to_batches()

    def _batches(self) -> Iterator[tuple[int, Any]]:
        with _parquet_file(self.files[0]) as file:
            start = 0
            for batch in file.iter_batches(PAGE):
                yield start, batch
                start += len(batch)

    def _write(self, batches: Iterable[Any]) -> None:
        from pyarrow import Table, parquet

        (path,) = self.files
        with _parquet_file(path) as file:
            schema, about = file.schema_arrow, file.metadata
        codec = about.row_group(0).column(0).compression if about.num_row_groups else "SNAPPY"
        codec = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}.get(codec, codec)
        with (
            self.rewriting() as draft,
            parquet.ParquetWriter(draft / path.name, schema, compression=codec) as writer,
        ):
            group, size = [], 0
            for batch in batches:
                group.append(batch)
                if (size := size + batch.nbytes) >= ROW_GROUP_BYTES:
                    writer.write_table(Table.from_batches(group, schema))
                    group, size = [], 0
            writer.write_table(Table.from_batches(group, schema))


class _LanceEditor(Editor):
    """Rows are found by Lance's own row ids, which hold within one version of the table."""

    def __init__(self, table: Any) -> None:
        self._table = table
        self._version = table.version

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        for page in pages(rows):
            query = self._table.search().where(_among(page)).limit(len(page))
            found = query.with_row_id(True).to_arrow()
            positions = {key: at for at, key in enumerate(found["_rowid"].to_pylist())}
            found = found.select(self._table.schema.names)
            yield from (_packed(found, positions[row.handle]) for row in page)

    def delete(self, rows: Sequence[Row]) -> None:
        if max(each["version"] for each in self._table.list_versions()) != self._version:
            raise changed_meanwhile(f"The LanceDB table {self._table.name}")
        self._table.delete(_among(rows))

    def restore(self, saved: Sequence[Any]) -> None:
        self._table.add(_unpacked(saved))


def _among(rows: Sequence[Row]) -> str:
    return f"_rowid IN ({', '.join(str(int(row.handle)) for row in rows)})"
