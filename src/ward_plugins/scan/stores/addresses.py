"""URLs such as chroma+https://host:8000/database, which name the kind of server."""

from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from ward_plugins.errors import WardError


@dataclass(frozen=True)
class ServerAddress:
    name: str  # the URL without its credentials
    url: str  # the plain scheme, host and port
    path: list[str]
    user: str
    password: str = field(repr=False)


def server_address(target: object, kind: str) -> ServerAddress | None:
    if not isinstance(target, str) or not target.lower().startswith((f"{kind}+", f"{kind}:")):
        return None
    # With a bare / or ? in it, part of a password would be taken for the host.
    try:
        parts = urlsplit(target)
        scheme = parts.scheme.removeprefix(f"{kind}+")
        port = parts.port or {"http": 80, "https": 443}[scheme]
        if "@" in parts.path or parts.query or parts.fragment or scheme not in ("http", "https"):
            raise ValueError
        host = f"[{parts.hostname}]" if ":" in (parts.hostname or "") else parts.hostname
    except (ValueError, KeyError):
        host = None
    if not host:
        raise WardError(
            f"Cannot parse the URL. Write it as {kind}+http://host:port or {kind}+https://host:port,"
            " and percent-encode any @, /, ? or # in a password."
        )
    url = f"{scheme}://{host}:{port}"
    path = [unquote(part) for part in parts.path.split("/") if part]
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    return ServerAddress("/".join([f"{kind}+{url}", *path]), url, path, user, password)
