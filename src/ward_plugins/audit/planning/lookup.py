"""Finding the records of one text."""

from dataclasses import dataclass, field
from typing import Literal

from ward_plugins.core.near_match import carries_mark_of
from ward_plugins.documents import Format, find_passages
from ward_plugins.owner.ledger.database import Ledger, Trace


@dataclass
class Lookup:
    records: list[str] = field(default_factory=list)
    """Their ids, in reading order."""
    missing: list[str] = field(default_factory=list)
    """The passages that have none."""
    wordings: set[Literal["original", "marked"]] = field(default_factory=set)
    """What its passages plainly are. One that marking did not change is neither."""


def look_up(text: str, format: Format, ledger: Ledger) -> Lookup:
    found = Lookup()
    if _add(text, ledger, found, near=False) or _add(text.strip(), ledger, found, near=False):
        return found
    passages = [passage.text for passage in find_passages(text, format)]
    found.missing = [each for each in passages if not _add(each, ledger, found, near=True)]
    if not found.records and _add(text, ledger, found, near=True):
        found.missing = []
    return found


def _add(text: str, ledger: Ledger, found: Lookup, *, near: bool) -> bool:
    traces = ledger.trace(text, near=near)
    if any(_is_marked(text, trace) for trace in traces):
        found.wordings.add("marked")
    elif any(t.edits or (t.relation == "original" and t.record.edits) for t in traces):
        found.wordings.add("original")
    for original in dict.fromkeys(trace.record.original for trace in traces):
        # Every record of the original: which of them a text matches depends on their draws.
        found.records += [each.record.id for each in ledger.trace(original, near=False)]
    return bool(traces)


def _is_marked(text: str, trace: Trace) -> bool:
    return trace.relation == "published" or carries_mark_of(text, trace.record)
