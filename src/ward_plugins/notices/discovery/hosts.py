"""Which hosts may be contacted. The URLs come from an index and from strangers' servers."""

import ipaddress
import re
import socket
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

from ward_plugins.connect.threads import in_thread
from ward_plugins.errors import WardError

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST_NAME = re.compile(r"[a-z\d_-]+(\.[a-z\d_-]+)*")
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".lan", ".home.arpa")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class NotPublic(Exception):
    """A host that is not contacted. The message says why."""


class Origin(NamedTuple):
    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == _DEFAULT_PORTS[self.scheme] else f"{host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def origin_of(url: str) -> Origin | None:
    """None unless `url` is a web URL. A user name and password are left behind."""
    try:
        parts = urlsplit(url.strip())
        host = (parts.hostname or "").rstrip(".").encode("idna").decode()
        origin = Origin(parts.scheme, host, parts.port or _DEFAULT_PORTS[parts.scheme])
    except (ValueError, KeyError):
        return None
    return origin if _HOST_NAME.fullmatch(host) or (_is_address(host) and "%" not in host) else None


class HostPolicy:
    """Public hosts over https, and those that the user has allowed by name."""

    def __init__(self, allow_hosts: Iterable[str]) -> None:
        self._allowed: set[tuple[str, int | None]] = set()
        for entry in [allow_hosts] if isinstance(allow_hosts, str) else allow_hosts:
            origin = None if re.search(r"[/@?#]", entry) else origin_of(f"https://{entry}")
            if origin is None:
                raise WardError(
                    "A host to allow is written as HOST or HOST:PORT, such as wiki.internal:8080, "
                    "with no scheme, path or wildcard."
                )
            self._allowed.add((origin.host, urlsplit(f"//{entry.strip()}").port))

    def allows(self, origin: Origin) -> bool:
        return not self._allowed.isdisjoint([(origin.host, None), (origin.host, origin.port)])

    def site_of(self, url: str) -> Origin | None:
        """Where to ask about `url`. A public page that was crawled over http is asked by https."""
        origin = origin_of(url)
        if origin and (origin.scheme, origin.port) == ("http", 80) and not self.allows(origin):
            return Origin("https", origin.host, 443)
        return origin

    def check(self, origin: Origin) -> None:
        """Raise NotPublic for whatever can be told without a lookup."""
        if self.allows(origin):
            return
        if origin.scheme != "https":
            raise NotPublic(f"{origin} does not use https")
        if _is_address(origin.host):
            public = is_public(origin.host)
        else:  # A name that ends in a number is an address in disguise, as 0x7f.1 is.
            _, dot, top = origin.host.rpartition(".")
            public = bool(dot) and top[0].isalpha() and not origin.host.endswith(_LOCAL_SUFFIXES)
        if not public:
            raise NotPublic(f"{origin} is not a public host")

    async def addresses(self, origin: Origin) -> list[str]:
        """The addresses to connect to. Looking the name up again could give other ones."""
        self.check(origin)
        found = await in_thread(lambda: resolve(origin.host, origin.port))
        if not self.allows(origin) and not all(map(is_public, found)):
            raise NotPublic(f"{origin} has a private address")
        return found


def resolve(host: str, port: int) -> list[str]:
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip in _NAT64:
            return is_public(str(ipaddress.IPv4Address(ip.packed[-4:])))
        if ip not in _GLOBAL_UNICAST or ip.sixtofour or ip.teredo:
            return False
    return ip.is_global and not ip.is_multicast


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True
