"""Cross between sync and async code without ever making Ctrl-C wait for a hung call."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

T = TypeVar("T")

calls_started: ContextVar[list[Future[Any]]] = ContextVar("calls_started")
"""Where `in_thread` lists its calls, for a caller that must know if one outlives its time-out."""


def _start(function: Callable[[], T]) -> Future[T]:
    # A daemon thread, because Python joins an executor's threads at exit, hung or not.
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function())
        except StopIteration:  # It cannot pass through a coroutine.
            future.set_exception(RuntimeError("the call raised StopIteration"))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(work,), name="ward", daemon=True).start()
    return future


async def finished(future: Future[Any]) -> None:
    """Wait for a call in another thread. Cancelling the wait leaves the call running."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def wake(_: object) -> None:
        with contextlib.suppress(RuntimeError):  # A late call may find the loop closed.
            loop.call_soon_threadsafe(done.set)

    future.add_done_callback(wake)
    await done.wait()


async def in_thread(function: Callable[[], T]) -> T:
    """Run a blocking call off the event loop."""
    future = _start(function)
    calls_started.get([]).append(future)
    await finished(future)
    return future.result()


def run_sync(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run `coroutine` to its end. Inside a running loop, as in a notebook, a thread runs it."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_beside(coroutine)
    return asyncio.run(coroutine)


def _run_beside(coroutine: Coroutine[Any, Any, T]) -> T:
    interrupted: Future[None] = Future()

    async def main() -> T:
        task = asyncio.create_task(coroutine)
        watcher = asyncio.create_task(finished(interrupted))
        watcher.add_done_callback(lambda _: task.cancel())
        return await task

    outcome = _start(lambda: asyncio.run(main()))
    try:
        while not outcome.done():
            wait([outcome], timeout=0.1)  # An endless wait cannot be interrupted everywhere.
    except KeyboardInterrupt:
        interrupted.set_result(None)
        wait([outcome], timeout=5)
        raise
    return outcome.result()
