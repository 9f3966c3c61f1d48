"""Canaries: the names in a made-up document."""

import math
import re
from collections.abc import Sequence

from ward_plugins.audit.kinds.base import Heard, MarkKind
from ward_plugins.audit.plan import PlannedTest
from ward_plugins.audit.planning.sources import Source
from ward_plugins.audit.report.parts import PublishedPassage
from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.core.bets import Echo
from ward_plugins.core.echo import score_canary
from ward_plugins.core.records import CanaryRecord


class Canaries(MarkKind[CanaryRecord]):
    leads = True

    def test(self, record: CanaryRecord) -> PlannedTest:
        return PlannedTest(kind="canary")

    def expected_nats(self, record: CanaryRecord) -> float:
        return len(record.names) * math.log(record.name_set.size) / 2

    def specs(self, source: Source, record: CanaryRecord) -> list[QuestionSpec]:
        nats = self.expected_nats(record)
        return [
            QuestionSpec(source, record.original, (record,), (), nats, question)
            for question in record.questions
        ]

    def exhibit(self, record: CanaryRecord) -> PublishedPassage:
        names = re.finditer("|".join(map(record.name_set.at, record.names)), record.published)
        return PublishedPassage(text=record.published, drawn=tuple(m.span() for m in names))

    def score(self, record: CanaryRecord, heard: Heard) -> Sequence[tuple[str, Echo]]:
        return [("names", score_canary(record, heard.answers, heard.seen))]
