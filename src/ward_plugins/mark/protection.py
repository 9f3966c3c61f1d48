"""Terms and patterns that an owner wants left exactly as written."""

import re
from collections.abc import Iterable

from ward_plugins.core.paragraphs import Span
from ward_plugins.errors import WardError

Protected = str | re.Pattern[str]

# Scripts without spaces have no word edges to look for.
_LETTER = r"[^\W\u0e00-\u0eff\u2e80-\ud7ff]"


class Protection:
    """A term matches whole words in any case. A pattern matches as it was compiled."""

    def __init__(self, protect: Protected | Iterable[Protected] = ()) -> None:
        items = [protect] if isinstance(protect, str | re.Pattern) else list(protect)
        if not all(isinstance(item, str | re.Pattern) for item in items):
            raise WardError("protect takes terms as strings, and patterns from re.compile.")
        self._patterns = [item for item in items if isinstance(item, re.Pattern)]
        terms = {" ".join(item.split()) for item in items if isinstance(item, str)} - {""}
        if terms:
            longest_first = sorted(terms, key=lambda term: (-len(term), term))
            either = re.sub("['’]", "['’]", "|".join(map(re.escape, longest_first)))
            # Inside a look-ahead, so that terms which overlap are all found.
            self._terms = re.compile(rf"(?<!{_LETTER})(?=({either})(?!{_LETTER}))", re.IGNORECASE)
        else:
            self._terms = re.compile("(?!)()")

    def spans(self, text: str) -> list[Span]:
        spans = [match.span(1) for match in self._terms.finditer(text)]
        spans += [match.span() for pattern in self._patterns for match in pattern.finditer(text)]
        return [(start, end) for start, end in spans if start < end]

    def __repr__(self) -> str:
        return repr([(each.pattern, each.flags) for each in [self._terms, *self._patterns]])
