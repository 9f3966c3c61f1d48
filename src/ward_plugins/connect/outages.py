"""Tell an outage from the failure of single questions, by the replies alone."""

import re
from collections import deque
from collections.abc import Iterable
from itertools import cycle, islice

from ward_plugins.connect.faults import TargetUnavailable
from ward_plugins.connect.redaction import summarise
from ward_plugins.connect.stand_ins import LONGEST_NOTICE
from ward_plugins.connect.target import Reply

FAILURES_IN_A_ROW = 5
REPEATS_IN_A_ROW = 3
RECHECKS = 3

# A system that lacks the documents says so in the same words every time.
_DECLINES = re.compile(
    r"\bI(?: do| can| could| wo| am|['’]m) ?(?:n?['’]t|not|unable)\b"
    r"|\b(?:context|documents?|sources?|information)\b",
    re.IGNORECASE,
)


class FailureStreak:
    """Counts the questions that have failed since one last got through."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._failures = 0
        self._last_cause = ""
        self.ever_worked = False

    def add(self, reply: Reply) -> TargetUnavailable | None:
        """The error with which to stop, if this reply completes a streak. Another then starts."""
        if reply.status != "failed":
            self._failures, self.ever_worked = 0, True
            return None
        self._failures += 1
        self._last_cause = (reply.error or "").rstrip(".")
        if self._failures < FAILURES_IN_A_ROW:
            return None
        self._failures = 0
        return self.error()

    def error(self) -> TargetUnavailable:
        extent = f"{FAILURES_IN_A_ROW} questions in a row"
        return TargetUnavailable(
            f"{self._name} failed {extent if self.ever_worked else 'every question so far'}. The "
            f"last cause: {self._last_cause}. Check that it answers a question on its own, then "
            "run this again."
        )


class RepeatWatch:
    """Notices a target that gives one short reply to everything, in whatever language.

    That may be its way to decline, or a notice of an outage. Only in an outage does a question
    that it has answered before get that reply too.
    """

    def __init__(self, name: str, earlier: Iterable[tuple[str, Reply]]) -> None:
        self._name = name
        self._answered: deque[str] = deque(maxlen=RECHECKS)
        self._latest: str | None = None
        self._questions: list[str] = []
        self._harmless: set[str] = set()
        self._seen: set[str] = set()
        for question, reply in earlier:
            self.add(question, reply)
        # A reply that gave way to others is harmless, but not if that happened between two runs.
        self._harmless.clear()
        self._seen.clear()

    def add(self, question: str, reply: Reply) -> None:
        if reply.status == "failed":
            return
        if reply.text != self._latest:
            if self._latest and len(self._questions) == 1 and not _DECLINES.search(self._latest):
                self._answered.append(self._questions[0])
            self._harmless |= self._seen
            self._latest, self._questions, self._seen = reply.text, [], set()
        self._seen.add(reply.text)
        if question not in self._questions[-REPEATS_IN_A_ROW:]:
            self._questions.append(question)

    def to_recheck(self, reply: Reply) -> list[str]:
        """The questions to ask again before `reply`, which was just added, can be trusted."""
        text = reply.text
        suspect = (
            reply.status != "failed"
            and text == self._latest
            and len(self._questions) >= REPEATS_IN_A_ROW
            and len(text) <= LONGEST_NOTICE
            and text not in self._harmless
            and not _DECLINES.search(text)
        )
        return list(islice(cycle(reversed(self._answered)), RECHECKS)) if suspect else []

    def clear(self, reply: Reply) -> None:
        self._harmless.add(reply.text)

    def error(self, reply: Reply) -> TargetUnavailable:
        said = f'"{summarise(reply.text)}"' if reply.text else reply.error
        return TargetUnavailable(
            f"{self._name} now gives the same reply to every question, even to those that it "
            f"answered before: {said}. It may be down or out of quota. Run this again later."
        )
