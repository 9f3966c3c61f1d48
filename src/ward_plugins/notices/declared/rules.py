"""What a site declares for a URL, by the patterns of robots.txt that both protocols borrow."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple
from urllib.parse import quote, urlsplit

from ward_plugins.core.models import Frozen
from ward_plugins.core.text import without_controls
from ward_plugins.errors import WardError
from ward_plugins.notices.scopes import address_of

MAX_WILDCARDS = 2000
"""Rules without any are looked up, but those with some are tried in turn on every URL."""

MAX_FIELD = 500

Stance = Literal["prohibited", "conditional", "permitted"]
STRICTEST_FIRST: tuple[Stance, ...] = ("prohibited", "conditional", "permitted")

_UNRESERVED = frozenset(string.ascii_letters + string.digits + "-._~")


class Declaration(Frozen):
    protocol: Literal["tdmrep", "rsl"]
    stance: Stance
    """On use in a RAG system. "conditional" means that it takes a licence, payment or the like."""
    declared_at: str
    pattern: str
    terms: str
    """One line for people."""
    policy: str | None = None
    """The URL at which the publisher says more."""

    @property
    def opts_out(self) -> bool:
        return self.stance != "permitted"


class PathRule(NamedTuple):
    pattern: str
    rank: tuple[int, ...]
    """Of the rules that match, the one with the least rank decides."""
    declaration: Declaration | None


class DeclaredRules:
    """The rules of one site under one protocol."""

    def __init__(self, rules: Iterable[PathRule], origin: str) -> None:
        self._by_prefix: dict[str, dict[tuple[tuple[str, ...], bool], PathRule]] = defaultdict(dict)
        wildcards = 0
        for rule in rules:
            anchored = rule.pattern.endswith("$")
            body = rule.pattern[:-1] if anchored else rule.pattern.rstrip("*")
            prefix, *rest = map(_normalised, body.split("*"))
            wildcards += len(rest)
            same = self._by_prefix[prefix].setdefault((tuple(rest), anchored), rule)
            if rule.rank < same.rank:
                self._by_prefix[prefix][tuple(rest), anchored] = rule
        if wildcards > MAX_WILDCARDS:
            raise WardError(f"{origin} has over {MAX_WILDCARDS:,} wildcards, and was not used.")
        self._lengths = sorted(set(map(len, self._by_prefix)))

    def match(self, url: str) -> Declaration | None:
        path = _normalised(path_of(url))
        matching = (
            rule
            for length in self._lengths
            if length <= len(path)
            for (rest, anchored), rule in self._by_prefix.get(path[:length], {}).items()
            if _continues(path[length:], rest, anchored)
        )
        best = min(matching, key=lambda rule: rule.rank, default=None)
        return best.declaration if best else None


def path_of(url: str) -> str:
    parts = urlsplit(url.strip())
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "")


def path_pattern(written: str, site: str) -> str | None:
    """A pattern as a path. None if it is a full URL on another site, for which it cannot speak."""
    written = written.strip()
    if not written.lower().startswith(("http://", "https://")):
        return written if written.startswith(("/", "*")) else f"/{written}"
    named, own = address_of(written), address_of(site)
    return path_of(written) if named and own and named.site == own.site else None


def one_line(text: str) -> str:
    """A stranger's text, made safe for a report."""
    return " ".join(without_controls(text[:MAX_FIELD]).split())


def web_link(text: object) -> str | None:
    return one_line(text) if isinstance(text, str) and address_of(text) else None


def _normalised(path: str) -> str:
    """One spelling for each octet, as RFC 9309 compares them. `*` and `$` are escaped."""

    def respell(escape: re.Match[str]) -> str:
        character = chr(int(escape[1], 16))
        return character if character in _UNRESERVED else escape[0].upper()

    escaped = quote(path, safe="%/:?[]@!&'()+,;=", errors="replace")
    return re.sub(r"%([0-9a-fA-F]{2})", respell, escaped)


def _continues(path: str, parts: tuple[str, ...], anchored: bool) -> bool:
    """Whether `path` holds `parts` in order. A regular expression could take exponential time."""
    if anchored:
        if not parts or not path.endswith(parts[-1]):
            return not parts and not path
        path, parts = path[: len(path) - len(parts[-1])], parts[:-1]
    position = 0
    for part in parts:
        if (found := path.find(part, position)) < 0:
            return False
        position = found + len(part)
    return True
