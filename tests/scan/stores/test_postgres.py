import socket
import traceback

import pytest

from support.indexes import chunks_of, embeddings, live_index
from support.postgres import PASSWORD, execute
from ward_plugins.errors import WardError
from ward_plugins.scan.stores import open_index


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
