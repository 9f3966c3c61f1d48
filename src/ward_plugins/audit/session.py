"""One audit in the ledger: its plan, the replies so far, and its report."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Self

from ward_plugins.audit.evidence.commitment import prove_commitment, public_key
from ward_plugins.audit.evidence.format import Claim, Evidence, sign
from ward_plugins.audit.history import (
    AuditRequest,
    Result,
    body_of,
    refuse_retired,
    refuse_superseded,
    replies_of,
    result_of,
)
from ward_plugins.audit.report.result import AuditReport
from ward_plugins.audit.scoring.greens import GreenCount
from ward_plugins.audit.scoring.scorer import AuditScorer
from ward_plugins.connect import Limits, Reply, Target, ask_all
from ward_plugins.core.colours import Palette
from ward_plugins.core.text import well_formed
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.audits import AuditLog
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.tokenizers import load_reader


class Session:
    def __init__(self, audit_id: str, key: Key, ledger: Ledger) -> None:
        self._key, self._ledger, self._log = key, ledger, AuditLog(ledger)
        stored = self._log.get(audit_id)
        body, self._result = body_of(stored), result_of(stored)
        self.plan, self._host = body.plan, body.host
        self.finished = bool(self._result and self._result.complete)
        if not self.finished:
            refuse_retired(self._log, [test.collection for test in self.plan.tests])
            refuse_superseded(self._log, self.plan)
        self._replies = replies_of(self._log, audit_id)
        greens = {
            test: GreenCount(
                load_reader(test.scheme, ledger),
                self.plan.known_texts,
                Palette(key.audit_key(test.collection), test.scheme),
            )
            for test in self.plan.tests
            if test.scheme and test.collection is not None
        }
        self._scorer = AuditScorer(self.plan, self._log.record, greens)

    @classmethod
    def start(cls, body: AuditRequest, key: Key, ledger: Ledger) -> Self:
        AuditLog(ledger).add(body.plan.id, body.plan.target, body.model_dump_json())
        return cls(body.plan.id, key, ledger)

    async def ask(
        self, target: Target, limits: Limits | None, advance: Callable[[int], None]
    ) -> None:
        """Ask what is still open, until the plan ends or the evidence suffices."""
        # Once a report has been seen, a retry could be prompted by its scores.
        failed = (
            [] if self._result else [at for at, r in self._replies.items() if r.status == "failed"]
        )
        ready = {at: reply for at, reply in self._replies.items() if at not in failed}
        fresh = [at for at in range(len(self.plan.questions)) if at not in self._replies]
        advance(len(ready))

        async def ask_about(positions: list[int]) -> None:
            def on_reply(index: int, reply: Reply) -> bool:
                ready[positions[index]] = self._store(positions[index], reply)
                advance(1)
                self._scorer.catch_up(ready)
                return not self._scorer.done

            self._scorer.catch_up(ready)
            if positions and not self._scorer.done:
                texts = [self.plan.questions[position].text for position in positions]
                await ask_all(target, texts, on_reply, limits=limits)

        if not ready:
            return await ask_about(sorted(failed + fresh))
        # These may be questions that the target can never answer, which must not block the rest.
        with suppress(WardError):
            await ask_about(sorted(failed))
        ready |= self._replies
        await ask_about(fresh)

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
        # Once a report has been seen, even a failure stands.
        stored = self._replies.get(position) if self._result else None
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
        body = self._log.add_reply(self.plan.id, position, clean.model_dump_json())
        self._replies[position] = Reply.model_validate_json(body)
        return self._replies[position]

    def report(self, *, disclose: bool = False) -> AuditReport:
        plan, scorer = self.plan, self._scorer
        scorer.catch_up(self._replies)
        earlier, other = self._log.count_others(plan.id, plan.target, self._host)
        if self._result and self.finished:
            earlier, other = self._result.earlier_audits, self._result.other_audits
        report = scorer.report(earlier, other)
        claim = Claim(verdict=report.verdict, log10_p=report.log10_p, queries=report.queries)
        result = Result(
            **dict(claim), complete=report.complete, earlier_audits=earlier, other_audits=other
        )
        disclosed = [t.collection for t in plan.tests if disclose and t.collection is not None]
        with self._ledger.writing():
            self._log.set_result(plan.id, result.model_dump_json())
            for collection in disclosed:
                self._log.retire(collection, plan.id)

        readers = [load_reader(test.scheme, self._ledger) for test in plan.tests if test.scheme]
        first_asked = min([plan.created_at, *(reply.asked_at for reply in scorer.replies)])
        evidence = Evidence(
            result=claim,
            earlier_audits=earlier,
            other_audits=other,
            plan=plan,
            replies=tuple(scorer.replies),
            records=tuple(scorer.records),
            green_counts=tuple(tuple(count.counts) for count in scorer.greens.values()),
            tokenizers={r.scheme.label: r.tokenizer.to_str() for r in readers if r.tokenizer},
            audit_keys={name: self._key.audit_key(name).hex() for name in disclosed},
            # A pasted answer's time is that of its import, so the plan's time is the safe bound.
            commitment=prove_commitment(
                self._key, self._ledger, scorer.records, before=first_asked
            ),
            public_key=public_key(self._key),
        )
        report._evidence = sign(evidence.model_dump(mode="json"), self._key.signing_key)
        return report
