"""GET a file from a stranger's server, checking the host again at every redirect."""

import asyncio
import ssl
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from functools import cached_property
from socket import gaierror
from urllib.parse import urljoin
from urllib.request import getproxies, proxy_bypass

import httpx

from ward_plugins import __version__
from ward_plugins.notices.discovery.hosts import HostPolicy, NotPublic, Origin, origin_of

AGENT = "ward-plugins"
MAX_REDIRECTS = 5
REQUESTS_PER_SERVER = 2
SILENCE = 20.0
"""Seconds that a server may take to connect, or to send its next bytes."""

_ADDRESSES_TRIED = 3


class FetchError(Exception):
    """A file cannot be had. The message says why."""


class ServerDown(FetchError):
    """The server cannot be reached, or is overloaded."""


class Web:
    """Sends no cookie, no credential and no URL of the index: only requests for fixed files."""

    def __init__(self, policy: HostPolicy) -> None:
        self.policy = policy
        # Thousands of blogs can share one server.
        self._turns: dict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(REQUESTS_PER_SERVER)
        )

    @asynccontextmanager
    async def get(
        self, url: str, headers: Mapping[str, str], seconds: float
    ) -> AsyncIterator[httpx.Response]:
        """The last response, unread. Each request, with the reading of it, has `seconds`."""
        try:
            for hop in range(MAX_REDIRECTS + 1):
                if (origin := origin_of(url)) is None:
                    raise FetchError("it leads to something that is not a web address")
                try:
                    async with asyncio.timeout(SILENCE):
                        addresses = await self.policy.addresses(origin)
                except NotPublic as refusal:
                    if not hop:
                        raise
                    raise FetchError(f"it redirects, and {refusal}") from None
                async with (
                    self._turns[min(addresses)],
                    asyncio.timeout(seconds),
                    open_transport(self._trust, _proxy_for(origin)) as transport,
                    aclosing(await _send(transport, url, origin, addresses, headers)) as response,
                ):
                    if not response.has_redirect_location:
                        yield response
                        return
                url = urljoin(url, response.headers["location"])
                if origin.scheme == "https" and url.lower().startswith("http:"):
                    raise FetchError("it redirects from https to http")
        except (TimeoutError, httpx.TimeoutException):
            raise ServerDown("the server took too long") from None
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            kind = ServerDown if isinstance(error, httpx.ConnectError | gaierror) else FetchError
            raise kind(f"{type(error).__name__}: {error}".removesuffix(": ")) from None
        raise FetchError(f"it redirects more than {MAX_REDIRECTS} times")

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return httpx.create_ssl_context()


def open_transport(trust: ssl.SSLContext, proxy: str | None) -> httpx.AsyncBaseTransport:
    return httpx.AsyncHTTPTransport(verify=trust, proxy=proxy)


def _proxy_for(origin: Origin) -> str | None:
    proxies = getproxies()
    proxy = proxies.get(origin.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(origin.authority):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


async def _send(
    transport: httpx.AsyncBaseTransport,
    url: str,
    origin: Origin,
    addresses: list[str],
    headers: Mapping[str, str],
) -> httpx.Response:
    sent = {
        "Host": origin.authority,
        "User-Agent": f"{AGENT}/{__version__} (opt-out discovery)",
        "Accept": "*/*",
        "Accept-Encoding": "identity",
        **headers,
    }
    # The certificate is checked against the name, while the connection goes to a checked address.
    extensions = {"sni_hostname": origin.host, "timeout": httpx.Timeout(SILENCE).as_dict()}

    async def send_to(host: str) -> httpx.Response:
        path = httpx.URL(url.strip()).raw_path
        pinned = httpx.URL(scheme=origin.scheme, host=host, port=origin.port, raw_path=path)
        request = httpx.Request("GET", pinned, headers=sent, extensions=extensions)
        return await transport.handle_async_request(request)

    # A proxy's tunnel can only be opened by name.
    *spare, last = [origin.host] if _proxy_for(origin) else addresses[:_ADDRESSES_TRIED]
    for address in spare:
        with suppress(httpx.ConnectError, httpx.ConnectTimeout):
            return await send_to(address)
    return await send_to(last)
