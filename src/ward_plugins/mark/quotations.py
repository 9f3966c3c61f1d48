"""Finding quoted words, which belong to someone else and are never changed."""

import re

from ward_plugins.core.paragraphs import Span

_CLOSERS = {
    '"': '"”',
    "“": '”"',
    "„": "“”",
    "«": "»",
    "»": "«",
    "「": "」",
    "『": "』",
    "‘": "’'",
    "‚": "‘’",
    "'": "'’",
}
_SINGLE = "'‘’‚"
# A mark between two letters is an apostrophe.
_MARK = re.compile(r"[\"“”„«»「」『』]|(?<!\w)['‘’‚]|['’‘](?!\w)")


def quoted_spans(text: str) -> list[Span]:
    """Quotations with their marks, in order. One that is open at either end of the passage runs
    to that end, as speech over several paragraphs does."""
    spans: list[Span] = []
    opener, start = "", 0
    for mark in _MARK.finditer(text):
        at, sign = mark.start(), mark[0]
        after_gap = at == 0 or text[at - 1].isspace() or text[at - 1] in "([—–"
        before_gap = not text[at + 1 : at + 2].strip()
        if opener:
            if sign in _CLOSERS[opener] and not (sign in "\"'" and after_gap and not before_gap):
                spans.append((start, at + 1))
                opener = ""
        elif sign in _SINGLE:
            # "The players' union" and "the '90s" open nothing.
            if sign != "’" and after_gap and not text[at + 1 : at + 2].isdigit():
                opener, start = sign, at
            elif not after_gap and spans and text[spans[-1][0]] in _SINGLE:
                # The mark that seemed to close it may have been an apostrophe.
                spans[-1] = (spans[-1][0], at + 1)
        elif sign in '”"' and not after_gap and before_gap:
            if not text[at - 1].isdigit():
                spans.append((spans[-1][1] if spans else 0, at + 1))
        elif sign in _CLOSERS:
            opener, start = sign, at
    return [*spans, (start, len(text))] if opener else spans
