"""Marking a passage that has sentences from recorded ones, perhaps edited since.

Those sentences keep their draws and get no more: they may hold marked wording, which must never be
taken for an original. The other sentences are new, and each run of them gets a record of its own.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from ward_plugins.core.near_match import sentences_of
from ward_plugins.core.paragraphs import Span
from ward_plugins.core.records import Edit, Record
from ward_plugins.core.sentences import sentence_spans
from ward_plugins.mark.edit.local.lists.order import is_referred_to_by_place
from ward_plugins.mark.quotations import quoted_spans
from ward_plugins.mark.style import edit_classes
from ward_plugins.owner.ledger.database import Relative

_TOKEN = re.compile(r"\w+|[^\w\s]")
_WORD = re.compile(r"\w+")
# A sentence is an edit of known text if it has this share of its triples from there, or this share
# of its words from one sentence. benchmarks/tracing.py measures both ways of being wrong.
_SHARED_TRIPLES, _SHARED_WORDS = 0.25, 0.6
# Two words this alike are one word, with its spelling corrected.
_RESPELT = 0.75

Triple = tuple[str, str, str]


class Revision(NamedTuple):
    sentences: list[tuple[Span, Record | None]]
    """Each with the record that it comes from, or None if it is new."""

    @property
    def new_runs(self) -> list[Span]:
        groups = groupby(self.sentences, key=lambda sentence: sentence[1] is None)
        runs = [[span for span, _ in group] for is_new, group in groups if is_new]
        return [(run[0][0], run[-1][1]) for run in runs]


class _Known:
    """What a sentence is compared with."""

    def __init__(self, relative: Relative) -> None:
        self.record = record = relative.record
        written, published = _triples(record.original), _triples(record.published)
        self.marked = published - written
        self.own = written | published
        self.triples = self.own.union(*map(_triples, relative.variants))
        texts = (record.original, record.published, *relative.variants)
        self.sentences = [set(_words(each)) for text in texts for each in sentences_of(text)]

    def likeness(self, sentence: str) -> tuple[int, float] | None:
        """None if the sentence owes nothing to this text."""
        triples, words = _triples(sentence), set(_words(sentence))
        share = max((len(words & each) for each in self.sentences), default=0) / (len(words) or 1)
        is_edit = (
            not triples.isdisjoint(self.marked)
            or len(triples & self.triples) >= max(2, _SHARED_TRIPLES * len(triples))
            or share >= _SHARED_WORDS
        )
        return (len(triples & self.own), share) if is_edit else None


def revision_of(text: str, relatives: Sequence[Relative]) -> Revision:
    known = list(map(_Known, relatives))

    def source(sentence: str) -> Record | None:
        alike = [(likeness, k.record) for k in known if (likeness := k.likeness(sentence))]
        return max(alike, key=lambda each: each[0])[1] if alike else None

    return Revision(
        [((start, end), source(text[start:end])) for start, end in sentence_spans(text)]
    )


def carried_edits(record: Record, text: str, sentences: Sequence[Span]) -> list[Edit]:
    """The record's edits that still fit in these sentences of `text`.

    None if they are edited *published* text, where an original wording is someone's correction.
    """
    marked = _triples(record.published) - _triples(record.original)
    if not record.slot_draws or any(_triples(text[slice(*s)]) & marked for s in sentences):
        return []
    quotations = quoted_spans(text)
    return [
        edit
        for sentence in sentences
        for edit in _moved_edits(record, text, sentence)
        if not any(first < edit.end and edit.start < last for first, last in quotations)
        and not (_reorders(text, edit) and is_referred_to_by_place(text, edit.end))
    ]


def _reorders(text: str, edit: Edit) -> bool:
    return "list-order" in edit_classes(text[edit.start : edit.end], edit.replacement)


def _moved_edits(record: Record, text: str, sentence: Span) -> Iterator[Edit]:
    """An option was chosen to fit its neighbours, so it goes if either is now another word."""
    new = list(_TOKEN.finditer(text, *sentence))
    own = _triples(text[slice(*sentence)]), set(_words(text[slice(*sentence)]))
    done = 0
    for first, last in _origins(record.original, *own):
        old = list(_TOKEN.finditer(record.original, first, last))
        partner = _align([each[0] for each in old], [each[0] for each in new])
        for start, end, replacement in record.edits:
            inside = [
                at for at, each in enumerate(old) if start < each.end() and each.start() < end
            ]
            if not inside or start < first or end > last:
                continue
            # A word next to a slot must still be there. Punctuation may come and go.
            around = range(max(inside[0] - 1, 0), min(inside[-1] + 2, len(old)))
            needed = [at for at in around if at in inside or _WORD.match(old[at][0])]
            shifts = {partner[at] - at if at in partner else None for at in needed}
            if len(shifts) > 1 or None in shifts:
                continue
            shift = new[partner[inside[0]]].start() - old[inside[0]].start()
            moved = Edit(start + shift, end + shift, replacement)
            if moved.start >= done and text[moved.start : moved.end] == record.original[start:end]:
                done = moved.end
                yield moved


def _origins(original: str, triples: set[Triple], words: set[str]) -> list[Span]:
    """The sentence that is most like this one, and any that were joined to it."""
    spans = sentence_spans(original)
    theirs = [_triples(original[slice(*span)]) for span in spans]
    best = max(
        range(len(spans)),
        key=lambda at: (
            len(theirs[at] & triples),
            -len(words ^ set(_words(original[slice(*spans[at])]))),
        ),
    )
    rest = triples - theirs[best]
    return [
        span
        for at, span in enumerate(spans)
        if at == best or 2 * len(theirs[at] & rest) > len(theirs[at])
    ]


def _align(old: list[str], new: list[str]) -> dict[int, int]:
    """Where each old token is now, if it is unchanged but for its spelling."""
    partner = {}
    for tag, start, stop, there, end in SequenceMatcher(None, old, new, False).get_opcodes():
        if stop - start == end - there:
            for at, to in zip(range(start, stop), range(there, end), strict=True):
                spellings = old[at].casefold(), new[to].casefold()
                if tag == "equal" or SequenceMatcher(None, *spellings).ratio() >= _RESPELT:
                    partner[at] = to
    return partner


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _triples(text: str) -> set[Triple]:
    """Within sentences, so that moving one changes none."""
    return {
        triple
        for words in map(_words, sentences_of(text))
        for triple in zip(words, words[1:], words[2:], strict=False)
    }
