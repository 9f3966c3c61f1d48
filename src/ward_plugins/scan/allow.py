"""The provider's list of findings that are in order, such as licensed content."""

import re
import tomllib
import unicodedata
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ward_plugins.errors import WardError
from ward_plugins.notices.notice import first_problems, refuse_newer
from ward_plugins.owner.opening import PathLike

MAX_BYTES = 4 << 20


class Allowance(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    owner: str = Field(min_length=1)
    source: str = Field(min_length=1)
    """A source id, URL or path. `*` stands for anything."""
    reason: str = Field(min_length=1)
    expires: date
    """The last day, in UTC, on which it holds."""

    @field_validator("expires", mode="before")
    @classmethod
    def _is_a_plain_date(cls, value: object) -> object:
        # Pydantic would read a bare number as seconds since 1970.
        if not re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)):
            raise ValueError("must be a date such as 2030-12-31")
        return value

    def covers(self, owner: str, *names: str | None) -> bool:
        if _plain(owner).casefold() != _plain(self.owner).casefold():
            return False
        pattern = _plain(self.source).replace("[", "[[]").replace("?", "[?]")  # both occur in URLs
        return any(fnmatchcase(_plain(name or ""), pattern) for name in names)


def _plain(name: str) -> str:
    """macOS stores a file name's accents apart, and names pasted from a page have hard spaces."""
    return unicodedata.normalize("NFC", name).replace("\xa0", " ")


class _AllowList(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: Literal[1] = 1
    allow: list[Allowance] = []


def read_allow_list(path: PathLike | None) -> list[Allowance]:
    if path is None:
        return []
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > MAX_BYTES:
            raise WardError(f"The allow-list {file} is over {MAX_BYTES >> 20} MiB. Use * in it.")
        content = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        refuse_newer(content, str(file))
        return _AllowList.model_validate(content).allow
    except OSError as error:
        raise WardError(f"Cannot read the allow-list {file}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        cause = first_problems(error) if isinstance(error, ValidationError) else error
        raise WardError(
            f"The allow-list {file} is not valid: {cause}. It should be TOML in UTF-8, with "
            "[[allow]] tables of owner, source, reason and expires."
        ) from None
