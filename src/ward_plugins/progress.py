"""Progress on stderr: a bar where a person is watching, and now and then a line in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

# Often enough that no CI service takes the job for a hung one, and short jobs print nothing.
_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar(
    label: str, total: int | None, *, show: bool = True
) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the work by a number of steps."""
    console = Console(stderr=True)
    if not show:
        yield lambda steps: None
    elif console.is_jupyter or (console.is_terminal and not console.is_dumb_terminal):
        with Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            console=console,
            transient=True,
        ) as bar:
            task = bar.add_task(label, total=total)
            yield lambda steps: bar.advance(task, steps)
    else:
        yield _Lines(label, total).advance


class _Lines:
    def __init__(self, label: str, total: int | None) -> None:
        self._label, self._total, self._done = label, total, 0
        self._started = self._printed = time.monotonic()

    def advance(self, steps: int) -> None:
        self._done += steps
        now = time.monotonic()
        ends_a_long_job = self._done == self._total and self._printed > self._started
        if now - self._printed >= _SECONDS_BETWEEN_LINES or ends_a_long_job:
            self._printed = now
            of = "" if self._total is None else f" of {self._total:,}"
            elapsed = timedelta(seconds=round(now - self._started))
            print(f"{self._label}: {self._done:,}{of} after {elapsed}", file=sys.stderr, flush=True)
