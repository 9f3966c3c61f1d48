"""What an audit asks of a kind of mark."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

from ward_plugins.audit.plan import PlannedTest
from ward_plugins.audit.planning.sources import Source
from ward_plugins.audit.report.parts import PublishedPassage
from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.core.alignment import Answer
from ward_plugins.core.bets import Echo
from ward_plugins.core.ordering import Located

R = TypeVar("R")


class Heard(NamedTuple):
    """All that a record may be scored on."""

    version: int
    """Of the scoring."""
    answers: tuple[Answer, ...]
    """The latest usable ones about its document, oldest first."""
    seen: tuple[Answer, ...]
    """From earlier audits. What they said counts for nothing."""
    style: str | None
    direct: str | None
    """The last of `answers`, if its question was written from this very record."""
    located: tuple[Located, ...] = ()
    """What a language model found in the last of `answers`."""


class MarkKind(ABC, Generic[R]):
    """How one kind of record is asked about and scored."""

    leads = False
    """Its questions open the audit, because one answer can settle it."""

    @abstractmethod
    def test(self, record: R) -> PlannedTest: ...

    @abstractmethod
    def expected_nats(self, record: R) -> float:
        """Roughly the evidence of an answer that quotes it; 0 if it carries no mark."""

    @abstractmethod
    def specs(self, source: Source, record: R) -> list[QuestionSpec]:
        """The questions that can be asked about it. One of them has the record."""

    @abstractmethod
    def exhibit(self, record: R) -> PublishedPassage:
        """What a report shows beside the answer."""

    def score(self, record: R, heard: Heard) -> Sequence[tuple[str, Echo]]:
        """Factors for its draws, each draw in one at most, by the name of their channel.

        Every channel is a bet of its own, so a target may show one and hide another.
        """
        return ()
