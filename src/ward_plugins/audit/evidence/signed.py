"""Reading a signed file that a stranger may have written."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ward_plugins.audit.evidence.format import is_signed
from ward_plugins.errors import WardError

M = TypeVar("M", bound=BaseModel)

_MOST_BYTES = 500_000_000


def read_signed(
    path: Path, model: type[M], format: str, version: int, expected: str
) -> tuple[str, M]:
    """The file's text and content. `expected` says in words what it should have been."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise WardError(f"{path} is over {_MOST_BYTES:,} bytes, too large to be {expected}.")
        raw = path.read_bytes()
        text = raw.decode(json.detect_encoding(raw))
        content = json.loads(text, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise WardError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise failure(path, f"it is not valid JSON ({error})") from None
    if not isinstance(content, dict) or content.get("format") != format:
        raise WardError(f"{path} is not {expected}. Check the path.")
    if isinstance(content.get("version"), int) and content["version"] > version:
        raise WardError(f"{path} was written by a newer ward-plugins. Upgrade to verify it.")
    signature = content.pop("signature", None)
    if not is_signed(content, signature):
        raise failure(path, "it was changed after it was signed")
    try:
        return text, model.model_validate_json(json.dumps(content))
    except ValidationError as error:
        first = error.errors()[0]
        raise failure(path, f"{first['msg']!r} at {list(first['loc'])}") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Another reader might believe the copy of a field that the signature does not cover."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("a field appears twice")
    return fields


def failure(path: Path, reason: str) -> WardError:
    return WardError(f"{path} does not verify: {reason}. Ask its owner for the original file.")
