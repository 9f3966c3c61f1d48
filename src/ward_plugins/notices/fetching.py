"""Fetch what strangers serve, within fixed limits."""

import asyncio
from functools import lru_cache
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from ward_plugins.connect.threads import run_sync
from ward_plugins.errors import WardError
from ward_plugins.notices.notice import MAX_BYTES, WELL_KNOWN_PATH, Notice, parse_json
from ward_plugins.notices.scopes import address_of

TIMEOUT = 20.0
MAX_REDIRECTS = 3
MAX_TOKENIZER_BYTES = 48 << 20


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def fetch_notice(url: str) -> tuple[Notice, str]:
    """The notice at a URL, and that URL in full. A bare site stands for its well-known URL."""
    import httpx

    if address_of(url) is None or "@" in urlsplit(url).netloc:
        raise WardError("A notice's URL must be valid and public, with no user name or password.")
    parts = urlsplit(url)._replace(fragment="")
    if parts.path in ("", "/"):
        parts = parts._replace(path=WELL_KNOWN_PATH)
    # A query may hold a token, so it is hidden; the mark stays, since it is another resource.
    origin = parts._replace(query="..." if parts.query else "").geturl()
    try:
        data = run_sync(_download(parts.geturl()))
    except (WardError, TimeoutError, httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        cause = f"no answer in {TIMEOUT:g} s" if isinstance(error, TimeoutError) else error
        raise WardError(
            f"Cannot fetch {origin}: {str(cause)[:200]}. Check the URL, or use a file."
        ) from None
    return Notice.from_json(parse_json(data, origin), origin), origin


async def _download(url: str) -> bytes:
    import httpx

    # Nothing is decompressed, so a small reply cannot swell.
    headers = {"Accept": "application/json", "Accept-Encoding": "identity"}
    async with asyncio.timeout(TIMEOUT), httpx.AsyncClient(headers=headers, timeout=None) as client:
        for _ in range(MAX_REDIRECTS + 1):
            async with client.stream("GET", url) as response:
                if response.has_redirect_location:
                    url = _redirected(url, response.headers["location"])
                    continue
                if response.status_code != 200:
                    raise WardError(f"the server answered {response.status_code}")
                data = b""
                async for piece in response.aiter_raw():
                    data += piece
                    if len(data) > MAX_BYTES:
                        break
                return data
    raise WardError(f"it redirects more than {MAX_REDIRECTS} times")


def _redirected(url: str, location: str) -> str:
    """Staying on the site keeps a server from steering the request into a private network."""
    target = urljoin(url, location)
    before, after = address_of(url), address_of(target)
    if not before or not after or before.site != after.site:
        raise WardError("it redirects to another site")
    if urlsplit(url).scheme == "https" and urlsplit(target).scheme != "https":
        raise WardError("it redirects from https to http")
    return target


@lru_cache(maxsize=8)
def hub_tokenizer(name: str, download: bool) -> str:
    """The tokenizer.json that a notice names. The name is never tried as a local path."""
    import huggingface_hub as hub

    try:
        path = hub.try_to_load_from_cache(name, "tokenizer.json")
        if not isinstance(path, str) and download:
            known = hub.get_hf_file_metadata(hub.hf_hub_url(name, "tokenizer.json"))
            if known.size is None or known.size > MAX_TOKENIZER_BYTES:
                raise WardError(f"The tokenizer {name!r} is over {MAX_TOKENIZER_BYTES >> 20} MiB.")
            path = hub.hf_hub_download(name, "tokenizer.json", revision=known.commit_hash)
            return Path(path).read_text(encoding="utf-8")
        if isinstance(path, str):
            return Path(path).read_text(encoding="utf-8")
    except WardError:
        raise
    except Exception as error:
        raise WardError(
            f"Cannot get the tokenizer {name!r} ({type(error).__name__}). Check the connection."
        ) from None
    raise WardError(
        f"The tokenizer {name!r} is not in the Hugging Face cache. If you trust its publisher, "
        "pass --download-tokenizers (download_tokenizers=True in Python)."
    )
