"""Ask many questions, in order, within limits and through faults."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from datetime import UTC, datetime
from typing import Any

import tenacity

from ward_plugins.connect.adapt import as_target
from ward_plugins.connect.answers import final_answer
from ward_plugins.connect.faults import Failure, MalformedReply, Refusal, classify
from ward_plugins.connect.provenance import Notes, current_notes
from ward_plugins.connect.target import Limits, Reply, Target
from ward_plugins.connect.threads import calls_started, finished, run_sync
from ward_plugins.errors import WardError

OPENING_QUESTIONS = 5
"""A target that fails all of these, and has answered nothing, is taken to be broken."""

_MAX_BACKOFF = 30.0
_LAST_ANSWERS_WAIT = 10.0


async def ask_all(
    target: object,
    questions: Sequence[str],
    on_reply: Callable[[int, Reply], bool | None],
    *,
    limits: Limits | None = None,
) -> None:
    """Ask `questions` in order, calling `on_reply(index, reply)` in this thread as each ends.

    Once `on_reply` returns False no new question starts; those in flight are still delivered.
    Raises WardError for a fault that no retry can cure, and when the opening questions all fail.
    """
    if isinstance(questions, str):
        raise WardError("Pass a list of questions, not one string.")
    await _Round(as_target(target), limits or Limits(), on_reply).run(questions)


def complete(
    model: object,
    prompts: Sequence[str],
    *,
    limits: Limits | None = None,
    on_reply: Callable[[int, Reply], bool | None] | None = None,
) -> list[Reply]:
    """One reply for each prompt, in order. If `on_reply` returns False, the list ends early."""
    replies: dict[int, Reply] = {}

    def keep(index: int, reply: Reply) -> bool | None:
        replies[index] = reply
        return on_reply(index, reply) if on_reply else True

    run_sync(ask_all(model, prompts, keep, limits=limits))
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


class _Round:
    """One call of `ask_all`."""

    def __init__(
        self, target: Target, limits: Limits, on_reply: Callable[[int, Reply], bool | None]
    ) -> None:
        self._target, self._limits, self._on_reply = target, limits, on_reply
        self._width = 1 if target.stateful else limits.concurrency or (4 if target.remote else 1)
        self._timeout = limits.timeout or (120.0 if target.remote else 600.0)
        self._pace = _Pace(limits.requests_per_minute)
        self._flying: dict[asyncio.Task[Reply], int] = {}
        self._stopped = False
        self._works = False
        self._opening_failures = 0
        self._misshapen = False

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
                if fault := self._deliver(len(questions)):
                    if self._works and self._flying:  # These answers are paid for already.
                        await asyncio.wait(self._flying, timeout=_LAST_ANSWERS_WAIT)
                        self._deliver(len(questions))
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

    def _deliver(self, total: int) -> BaseException | None:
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
            if reply.status != "failed":
                self._works = True
            elif index < OPENING_QUESTIONS and not self._works:
                self._opening_failures += 1
                enough = min(total, OPENING_QUESTIONS) if self._misshapen else OPENING_QUESTIONS
                if self._opening_failures >= enough:
                    fault = fault or WardError(
                        f"{self._target.name} failed every question so far. The last cause: "
                        f"{(reply.error or '').rstrip('.')}. Check that it answers a question "
                        "on its own, then run this again."
                    )
        return fault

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
            self._misshapen |= isinstance(failure, MalformedReply)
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
        current_notes.set(Notes())
        deadline = asyncio.timeout(self._timeout)
        try:
            async with deadline:
                answer = final_answer(await self._target.ask(question))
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
