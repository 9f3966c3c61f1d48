"""The provider's policy: what is licensed, what else to delete, and which sites to believe."""

import re
import tomllib
import unicodedata
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from pydantic import ConfigDict, Field, ValidationError, field_validator

from ward_plugins.core.models import Frozen
from ward_plugins.errors import WardError
from ward_plugins.notices.notice import first_problems, refuse_newer
from ward_plugins.notices.scopes import address_of
from ward_plugins.owner.opening import PathLike

MAX_BYTES = 4 << 20

Doubt = Literal["outside-scope", "contested", "common", "quotation"]
"""Why matching text is set apart from the findings."""


class _Entry(Frozen):
    model_config = ConfigDict(str_strip_whitespace=True)

    owner: str = Field(min_length=1)
    """An owner's name, or `*` for all."""
    source: str = Field(min_length=1)
    """A source id, URL or path. `*` stands for anything."""
    reason: str = Field(min_length=1)

    def covers(self, owner: str, *names: str | None) -> bool:
        if _plain(self.owner).casefold() not in ("*", _plain(owner).casefold()):
            return False
        pattern = _plain(self.source).replace("[", "[[]").replace("?", "[?]")  # both occur in URLs
        return any(fnmatchcase(_plain(name or ""), pattern) for name in names)


class Allowance(_Entry):
    expires: date
    """The last day, in UTC, on which it holds."""

    @field_validator("expires", mode="before")
    @classmethod
    def _is_a_plain_date(cls, value: object) -> object:
        # Pydantic would read a bare number as seconds since 1970.
        if not re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)):
            raise ValueError("must be a date such as 2030-12-31")
        return value


class DropRule(_Entry):
    kinds: tuple[Doubt, ...] = Field(("outside-scope",), min_length=1)


class Approval(Frozen):
    """By site, since a discovered notice can give any name."""

    site: str

    @field_validator("site")
    @classmethod
    def _as_a_host(cls, value: str) -> str:
        address = address_of(value if "://" in value else f"https://{value.strip()}")
        if address is None or address.path != "/" or "*" in value:
            raise ValueError("must be a site such as example.com, without a path or wildcards")
        return address.site


def _plain(name: str) -> str:
    """macOS stores a file name's accents apart, and names pasted from a page have hard spaces."""
    return unicodedata.normalize("NFC", name).replace("\xa0", " ")


class Policy(Frozen):
    version: Literal[1, 2] = 2
    allow: tuple[Allowance, ...] = ()
    drop: tuple[DropRule, ...] = ()
    approve: tuple[Approval, ...] = ()


def read_policy(path: PathLike | None, allow: PathLike | None = None) -> Policy:
    """`allow` is the older name of the same argument."""
    if path is not None and allow is not None:
        raise WardError("policy and allow are two names for one file. Give one of them.")
    if (named := path or allow) is None:
        return Policy()
    file = Path(named).expanduser()
    try:
        if file.stat().st_size > MAX_BYTES:
            raise WardError(f"The policy {file} is over {MAX_BYTES >> 20} MiB. Use * in it.")
        content = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        refuse_newer(content, str(file), newest=2)
        return Policy.model_validate(content)
    except OSError as error:
        raise WardError(f"Cannot read the policy {file}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        cause = first_problems(error) if isinstance(error, ValidationError) else error
        raise WardError(
            f"The policy {file} is not valid: {cause}. It should be TOML in UTF-8, with tables "
            "[[allow]] (owner, source, reason, expires), [[drop]] (owner, source, reason, kinds) "
            "and [[approve]] (site)."
        ) from None
