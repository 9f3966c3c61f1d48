"""What the editors of several stores share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NoReturn, TypeVar

from ward_plugins.errors import WardError
from ward_plugins.scan.stores.base import PAGE, Editor

T = TypeVar("T")


class Refusal(Editor):
    """For a collection that cannot be edited. `advice` says why, and what to do instead."""

    def __init__(self, advice: str) -> None:
        self._advice = advice

    def check(self) -> NoReturn:
        raise WardError(self._advice)

    def export(self, rows: object) -> NoReturn:
        self.check()

    def delete(self, rows: object) -> NoReturn:
        self.check()

    def restore(self, saved: object) -> NoReturn:
        self.check()


def pages(items: Sequence[T], size: int = PAGE) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def spliced(kept: Iterable[T], returning: Iterable[tuple[int, T]]) -> Iterator[T]:
    """`kept`, with each returning item at the position that it had, counted from 0."""
    waiting = sorted(returning, key=lambda pair: pair[0], reverse=True)
    position = 0
    for item in kept:
        while waiting and waiting[-1][0] <= position:
            yield waiting.pop()[1]
            position += 1
        yield item
        position += 1
    yield from (item for _, item in reversed(waiting))


def changed_meanwhile(what: object) -> WardError:
    return WardError(f"{what} changed during the removal. Stop whatever writes to it.")
