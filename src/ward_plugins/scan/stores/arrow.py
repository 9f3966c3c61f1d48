"""Parquet files and LanceDB tables, read in batches and without their vectors."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ward_plugins.errors import require_extra
from ward_plugins.scan.stores.base import PAGE, Collection, Fields, Row, Store
from ward_plugins.scan.stores.records import wanted_columns

# One query over a whole table reads far ahead of a scan, and holds all of that in memory.
LANCE_WINDOW = 10 * PAGE


def open_parquet(path: Path, fields: Fields) -> Store | None:
    if path.suffix.lower() not in (".parquet", ".pq") or path.is_dir():
        return None
    require_extra("parquet", "pyarrow")
    from pyarrow import parquet  # type: ignore[import-untyped, unused-ignore]

    def rows() -> Iterator[Row]:
        # Without a buffer size, a whole row group is loaded at once, and it may be the whole file.
        with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            columns = wanted_columns(file.schema_arrow.names, fields)
            yield from _rows(file.iter_batches(PAGE, columns=columns), path.name)

    count = parquet.read_metadata(path).num_rows
    return Store("parquet", [Collection(None, rows, count)], source_is_id=True)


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
            yield from query.to_batches(PAGE)

    part = Collection(table.name, lambda: _rows(batches(), table.name), table.count_rows(), layout)
    return Store("lancedb", [part], name=f"LanceDB table {table.name}")


def _rows(batches: Iterable[Any], name: str) -> Iterator[Row]:
    records = (record for batch in batches for record in batch.to_pylist())
    for number, record in enumerate(records, 1):
        yield Row(record, None, f"{name}:{number}")
