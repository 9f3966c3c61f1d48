"""A paragraph as a reader sees it, tied character by character to its source."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ward_plugins.core.paragraphs import Span, paragraph_breaks
from ward_plugins.documents.protected_spans import verbatim_spans

Format = str
"""The name of a format, such as "text", "markdown", "html" or "rst"."""

# In place of a source offset. FROZEN is prose that may only be replaced with its whole passage.
_LOCKED, _FROZEN = -1, -2
_ODD_SPACE = re.compile(r"\s{2,}|[^\S ]")
# Such as "Type: Boolean": a field of a reference entry, whose words are terms.
_FIELD = re.compile(r"[\w-]+(?: [\w-]+)?: .{0,60}[^.!?…\"”)]")
_LINE_END = re.compile(r"\r\n?|\n")
# An edit here could complete an entity or open a tag.
_UNFINISHED_MARKUP = re.compile(r"&#?\w*.?|[<{].", re.ASCII)


@dataclass(frozen=True, slots=True)
class Passage:
    """One prose paragraph or list item. Made by `find_passages`."""

    text: str
    """What a reader sees, with single spaces. The same in any format and wrapping."""
    rewritable: bool
    """Whether it is all plain prose, so that it may be replaced as a whole."""
    _format: Format = field(repr=False)
    _origins: Sequence[int] = field(repr=False, hash=False)

    def editable(self, start: int, end: int) -> bool:
        """Whether `text[start:end]` is one run of literal prose that may be replaced.

        An empty range, for an insertion, needs that of the characters on both sides.
        """
        if not 0 <= start <= end <= len(self.text):
            return False
        if start == end:
            start, end = max(start - 1, 0), end + 1
        origins = self._origins[start:end]
        return min(origins) >= 0 and origins[-1] - origins[0] == len(origins) - 1


@dataclass(frozen=True, slots=True)
class Splice:
    """A range of the source and the words to put there."""

    start: int
    end: int
    words: str


def locate(content: str, passage: Passage, start: int, end: int, words: str) -> Splice:
    """Turn an edit of a passage's text into an edit of `content`."""
    origins, old = passage._origins, passage.text[start:end]
    if passage.editable(start, end):
        first = origins[start] if start < len(origins) else origins[-1] + 1
        last = first + len(old)
        found = content[first:last]
    elif passage.rewritable and (start, end) == (0, len(origins)):
        first, last = origins[0], origins[-1] + 1
        found = " ".join(content[first:last].split())
    else:
        raise ValueError(f"Characters {start} to {end} of the passage are not editable.")
    if found != old:
        raise ValueError("The passage was not found in this content.")
    return Splice(first, last, words)


def line_spans(content: str, start: int = 0) -> list[Span]:
    """Every line from `start` on, without its line end."""
    spans = []
    for line_end in _LINE_END.finditer(content, start):
        spans.append((start, line_end.start()))
        start = line_end.end()
    return [*spans, (start, len(content))]


class SourceMap:
    """Finds a paragraph's characters in the source: each of its lines ends a source line."""

    def __init__(self, content: str, text: str, lines: list[Span]) -> None:
        self._content = content
        self._starts: list[int] = []
        self._shifts: list[int] = []
        own_lines = text.split("\n")
        if len(own_lines) == len(lines):
            at = 0
            for own, (start, end) in zip(own_lines, lines, strict=True):
                self._starts.append(at)
                self._shifts.append(
                    start + len(content[start:end].rstrip()) - len(own.rstrip()) - at
                )
                at += len(own) + 1

    def find(self, words: str, at: int) -> int | None:
        if not self._starts:
            return None
        start = at + self._shifts[bisect_right(self._starts, at) - 1]
        return start if start >= 0 and self._content.startswith(words, start) else None


class PassageBuilder:
    """Collects what a reader sees of one block at a time, and cuts it into passages."""

    def __init__(self, content: str, format: Format, protected: bytearray) -> None:
        self.passages: list[Passage] = []
        self._content = content
        self._format = format
        self._protected = protected
        self._clear()

    def _clear(self) -> None:
        self._pieces: list[str] = []
        self._origins = array("i")
        self._markup: list[int] = []
        self._frozen: list[int] = []

    def literal(self, start: int, end: int, shown: str | None = None) -> None:
        """Add prose from the source, or `shown`, which may differ from it only in white space."""
        self._pieces.append(self._content[start:end] if shown is None else shown)
        if self._protected.find(1, start, end) < 0:
            self._origins.extend(range(start, end))
        else:
            self._origins.extend(_LOCKED if self._protected[i] else i for i in range(start, end))

    def locked(self, text: str) -> None:
        """Add text that is seen but never changed."""
        self._pieces.append(text)
        self._origins.extend([_LOCKED] * len(text))

    def line_break(self) -> None:
        self._pieces.append("\n")
        self._origins.append(_FROZEN)

    def markup(self, *, freeze_before: bool = False, freeze_after: bool = False) -> None:
        """Note unseen markup here, and any neighbour that decides how it is parsed."""
        here = len(self._origins)
        self._markup.append(here)
        if freeze_before:
            self._frozen.append(here - 1)
        if freeze_after:
            self._frozen.append(here)

    def end_block(self, is_prose: Callable[[str], bool] | None = None) -> None:
        """Close the block, keeping the paragraphs in it that pass `is_prose`."""
        seen = "".join(self._pieces)
        if seen.strip():
            origins = self._origins
            for i in self._frozen:
                if 0 <= i < len(origins) and origins[i] >= 0:
                    origins[i] = _FROZEN
            for start, end in verbatim_spans(seen):
                origins[start:end] = array("i", [_LOCKED]) * (end - start)
            for start, end in _paragraphs(seen):
                if is_prose is None or is_prose(seen[start:end]):
                    self._add(seen[start:end], start, end)
        self._clear()

    def _add(self, seen: str, start: int, end: int) -> None:
        uncollapsed = self._origins[start:end]
        origins = array("i")
        done = 0
        for space in _ODD_SPACE.finditer(seen):
            origins += uncollapsed[done : space.start()]
            origins.append(_FROZEN)
            done = space.end()
        origins += uncollapsed[done:]
        text = _ODD_SPACE.sub(" ", seen)
        if _FIELD.fullmatch(text):
            return
        for match in _UNFINISHED_MARKUP.finditer(text):
            origins[match.start() : match.end()] = array("i", [_FROZEN]) * len(match[0])
        if not any(at >= 0 and char.isalpha() for at, char in zip(origins, text, strict=True)):
            return
        rewritable = (
            bisect_left(self._markup, start) == bisect_right(self._markup, end)
            and _LOCKED not in uncollapsed
            and min(origins[0], origins[-1]) >= 0
            and self._content[origins[0] : origins[-1] + 1].split() == text.split()
        )
        self.passages.append(Passage(text, rewritable, self._format, origins))


def _paragraphs(seen: str) -> Iterator[Span]:
    start = 0
    for end, next_start in [*paragraph_breaks(seen), (len(seen), len(seen))]:
        paragraph = seen[start:end]
        if stripped := paragraph.lstrip():
            yield end - len(stripped), start + len(paragraph.rstrip())
        start = next_start
