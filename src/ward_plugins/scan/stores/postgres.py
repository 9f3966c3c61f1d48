"""pgvector: every table with a vector column."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from ward_plugins.errors import WardError, require_extra
from ward_plugins.scan.stores.base import PAGE, Collection, Editor, Fields, Row, Store
from ward_plugins.scan.stores.editing import pages
from ward_plugins.scan.stores.postgres_server import SCHEME, PostgresServer
from ward_plugins.scan.stores.records import wanted_columns

SHARED_TABLE = "langchain_pg_embedding"  # LangChain's PGVector keeps all its collections here
# In LlamaIndex's tables `id` only counts rows, and the older PGVector has `custom_id`.
ID_COLUMNS = ("langchain_id", "node_id", "custom_id")
_VERSION = "concat_ws(' ', ctid, tableoid, xmin)"
_WRITABLE = """
    SELECT attname FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
"""
_OBSTACLES = """
    SELECT relkind = 'm',
        EXISTS (SELECT FROM pg_constraint
            WHERE confrelid = c.oid AND confdeltype IN ('c', 'n', 'd')),
        (SELECT bool_and(has_table_privilege(c.oid, p))
            FROM unnest('{select,delete,insert}'::text[]) p)
    FROM pg_class c WHERE c.oid = %s::regclass
"""
_TABLES = """
    SELECT n.nspname, c.relname,
        array_agg(a.attname::text ORDER BY a.attnum) FILTER (WHERE NOT t.is_vector),
        array_agg(a.attname::text) FILTER (WHERE k.conkey = ARRAY[a.attnum]),
        bool_or(k.conkey = ARRAY[a.attnum] AND a.atttypid IN ('int4'::regtype, 'int8'::regtype)),
        bool_and(has_table_privilege(c.oid, 'select'))
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    JOIN (SELECT oid, typname IN ('vector', 'halfvec', 'sparsevec') AS is_vector FROM pg_type) t
        ON t.oid = a.atttypid
    LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
    WHERE c.relkind IN ('r', 'p', 'm') AND NOT c.relispartition AND c.relpersistence <> 't'
    GROUP BY 1, 2 HAVING bool_or(t.is_vector) ORDER BY 1, 2
