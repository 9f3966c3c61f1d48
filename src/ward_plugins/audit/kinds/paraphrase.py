"""Paraphrases. They have no draws: the green test counts windows over all of an audit's answers."""

from ward_plugins.audit.kinds.base import MarkKind
from ward_plugins.audit.plan import PlannedTest
from ward_plugins.audit.planning.sources import Source
from ward_plugins.audit.report.parts import PublishedPassage
from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.core.records import ParaphraseRecord

_WORDS_PER_NAT = 10
_SHORTEST_PARAGRAPH = 20


class Paraphrases(MarkKind[ParaphraseRecord]):
    def test(self, record: ParaphraseRecord) -> PlannedTest:
        return PlannedTest(kind="green", scheme=record.scheme, collection=record.collection)

    def expected_nats(self, record: ParaphraseRecord) -> float:
        return _nats(record.original)

    def specs(self, source: Source, record: ParaphraseRecord) -> list[QuestionSpec]:
        paragraphs = record.original.split("\n\n")
        long = [text for text in paragraphs if len(text.split()) >= _SHORTEST_PARAGRAPH]
        return [
            QuestionSpec(source, text, () if number else (record,), (), _nats(text))
            for number, text in enumerate(sorted(long or [record.original], key=len, reverse=True))
        ]

    def exhibit(self, record: ParaphraseRecord) -> PublishedPassage:
        # Marking the green windows would give away the audit key.
        return PublishedPassage(text=record.published, drawn=())


def _nats(text: str) -> float:
    return len(text.split()) / _WORDS_PER_NAT
