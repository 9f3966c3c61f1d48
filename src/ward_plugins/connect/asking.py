"""Ask many questions, in order, within limits and through faults."""

import asyncio
import contextlib
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from datetime import UTC, datetime
from typing import Any

import tenacity

from ward_plugins.connect.adapt import as_target
from ward_plugins.connect.faults import Failure, PossibleMisconfiguration, Refusal, classify
from ward_plugins.connect.outages import FailureStreak, RepeatWatch
from ward_plugins.connect.provenance import Notes, current_notes
from ward_plugins.connect.reasoning import ReasoningFilter
from ward_plugins.connect.rounds import OnReply, Pace, Round
from ward_plugins.connect.stand_ins import refuse_stand_in
from ward_plugins.connect.streams import without_citation_markers
from ward_plugins.connect.target import Limits, Reply
from ward_plugins.connect.threads import calls_started, finished, run_sync
from ward_plugins.core.text import well_formed
from ward_plugins.errors import WardError

_MAX_BACKOFF = 30.0


async def ask_all(
    target: object,
    questions: Sequence[str],
    on_reply: OnReply,
    *,
    limits: Limits | None = None,
) -> None:
    """Ask `target` the `questions` in order, within `limits`.

    `on_reply(index, reply)` is called in this thread as each question ends. Once it returns False
    no new question starts; those in flight are still delivered. Raises TargetUnavailable when the
    target is down or out of quota, and WardError for any other fault that no retry can cure.
    """
    asker = Asker(target, limits)
    await asker.ask_all(questions, on_reply)
    asker.check_settings()


def complete(
    model: object,
    prompts: Sequence[str],
    *,
    limits: Limits | None = None,
    on_reply: OnReply | None = None,
) -> list[Reply]:
    """One reply for each prompt, in order. If `on_reply` returns False, the list ends early."""
    replies: dict[int, Reply] = {}

    def keep(index: int, reply: Reply) -> bool | None:
        replies[index] = reply
        return on_reply(index, reply) if on_reply else True

    # A model at work often has the same short reply to many prompts.
    asker = Asker(model, limits, recheck=False)
    run_sync(asker.ask_all(prompts, keep))
    asker.check_settings()
    return [replies[index] for index in range(len(replies))]


class Asker:
    """Asks one target in any number of rounds, keeping its pace and its failures across them.

    With `recheck`, a short reply that keeps recurring is tested by asking up to three answered
    questions again; their replies are not delivered. `earlier` holds the questions and replies of
    a run that is being resumed, in order, so that there are such questions from the start.
    """

    def __init__(
        self,
        target: object,
        limits: Limits | None = None,
        *,
        earlier: Iterable[tuple[str, Reply]] = (),
        recheck: bool = True,
    ) -> None:
        self._target = target = as_target(target)
        self._limits = limits = limits or Limits()
        self._width = 1 if target.stateful else limits.concurrency or (4 if target.remote else 1)
        self._timeout = limits.timeout or (120.0 if target.remote else 600.0)
        self._pace = Pace(limits.requests_per_minute)
        self._streak = FailureStreak(target.name)
        self._repeats = RepeatWatch(target.name, earlier) if recheck else None
        self._reasoning = ReasoningFilter()
        self._doubts_settings = False

    async def ask_all(self, questions: Sequence[str], on_reply: OnReply) -> None:
        """One round, as the function `ask_all` describes it."""
        if isinstance(questions, str):
            raise WardError("Pass a list of questions, not one string.")
        rechecks: dict[str, asyncio.Task[None]] = {}

        async def ask(question: str) -> Reply:
            reply = await self._ask(question)
            if self._repeats:
                self._repeats.add(question, reply)
                if reply.text not in rechecks and (again := self._repeats.to_recheck(reply)):
                    check = self._recheck(self._repeats, reply, again)
                    rechecks[reply.text] = asyncio.create_task(check)
                if reply.text in rechecks:
                    await rechecks[reply.text]
            return reply

        await Round(ask, on_reply, self._width, self._pace, self._streak).run(questions)

    def check_settings(self) -> None:
        """After the last round, raise if nothing got through and a setting may be the cause."""
        if self._doubts_settings and not self._streak.ever_worked:
            raise self._streak.error()

    async def _recheck(self, repeats: RepeatWatch, suspect: Reply, questions: list[str]) -> None:
        for question in questions:
            await self._pause(0)
            reply = await self._ask(question)
            if reply.status != "failed" and reply.text != suspect.text:
                return repeats.clear(suspect)
        raise repeats.error(suspect)

    async def _ask(self, question: str) -> Reply:
        asked_at, attempts = datetime.now(UTC), 0
        outcome: dict[str, Any]
        try:
            async for attempt in tenacity.AsyncRetrying(
                stop=tenacity.stop_after_attempt(self._limits.attempts),
                wait=tenacity.wait_random_exponential(self._limits.backoff, max=_MAX_BACKOFF),
                retry=tenacity.retry_if_exception(lambda e: isinstance(e, Failure) and e.retry),
                sleep=self._pause,
                reraise=True,
            ):
                with attempt:
                    attempts += 1
                    outcome = {"status": "answered", "text": await self._attempt(question)}
        except Refusal as refusal:
            outcome = {"status": "refused", "error": str(refusal)}
        except Failure as failure:
            outcome = {"status": "failed", "error": str(failure)}
            self._doubts_settings |= isinstance(failure, PossibleMisconfiguration)
        outcome["provenance"] = current_notes.get().provenance()
        return Reply(**outcome, asked_at=asked_at, answered_at=datetime.now(UTC), attempts=attempts)

    async def _pause(self, backoff: float) -> None:
        await asyncio.sleep(backoff)
        while (delay := self._pace.delay()) > 0:
            await asyncio.sleep(delay)
        self._pace.take()

    async def _attempt(self, question: str) -> str:
        calls: list[Future[Any]] = []
        calls_started.set(calls)
        current_notes.set(notes := Notes())
        deadline = asyncio.timeout(self._timeout)
        try:
            async with deadline:
                text = await self._target.ask(question)
            answer = self._reasoning.answer_in(text, notes)
            answer = well_formed(without_citation_markers(answer).strip())
            refuse_stand_in(answer)
        except Exception as error:
            fault = classify(error)
        else:
            if len(answer) <= (most := self._limits.max_answer_chars):
                return answer
            fault = Failure(f"the answer is longer than {most:,} characters", retry=False)
        # Raised out here, so that no traceback shows the original error, which may hold a secret.
        if deadline.expired():
            await self._outwait(calls)
            raise Failure(f"no answer within {self._timeout:g} s")
        if isinstance(fault, Failure):
            self._pace.hold(fault.retry_after)
        raise fault

    async def _outwait(self, calls: list[Future[Any]]) -> None:
        """A thread cannot be stopped, so give a late call time to leave before the next enters."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._timeout):
                for call in calls:
                    await finished(call)
                return
        if self._target.stateful:
            raise WardError(
                f"{self._target.name} has been busy with one question for {2 * self._timeout:g} s "
                "and cannot hold a second conversation. Restart it, or raise Limits(timeout=)."
            )
