"""Connect to PostgreSQL from a libpq or SQLAlchemy URL, without ever showing its password."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl

from ward_plugins.connect.redaction import redact
from ward_plugins.errors import WardError

SCHEME = re.compile(r"postgres(?:ql)?(?:\+\w+)?://", re.I)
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
    from psycopg.conninfo import conninfo_to_dict, make_conninfo

    try:
        if isinstance(url, str):
            place, pairs = _split(url)
            settings = conninfo_to_dict(place) | _translated(pairs)
        else:
            settings = _translated(_pairs_of(url))
        return conninfo_to_dict(make_conninfo("", **settings))
    except (psycopg.Error, ValueError):
        return None  # their messages quote the URL


def _split(url: str) -> tuple[str, list[tuple[str, str]]]:
    rest = SCHEME.sub("", url, count=1)
    if "@" in re.sub(r"^[^@/?]*@", "", rest):
        raise ValueError("part of a password would be taken for a host or a database")
    place, _, query = rest.partition("?")
    spaced = parse_qsl(query, strict_parsing=True)
    literal = parse_qsl(query.replace("+", "%2B"))
    # SQLAlchemy writes a space as +, which libpq takes literally.
    names_driver = "+" in url.partition(":")[0]
    pairs = [
        a if names_driver or a[0] == "options" else b for a, b in zip(spaced, literal, strict=True)
    ]
    return f"postgresql://{place.replace(' ', '%20')}", pairs


def _pairs_of(url: Any) -> list[tuple[str, str]]:
    given = {"user": url.username, "password": url.password, "host": url.host}
    given |= {"port": url.port, "dbname": url.database}
    pairs = [(key, str(value)) for key, value in given.items() if value not in (None, "")]
    return pairs + [(key, each) for key, values in url.normalized_query.items() for each in values]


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
                "database?setting=value with settings that libpq knows, and percent-encode any @, "
                "/, ?, & or % in a part (@ is %40)."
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
