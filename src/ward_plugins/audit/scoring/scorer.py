"""Scoring an audit's replies, strictly in the order of its plan. Verification runs this too."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache

import numpy as np

from ward_plugins.audit.kinds import kind_of
from ward_plugins.audit.kinds.base import Heard
from ward_plugins.audit.plan import Plan, PlannedTest, Question
from ward_plugins.audit.report.parts import DocumentEvidence, Exchange, Outcome, Verdict
from ward_plugins.audit.report.result import AuditReport
from ward_plugins.audit.scoring.greens import GreenCount
from ward_plugins.audit.scoring.totals import StyleRecord, Total
from ward_plugins.audit.scoring.usable import Usability, opens_with_a_refusal
from ward_plugins.audit.styles import style_named
from ward_plugins.connect import Reply
from ward_plugins.core import green
from ward_plugins.core.alignment import Answer
from ward_plugins.core.bets import log_mean_exp, rounded
from ward_plugins.core.ordering import Located
from ward_plugins.core.paragraphs import Span
from ward_plugins.core.records import Record

# A record is scored on its own question's answer and on those just before it about its document.
_ANSWERS_READ = 8
_PAPER_Z = 4
_LN_10 = math.log(10)

_read_answer = lru_cache(maxsize=64)(Answer)

Totals = dict[PlannedTest, Total]


class AuditScorer:
    """`plan` may be replaced by one that differs only in the style of unscored questions."""

    def __init__(
        self, plan: Plan, record: Callable[[str], Record], greens: Mapping[PlannedTest, GreenCount]
    ) -> None:
        self.plan = plan
        self.greens = greens
        self.replies: list[Reply] = []
        self.records: list[Record] = []
        self.log_e: list[float] = []
        """After each reply."""
        self.located: dict[int, tuple[Located, ...]] = {}
        """By position, what the plan's reader found. It must be here before the reply is scored."""
        self._record = record
        self._usability = Usability()
        self._totals = self._new_totals()
        self._restarted: list[Totals] = []
        self._documents: dict[int, Totals] = defaultdict(self._new_totals)
        self._styles: dict[str, Total] = defaultdict(Total)
        self._asked, self._declined = Counter[str](), Counter[str]()
        self._originals: dict[int, list[str]] = defaultdict(list)
        self._answered: dict[int, list[int]] = defaultdict(list)
        self._spans: dict[int, set[Span]] = defaultdict(set)
        self._shown: dict[int, list[Record]] = defaultdict(list)
        self._curve: list[float] = []
        self._peaks = dict.fromkeys(plan.tests, 0.0)
        self._document_peaks: dict[int, float] = defaultdict(float)
        self._peak = self._peak_avoidance = 0.0
        self._all_asked = "\n".join(plan.remembered)

    def _new_totals(self) -> Totals:
        return {test: Total(test.scheme.gamma if test.scheme else None) for test in self.plan.tests}

    @property
    def done(self) -> bool:
        if len(self.replies) == len(self.plan.questions):
            return True
        if self.plan.purpose == "per-work":
            return self._significant and all(map(self._is_held, range(len(self.plan.documents))))
        return self.plan.preset is None and self._significant

    @property
    def _significant(self) -> bool:
        return bool(self._curve) and self._curve[-1] <= math.log10(self.plan.alpha)

    @property
    def styles(self) -> dict[str, StyleRecord]:
        return {
            name: StyleRecord(
                asked,
                self._declined[name],
                sum(max(log, 0.0) for log in self._styles[name].by_channel()),
            )
            for name, asked in self._asked.items()
        }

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
        if position in self.plan.restarts:
            self._restarted.append(self._new_totals())
        originals = self._originals[question.document]
        originals += [record.original for record in records]
        usable = self._usability.add(reply, question.document, originals) == "usable"
        if usable:
            self._answered[question.document].append(position)

        parts = [self._totals, self._documents[question.document], *self._restarted]
        sides = self._score_draws(question, records, parts, usable)
        for test, count in self.greens.items():
            hits, trials = count.add(reply.text if usable else "")
            for totals in parts:
                totals[test].count(hits, trials, trials * count.gamma)
        if question.style and reply.status != "failed":
            self._asked[question.style] += 1
            evaded = style_named(question.style).probing and not sides
            self._declined[question.style] += (
                evaded or not usable or opens_with_a_refusal(reply.text)
            )
        if self.plan.purpose == "per-work":
            self._document_peaks[question.document] = max(
                self._document_peaks[question.document], _log_e(parts[1])
            )
        self._curve.append(min(self._update_log10_p() + self.plan.log10_penalty, 0.0))

    def _score_draws(
        self, question: Question, records: list[Record], parts: list[Totals], usable: bool
    ) -> int:
        """Returns on how many draws the answers took a side."""
        positions = self._answered[question.document][-_ANSWERS_READ:]
        answers = tuple(
            _read_answer(self._all_asked or self.plan.questions[p].text, self.replies[p].text)
            for p in positions
        )
        seen = tuple(_read_answer("", text) for text in question.seen)
        located = self.located.get(len(self.replies) - 1, ()) if usable else ()
        sides = 0
        for record in records:
            direct = self.replies[-1].text if usable and record is records[0] else None
            heard = Heard(self.plan.version, answers, seen, question.style, direct, located)
            kind, showing = kind_of(record), set()
            if record is records[0]:
                showing.add(len(self.replies) - 1)
            for channel, echo in kind.score(record, heard):
                for total in (totals[kind.test(record)] for totals in parts):
                    total.add(channel, echo)
                if question.style:
                    self._styles[question.style].add(channel, echo)
                sides += echo.trials
                for number, span in echo.spans:
                    self._spans[positions[number]].add(span)
                    showing.add(positions[number])
            for position in showing:
                self._shown[position].append(record)
        return sides

    def _update_log10_p(self) -> float:
        self.log_e.append(self._over_restarts() if self._restarted else _log_e(self._totals))
        if self.plan.preset == "paper":
            return min(map(self._log10_p, self.plan.tests)) + math.log10(len(self.plan.tests))
        self._peaks = {t: max(self._peaks[t], total.log_e) for t, total in self._totals.items()}
        self._peak = max(self._peak, self.log_e[-1])
        avoidance = sum(sum(total.by_channel(avoidance=True)) for total in self._totals.values())
        self._peak_avoidance = max(self._peak_avoidance, avoidance)
        return 0.0 - self._peak / _LN_10

    def _over_restarts(self) -> float:
        """The weights sum to 1, with those of the restarts still to come."""
        logs = [_log_e(t) - math.log(k * (k + 1)) for k, t in enumerate(self._restarted, start=1)]
        return rounded(np.logaddexp.reduce([*logs, -math.log(len(logs) + 1)]))

    def _log10_p(self, test: PlannedTest) -> float:
        total = self._totals[test]
        if self.plan.preset == "paper" and total.gamma:
            return float(green.log10_tail(total.hits, total.trials, total.gamma))
        return 0.0 - self._peaks[test] / _LN_10

    def _work_log10_p(self, document: int) -> float:
        """Corrected for the number of works."""
        correction = math.log10(len(self.plan.documents)) + self.plan.log10_penalty
        return min(correction - self._document_peaks[document] / _LN_10, 0.0)

    def _is_held(self, document: int) -> bool:
        return self._work_log10_p(document) <= math.log10(self.plan.alpha)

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

    def report(
        self,
        earlier_audits: int,
        other_audits: int,
        commitment: str | None = None,
        readers: tuple[str, ...] = (),
    ) -> AuditReport:
        plan, statuses = self.plan, self._usability.statuses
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
            exchanges=tuple(map(self._exchange, range(len(self.replies)))),
            plan=plan,
            readers=readers,
            commitment=plan.pack.commitment if plan.pack else commitment,
        )

    def _exchange(self, position: int) -> Exchange:
        question = self.plan.questions[position]
        return Exchange(
            question=question.text,
            style=question.style,
            document=self.plan.documents[question.document],
            reply=self.replies[position],
            status=self._usability.statuses[position],
            spans=_merged(self._spans[position]),
            passages=tuple(kind_of(record).exhibit(record) for record in self._shown[position]),
            log10_p=self._curve[position],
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
        totals = [total for total in self._documents[index].values() if not total.is_empty]
        tested = self.plan.purpose == "per-work"
        return DocumentEvidence(
            name=self.plan.documents[index],
            work=self.plan.work(index),
            queries=queries,
            hits=sum(total.hits for total in totals),
            trials=sum(total.trials for total in totals),
            log10_evidence=log_mean_exp([total.log_e for total in totals] or [0.0]) / _LN_10,
            log10_p=self._work_log10_p(index) if tested else None,
            held=self._is_held(index) if tested else None,
        )


def _log_e(totals: Totals) -> float:
    return log_mean_exp([total.log_e for total in totals.values()])


def _merged(spans: set[Span]) -> tuple[Span, ...]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            earlier = merged.pop()
            start, end = earlier[0], max(earlier[1], end)
        merged.append((start, end))
    return tuple(merged)
