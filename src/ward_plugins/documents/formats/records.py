"""What JSONL and CSV share: lines, and fields that are found by name."""

from collections.abc import Iterator, Sequence
from typing import TextIO

from ward_plugins.documents.base import MAX_CHARACTERS, UnreadableError

# Room for a document at the limit in which every character is a JSON escape.
MAX_LINE = 6 * MAX_CHARACTERS + 1_000_000
_FIELDS_LISTED = 12


def find_field(names: Sequence[str], wanted: str, where: str) -> str | None:
    """The exact name if there is one, else the one that differs only in case or padding."""
    if wanted in names:
        return wanted
    matches = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if len(set(matches)) > 1:
        raise UnreadableError(
            f"{where}: {list_fields(matches)} could each be {wanted!r}. Name one."
        )
    return matches[0] if matches else None


def list_fields(names: Sequence[str]) -> str:
    listed = ", ".join(repr(name[:40]) for name in names[:_FIELDS_LISTED]) or "none"
    return listed + (", ..." if len(names) > _FIELDS_LISTED else "")


def read_lines(file: TextIO, name: str) -> Iterator[str]:
    number = 0
    while line := file.readline(MAX_LINE + 1):
        number += 1
        if len(line) > MAX_LINE:
            raise UnreadableError(
                f"{name}, line {number}: a line may have at most {MAX_LINE:,} characters. "
                "Put one document on each line."
            )
        yield line