"""


def open_postgres(url: Any, fields: Fields) -> Store | None:
    if not isinstance(url, str) or not SCHEME.match(url):
        return None
    return postgres_store(url, fields)


def postgres_store(
    url: Any,
    fields: Fields,
    *,
    schema: str | None = None,
    table: str | None = None,
    collection: str | None = None,
    layout: Fields | None = None,
) -> Store:
    """The database at a libpq or SQLAlchemy URL, or just one table or collection in it."""
    require_extra("pgvector", "psycopg")
    from psycopg import sql

    server = PostgresServer(url)
    layout = layout or Fields()
    collections = []
    with server.connect() as connection:
        tables = connection.execute(_TABLES).fetchall()
        for its_schema, its_table, columns, primary, numbered, whole in tables:
            if schema not in (None, its_schema) or table not in (None, its_table):
                continue
            columns = columns or []
            keys = [*(key for key in ID_COLUMNS if key in columns), *(primary or ())]
            selected = dict.fromkeys([*keys, *wanted_columns(columns, fields.over(layout))])
            outputs: list[sql.Composable] = [sql.Identifier(name) for name in selected]
            if whole:  # a grant on some columns does not cover the system's
                outputs.append(sql.SQL(f'{_VERSION} AS "ward row version"'))
            query = sql.SQL("SELECT {} FROM {}").format(
                sql.SQL(", ").join(outputs), sql.Identifier(its_schema, its_table)
            )
            editor = _TableEditor(server, its_schema, its_table)
            prefix = "" if its_schema == "public" else f"{its_schema}."
            if its_table != SHARED_TABLE:
                if numbered:  # new rows fill gaps in old pages, so only a counter keeps their order
                    query += sql.SQL(" ORDER BY {}").format(sql.Identifier(primary[0]))
                rows = partial(_rows, server, query, keys, its_table)
                aliases = (its_table, its_table.removeprefix("data_"))
                collections.append(
                    Collection(prefix + its_table, rows, None, layout, aliases, editor)
                )
                continue
            listing = sql.SQL("SELECT name, uuid FROM {} ORDER BY name").format(
                sql.Identifier(its_schema, "langchain_pg_collection")
            )
            for name, uuid in connection.execute(listing).fetchall():
                if collection in (None, name):
                    where = sql.SQL(" WHERE collection_id = {}").format(sql.Literal(uuid))
                    rows = partial(_rows, server, query + where, keys, name)
                    collections.append(
                        Collection(prefix + name, rows, None, layout, (name,), editor)
                    )
    if not collections:
        what = f"no table or collection {collection or table!r}" if table else "no pgvector tables"
        raise WardError(f"{server.name} has {what}. Check that this is the right database.")
    return Store("pgvector", collections, server.name)


def _rows(server: PostgresServer, query: Any, keys: list[str], name: str) -> Iterator[Row]:
    from psycopg.rows import dict_row

    with server.connect() as connection, connection.cursor("ward", row_factory=dict_row) as rows:
        rows.itersize = PAGE
        for number, record in enumerate(rows.execute(query), 1):
            key = next((record[key] for key in keys if record[key] is not None), None)
            yield Row(record, key, f"{name}:{number}", record.pop("ward row version", None))


class _TableEditor(Editor):
    """Finds a row by its version, so one that was updated since it was read is never deleted."""

    def __init__(self, server: PostgresServer, schema: str, table: str) -> None:
        from psycopg import sql

        self._server, self._table = server, sql.Identifier(schema, table)

    def check(self) -> None:
        with self._server.connect() as connection:
            name = self._table.as_string(connection)
            is_view, cascades, allowed = connection.execute(_OBSTACLES, (name,)).fetchone()
        if is_view:
            raise WardError(f"{name} is a materialized view. Edit its source and refresh it.")
        if cascades:
            raise WardError(
                f"Deleting from {name} would change rows of another table, which could not be put "
                "back. Delete the ids that 'ward-scan --format ids' lists with your own SQL."
            )
        if not allowed:
            raise WardError(f"This user may not select, delete and insert in {name}. Use another.")

    def export(self, rows: Sequence[Row]) -> Iterator[Any]:
        from psycopg import sql

        with self._server.connect() as connection:
            listed = connection.execute(_WRITABLE, (self._table.as_string(connection),))
            columns = [name for (name,) in listed]
            # Every type's text form can be read back as that type.
            texts = sql.SQL(", ").join(sql.Identifier(name) + sql.SQL("::text") for name in columns)
            select = sql.SQL(f"SELECT {_VERSION}, {{}} FROM {{}}").format(texts, self._table)
            for page in pages(rows):
                found = {key: rest for key, *rest in self._among(connection, select, page)}
                yield from (dict(zip(columns, found[row.handle], strict=True)) for row in page)

    def delete(self, rows: Sequence[Row]) -> None:
        from psycopg import sql

        with self._server.connect(writing=True) as connection:
            for page in pages(rows):
                self._among(connection, sql.SQL("DELETE FROM {}").format(self._table), page)

    def restore(self, saved: Sequence[Any]) -> None:
        from psycopg import sql

        columns = list(saved[0])
        names = sql.SQL(", ").join(map(sql.Identifier, columns))
        statement = sql.SQL("COPY {} ({}) FROM STDIN").format(self._table, names)
        with (
            self._server.connect(writing=True) as connection,
            connection.cursor().copy(statement) as copy,
        ):
            for each in saved:
                copy.write_row([each[name] for name in columns])

    def _among(self, connection: Any, statement: Any, rows: Sequence[Row]) -> Any:
        from psycopg import sql

        versions = [row.handle for row in rows]
        places = [version.split()[0] for version in versions]
        where = sql.SQL(f" WHERE ctid = ANY({{}}::tid[]) AND {_VERSION} = ANY({{}})")
        cursor = connection.execute(statement + where.format(places, versions))
        if cursor.rowcount != len(rows):
            raise WardError(
                f"PostgreSQL did not delete from {self._table.as_string(connection)}: a row "
                "changed meanwhile, or a rule or trigger keeps it. Stop what writes, and try again."
            )
        return cursor
