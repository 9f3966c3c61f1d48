"""Offering the lexicon's options wherever a masked language model finds them natural."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ward_plugins.core.paragraphs import Span
from ward_plugins.core.records import Slot
from ward_plugins.errors import require_extra
from ward_plugins.mark.base import Proposer, Skipped
from ward_plugins.mark.devices import best_device
from ward_plugins.mark.edit.local.candidates import Candidate, find_candidates, make_slots
from ward_plugins.mark.edit.local.lexicon import Option, english
from ward_plugins.mark.edit.local.lists import list_slots
from ward_plugins.mark.edit.local.tokens import tokenize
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

            lexicon = english()
        tokens = tokenize(text)
        label_parts_of_speech(text, tokens)
        verbatim = verbatim_spans(text)
        lists = sparing(text, list_slots(text, tokens), verbatim)
        # A word beside a list was chosen for the item that now stands there.
        taken = [*verbatim, *((slot.start - 2, slot.end + 2) for slot in lists)]
        candidates = [
            each
            for each in find_candidates(tokens, lexicon)
            if not _overlaps(tokens[each.first].start, tokens[each.stop - 1].end, taken)
        ]
        if unsure := [each for each in candidates if not all(o.trusted for o in each.options)]:
            with _no_collection():
                from ward_plugins.mark.edit.local.context import load_judge

                judge = load_judge(self.model, self.device or best_device())
            for candidate, fit in zip(unsure, judge.fits(text, tokens, unsure), strict=True):
                candidate.options = fitting(candidate, fit)
        words = sparing(text, make_slots(text, tokens, candidates), taken)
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


def _overlaps(start: int, end: int, spans: Sequence[Span]) -> bool:
    return any(first < end and start < last for first, last in spans)


def fitting(candidate: Candidate, fit: "Fit") -> list[Option]:
    """The options that pass, best first, with one form of each entry."""
    rise = _RISE if fit.original > _CERTAIN_ORIGINAL else 0
    best: dict[str, Option] = {}
    for score, option in sorted(
        zip(fit.options, candidate.options, strict=True), key=lambda pair: -pair[0]
    ):
        if option.trusted or score >= (_STRICT_FLOOR if option.strict else _FLOOR) + rise:
            best.setdefault(option.entry, option)
    return list(best.values())
