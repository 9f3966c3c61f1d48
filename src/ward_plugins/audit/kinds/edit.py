"""Edits: the wording of slots, and the order of lists."""

import math
from collections.abc import Sequence

from ward_plugins.audit.kinds.base import Heard, MarkKind
from ward_plugins.audit.plan import PlannedTest
from ward_plugins.audit.planning.sources import Source
from ward_plugins.audit.report.parts import PublishedPassage
from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.audit.styles import style_named
from ward_plugins.core import echo
from ward_plugins.core.alignment import Place
from ward_plugins.core.bets import Bet, Echo, Reading
from ward_plugins.core.lists import as_listing
from ward_plugins.core.ordering import read_order
from ward_plugins.core.records import EditRecord

WORDING = Bet(
    *[(0.4, 0.99, 0.1), (1.0, 0.95, 0.2), (2.5, 0.8, 0.15), (2.5, 0.1, 0.05)],
    *[(-0.4, 0.99, 0.5), (-1.0, 0.95, 0.5)],
)
ORDER = Bet((1.2, 0.95, 0.15), (2.0, 0.9, 0.4), (3.5, 0.85, 0.2), (2.5, 0.15, 0.05))
# The scan layer leaves a word's draw with about this share of a uniform one's entropy.
_LEFT_BY_TILT = 0.6


class Edits(MarkKind[EditRecord]):
    def test(self, record: EditRecord) -> PlannedTest:
        return PlannedTest(kind="echo")

    def expected_nats(self, record: EditRecord) -> float:
        return sum(
            math.log(len(draw.options))
            * (_LEFT_BY_TILT if record.delta and not as_listing(draw.options) else 1.0)
            for draw in record.draws
        )

    def specs(self, source: Source, record: EditRecord) -> list[QuestionSpec]:
        places, nats = echo.places_of(record), self.expected_nats(record)
        return [QuestionSpec(source, record.original, (record,), places, nats)]

    def exhibit(self, record: EditRecord) -> PublishedPassage:
        spans, shift = [], 0
        for draw in record.draws:
            start, length = draw.start + shift, len(draw.options[draw.drawn])
            spans.append((start, start + length))
            shift += length - len(draw.options[0])
        return PublishedPassage(text=record.published, drawn=tuple(spans))

    def score(self, record: EditRecord, heard: Heard) -> Sequence[tuple[str, Echo]]:
        if not record.draws:
            return ()
        if heard.version == 1:
            return [("wording", echo.score_passage(record, heard.answers, heard.seen))]
        readings = read_passage(record.original, echo.places_of(record), heard)
        return [(name, bet.settle(reading, record.draws)) for name, bet, reading in readings]


def read_passage(
    original: str, places: tuple[Place, ...], heard: Heard
) -> list[tuple[str, Bet, Reading]]:
    """By channel. No draw is given here, so no score can depend on one."""
    style = style_named(heard.style) if heard.style else None
    if style and style.reader and heard.direct is not None:
        read, bet = style.reader
        scores, sides = read(original, places, heard.direct)
        last = len(heard.answers) - 1
        sides = [s._replace(seen=tuple((last, span) for _, span in s.seen)) for s in sides]
        return [(style.name, bet, Reading(scores, sides))]
    scores, sides = echo.read_wording(original, places, heard.answers, heard.seen)
    is_word = [not as_listing(place.options) for place in places]
    words = Reading((scores.T * is_word).T, [side for side in sides if is_word[side.slot]])
    # A target may shun the published words in its own prose, and still quote them on request.
    channel = "quoted wording" if style and style.probing else "wording"
    order = read_order(places, heard.answers, heard.seen, heard.located)
    if style and style.order_bet:
        return [(channel, WORDING, words), (style.name, style.order_bet, order)]
    return [(channel, WORDING, words), ("order", ORDER, order)]
