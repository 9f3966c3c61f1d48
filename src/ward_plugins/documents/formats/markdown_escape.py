"""Writing words into Markdown so that they stay words."""

import re
from collections.abc import Sequence
from itertools import pairwise

from ward_plugins.documents.passage import Splice

_CONTEXT = 40
_SYNTAX = re.compile(r"[\\`*_\[\]{}<>~|^]|\$(?!\d)|&(?=#?\w+;)|&(?=#?\w*\Z)", re.ASCII)
# The rest are written as entities, because not every dialect lets a backslash escape them.
_BACKSLASHED = frozenset("\\`*_[]{}#+-.!)")
_NAMED = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_LINE_START = re.compile(r"(?:\A|[\r\n])[\s\ufeff\d.)*+#=:!?/-]*\Z")
_BLOCK_MARKER = re.compile(r"[ #+=:!?/-]|\d{1,9}[.)](?!\S)")
_LETTER = r"[^\W\d_]"
_ORDINARY = re.compile(r"(?:[^\W_]|[ ,.'’-])*")
_WORD_BEFORE = re.compile(rf"{_LETTER}[,.;]? ?\Z")
_WORD_AFTER = re.compile(rf"[,.;]? ?{_LETTER}")


def escape_markdown(content: str, splice: Splice) -> str:
    before, after = _context(content, splice)
    words = _SYNTAX.sub(lambda match: _escape(match[0]), splice.words)
    if not words:
        return words
    at_line_start = _LINE_START.search(before)
    if (at_line_start and _BLOCK_MARKER.match(words + after)) or (
        words[0] == " " and before.endswith(("*", "_"))
    ):
        words = _escape(words[0]) + words[1:]
    if words[-1] == " " and after.lstrip(" ")[:1] in ("", "\r", "\n", "*", "_"):
        words = words[:-1] + _escape(" ")
    return words


def are_inert(content: str, splices: Sequence[Splice]) -> bool:
    """Whether edits, given in order, certainly leave the parse as it is."""
    # Each edit is judged by its neighbours, so those must not be edited away.
    crowded = any(
        splice.start - before.end < 3 and not (splice.words[:1] + splice.words[-1:]).isalpha()
        for before, splice in pairwise(splices)
    )
    return not crowded and all(_is_inert(content, splice) for splice in splices)


def _is_inert(content: str, splice: Splice) -> bool:
    """Whether the edit only puts words among words, and so cannot change the parse."""
    before, after = _context(content, splice)
    old, new = content[splice.start : splice.end], splice.words
    return bool(
        _ORDINARY.fullmatch(old)
        and _ORDINARY.fullmatch(new)
        and ((old[:1].isalpha() and new[:1].isalpha()) or _WORD_BEFORE.search(before[-3:]))
        and ((old[-1:].isalpha() and new[-1:].isalpha()) or _WORD_AFTER.match(after))
    )


def _context(content: str, splice: Splice) -> tuple[str, str]:
    before = content[max(splice.start - _CONTEXT, 0) : splice.start]
    return before, content[splice.end : splice.end + _CONTEXT]


def _escape(char: str) -> str:
    return "\\" + char if char in _BACKSLASHED else _NAMED.get(char, f"&#{ord(char)};")
