"""What a question is about. It holds originals and options: never a draw or a rewrite."""

import math
from dataclasses import dataclass, field

from ward_plugins.audit.planning.sources import Source
from ward_plugins.core.alignment import Place
from ward_plugins.core.lists import as_listing
from ward_plugins.core.records import Record


@dataclass(frozen=True)
class QuestionSpec:
    source: Source = field(repr=False)
    text: str
    """An original passage, or a whole original."""
    records: tuple[Record, ...]
    """Those that its answer is to speak for, starting with the passage's own."""
    places: tuple[Place, ...] = ()
    """The passage's slots."""
    expected_nats: float = 0.0
    """Roughly the evidence of an answer that quotes it."""
    question: str | None = None
    """For a question that exists already."""
    subject: str = ""
    """What the document as a whole is about, in a few words."""

    @property
    def lists(self) -> list[Place]:
        """The slots that reorder a list, richest first."""
        lists = [place for place in self.places if as_listing(place.options)]
        return sorted(lists, key=lambda place: (-len(place.options), place.start - place.end))

    @property
    def order_nats(self) -> float:
        """The entropy of the lists that one natural question can ask for."""
        return sum(math.log(len(place.options)) for place in self.lists[:LISTS_ASKED])


LISTS_ASKED = 4
