"""Keep what sites serve under WARD_HOME, and ask again only when it is due."""

import asyncio
import filecmp
import hashlib
import re
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import httpx

from ward_plugins.connect.faults import retry_after
from ward_plugins.connect.redaction import summarise
from ward_plugins.core.models import Frozen
from ward_plugins.files import replacing, ward_home
from ward_plugins.notices.discovery.hosts import NotPublic, origin_of
from ward_plugins.notices.discovery.web import FetchError, ServerDown, Web

SHORTEST_LIFE = 10 * 60.0
LONGEST_LIFE = 24 * 3600.0
MAX_RUN_BYTES = 8 << 30
"""One site can invent any number of subdomains, each with a catalogue of the largest size."""

_SECONDS_PER_FILE = 60.0
_SLOWEST_BYTES_PER_SECOND = 1 << 20
_WEB_PAGE = re.compile(rb"<(?:!doctype html|html|head|body|script|meta)\b", re.IGNORECASE)
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


class _CacheEntry(Frozen):
    version: Literal[1] = 1
    status: int = 0
    """Of the last reply that told whether the file exists."""
    size: int | None = None
    """None if there is no such file."""
    conditions: dict[str, str] = {}  # noqa: RUF012  Pydantic copies it.
    fresh_until: float = 0.0
    wait_until: float = 0.0


class Fetched(NamedTuple):
    path: Path | None
    """The latest copy, even if there is a `problem`."""
    status: int
    problem: str | None = None
    server_down: bool = False
    """The problem is not of this file alone, so the server should be left in peace."""
    contacted: bool = False


class SiteCache:
    """The files of one run. With `refresh`, each is asked for once even if its copy is fresh."""

    def __init__(self, web: Web, *, refresh: bool) -> None:
        self._web, self._refresh = web, refresh
        self._folder = ward_home() / "discovered"
        self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._room = MAX_RUN_BYTES
        # Many sites name the same licence file. The limit is part of the key, or a site could
        # spoil another's catalogue by naming it as its licence.
        self._locks: dict[tuple[str, int], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._fetched: dict[tuple[str, int], Fetched] = {}

    async def fetch(
        self, url: str, limit: int, *, offline: bool = False, pause: float = 0.0
    ) -> Fetched:
        """The file at `url`, of at most `limit` bytes. Raises NotPublic.

        Any request is made after `pause` seconds, and none is made if `offline`.
        """
        async with self._locks[url, limit]:
            if (url, limit) in self._fetched:
                return self._fetched[url, limit]._replace(contacted=False)
            fetched = await self._fetch(url, limit, offline, pause)
            if not offline:
                self._fetched[url, limit] = fetched
            return fetched

    async def _fetch(self, url: str, limit: int, offline: bool, pause: float) -> Fetched:
        if (origin := origin_of(url)) is None:
            raise NotPublic("its link is not a web address")
        self._web.policy.check(origin)
        # What a private host served must not be used once that host is no longer allowed.
        key = ascii((url, limit, self._web.policy.allows(origin)))
        body = self._folder / hashlib.sha256(key.encode()).hexdigest()[:32]
        entry, now = _read_entry(body) or _CacheEntry(), time.time()
        # The upper bounds keep a clock that was once wrong from freezing the cache.
        fresh = now < entry.fresh_until <= now + LONGEST_LIFE and not self._refresh
        known = Fetched(None if entry.size is None else body, entry.status)
        if fresh or offline:
            return known
        if now < entry.wait_until <= now + LONGEST_LIFE:
            problem = f"the server asked to be left alone for {entry.wait_until - now:.0f} s more"
            return known._replace(problem=problem, server_down=True)
        await asyncio.sleep(pause)
        try:
            entry = await self._download(url, entry, body, limit)
        except FetchError as error:
            down = isinstance(error, ServerDown)
            return known._replace(problem=summarise(str(error)), server_down=down, contacted=True)
        _write_entry(body, entry)
        return Fetched(None if entry.size is None else body, entry.status, contacted=True)

    async def _download(self, url: str, old: _CacheEntry, body: Path, limit: int) -> _CacheEntry:
        seconds = _SECONDS_PER_FILE + limit / _SLOWEST_BYTES_PER_SECOND
        async with self._web.get(url, old.conditions, seconds) as response:
            status, headers = response.status_code, response.headers
            until = time.time() + _life(headers)
            if status == 304 and old.conditions:
                return old.model_copy(update={"fresh_until": until})
            # Storage buckets answer 403 for a missing file, but so does a new wall against bots.
            walled = status in (401, 403) and old.size is not None
            if walled or status in (408, 429) or not (status == 200 or 400 <= status < 500):
                wait = time.time() + min(retry_after(headers), LONGEST_LIFE)
                _write_entry(body, old.model_copy(update={"wait_until": wait}))
                busy = status in (429, 503)
                raise (ServerDown if busy else FetchError)(f"the server answered {status}")
            entry = _CacheEntry(status=status, fresh_until=until)
            if status != 200 or not await self._save(response, body, limit):
                body.unlink(missing_ok=True)
                return entry
        conditions = {
            condition: value
            for header, condition in _VALIDATORS.items()
            if (value := headers.get(header, "")) and value.isascii()
        }
        return entry.model_copy(update={"size": body.stat().st_size, "conditions": conditions})

    async def _save(self, response: httpx.Response, body: Path, limit: int) -> bool:
        """False if it is a web page, which many sites serve in place of any missing file."""
        pieces = response.aiter_raw()
        piece = await anext(pieces, b"")
        compressed = response.headers.get("content-encoding", "identity").lower() != "identity"
        if "html" in response.headers.get("content-type", "") and (
            compressed or _WEB_PAGE.search(piece) or not piece.strip()
        ):
            return False
        if compressed:
            raise FetchError("it was sent compressed, which was not asked for")
        stated, size = int(response.headers.get("content-length", 0)), 0
        with suppress(_Unchanged), replacing(body, mode=0o600) as draft:
            with draft.open("wb") as file:
                while piece:
                    size, self._room = size + len(piece), self._room - len(piece)
                    if max(size, stated) > limit:
                        raise FetchError(f"it is over the limit of {limit // 1024:,} KiB")
                    if self._room < 0:
                        raise FetchError(f"this run has downloaded {MAX_RUN_BYTES >> 30} GiB")
                    file.write(piece)
                    piece = await anext(pieces, b"")
            if body.exists() and filecmp.cmp(draft, body, shallow=False):
                raise _Unchanged
        return True


class _Unchanged(Exception):
    """Leaves the old copy in place, since a rescan tells a change by the file's time."""


def _read_entry(body: Path) -> _CacheEntry | None:
    """None if the entry is missing or damaged, so that it is fetched anew."""
    try:
        entry = _CacheEntry.model_validate_json(body.with_suffix(".json").read_bytes())
        return entry if entry.size is None or entry.size == body.stat().st_size else None
    except (OSError, ValueError):
        return None


def _write_entry(body: Path, entry: _CacheEntry) -> None:
    with replacing(body.with_suffix(".json"), mode=0o600) as draft:
        draft.write_text(entry.model_dump_json(), encoding="utf-8")


def _life(headers: httpx.Headers) -> float:
    stated = re.search(r"max-age=(\d{1,12})|no-cache|no-store", headers.get("cache-control", ""))
    seconds = float(stated[1] or 0) if stated else LONGEST_LIFE
    return min(max(seconds, SHORTEST_LIFE), LONGEST_LIFE)
