"""Where sentences end. Ledgers index sentences by this rule, so changing it loses matches."""

import re

from ward_plugins.core.paragraphs import Span

_CLOSERS = r"[\"'”’»」』)\]]*+"
_END = re.compile(rf"(?<![.!?…])([.!?…]++{_CLOSERS})\s++|([。！？]++{_CLOSERS})\s*+")
_ABBREVIATION = re.compile(r"\b(?:[^\W\d]|Dr|Fig|Jr|Mrs?|Ms|No|Prof|St|vs)\Z")


def sentence_spans(text: str) -> list[Span]:
    """In doubt, two sentences stay one."""
    spans, start = [], 0
    for end in _END.finditer(text):
        shortened = end[1] == "." and _ABBREVIATION.search(text, end.start() - 4, end.start())
        if not shortened and not text[end.end() : end.end() + 1].islower():
            spans.append((start, end.end(end.lastindex or 0)))
            start = end.end()
    return [*spans, (start, len(text))] if start < len(text) else spans
