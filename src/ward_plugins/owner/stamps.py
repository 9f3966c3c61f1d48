"""Stamps: a small public file that tells whether a ledger is as new as the published text.

A ledger that is older lacks draws that readers have seen. Marking with it would draw those
passages again, and the first draws could never be audited.
"""

import hmac
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from ward_plugins.core.models import Frozen
from ward_plugins.core.records import digest
from ward_plugins.errors import WardError
from ward_plugins.files import write_output
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger

STAMP_PATH = ".well-known/ward.stamp"
_MAX_BYTES = 4096
_TIMEOUT = 20


class Stamp(Frozen):
    format: Literal["ward-stamp"] = "ward-stamp"
    version: Literal[1] = 1
    fingerprint: str = Field(pattern="^[0-9a-f]{16}$")
    state: str = Field(pattern="^[0-9a-f]{32}$")
    """A keyed hash of the ledger's record ids, which says nothing about their draws."""


def write_stamp(site: Path, key: Key, ledger: Ledger) -> Path:
    """Stamp the folder of a site. The ledger remembers the stamp, so save the ledger afterwards."""
    message = f"ward/v1/stamp/{digest(ledger.record_ids())}".encode()
    state = hmac.digest(key.draw_key, message, "sha256")[:16].hex()
    if ledger.fact(f"stamp/{state}") is None:
        ledger.set_fact(f"stamp/{state}", "")
    path = site / STAMP_PATH
    path.parent.mkdir(parents=True, exist_ok=True)
    write_output(path, Stamp(fingerprint=key.fingerprint, state=state).model_dump_json() + "\n")
    return path


def check_stamp(site: str | Path, key: Key, ledger: Ledger) -> bool:
    """Raise if the ledger is older than the site at this URL or folder. False if unstamped."""
    if not is_url(site) and not Path(site).is_dir():
        raise WardError(f"{site} is neither an http(s) URL nor a folder. Name the published site.")
    place = f"{str(site).rstrip('/')}/{STAMP_PATH}"
    content = _fetch(place) if is_url(site) else _read(Path(place))
    if content is None:
        return False
    try:
        stamp = Stamp.model_validate_json(content.decode("utf-8-sig"))
    except (ValidationError, UnicodeDecodeError):
        raise WardError(
            f"{place} is not a stamp that this release can read. Upgrade ward-plugins or, if the "
            "site has never been marked, build once without this check."
        ) from None
    if stamp.fingerprint != key.fingerprint:
        raise WardError(
            f"{site} was marked with the key {stamp.fingerprint}, not with {key.name!r} "
            f"({key.fingerprint}). Use that key or, to change keys, delete the old output and "
            "build once without this check."
        )
    if ledger.fact(f"stamp/{stamp.state}") is None:
        raise WardError(
            f"{ledger.path} is older than the text published at {site}, so marking would draw "
            "some passages twice. Use the ledger that the last build saved, or add that one with "
            "'ward-key merge'."
        )
    return True


def is_url(site: str | Path) -> bool:
    return isinstance(site, str) and site.lower().startswith(("http://", "https://"))


def _read(path: Path) -> bytes | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return file.read(_MAX_BYTES)


def _fetch(url: str) -> bytes | None:
    import httpx

    # A cache could hold an earlier stamp, which an old ledger would pass.
    headers = {"Cache-Control": "no-cache", "Accept-Encoding": "identity"}
    try:
        if httpx.URL(url).userinfo:
            raise WardError("The site's URL must have no password. Name a folder with its stamp.")
        with httpx.stream(
            "GET", url, headers=headers, timeout=_TIMEOUT, follow_redirects=True
        ) as response:
            if response.status_code == httpx.codes.NOT_FOUND:
                return None
            if response.is_success:
                return next(response.iter_bytes(_MAX_BYTES), b"")
            cause = f"the server answered {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error) or type(error).__name__
    raise WardError(
        f"Cannot fetch {url} to check that the ledger is up to date: {cause}. Try again, or name "
        "a folder that holds the published site."
    )
