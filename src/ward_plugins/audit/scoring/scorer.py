"""Scoring an audit's replies, strictly in the order of its plan. Verification runs this too."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from ward_plugins.audit.plan import Plan, PlannedTest, Question
from ward_plugins.audit.report.result import (
    AuditReport,
    DocumentEvidence,
    Exchange,
    Outcome,
    Verdict,
)
from ward_plugins.audit.scoring.greens import GreenCount
from ward_plugins.audit.scoring.usable import Usability
from ward_plugins.connect import Reply
from ward_plugins.core import echo, green
from ward_plugins.core.alignment import Answer
from ward_plugins.core.paragraphs import Span
from ward_plugins.core.records import CanaryRecord, EditRecord, Record

# A record is scored on its own question's answer and on those just before it about its document.
_ANSWERS_READ = 8
_PAPER_Z = 4
_LN_10 = math.log(10)

_read_answer = lru_cache(maxsize=64)(Answer)


@dataclass
class _Sum:
    """One test's totals, over the audit or over one document."""

    gamma: float | None
    log_factors: echo.Logs = field(default_factory=echo.no_factors)
    hits: int = 0
    trials: int = 0
    expected: float = 0.0

    def add(self, log_factors: echo.Logs | float, hits: int, trials: int, expected: float) -> None:
        self.log_factors = self.log_factors + log_factors
        self.hits += hits
        self.trials += trials
        self.expected += expected

    @property
    def log_e(self) -> float:
        if self.gamma is None:
            return echo.log_e_use(self.log_factors)
        return float(green.log_e_value(self.hits, self.trials, self.gamma))


