"""A notice's scope: the URL prefixes under which its owner publishes."""

import posixpath
import re
from collections.abc import Sequence
from typing import Literal, NamedTuple
from urllib.parse import unquote, urlsplit

ScopeVerdict = Literal["inside", "outside", "unknown"]


class Address(NamedTuple):
    """A web URL without what crawlers vary: http or https, case of the host, "www.", a query."""

    site: str
    path: str

    def contains(self, other: "Address") -> bool:
        return self.site == other.site and other.path.startswith(self.path)


def address_of(url: str) -> Address | None:
    try:
        parts = urlsplit(url.strip())
        host = (parts.hostname or "").rstrip(".").encode("idna").decode().removeprefix("www.")
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not host:
        return None
    path = posixpath.normpath("/" + unquote(parts.path).lstrip("/"))
    return Address(host + port, path.rstrip("/") + "/")


def scope_entry(entry: str) -> str:
    if not re.fullmatch(r"[^\s*?#@]+", entry) or not entry.isprintable() or not address_of(entry):
        raise ValueError(
            "must be a URL prefix such as https://example.com/news/, without wildcards or a query"
        )
    return entry


def sites_in(scope: Sequence[str]) -> set[str]:
    return {address.site for entry in scope if (address := address_of(entry))}


def place_in_scope(location: str | None, scope: Sequence[str]) -> ScopeVerdict:
    """Unknown if the notice has no scope or the document has no web address."""
    found = address_of(location) if location and scope else None
    if found is None:
        return "unknown"
    inside = any((prefix := address_of(entry)) and prefix.contains(found) for entry in scope)
    return "inside" if inside else "outside"
