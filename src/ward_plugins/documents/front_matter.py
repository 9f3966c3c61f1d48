"""The block of YAML, TOML or JSON that site generators read from the top of a page."""

import json
import re
import tomllib
from contextlib import suppress
from functools import lru_cache

import yaml

_OPENING = re.compile(r"\s*+(---|\+\+\+|;;;)([a-z]*)[ \t]*(?=[\r\n])")
_SWITCH = re.compile(r"[\r\n]ward[ \t]*[:=][ \t\"']*(\w*)", re.IGNORECASE)
_LONGEST = 100_000
# The C loader is ten times as fast, but deep nesting would overflow its stack.
_LONGEST_FOR_C = 2_000


def body_start(content: str) -> int:
    """Where the text starts, after any byte order mark and front matter."""
    found = _find(content)
    return found[1].end() if found else int(content.startswith("\ufeff"))


def front_matter(content: str) -> dict[str, object]:
    """The fields of the front matter."""
    if not (found := _find(content)):
        return {}
    opening, closing = found
    block = content[opening.end() : closing.start()].rstrip("\r")
    return dict(_parse(block, opening[1], opening[2]))


@lru_cache(maxsize=64)
def _parse(block: str, fence: str, language: str) -> dict[str, object]:
    fields: object = None
    if len(block) <= _LONGEST:
        with suppress(ValueError, RecursionError, yaml.YAMLError):
            if fence == "+++" or language == "toml":
                fields = tomllib.loads(block)
            elif fence == ";;;":
                fields = json.loads(block if block.lstrip().startswith("{") else f"{{{block}}}")
            else:
                # Both build only strings, lists and mappings, whatever the tags say.
                is_fast = yaml.__with_libyaml__ and len(block) <= _LONGEST_FOR_C
                fields = yaml.load(block, yaml.CBaseLoader if is_fast else yaml.BaseLoader)
    if isinstance(fields, dict):
        return fields
    # A fault in another field must not undo an owner's request to leave the page alone.
    switch = _SWITCH.search(block)
    return {"ward": switch[1]} if switch else {}


def _find(content: str) -> tuple[re.Match[str], re.Match[str]] | None:
    if opening := _OPENING.match(content, int(content.startswith("\ufeff"))):
        closing = re.compile(rf"[\r\n](?:{re.escape(opening[1])}|\.\.\.)[ \t]*(?![^\r\n])")
        if end := closing.search(content, opening.end()):
            return opening, end
    return None
