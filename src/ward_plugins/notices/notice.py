"""The public file in which an owner says what to scan for. Strangers write these."""

import hashlib
import json
import os
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from ward_plugins.core.scheme import Scheme
from ward_plugins.errors import WardError
from ward_plugins.notices.scopes import scope_entry
from ward_plugins.owner.keys import Key, load_key
from ward_plugins.owner.opening import PathLike, schemes_in_use

WELL_KNOWN_PATH = "/.well-known/ward.json"
CATALOGUE_PATH = "/.well-known/ward.catalogue"
MAX_BYTES = 64 * 1024
MAX_H = 64
MAX_TOKENIZERS = 2

_HUB_NAME = re.compile(r"(?!.*\.\.)(?:\w[\w.-]{0,95}/)?\w[\w.-]{0,95}", re.ASCII)
_DIRECTION_MARKS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def _one_line(text: str) -> str:
    if any(unicodedata.category(c) in ("Cc", "Zl", "Zp") or c in _DIRECTION_MARKS for c in text):
        raise ValueError("must be one line, without control characters")
    return text


def why_unpublishable(scheme: Scheme) -> str | None:
    """Why a provider could not, or should not have to, scan for this scheme."""
    if scheme.h > MAX_H:
        return f"h may be at most {MAX_H}"
    if scheme.tokenizer is not None and not _HUB_NAME.fullmatch(scheme.tokenizer):
        return "its tokenizer must be a Hugging Face model name, not a path or a URL"
    if scheme.tokenizer is not None and scheme.tokenizer_fingerprint is None:
        return "a token scheme needs its tokenizer_fingerprint"
    return None


def _publishable(scheme: Scheme) -> Scheme:
    if reason := why_unpublishable(scheme):
        raise ValueError(reason)
    return scheme


Line = Annotated[str, AfterValidator(_one_line)]
_ScanKey = Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$"), AfterValidator(str.lower)]
_ScopeEntry = Annotated[str, Field(max_length=500), AfterValidator(scope_entry)]


class Notice(BaseModel):
    """An owner's opt-out: who they are, where they publish, and how their text is marked."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    format: Literal["ward-notice"] = "ward-notice"
    version: Literal[1] = 1
    owner: Line = Field(min_length=1, max_length=200)
    contact: Line | None = Field(None, max_length=500)
    terms: Line | None = Field(None, max_length=2000)
    scope: tuple[_ScopeEntry, ...] = Field((), max_length=100)
    """URL prefixes under which the owner publishes. With none, no finding can be set apart."""
    schemes: tuple[Annotated[Scheme, AfterValidator(_publishable)], ...] = Field(
        min_length=1, max_length=8
    )
    scan_keys: tuple[_ScanKey, ...] = Field(min_length=1, max_length=4)

    @model_validator(mode="after")
    def _few_tokenizers(self) -> Self:
        if len({scheme.tokenizer for scheme in self.schemes} - {None}) > MAX_TOKENIZERS:
            raise ValueError(f"a notice may name at most {MAX_TOKENIZERS} tokenizers")
        return self

    @classmethod
    def for_key(
        cls,
        key: str | Key | None = None,
        *,
        owner: str | None = None,
        contact: str | None = None,
        terms: str | None = None,
        scope: tuple[str, ...] | list[str] = (),
        ledger: PathLike | None = None,
    ) -> Self:
        """The notice of one's own key, with those schemes of its ledger that others can read."""
        key = load_key(key)
        fields = {
            "owner": owner or key.name,
            "contact": contact,
            "terms": terms,
            "scope": scope,
            "schemes": [s for s in schemes_in_use(key, ledger) if not why_unpublishable(s)],
            "scan_keys": [key.scan_key.hex()],
        }
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise WardError(f"Cannot make this notice: {first_problems(error)}.") from None

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls.from_json(read_json(Path(path)), os.fspath(path))

    @classmethod
    def from_json(cls, content: Any, origin: str) -> Self:
        if not isinstance(content, dict) or content.get("format") != "ward-notice":
            raise WardError(f"{origin} is not a notice. Owners make one with 'ward-key notice'.")
        refuse_newer(content, origin)
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise WardError(
                f"{origin} is not a valid notice: {first_problems(error)}. "
                "Ask its owner for a new one."
            ) from None

    def to_json(self) -> str:
        return self.model_dump_json(indent=2, exclude_none=True) + "\n"

    @property
    def sha256(self) -> str:
        """Of the file as `ward-key notice` writes it, however this copy was formatted."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()


def read_json(path: Path, limit: int = MAX_BYTES) -> Any:
    if not path.is_file():
        raise WardError(f"There is no notice file {path}. Check the path.")
    try:
        with path.open("rb") as file:
            return parse_json(file.read(limit + 1), str(path), limit)
    except OSError as error:
        raise WardError(f"Cannot read {path}: {error.strerror}.") from None


def parse_json(data: bytes, origin: str, limit: int = MAX_BYTES) -> Any:
    if len(data) > limit:
        raise WardError(f"{origin} is over {limit // 1024} KiB, which is too large for a notice.")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise WardError(
            f"{origin} is not a notice: it is not JSON in UTF-8 ({str(error)[:100]})."
        ) from None


def refuse_newer(content: dict[str, Any], origin: str, newest: int = 1) -> None:
    if isinstance(version := content.get("version"), int) and version > newest:
        raise WardError(f"{origin} was made for a newer ward-plugins. Upgrade to read it.")


def first_problems(error: ValidationError) -> str:
    """Names the fields but not their values. Field names may be a stranger's too."""
    problems = [
        (".".join(map(str, each["loc"]))[:60], each["msg"].removeprefix("Value error, "))
        for each in error.errors()
        # A list whose only entry is faulty is also reported as empty.
        if each["type"] != "too_short" or error.error_count() == 1
    ]
    shown = (f"{ascii(field)[1:-1]}: {text}" if field else text for field, text in problems[:3])
    return "; ".join(shown) or "it lists nothing to scan for"
