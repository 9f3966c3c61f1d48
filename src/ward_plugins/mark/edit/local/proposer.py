"""Offering the lexicon's options wherever a masked language model finds them natural."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from ward_plugins.core.paragraphs import Span
from ward_plugins.core.records import Slot
from ward_plugins.errors import require_extra
from ward_plugins.mark.base import Proposer, Skipped
from ward_plugins.mark.devices import best_device
from ward_plugins.mark.edit.local.candidates import (
    Candidate,
    find_candidates,
    make_slots,
    with_constructions,
    without_repeats,
)
from ward_plugins.mark.edit.local.constructions import english_constructions, find_constructions
from ward_plugins.mark.edit.local.lexicon import Option, english
from ward_plugins.mark.edit.local.lists import list_slots
from ward_plugins.mark.edit.local.tokens import Token, tokenize
from ward_plugins.mark.verbatim import sparing, verbatim_spans

if TYPE_CHECKING:
    from ward_plugins.mark.edit.local.context import Fit

NOT_ENGLISH = Skipped("not English, which the local proposer needs: use a chat proposer")
# The language of less, such as "For example:", is too often misread to be reported.
_TELLING_BYTES = 70

# The least log probability of an option: about 2% and, for a strict one, 8%. Where the original is
# all but certain it is probably a set phrase, so the floor rises.
_FLOOR, _STRICT_FLOOR = -4.0, -2.5
_CERTAIN_ORIGINAL, _RISE = -0.3, 0.5
# Where many words would do, none is likely, so one about as likely as the original passes too.
_BEHIND, _STRICT_BEHIND, _MOST_RELIEF = 1.8, 0.5, 1.5


@dataclass(frozen=True)
class LocalProposer(Proposer):
    """Options for English prose, found on this machine: wording from a lexicon, and the order of
    lists."""

    model: str = "FacebookAI/roberta-base"
    """A Hugging Face masked language model, by name or folder."""
    device: str | None = field(default=None, repr=False)
    """By default a GPU if there is one."""

    def propose(self, passages: Sequence[str]) -> Iterator[list[Slot] | Skipped]:
        require_extra("local", "py3langid", "torch", "transformers")
        from py3langid import classify

        for text in passages:
            if classify(text.lower())[0] == "en":
                yield self._slots(text)
            else:
                yield NOT_ENGLISH if len(text.encode()) >= _TELLING_BYTES else []

    def _slots(self, text: str) -> list[Slot]:
        with _no_collection():
            from ward_plugins.mark.edit.local.parts_of_speech import label_parts_of_speech

            lexicon, constructions = english(), english_constructions()
        tokens = tokenize(text)
        label_parts_of_speech(text, tokens)
        verbatim = verbatim_spans(text)
        lists = sparing(text, list_slots(text, tokens), verbatim)
        free = partial(_free, tokens, verbatim, lists)
        candidates = without_repeats(tokens, free(find_candidates(tokens, lexicon)))
        if unsure := [each for each in candidates if not all(o.trusted for o in each.options)]:
            with _no_collection():
                from ward_plugins.mark.edit.local.context import load_judge

                judge = load_judge(self.model, self.device or best_device())
            for candidate, fit in zip(unsure, judge.fits(text, tokens, unsure), strict=True):
                candidate.options = fitting(candidate, fit)
        built = without_repeats(tokens, free(find_constructions(text, tokens, constructions)))
        slots = make_slots(text, tokens, with_constructions(candidates, built))
        words = sparing(text, slots, verbatim)
        return sorted([*lists, *words], key=lambda slot: slot.start)


@contextmanager
def _no_collection() -> Iterator[None]:
    """Loading makes many lasting objects, and looking through them for garbage as they come
    takes a fifth of a cold start."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _free(
    tokens: Sequence[Token],
    verbatim: Sequence[Span],
    lists: Sequence[Slot],
    candidates: Iterable[Candidate],
) -> Iterator[Candidate]:
    """Those that cut into no exact wording, and that hold whatever the order of the lists."""
    for each in candidates:
        start, end = tokens[each.first].start, tokens[each.stop - 1].end
        cuts = (a < end and start < b and not _inside(a, b, start, end) for a, b in verbatim)
        if any(cuts):
            continue
        # An article changes with the word after it.
        if tokens[each.first - 1].word in ("a", "an"):
            start = tokens[each.first - 1].start
        if any(slot.start < end and start < slot.end for slot in lists):
            continue
        if any(slot.start - 2 < end and start < slot.end + 2 for slot in lists):
            # The model would judge a word by the item that now stands beside it.
            each.options = [option for option in each.options if _is_grammar(option)]
        yield each


def _inside(first: int, last: int, start: int, end: int) -> bool:
    return start <= first and last <= end and last - first < end - start


def _is_grammar(option: Option) -> bool:
    """An article is not, since it would have to agree with whichever item follows."""
    return option.trusted and option.wording.split()[-1] not in ("a", "an")


def fitting(candidate: Candidate, fit: "Fit") -> list[Option]:
    """The options that pass, best first, with one form of each entry."""
    best: dict[str, Option] = {}
    for score, option in sorted(
        zip(fit.options, candidate.options, strict=True), key=lambda pair: -pair[0]
    ):
        if option.trusted or score >= _floor(option, fit.original):
            best.setdefault(option.entry, option)
    return list(best.values())


def _floor(option: Option, original: float) -> float:
    floor, behind = (_STRICT_FLOOR, _STRICT_BEHIND) if option.strict else (_FLOOR, _BEHIND)
    if original > _CERTAIN_ORIGINAL:
        return floor + _RISE
    return max(min(floor, original - behind), floor - _MOST_RELIEF)
