"""Put a document's chunks back together, because windows near a cut are not those marked."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ward_plugins.scan.assembly.batches import Batch
from ward_plugins.scan.assembly.overlaps import find_overlaps

_MIN_OVERLAP = 16


class Piece(NamedTuple):
    """Unbroken text, and the batch's texts that lie in it."""

    text: str
    members: list[int]

    def spans(self, texts: list[bytes]) -> Iterator[tuple[int, int, int]]:
        """Each member, with the characters at which it starts and ends."""
        if len(self.members) == 1:
            yield self.members[0], 0, len(self.text)
            return
        at = 0
        for member in self.members:
            text = texts[member].decode()
            at = later if (later := self.text.find(text, at)) >= 0 else self.text.find(text)
            yield member, at, at + len(text)


class _Link(NamedTuple):
    following: int
    shared: int  # bytes
    glue: bytes = b""


def join_documents(batch: Batch) -> list[list[Piece]]:
    """Each document's pieces. Order of arrival only orders pieces that nothing else does."""
    links: dict[int, _Link] = {}
    inside: dict[int, int] = {}
    if len(set(batch.documents)) < len(batch.texts):
        found = find_overlaps(batch.texts.__getitem__, np.array(batch.documents), _MIN_OVERLAP)
        overlaps = sorted(found, key=lambda each: -each.size)
        inside = {each.second: each.first for each in overlaps if each.contained}
        taken = set(inside)
        for size, first, second, _, _ in overlaps:
            if first != second and not (first in links or first in inside or second in taken):
                links[first] = _Link(second, size)
                taken.add(second)

    riders: dict[int, list[int]] = {}
    for text, holder in inside.items():
        while holder in inside:
            holder = inside[holder]
        riders.setdefault(holder, []).append(text)

    documents = []
    for _, group in groupby(range(len(batch.texts)), batch.documents.__getitem__):
        texts = [text for text in group if text not in inside]
        if len(texts) > 1 and all(batch.starts[text] >= 0 for text in texts):
            _link_by_offsets(batch, texts, links)
        documents.append(_chains(batch, texts, links, riders))
    return documents


def _link_by_offsets(batch: Batch, texts: list[int], links: dict[int, _Link]) -> None:
    """Splitters strip the white space at a cut, and its length tells what it was."""
    at = {batch.starts[text]: text for text in texts}
    if len(at) < len(texts):  # pages or versions under one source, each counted from 0
        return
    texts.sort(key=batch.starts.__getitem__)
    ends = {text: batch.starts[text] + len(batch.texts[text].decode()) for text in texts}
    blank_lines = any(ends[t] + 2 in at or b"\n\n" in batch.texts[t] for t in texts)
    taken = {links[text].following for text in texts if text in links}
    for text in texts:
        for gap, glue in enumerate((b"", b" " if blank_lines else b"\n")):
            following = at.get(ends[text] + gap)
            if following is not None and text not in links and following not in taken:
                links[text] = _Link(following, 0, glue)
                taken.add(following)


def _chains(
    batch: Batch, texts: list[int], links: dict[int, _Link], riders: dict[int, list[int]]
) -> list[Piece]:
    if not any(text in links or text in riders for text in texts):
        return [Piece(batch.texts[text].decode(), [text]) for text in texts]
    continued = {links[text].following for text in texts if text in links}
    left = set(texts)
    pieces = []
    # Those that continue another come last, and are still left only if they form a ring.
    for text in sorted(texts, key=continued.__contains__):
        link: _Link | None = _Link(text, 0)
        parts, members = [], []
        while link and link.following in left:
            left.remove(link.following)
            parts += [link.glue, batch.texts[link.following][link.shared :]]
            members += [link.following, *riders.get(link.following, ())]
            link = links.get(link.following)
        if members:
            pieces.append(Piece(b"".join(parts).decode(), members))
    return pieces
