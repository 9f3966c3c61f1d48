"""Ask many questions, in order, within limits and through faults."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Coroutine, Iterable, Sequence
from concurrent.futures import Future
from datetime import UTC, datetime
from typing import Any

import tenacity

from ward_plugins.connect.adapt import as_target
from ward_plugins.connect.faults import Failure, PossibleMisconfiguration, Refusal, classify
from ward_plugins.connect.outages import FailureStreak, RepeatWatch
from ward_plugins.connect.provenance import Notes, current_notes
from ward_plugins.connect.reasoning import ReasoningFilter
from ward_plugins.connect.stand_ins import refuse_stand_in
from ward_plugins.connect.streams import without_citation_markers
from ward_plugins.connect.target import Limits, Reply
from ward_plugins.connect.threads import calls_started, finished, run_sync
from ward_plugins.core.text import well_formed
from ward_plugins.errors import WardError

OnReply = Callable[[int, Reply], bool | None]

_MAX_BACKOFF = 30.0
_LAST_ANSWERS_WAIT = 10.0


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


class _Pace:
    """When the next request may start. A Retry-After holds back every question, not only one."""

    def __init__(self, per_minute: float | None) -> None:
        self._gap = 60 / per_minute if per_minute else 0.0
        self._next = 0.0

    def delay(self) -> float:
        return self._next - time.monotonic()

    def hold(self, seconds: float) -> None:
        self._next = max(self._next, time.monotonic() + seconds)

    def take(self) -> None:
        self.hold(self._gap)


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
        self._pace = _Pace(limits.requests_per_minute)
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

        await _Round(ask, on_reply, self._width, self._pace, self._streak).run(questions)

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


class _Round:
    """Keeps questions in flight, and delivers their replies."""

    def __init__(
        self,
        ask: Callable[[str], Coroutine[Any, Any, Reply]],
        on_reply: OnReply,
        width: int,
        pace: _Pace,
        streak: FailureStreak,
    ) -> None:
        self._ask, self._on_reply = ask, on_reply
        self._width, self._pace, self._streak = width, pace, streak
        self._flying: dict[asyncio.Task[Reply], int] = {}
        self._stopped = False

    async def run(self, questions: Sequence[str]) -> None:
        started = 0
        try:
            while self._flying or (started < len(questions) and not self._stopped):
                delay = None
                if started < len(questions) and self._has_room(started):
                    if (delay := self._pace.delay()) <= 0:
                        self._pace.take()
                        self._flying[asyncio.create_task(self._ask(questions[started]))] = started
                        started += 1
                        continue
                    if not self._flying:
                        await asyncio.sleep(delay)
                        continue
                await asyncio.wait(self._flying, timeout=delay, return_when=asyncio.FIRST_COMPLETED)
                if fault := self._deliver():
                    # These answers are paid for already.
                    if self._streak.ever_worked and self._flying:
                        await asyncio.wait(self._flying, timeout=_LAST_ANSWERS_WAIT)
                        self._deliver()
                    raise fault
        finally:
            for task in self._flying:
                task.cancel()
            await asyncio.gather(*self._flying, return_exceptions=True)

    def _has_room(self, index: int) -> bool:
        # A caller that scores in order can use nothing beyond the oldest open question.
        oldest = min(self._flying.values(), default=index)
        near = index < oldest + 2 * self._width
        return near and len(self._flying) < self._width and not self._stopped

    def _deliver(self) -> BaseException | None:
        """Hand over every finished reply. Returns the fault that ends the round, if any."""
        fault = None
        for task in [task for task in self._flying if task.done()]:
            index = self._flying.pop(task)
            if error := task.exception():
                fault = fault or error
                continue
            reply = task.result()
            go_on = self._on_reply(index, reply)
            self._stopped |= go_on is not None and not go_on
            outage = self._streak.add(reply)
            if not self._stopped:  # A caller that has enough is not troubled by what came after.
                fault = fault or outage
        return fault
