"""Start questions in order and at a set pace, and deliver their replies."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from ward_plugins.connect.outages import FailureStreak
from ward_plugins.connect.target import Reply

OnReply = Callable[[int, Reply], bool | None]

_LAST_ANSWERS_WAIT = 10.0


class Pace:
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


class Round:
    """One list of questions, of which up to `width` are in flight."""

    def __init__(
        self,
        ask: Callable[[str], Coroutine[Any, Any, Reply]],
        on_reply: OnReply,
        width: int,
        pace: Pace,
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
