"""pgvector: every table with a vector column, in read-only transactions."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from ward_plugins.connect.redaction import redact
from ward_plugins.errors import WardError, require_extra
from ward_plugins.scan.stores.base import PAGE, Collection, Fields, Row, Store
from ward_plugins.scan.stores.records import wanted_columns

SHARED_TABLE = "langchain_pg_embedding"  # LangChain's PGVector keeps all its collections here
# In LlamaIndex's tables `id` only counts rows, and the older PGVector has `custom_id`.
ID_COLUMNS = ("langchain_id", "node_id", "custom_id")
_SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.I)
_TABLES = """
    SELECT n.nspname, c.relname,
        array_agg(a.attname::text ORDER BY a.attnum) FILTER (WHERE NOT t.is_vector),
        array_agg(a.attname::text) FILTER (WHERE k.conkey = ARRAY[a.attnum]),
        bool_or(k.conkey = ARRAY[a.attnum] AND a.atttypid IN ('int4'::regtype, 'int8'::regtype))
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
    if not isinstance(url, str) or not _SCHEME.match(url):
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

    if not isinstance(url, str):  # SQLAlchemy leaves spaces bare, which libpq refuses
        url = url.render_as_string(hide_password=False).replace(" ", "%20")
    server = _Server(url)
    layout = layout or Fields()
    collections = []
    with server.connect() as connection:
        tables = connection.execute(_TABLES).fetchall()
        for its_schema, its_table, columns, primary, numbered in tables:
            if schema not in (None, its_schema) or table not in (None, its_table):
                continue
            columns = columns or []
            keys = [*(key for key in ID_COLUMNS if key in columns), *(primary or ())]
            selected = dict.fromkeys([*keys, *wanted_columns(columns, fields.over(layout))])
            query = sql.SQL("SELECT {} FROM {}").format(
                sql.SQL(", ").join(map(sql.Identifier, selected)),
                sql.Identifier(its_schema, its_table),
            )
            prefix = "" if its_schema == "public" else f"{its_schema}."
            if its_table != SHARED_TABLE:
                if numbered:  # new rows fill gaps in old pages, so only a counter keeps their order
                    query += sql.SQL(" ORDER BY {}").format(sql.Identifier(primary[0]))
                rows = partial(server.rows, query, keys, its_table)
                aliases = (its_table, its_table.removeprefix("data_"))
                collections.append(Collection(prefix + its_table, rows, None, layout, aliases))
                continue
            listing = sql.SQL("SELECT name, uuid FROM {} ORDER BY name").format(
                sql.Identifier(its_schema, "langchain_pg_collection")
            )
            for name, uuid in connection.execute(listing).fetchall():
                if collection in (None, name):
                    where = sql.SQL(" WHERE collection_id = {}").format(sql.Literal(uuid))
                    rows = partial(server.rows, query + where, keys, name)
                    collections.append(Collection(prefix + name, rows, None, layout, (name,)))
    if not collections:
        what = f"no table or collection {collection or table!r}" if table else "no pgvector tables"
        raise WardError(f"{server.name} has {what}. Check that this is the right database.")
    return Store("pgvector", collections, server.name)


class _Server:
    """Holds the URL, and keeps its password out of names and errors."""

    def __init__(self, url: str) -> None:
        import psycopg
        from psycopg.conninfo import conninfo_to_dict

        rest = _SCHEME.sub("", url, count=1)
        # With a bare @, / or ? in it, part of a password would be taken for a host or a database.
        ambiguous = "@" in re.sub(r"^[^@/?]*@", "", rest)
        try:
            settings = None if ambiguous else conninfo_to_dict(f"postgresql://{rest}")
        except (psycopg.Error, UnicodeError):
            settings = None  # libpq's message quotes the URL
        if settings is None or not re.fullmatch(r"[\d,]*", str(settings.get("port", ""))):
            raise WardError(
                "Cannot parse the PostgreSQL URL. Write it as postgresql://user:password@host:port/"
                "database, and percent-encode any @, /, ?, % or space in a part (@ is %40)."
            )
        self._settings: dict[str, Any] = {"connect_timeout": 10, **settings}
        port = f":{settings['port']}" if "port" in settings else ""
        place = f"{settings.get('host', '')}{port}/{settings.get('dbname', '')}"
        self.name = f"postgresql://{place}"

    @contextmanager
    def connect(self) -> Iterator[Any]:
        import psycopg

        try:
            with psycopg.connect(**{**self._settings, "client_encoding": "utf8"}) as connection:
                connection.read_only = True
                # Fail, rather than quietly see only the rows that a policy shows this user.
                connection.execute("SET LOCAL row_security = off")
                # Otherwise a pass over a large table starts wherever another one has got to.
                connection.execute("SET LOCAL synchronize_seqscans = off")
                yield connection
            return
        except psycopg.Error as error:
            cause = " ".join(str(error).split())
        cause = redact(cause, (self._settings.get(key, "") for key in ("password", "sslpassword")))
        raise WardError(
            f"Cannot read {self.name}: {cause}. Check the URL, that the server is running, and "
            "that this user may select every row."
        ) from None

    def rows(self, query: Any, keys: list[str], name: str) -> Iterator[Row]:
        from psycopg.rows import dict_row

        with self.connect() as connection, connection.cursor("ward", row_factory=dict_row) as rows:
            rows.itersize = PAGE
            for number, record in enumerate(rows.execute(query), 1):
                key = next((record[key] for key in keys if record[key] is not None), None)
                yield Row(record, key, f"{name}:{number}")