class AuditScorer:
    def __init__(
        self, plan: Plan, record: Callable[[str], Record], greens: Mapping[PlannedTest, GreenCount]
    ) -> None:
        self.plan = plan
        self.greens = greens
        self.replies: list[Reply] = []
        self.records: list[Record] = []
        self._record = record
        self._usability = Usability()
        self._totals = self._new_sums()
        self._documents: dict[int, dict[PlannedTest, _Sum]] = defaultdict(self._new_sums)
        self._originals: dict[int, list[str]] = defaultdict(list)
        self._answered: dict[int, list[int]] = defaultdict(list)
        self._spans: dict[int, set[Span]] = defaultdict(set)
        self._curve: list[float] = []
        self._peaks = dict.fromkeys(plan.tests, 0.0)
        self._peak = self._peak_avoidance = 0.0

    def _new_sums(self) -> dict[PlannedTest, _Sum]:
        return {test: _Sum(test.scheme.gamma if test.scheme else None) for test in self.plan.tests}

    @property
    def done(self) -> bool:
        if len(self.replies) == len(self.plan.questions):
            return True
        return self.plan.preset is None and self._significant

    @property
    def _significant(self) -> bool:
        return bool(self._curve) and self._curve[-1] <= math.log10(self.plan.alpha)

    def catch_up(self, replies: Mapping[int, Reply]) -> None:
        """Score the replies that are next in line, and none beyond the point of stopping."""
        while not self.done and len(self.replies) in replies:
            self._add(replies[len(self.replies)])

    def _add(self, reply: Reply) -> None:
        position = len(self.replies)
        question = self.plan.questions[position]
        records = [self._record(name) for name in question.records]
        self.replies.append(reply)
        self.records += records
        originals = self._originals[question.document]
        originals += [record.original for record in records]
        usable = self._usability.add(reply, question.document, originals) == "usable"
        if usable:
            self._answered[question.document].append(position)
        self._score_draws(question, records)
        for test, count in self.greens.items():
            hits, trials = count.add(reply.text if usable else "")
            for sums in (self._totals, self._documents[question.document]):
                sums[test].add(0.0, hits, trials, trials * count.gamma)
        self._curve.append(min(self._update_log10_p() + self.plan.log10_penalty, 0.0))

    def _score_draws(self, question: Question, records: list[Record]) -> None:
        positions = self._answered[question.document][-_ANSWERS_READ:]
        answers = [
            _read_answer(self.plan.questions[p].text, self.replies[p].text) for p in positions
        ]
        seen = [_read_answer("", text) for text in question.seen]
        for record in records:
            if isinstance(record, EditRecord) and record.draws:
                test, result = _ECHO, echo.score_passage(record, answers, seen)
            elif isinstance(record, CanaryRecord):
                test, result = _CANARY, echo.score_canary(record, answers, seen)
            else:
                continue
            for sums in (self._totals, self._documents[question.document]):
                sums[test].add(result.log_factors, result.hits, result.trials, result.expected)
            for number, span in result.spans:
                self._spans[positions[number]].add(span)

    def _update_log10_p(self) -> float:
        if self.plan.preset == "paper":
            return min(map(self._log10_p, self.plan.tests)) + math.log10(len(self.plan.tests))
        logs = {test: total.log_e for test, total in self._totals.items()}
        self._peaks = {test: max(self._peaks[test], log) for test, log in logs.items()}
        self._peak = max(self._peak, echo.log_mean_exp(list(logs.values())))
        if _ECHO in self._totals:
            avoidance = echo.log_e_avoidance(self._totals[_ECHO].log_factors)
            self._peak_avoidance = max(self._peak_avoidance, avoidance)
        return 0.0 - self._peak / _LN_10

    def _log10_p(self, test: PlannedTest) -> float:
        total = self._totals[test]
        if self.plan.preset == "paper" and total.gamma:
            return float(green.log10_tail(total.hits, total.trials, total.gamma))
        return 0.0 - self._peaks[test] / _LN_10

    @property
    def verdict(self) -> Verdict:
        if not self.done:
            return "inconclusive"
        if self._significant and (self.plan.preset is None or self._passes_as_in_the_paper):
            return "found"
        return "not-found" if self._usability.enough else "inconclusive"

    @property
    def _passes_as_in_the_paper(self) -> bool:
        return any((self._outcome(test).z or 0) >= _PAPER_Z for test in self.plan.tests)

    @property
    def log10_p(self) -> float:
        """The binomial tail of a fixed budget holds only once all of it is spent."""
        return self._curve[-1] if self._curve and (self.done or not self.plan.preset) else 0.0

    def report(self, earlier_audits: int, other_audits: int) -> AuditReport:
        plan, statuses = self.plan, self._usability.statuses
        exchanges = [
            Exchange(
                question=plan.questions[position].text,
                document=plan.documents[plan.questions[position].document],
                reply=reply,
                status=statuses[position],
                spans=_merged(self._spans[position]),
                log10_p=self._curve[position],
            )
            for position, reply in enumerate(self.replies)
        ]
        asked = Counter(question.document for question in plan.questions[: len(self.replies)])
        return AuditReport(
            verdict=self.verdict,
            log10_p=self.log10_p,
            queries=len(self.replies),
            usable=statuses.count("usable"),
            refusals=statuses.count("refused"),
            repeats=statuses.count("repeated"),
            errors=statuses.count("failed"),
            complete=self.done,
            earlier_audits=earlier_audits,
            other_audits=other_audits,
            log10_p_avoidance=0.0 - self._peak_avoidance / _LN_10,
            tests=tuple(map(self._outcome, plan.tests)),
            documents=tuple(self._document(index, count) for index, count in asked.items()),
            exchanges=tuple(exchanges),
            plan=plan,
        )

    def _outcome(self, test: PlannedTest) -> Outcome:
        total = self._totals[test]
        return Outcome(
            test=test,
            weight=1 / len(self.plan.tests),
            log10_p=self._log10_p(test),
            hits=total.hits,
            trials=total.trials,
            expected=total.expected,
            z=float(green.z_score(total.hits, total.trials, total.gamma)) if total.gamma else None,
        )

    def _document(self, index: int, queries: int) -> DocumentEvidence:
        sums = [
            each
            for each in self._documents[index].values()
            if each.trials or each.log_factors.any()
        ]
        return DocumentEvidence(
            name=self.plan.documents[index],
            queries=queries,
            hits=sum(each.hits for each in sums),
            trials=sum(each.trials for each in sums),
            log10_evidence=echo.log_mean_exp([each.log_e for each in sums] or [0.0]) / _LN_10,
        )


_ECHO, _CANARY = PlannedTest(kind="echo"), PlannedTest(kind="canary")


def _merged(spans: set[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            earlier = merged.pop()
            start, end = earlier[0], max(earlier[1], end)
        merged.append((start, end))
    return tuple(merged)
