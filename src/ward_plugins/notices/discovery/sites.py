"""Visit each site once, and gather what it publishes."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from ward_plugins.connect.redaction import summarise
from ward_plugins.connect.threads import run_sync
from ward_plugins.errors import WardError
from ward_plugins.notices import catalogue, notice
from ward_plugins.notices.declared import Declaration, DeclaredRules, read_rsl, read_tdmrep
from ward_plugins.notices.discovery.cache import Fetched, SiteCache
from ward_plugins.notices.discovery.hosts import HostPolicy, NotPublic, Origin, origin_of
from ward_plugins.notices.discovery.robots import Robots
from ward_plugins.notices.discovery.web import Web
from ward_plugins.notices.notice import CATALOGUE_PATH, WELL_KNOWN_PATH, Notice, parse_json
from ward_plugins.progress import progress_bar

TDMREP_PATH = "/.well-known/tdmrep.json"
SITES_AT_ONCE = 16
MAX_LICENCES = 8
MAX_DECLARATION_BYTES = 4 << 20


@dataclass(frozen=True)
class FoundOwner:
    site: str
    """The origin that served the notice, and the only one that it is known to speak for."""
    notice: Notice
    url: str
    catalogue: Path | None
    """The cached file, not yet checked."""


@dataclass(frozen=True)
class Discovery:
    owners: tuple[FoundOwner, ...]
    sites: int
    """How many were asked, now or recently."""
    problems: tuple[str, ...]
    """Each means that an opt-out may have been missed."""
    skipped: tuple[str, ...]
    """Sites and files that were left alone, and why."""
    _policy: HostPolicy = field(repr=False)
    _rules: dict[Origin, list[DeclaredRules]] = field(repr=False)

    def declared(self, url: str) -> tuple[Declaration, ...]:
        """What the site of `url` declares for it: at most one declaration for each protocol."""
        site = self._policy.site_of(url)
        found = (rules.match(url) for rules in (self._rules.get(site, ()) if site else ()))
        return tuple(filter(None, found))


def discover(
    urls: Iterable[str],
    *,
    allow_hosts: Iterable[str] = (),
    refresh: bool = False,
    progress: bool = False,
) -> Discovery:
    """Fetch the notice, catalogue and declarations of each site in `urls`.

    Args:
        urls: Where documents came from. Whatever is not a web URL is ignored.
        allow_hosts: Each "host" or "host:port" that may be private or use plain http.
        refresh: Ask every site, however recent its cached files are.
        progress: Show a bar on a terminal.
    """
    policy = HostPolicy(allow_hosts)
    origins = sorted({site for url in urls if (site := policy.site_of(url))})
    cache = _open_cache(policy, refresh)
    visits = [_Visit(origin, cache) for origin in origins]

    async def work(waiting: Iterator[_Visit], advance: Callable[[int], None]) -> None:
        for visit in waiting:
            await visit.run()
            advance(1)

    async def visit_all(advance: Callable[[int], None]) -> None:
        waiting = iter(visits)
        await asyncio.gather(*(work(waiting, advance) for _ in range(SITES_AT_ONCE)))

    with progress_bar("Asking sites", len(visits), show=progress) as advance:
        run_sync(visit_all(advance))
    return Discovery(
        owners=tuple(visit.owner for visit in visits if visit.owner),
        sites=sum(visit.asked for visit in visits),
        problems=tuple(line for visit in visits for line in visit.problems),
        skipped=tuple(line for visit in visits for line in visit.skipped),
        _policy=policy,
        _rules={visit.origin: visit.rules for visit in visits if visit.rules},
    )


def fetch_catalogue(notice_url: str) -> tuple[Path, str] | None:
    """The file and URL of the catalogue beside a notice that the user named, if it has one."""
    origin = origin_of(notice_url)
    assert origin is not None, "the notice has been fetched"
    url = urljoin(f"{origin}{urlsplit(notice_url).path}", CATALOGUE_PATH.rpartition("/")[2])
    cache = _open_cache(HostPolicy([origin.authority]), refresh=True)
    fetched = run_sync(cache.fetch(url, catalogue.MAX_BYTES))
    if fetched.problem:
        raise WardError(f"Cannot fetch {url}: {fetched.problem}. Try again, or use a file.")
    return (fetched.path, url) if fetched.path else None


def _open_cache(policy: HostPolicy, refresh: bool) -> SiteCache:
    try:
        return SiteCache(Web(policy), refresh=refresh)
    except OSError as error:
        raise WardError(
            f"Cannot keep fetched files in {error.filename}: {error.strerror}. Set WARD_HOME to a "
            "folder that can be written."
        ) from None


class _Visit:
    """The requests to one site, one after another."""

    def __init__(self, origin: Origin, cache: SiteCache) -> None:
        self.origin, self._cache = origin, cache
        self.asked = False
        self.owner: FoundOwner | None = None
        self.rules: list[DeclaredRules] = []
        self.problems: list[str] = []
        self.skipped: list[str] = []
        self._robots = Robots("", "")
        self._statuses: set[int] = set()
        self._contacted = self._down = False

    async def run(self) -> None:
        url = f"{self.origin}/robots.txt"
        try:
            text = (await self._read(url)).decode("utf-8-sig", errors="replace")
        except NotPublic as refusal:
            self.skipped.append(
                f"Not contacted: {refusal}. To ask it, pass --allow-host {self.origin.authority}."
            )
            return
        self.asked, self._robots = True, Robots(text, url)
        for step in (self._read_notice, self._read_tdmrep, self._read_licences):
            with self._noting_problems():
                await step()
        self._robots = Robots("", "")  # Thousands of visits stay in memory.
        if self._statuses <= {401, 403}:
            self.skipped.append(
                f"{self.origin} refuses every request, so its opt-outs are unknown."
            )

    async def _read_notice(self) -> None:
        url = f"{self.origin}{WELL_KNOWN_PATH}"
        content = await self._read(url, notice.MAX_BYTES)
        if _mentions(content, "ward-notice"):
            found = Notice.from_json(parse_json(content, url), url)
            listed = await self._fetch(f"{self.origin}{CATALOGUE_PATH}", catalogue.MAX_BYTES)
            self.owner = FoundOwner(str(self.origin), found, url, listed.path)

    async def _read_tdmrep(self) -> None:
        url = f"{self.origin}{TDMREP_PATH}"
        if _mentions(content := await self._read(url), "tdm-reservation"):
            self.rules.append(DeclaredRules(read_tdmrep(content, url, self.skipped.append), url))

    async def _read_licences(self) -> None:
        links, rules = self._robots.licences, []
        if len(links) > MAX_LICENCES:
            self.problems.append(
                f"{self.origin} names over {MAX_LICENCES} licence files. The rest were not read."
            )
        for url in links[:MAX_LICENCES]:
            with self._noting_problems():
                fetched, shown = await self._fetch(url, MAX_DECLARATION_BYTES), summarise(url)
                if fetched.path and _mentions(content := fetched.path.read_bytes(), "rslstandard"):
                    rules += read_rsl(content, shown, str(self.origin))
                elif fetched.status:
                    self.skipped.append(f"{self.origin} names a licence that is not RSL: {shown}")
        if rules:
            self.rules.append(DeclaredRules(rules, f"The RSL of {self.origin}"))

    async def _read(self, url: str, limit: int = MAX_DECLARATION_BYTES) -> bytes:
        path = (await self._fetch(url, limit)).path
        return path.read_bytes() if path else b""

    async def _fetch(self, url: str, limit: int) -> Fetched:
        own = origin_of(url) == self.origin
        if own and self._robots.forbids(url):
            self.skipped.append(f"Not fetched: robots.txt bars ward-plugins from {summarise(url)}.")
            return Fetched(None, 0)
        pause = self._robots.delay if self._contacted else 0.0
        fetched = await self._cache.fetch(url, limit, offline=own and self._down, pause=pause)
        self._contacted |= fetched.contacted
        self._statuses.add(fetched.status)
        if fetched.problem:
            self._down |= own and fetched.server_down
            step = "An earlier copy was used." if fetched.path else "Scan again later."
            self.problems.append(f"Cannot fetch {summarise(url)}: {fetched.problem}. {step}")
        return fetched

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except WardError as error:
            self.problems.append(str(error))
        except NotPublic as refusal:
            self.problems.append(f"A file of {self.origin} was not fetched: {refusal}.")


def _mentions(content: bytes, word: str) -> bool:
    """Some sites answer every path with text or JSON of their own, which is no broken file."""
    return word.encode() in content.replace(b"\0", b"")  # UTF-16 then reads as ASCII.
