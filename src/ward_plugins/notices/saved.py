"""The notices and catalogues that a provider names, or keeps in WARD_HOME."""

import hashlib
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ward_plugins.errors import WardError
from ward_plugins.files import replacing, ward_home
from ward_plugins.notices.catalogue import Catalogue, is_meant_as_catalogue, scan_key_sha256
from ward_plugins.notices.fetching import fetch_notice, is_url
from ward_plugins.notices.notice import MAX_BYTES, WELL_KNOWN_PATH, Notice, read_json, refuse_newer
from ward_plugins.notices.scopes import sites_in
from ward_plugins.owner.opening import PathLike

NoticeSource = Notice | PathLike


class ReceivedNotice(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal["ward-received-notice"] = "ward-received-notice"
    version: Literal[1] = 1
    notice: Notice
    origins: tuple[str, ...]
    """URLs and paths from which this program read exactly this notice."""
    received: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))

    @property
    def id(self) -> str:
        return self.notice.sha256[:16]

    @property
    def verified(self) -> bool:
        """Every site in its scope has served it over https from the well-known URL."""
        served = [url for url in self.origins if is_url(url) and _is_well_known(url)]
        return bool(self.notice.scope) and sites_in(self.notice.scope) <= sites_in(served)

    def also_from(self, other: Self | None) -> Self:
        origins = dict.fromkeys((*(other.origins if other else ()), *self.origins))
        return self.model_copy(update={"origins": tuple(origins)})


Received = ReceivedNotice | Catalogue | WardError


def _is_well_known(url: str) -> bool:
    parts = urlsplit(url)
    return (parts.scheme, parts.path, parts.query) == ("https", WELL_KNOWN_PATH, "")


def receive(source: NoticeSource) -> Iterator[Received]:
    """What a file, folder or URL holds, notices first. What they say of their origin is refused."""
    if isinstance(source, Notice):
        yield ReceivedNotice(notice=source, origins=("Python",))
    elif is_url(source):
        yield (notice := _receive_notice(source))
        if isinstance(notice, ReceivedNotice):
            yield from _fetch_catalogue(str(source))
    else:
        path = Path(source).expanduser()
        if not (files := _files(path) if path.is_dir() else [path]):
            yield WardError(f"{path} holds no .json files. Name a folder of notices.")
        catalogues = [file for file in files if is_meant_as_catalogue(file)]
        yield from map(_receive_notice, sorted(set(files) - set(catalogues)))
        yield from map(_load_catalogue, catalogues)


def _fetch_catalogue(notice_url: str) -> Iterator[Catalogue | WardError]:
    # Imported here, since a scan of files needs no HTTP client.
    from ward_plugins.notices.discovery import fetch_catalogue

    try:
        if fetched := fetch_catalogue(notice_url):
            yield Catalogue.load(*fetched)
    except WardError as error:
        yield error


def _load_catalogue(path: Path) -> Catalogue | WardError:
    try:
        return Catalogue.load(path)
    except WardError as error:
        return error


def _receive_notice(source: PathLike) -> ReceivedNotice | WardError:
    try:
        if is_url(source):
            notice, origin = fetch_notice(str(source))
        else:
            path = Path(source).expanduser()
            notice, origin = Notice.load(path), str(path.absolute())
    except WardError as error:
        return error
    return ReceivedNotice(notice=notice, origins=(origin,))


def notices_folder() -> Path:
    return ward_home() / "notices"


def saved_notices() -> dict[Path, ReceivedNotice | WardError]:
    files = _files(notices_folder())
    return {path: _read_saved(path) for path in files if not is_meant_as_catalogue(path)}


def _read_saved(path: Path) -> ReceivedNotice | WardError:
    try:
        content = read_json(path, 4 * MAX_BYTES)
        if not isinstance(content, dict) or content.get("format") != "ward-received-notice":
            return _receive_notice(path)  # copied into the folder by hand
        refuse_newer(content, str(path))
        return ReceivedNotice.model_validate(content)
    except ValidationError:
        return WardError(f"{path} is damaged. Delete it, and add the notice again.")
    except WardError as error:
        return error


def save_notice(new: ReceivedNotice) -> ReceivedNotice:
    """Keep a notice. It replaces whatever came from the same place before, and nothing else."""
    outdated = {}
    for path, old in saved_notices().items():
        if isinstance(old, ReceivedNotice) and old.id != new.id:
            others = tuple(origin for origin in old.origins if origin not in new.origins)
            if others != old.origins:
                outdated[path] = old.model_copy(update={"origins": others})
    path = notices_folder() / f"{new.id}.json"
    if isinstance(same := _read_saved(path), ReceivedNotice):
        new = new.also_from(same)
    _write(path, new)
    for path, old in outdated.items():
        if old.origins:
            _write(path, old)
        else:
            path.unlink()
    return new


def saved_catalogues() -> list[Catalogue | WardError]:
    return [_load_catalogue(p) for p in _files(notices_folder()) if is_meant_as_catalogue(p)]


def save_catalogue(new: Catalogue) -> None:
    """Keep the catalogue of a saved notice. It replaces the last one from the same place."""
    notices = [each.notice for each in saved_notices().values() if isinstance(each, ReceivedNotice)]
    keys = {scan_key_sha256(bytes.fromhex(key)) for each in notices for key in each.scan_keys}
    if (key := new.header.scan_key_sha256) not in keys:
        raise WardError(f"{new.origin} belongs to no saved notice. Add its notice first.")
    origin = new.origin if is_url(new.origin) else new.path
    place = hashlib.sha256(ascii(origin).encode()).hexdigest()
    with replacing(notices_folder() / f"{key[:16]}-{place[:8]}.catalogue", mode=0o600) as draft:
        shutil.copyfile(new.path, draft)


def remove_notice(name: str) -> Notice:
    """Forget the saved notice that has this id or owner, and its catalogues."""
    matches = {
        path: saved
        for path, saved in saved_notices().items()
        if isinstance(saved, ReceivedNotice) and name in (saved.id, saved.notice.owner)
    }
    ids = sorted({saved.id for saved in matches.values()})
    if not ids:
        raise WardError(f"No saved notice has the id or owner {name!r}. See --list-notices.")
    if len(ids) > 1:
        raise WardError(f"Several notices name {name!r}. Give one's id: {', '.join(ids)}.")
    notice = next(iter(matches.values())).notice
    for path in matches:
        path.unlink()
    left = [each.notice for each in saved_notices().values() if isinstance(each, ReceivedNotice)]
    for key in set(notice.scan_keys).difference(*(each.scan_keys for each in left)):
        for path in notices_folder().glob(f"{scan_key_sha256(bytes.fromhex(key))[:16]}-*"):
            path.unlink()
    return notice


def _files(folder: Path) -> list[Path]:
    """The notices and catalogues among a folder's files."""
    files = (path for path in folder.rglob("[!.]*") if not path.is_dir())
    return sorted(p for p in files if p.suffix.lower() == ".json" or is_meant_as_catalogue(p))


def _write(path: Path, notice: ReceivedNotice) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with replacing(path, mode=0o600) as draft:
        draft.write_text(notice.model_dump_json(indent=2) + "\n", encoding="utf-8")
