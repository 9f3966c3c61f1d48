"""Connect to PostgreSQL from a libpq or SQLAlchemy URL, without ever showing its password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl

from ward_plugins.connect.redaction import redact
from ward_plugins.errors import WardError

SCHEME = re.compile(r"postgres(?:ql)?(\+\w+)?://", re.I)
_SSL_MODES = {"true": "require", "1": "require", "false": "disable", "0": "disable"}
# Settings of SQLAlchemy's drivers that libpq does not know, and that reading does not need.
_DRIVER_SETTINGS = frozenset(
    "prepared_statement_cache_size statement_cache_size max_cached_statement_lifetime "
    "max_cacheable_statement_size command_timeout async_fallback prepare_threshold plugin "
    "tcp_keepalive pgbouncer".split()
)
_RENAMED = {"ssl": "sslmode", "timeout": "connect_timeout", "database": "dbname"}


def libpq_settings(url: Any) -> dict[str, Any] | None:
    """What `url`, a string or SQLAlchemy's URL object, means. None if it is not well formed."""
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

    if not isinstance(url, str):
        # SQLAlchemy's own spelling of a database or a host is not one that libpq always reads.
        given = {"user": url.username, "password": url.password, "host": url.host}
        given |= {"port": url.port, "dbname": url.database}
        pairs = [(key, str(value)) for key, value in given.items() if value not in (None, "")]
        pairs += [(key, each) for key, values in url.normalized_query.items() for each in values]
        return _translated(pairs)
    rest = SCHEME.sub("", url, count=1)
    # With a bare @, / or ? in it, part of a password would be taken for a host or a database.
    if "@" in re.sub(r"^[^@/?]*@", "", rest):
        return None
    place, _, query = rest.partition("?")
    pairs = []
    for (key, spaced), (_, literal) in zip(
        parse_qsl(query), parse_qsl(query.replace("+", "%2B")), strict=True
    ):
        # SQLAlchemy writes a space as +, which libpq takes literally.
        is_spaced = key == "options" or url[: url.index(":")].count("+")
        pairs.append((key, spaced if is_spaced else literal))
    try:
        settings = conninfo_to_dict(f"postgresql://{place.replace(' ', '%20')}")
    except (psycopg.Error, UnicodeError):
        return None  # libpq's message quotes the URL
    return settings | _translated(pairs)


def _translated(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    settings = {_RENAMED.get(key, key): v for key, v in pairs if key not in _DRIVER_SETTINGS}
    if mode := settings.get("sslmode"):
        settings["sslmode"] = _SSL_MODES.get(mode.lower(), mode)
    # SQLAlchemy lists several servers as host=a:5432&host=b:5433.
    servers = [re.fullmatch(r"([^:/]+):(\d+)", value) for key, value in pairs if key == "host"]
    if servers and all(servers):
        for key, group in (("host", 1), ("port", 2)):
            settings[key] = ",".join(server[group] for server in servers if server)
    return settings


class PostgresServer:
    def __init__(self, url: Any) -> None:
        settings = libpq_settings(url)
        if settings is None or not re.fullmatch(r"[\d,]*", str(settings.get("port", ""))):
            raise WardError(
                "Cannot parse the PostgreSQL URL. Write it as postgresql://user:password@host:port/"
                "database, and percent-encode any @, /, ? or % in a part (@ is %40)."
            )
        self._settings: dict[str, Any] = {"connect_timeout": 10, **settings}
        port = f":{settings['port']}" if "port" in settings else ""
        place = f"{settings.get('host', '')}{port}/{settings.get('dbname', '')}"
        self.name = f"postgresql://{place}"

    @contextmanager
    def connect(self, *, writing: bool = False) -> Iterator[Any]:
        """One transaction, which is read-only unless `writing`."""
        import psycopg

        try:
            with psycopg.connect(**{**self._settings, "client_encoding": "utf8"}) as connection:
                connection.read_only = not writing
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
            f"Cannot {'change' if writing else 'read'} {self.name}: {cause}. Check the URL, that "
            "the server is running, and that this user may select every row."
        ) from None
