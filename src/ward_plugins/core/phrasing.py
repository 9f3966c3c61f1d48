"""Numbers and lists as messages write them."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(names: Sequence[str], most: int = 5, *, hint: str = "") -> str:
    """`hint` says where to find the rest, if there are any."""
    rest = f" and {len(names) - most:,} more{hint}" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
