import socket
import traceback

import pytest

from support.indexes import chunks_of, embeddings, live_index
from support.postgres import PASSWORD, execute
from support.removals import report_of
from ward_plugins.errors import WardError
from ward_plugins.scan.removal import remove_chunks
from ward_plugins.scan.stores import Fields, open_index
from ward_plugins.scan.stores.postgres import postgres_store
from ward_plugins.scan.stores.postgres_server import libpq_settings


def failure(target):
    """Everything that a traceback would show of the error."""
    with pytest.raises(WardError) as caught:
        list(open_index(target))
    return "".join(traceback.format_exception(caught.value))


@pytest.fixture
def url(postgres):
    url = postgres.new_database()
    execute(
        url,
        """CREATE SCHEMA "Odd one";
        CREATE TABLE "Odd one"."100% ""mine"
            (n serial PRIMARY KEY, body text, url text, v vector(1));
        INSERT INTO "Odd one"."100% ""mine" (body, url)
            SELECT 'Text ' || n, 'https://example.org/' || n FROM generate_series(1, 2100) n;
        UPDATE "Odd one"."100% ""mine" SET v = '[1]' WHERE n < 5;
        CREATE TABLE not_an_index (text text); INSERT INTO not_an_index VALUES ('Private')""",
    )
    return url


def test_any_table_with_vectors_is_read_in_the_order_of_its_counter(url):
    index = open_index(url.replace("postgresql:", "postgresql+asyncpg:"))
    assert [chunk[:3] for chunk in index] == [
        (str(n), f"Text {n}", f"https://example.org/{n}") for n in range(1, 2101)
    ]
    assert PASSWORD not in index.name + repr(index)


def test_a_pass_pages_through_a_cursor_and_lets_go_when_dropped(url):
    chunks = iter(open_index(url))
    next(chunks)
    others = (
        "SELECT query FROM pg_stat_activity WHERE datname = current_database() "
        "AND state = 'idle in transaction'"
    )
    assert execute(url, others) == [('FETCH FORWARD 1000 FROM "ward"',)]
    chunks.close()
    assert execute(url, others) == []


def test_a_user_who_sees_only_some_rows_is_refused(url):
    table = '"Odd one"."100% ""mine"'
    execute(
        url,
        f"""CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}';
        GRANT USAGE ON SCHEMA "Odd one" TO reader""",
    )
    reader = url.replace("ward:", "reader:")
    assert "permission denied" in failure(reader)
    execute(url, f"GRANT SELECT ON {table} TO reader")
    assert len(list(open_index(reader))) == 2100
    execute(
        url,
        f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON {table} USING (n < 3)",
    )
    assert "row-level security" in failure(reader)


def test_collections_that_share_langchains_table_stay_apart(docs, tmp_path):
    from langchain_postgres import PGVector

    with live_index("langchain-pgvector", docs, tmp_path) as (store, url):
        other = PGVector(embeddings(), connection=store._engine, collection_name="other")
        other.add_texts(["Elsewhere"], ids=["x"])
        assert [chunk.id for chunk in open_index(other)] == ["x"]
    assert [chunk.id for chunk in open_index(url, collection="other")] == ["x"]
    assert len(list(open_index(url))) == len(chunks_of("langchain-pgvector", docs)) + 1


def test_a_wrong_password_or_database_is_named_without_the_password(postgres):
    secret = "hunter-two"
    shown = failure(postgres.url().replace(PASSWORD, secret))
    assert "authentication failed" in shown and secret not in shown
    shown = failure(postgres.url("absent"))
    assert "does not exist" in shown and PASSWORD not in shown


@pytest.mark.parametrize(
    "pattern",
    [
        "postgresql://u:LEFTRIGHT@{}/db",
        "postgresql:/u:LEFTRIGHT@{}/db",
        "postgresql://u:LEFT@RIGHT@{}/db",
        "postgresql://u:LEFT/RIGHT@{}/db",
        "postgresql://u:LEFT%zzRIGHT@{}/db",
        "postgresql://{}/db?password=LEFTRIGHT",
        "postgresql://{}?password=LEFT@RIGHT",
        "postgresql://{}?password=LEFT&RIGHT=1",
        "mysql://u:LEFTRIGHT@{}/db",
        "u:LEFT:/RIGHT@{}/db",
        "host={} password=LEFTRIGHT",
    ],
)
def test_no_part_of_a_password_is_shown(pattern):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        shown = failure(pattern.format(f"127.0.0.1:{unanswered.getsockname()[1]}"))
    assert "LEFT" not in shown and "RIGHT" not in shown


@pytest.mark.parametrize(
    "query",
    [
        {"ssl": "prefer", "prepared_statement_cache_size": "0", "timeout": "5"},
        {"ssl": "false"},
        {"options": "-c search_path=public -c statement_timeout=60000"},
    ],
)
def test_a_url_as_sqlalchemy_writes_it(query, url):
    from sqlalchemy import make_url

    given = make_url(url).set(drivername="postgresql+asyncpg", query=query)
    assert len(list(open_index(given.render_as_string(hide_password=False)))) == 2100
    assert len(postgres_store(given, Fields()).collections) == 1


def test_asyncpgs_demand_for_tls_is_kept(url):
    assert "SSL was required" in failure(f"{url}?ssl=require")


@pytest.mark.parametrize(
    ("url", "settings"),
    [
        ("postgresql:///d?password=a+b", {"password": "a+b"}),
        ("postgresql+psycopg:///d?password=a+b%2B", {"password": "a b+"}),
        ("postgresql:///d?options=-c a=1+-c%20b=2", {"options": "-c a=1 -c b=2"}),
        ("postgresql+psycopg:///d?host=a:1&host=b:2", {"host": "a,b", "port": "1,2"}),
    ],
)
def test_libpq_and_sqlalchemy_each_keep_their_spelling(url, settings):
    assert libpq_settings(url) == {"dbname": "d", **settings}


def test_every_column_comes_back_and_only_the_listed_row_of_a_shared_id_goes(postgres):
    url = postgres.new_database()
    execute(
        url,
        r"""CREATE TABLE "t%s" (
            n int GENERATED ALWAYS AS IDENTITY, node_id text, text text, v vector(2), b bytea,
            j jsonb, a float8[], ok bool, words tsvector GENERATED ALWAYS AS
            (to_tsvector('english', text)) STORED);
        INSERT INTO "t%s" (node_id, text, v, b, j, a, ok) VALUES
            ('x', 'Kept', '[1,2]', NULL, NULL, NULL, NULL),
            ('x', E'Two\tlines\n\\N', '[0.1,3e-8]', '\x00ff', 'null', '{0.1,NaN}', true)""",
    )
    everything = 'SELECT t::text FROM "t%s" t ORDER BY n'
    before, report = execute(url, everything), report_of(url)
    assert [remove_chunks(report, url, apply=True).chunks for _ in "12"] == [1, 0]
    assert execute(url, everything) == before[:1]
    remove_chunks(report, url, apply=True, undo=True)
    assert execute(url, everything) == before


def test_a_deletion_that_would_spread_or_do_nothing_is_an_error(url):
    table, report = '"Odd one"."100% ""mine"', report_of(url, slice(2))
    execute(url, f"CREATE TABLE notes (n int REFERENCES {table} ON DELETE CASCADE)")
    with pytest.raises(WardError, match="another table"):
        remove_chunks(report, url)
    execute(url, f"DROP TABLE notes; CREATE RULE r AS ON DELETE TO {table} DO INSTEAD NOTHING")
    with pytest.raises(WardError, match="did not delete"):
        remove_chunks(report, url, apply=True)
