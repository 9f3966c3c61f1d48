"""The notices that a provider keeps in WARD_HOME, each with the places that it came from."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ward_plugins.errors import WardError
from ward_plugins.files import replacing, ward_home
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


def _is_well_known(url: str) -> bool:
    parts = urlsplit(url)
    return (parts.scheme, parts.path, parts.query) == ("https", WELL_KNOWN_PATH, "")


def receive(source: NoticeSource) -> Iterator[ReceivedNotice | WardError]:
    """The notices at a file, folder or URL. Whatever they say of their own origin is refused."""
    if isinstance(source, Notice):
        yield ReceivedNotice(notice=source, origins=("Python",))
    elif not is_url(source) and (folder := Path(source).expanduser()).is_dir():
        if not (files := _json_files(folder)):
            yield WardError(f"{folder} holds no .json files. Name a folder of notices.")
        yield from map(_receive_one, files)
    else:
        yield _receive_one(source)


def _receive_one(source: PathLike) -> ReceivedNotice | WardError:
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
    return {path: _read_saved(path) for path in _json_files(notices_folder())}


def _read_saved(path: Path) -> ReceivedNotice | WardError:
    try:
        content = read_json(path, 4 * MAX_BYTES)
        if not isinstance(content, dict) or content.get("format") != "ward-received-notice":
            return _receive_one(path)  # copied into the folder by hand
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


def remove_notice(name: str) -> Notice:
    """Forget the saved notice that has this id or owner."""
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
    for path in matches:
        path.unlink()
    return next(iter(matches.values())).notice


def _json_files(folder: Path) -> list[Path]:
    files = (path for path in folder.rglob("[!.]*") if path.suffix.lower() == ".json")
    return sorted(files)


def _write(path: Path, notice: ReceivedNotice) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with replacing(path, mode=0o600) as draft:
        draft.write_text(notice.model_dump_json(indent=2) + "\n", encoding="utf-8")
