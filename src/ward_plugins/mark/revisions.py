"""Marking a passage that people have edited since it was recorded.

It gets no new draws: it may hold marked wording, which must never be taken for an original.
"""

from ward_plugins.core.records import Draw, Edit, Record
from ward_plugins.mark.quotations import quoted_spans

# The characters on each side of a slot that must be unchanged for its options still to fit.
_CONTEXT = 20


def carried_edits(record: Record, text: str) -> list[Edit]:
    """The record's edits whose surroundings survive in `text`, an edited original.

    None if it is edited *published* text, where an original wording is someone's correction.
    """
    changes = [draw for draw in record.slot_draws if draw.drawn]
    surroundings = [_surroundings(record, draw) for draw in changes]
    if any(
        before + draw.options[draw.drawn] + after in text
        for draw, (before, after) in zip(changes, surroundings, strict=True)
    ):
        return []
    quotations = quoted_spans(text)
    edits: list[Edit] = []
    for draw, (before, after) in zip(changes, surroundings, strict=True):
        wide_before = record.original[max(draw.start - _CONTEXT, 0) : draw.start]
        stretch = wide_before + record.original[draw.start : draw.end + _CONTEXT]
        if text.count(stretch) != 1:
            continue
        start = text.index(stretch) + len(wide_before)
        end = start + len(draw.options[0])
        at_edges_still = (before or not start) and (after or end == len(text))
        quoted = any(first < end and start < last for first, last in quotations)
        if at_edges_still and not quoted:
            edits.append(Edit(start, end, draw.options[draw.drawn]))
    edits.sort()
    return [edit for i, edit in enumerate(edits) if not i or edits[i - 1].end <= edit.start]


def _surroundings(record: Record, draw: Draw) -> tuple[str, str]:
    """The text on each side of a slot, as far as the next slot at most."""
    first = max(
        [draw.start - _CONTEXT, 0, *(d.end for d in record.slot_draws if d.end <= draw.start)]
    )
    last = min([draw.end + _CONTEXT, *(d.start for d in record.slot_draws if d.start >= draw.end)])
    return record.original[first : draw.start], record.original[draw.end : last]
