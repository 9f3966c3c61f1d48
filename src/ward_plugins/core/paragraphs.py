"""Where paragraphs end in text that has no markup to say so."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_LINE_ENDS = re.compile(r"\n\s*")
_SENTENCE_END = re.compile(r"[.!?:…。！？][\"'”’)\]*_]*\s*\Z")
# Hard-wrapped text has no lines this long, so such a line is a whole paragraph.
_UNWRAPPED_LINE = 120


def paragraph_breaks(text: str) -> Iterator[Span]:
    """The white space between paragraphs: a blank line, or the end of an unwrapped line."""
    line_start = 0
    for gap in _LINE_ENDS.finditer(text):
        start, end = gap.span()
        if text.find("\n", start + 1, end) >= 0 or (
            start - line_start > _UNWRAPPED_LINE and _SENTENCE_END.search(text, start - 8, start)
        ):
            yield start, end
        line_start = end
