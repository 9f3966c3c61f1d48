"""One audit in the ledger: its plan, the replies so far, and its report."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Self

from pydantic import TypeAdapter

from ward_plugins.audit import history
from ward_plugins.audit.evidence.commitment import prove_commitment, public_key
from ward_plugins.audit.evidence.format import (
    Claim,
    Evidence,
    commitment_in_words,
    first_asked,
    sign,
)
from ward_plugins.audit.history import AuditRequest, Result
from ward_plugins.audit.plan import Plan
from ward_plugins.audit.planning.selection import allowing_for
from ward_plugins.audit.planning.steering import choose_styles, rounds
from ward_plugins.audit.report.result import AuditReport
from ward_plugins.audit.scoring.greens import GreenCount
from ward_plugins.audit.scoring.locating import Lists, lists_in, located_in, reading_prompt
from ward_plugins.audit.scoring.scorer import AuditScorer
from ward_plugins.audit.styles import style_named
from ward_plugins.connect import Asker, Limits, Reply, Target, ask_all
from ward_plugins.core.colours import Palette
from ward_plugins.core.ordering import Located
from ward_plugins.core.text import well_formed
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.audits import AuditLog
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.tokenizers import load_reader

_LOCATED = TypeAdapter(tuple[Located, ...])


class Session:
    def __init__(self, audit_id: str, key: Key, ledger: Ledger) -> None:
        self._key, self._ledger, self._log = key, ledger, AuditLog(ledger)
        stored = self._log.get(audit_id)
        self.request, self._result = history.request_of(stored), history.result_of(stored)
        self.finished = bool(self._result and self._result.complete)
        # Once a reply's score has been seen, a retry could be prompted by it.
        self._seen = self._result.queries if self._result else 0
        if not self.finished:
            self._reopen()
        plan = self.request.plan
        greens = {
            test: GreenCount(
                load_reader(test.scheme, ledger),
                plan.known_texts,
                Palette(key.audit_key(test.collection), test.scheme),
            )
            for test in plan.tests
            if test.scheme and test.collection is not None
        }
        self.scorer = AuditScorer(plan, self._log.record, greens)
        readings = self._log.readings(audit_id).items()
        self.scorer.located = {at: _LOCATED.validate_json(body) for at, body in readings}
        replies = history.replies_of(self._log, audit_id)
        self._replies = {position: stored.reply for position, stored in replies.items()}
        self._restyle({position: stored.style for position, stored in replies.items()})

    @classmethod
    def start(cls, request: AuditRequest, key: Key, ledger: Ledger) -> Self:
        AuditLog(ledger).add(request.plan.id, request.plan.target, request.model_dump_json())
        return cls(request.plan.id, key, ledger)

    @property
    def plan(self) -> Plan:
        """With each question in the style that it was asked in."""
        return self.scorer.plan

    def _reopen(self) -> None:
        plan = self.request.plan
        history.refuse_retired(self._log, [test.collection for test in plan.tests])
        history.refuse_superseded(self._log, plan, self._seen)
        covered = self.request.covered or [name for q in plan.questions for name in q.records]
        if (revised := allowing_for(self._log, plan, set(covered))) != plan:
            self.request = self.request.model_copy(update={"plan": revised})
            self._log.set_body(plan.id, self.request.model_dump_json())

    def _restyle(self, styles: Mapping[int, str | None]) -> None:
        if not self.request.versions:
            return
        questions = list(self.plan.questions)
        for position, style in styles.items():
            if style and style != questions[position].style:
                changes = {"style": style, "text": self.request.versions[position][style]}
                questions[position] = questions[position].model_copy(update=changes)
        self.scorer.plan = self.plan.model_copy(update={"questions": tuple(questions)})

    async def ask(
        self,
        target: Target,
        reader: Target | None,
        limits: Limits | None,
        advance: Callable[[int], None],
    ) -> None:
        """Ask what is still open, until the plan ends or the evidence suffices."""
        stands = (at for at, r in self._replies.items() if r.status != "failed" or at < self._seen)
        ready = {at: self._replies[at] for at in sorted(stands)}
        earlier = [(self.plan.questions[at].text, reply) for at, reply in ready.items()]
        asker = Asker(target, limits, earlier=earlier)
        advance(len(ready))

        async def ask_about(wanted: Iterable[int], *, steer: bool = False) -> None:
            self._catch_up(ready)
            positions = [position for position in wanted if position not in ready]
            if self.scorer.done or not positions:
                return
            if steer:
                offered = [self.request.versions[position] for position in positions]
                styles = choose_styles(offered, self.scorer.styles)
                self._restyle(dict(zip(positions, styles, strict=True)))

            def on_reply(index: int, reply: Reply) -> bool:
                ready[positions[index]] = self._store(positions[index], reply)
                advance(1)
                self._catch_up(ready)
                return not self.scorer.done

            await asker.ask_all([self.plan.questions[at].text for at in positions], on_reply)
            await self.read(reader, ready)

        # The target answered later questions, so it may never manage these. They must not block.
        passed_over = [at for at in sorted(self._replies) if at < max(ready, default=0)]
        await self.read(reader, ready)
        with suppress(WardError):
            await ask_about(passed_over)
        ready |= {at: self._replies[at] for at in passed_over}
        count = len(self.plan.questions)
        for positions in (
            rounds(count) if self.request.versions or self.plan.reader else [range(count)]
        ):
            await ask_about(positions, steer=bool(self.request.versions))

    async def read(self, reader: Target | None, replies: Mapping[int, Reply] | None = None) -> None:
        """Have the plan's reader find the lists in the replies, by default all that are stored."""
        replies = self._replies if replies is None else replies
        self._catch_up(replies)
        unread = {at: lists for at in sorted(replies) if (lists := self._to_read(at))}
        if self.scorer.done or not unread:
            return
        if reader is None:
            warnings.warn(
                f"Audit {self.plan.id} was planned with {self.plan.reader} to read its answers. "
                "Without it they are read by word roots alone, which finds less.",
                stacklevel=1,
            )
            for at in unread:
                self._keep_reading(at, (), None)
            return self._catch_up(replies)
        positions = list(unread)

        def on_reply(index: int, reply: Reply) -> bool:
            if reply.status == "failed":
                raise WardError(
                    f"{reader.name} could not read an answer: {reply.error}. The answers are "
                    "stored. Run this again when that model works, or without it."
                )
            at = positions[index]
            located = located_in(reply.text, unread[at], replies[at].text)
            self._keep_reading(at, located, reader.name)
            return True

        prompts = [reading_prompt(lists, replies[at].text) for at, lists in unread.items()]
        await ask_all(reader, prompts, on_reply)
        self._catch_up(replies)

    def _keep_reading(self, position: int, located: tuple[Located, ...], by: str | None) -> None:
        body = _LOCATED.dump_json(located).decode()
        stored = self._log.add_reading(self.plan.id, position, body, by)
        self.scorer.located[position] = _LOCATED.validate_json(stored)

    def _to_read(self, position: int) -> Lists:
        """The lists that the reader has yet to look for in a reply."""
        question, reply = self.plan.questions[position], self._replies[position]
        if not (self.plan.reader and reply.text) or position in self.scorer.located:
            return []
        if question.style and style_named(question.style).probing:
            return []
        return lists_in([self._log.record(name) for name in question.records])

    def _catch_up(self, replies: Mapping[int, Reply]) -> None:
        while not self.scorer.done and (at := len(self.scorer.replies)) in replies:
            if self._to_read(at):
                return
            self.scorer.catch_up({at: replies[at]})

    def paste(self, answers: Mapping[int, str | Reply | None]) -> None:
        """Store answers that a person collected: all of them or, if one is wrong, none."""
        now = datetime.now(UTC)
        with self._ledger.writing():
            for position, answer in answers.items():
                if position not in range(len(self.plan.questions)):
                    raise WardError(
                        f"Audit {self.plan.id} has questions 0 to {len(self.plan.questions) - 1}, "
                        f"and none at {position!r}. Check the id."
                    )
                if isinstance(answer, str) and answer.strip():
                    text = well_formed(answer)
                    answer = Reply(status="answered", text=text, asked_at=now, answered_at=now)
                if isinstance(answer, Reply):
                    self._paste(position, answer)
                elif not isinstance(answer, str | None):
                    raise WardError(f"The answer at {position} is not text. Give a string.")

    def _paste(self, position: int, reply: Reply) -> None:
        if len(reply.text) > (most := Limits().max_answer_chars):
            raise WardError(f"Answer {position + 1} is over {most:,} characters. Paste it again.")
        stored = self._replies.get(position) if position < self._seen else None
        if stored is None and self.finished:
            return
        if (stored or self._store(position, reply)).text.split() != reply.text.split():
            raise WardError(
                f"The answer to question {position + 1} differs from the one given before. The "
                "first answer stands, because choosing among answers would falsify the test. "
                "Restore it or leave it blank, or plan a new audit."
            )

    def _store(self, position: int, reply: Reply) -> Reply:
        error = reply.error and well_formed(reply.error)
        clean = reply.model_copy(update={"text": well_formed(reply.text), "error": error})
        body = history.reply_body(clean, self.plan.questions[position].style)
        stored = history.read_reply(self._log.add_reply(self.plan.id, position, body))
        self._replies[position] = stored.reply
        # Another process may have got there first, with another style.
        if stored.style != self.plan.questions[position].style:
            self._restyle({position: stored.style})
        return stored.reply

    def score(self) -> AuditScorer:
        self._catch_up(self._replies)
        return self.scorer

    def report(self, *, disclose: bool = False) -> AuditReport:
        plan, scorer, host = self.plan, self.score(), self.request.host
        earlier, other = history.count_others(self._log, plan, host)
        reported_at = datetime.now(UTC)
        if self._result and self.finished:
            earlier, other = self._result.earlier_audits, self._result.other_audits
            reported_at = self._result.reported_at or plan.created_at
        before = first_asked(plan, scorer.replies)
        proof = prove_commitment(self._key, self._ledger, scorer.records, before=before)
        commitment = commitment_in_words(proof, len(scorer.records))
        report = scorer.report(earlier, other, commitment, self._log.readers(plan.id))
        claim = Claim(verdict=report.verdict, log10_p=report.log10_p, queries=report.queries)
        result = Result(
            **dict(claim),
            complete=report.complete,
            earlier_audits=earlier,
            other_audits=other,
            reported_at=reported_at,
        )
        disclosed = [t.collection for t in plan.tests if disclose and t.collection is not None]
        with self._ledger.writing():
            self._log.set_result(plan.id, result.model_dump_json())
            for collection in disclosed:
                self._log.retire(collection, plan.id)
        history.write_journal(plan, host, result, scorer.replies)

        readers = [load_reader(test.scheme, self._ledger) for test in plan.tests if test.scheme]
        evidence = Evidence(
            result=claim,
            earlier_audits=earlier,
            other_audits=other,
            plan=plan,
            replies=tuple(scorer.replies),
            located={at: own for at, own in scorer.located.items() if at < len(scorer.replies)},
            readers=report.readers,
            records=tuple(scorer.records),
            green_counts=tuple(tuple(count.counts) for count in scorer.greens.values()),
            tokenizers={r.scheme.label: r.tokenizer.to_str() for r in readers if r.tokenizer},
            audit_keys={name: self._key.audit_key(name).hex() for name in disclosed},
            commitment=proof,
            public_key=public_key(self._key),
        )
        report._evidence = sign(evidence.model_dump(mode="json"), self._key.signing_key)
        return report
