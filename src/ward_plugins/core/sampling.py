"""Draws: choosing one wording of a passage, with probability proportional to
exp(delta * green windows), exactly, by forward-backward sampling. Lists are not tilted."""

import hmac
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ward_plugins.core.colours import Palette
from ward_plugins.core.hashing import Ids, Indices, sliding_fingerprints
from ward_plugins.core.lists import as_listing
from ward_plugins.core.records import Draw, Edit, EditRecord, Slot, edit_record_id, edited
from ward_plugins.core.windows import word_context
from ward_plugins.core.words import split_words

# Wordings that one window may span. Options beyond this are dropped before the draw.
_MAX_WORDINGS = 4096


@dataclass(frozen=True)
class _Step:
    """One slot. A state is the h words before it; arrays have shape (states, options)."""

    green: Indices
    next_state: Indices


def uniform(draw_key: bytes, record_id: str, index: int) -> float:
    """The randomness of one draw, in [0, 1). The id covers passage, options, scheme and delta."""
    output = hmac.digest(draw_key, f"{record_id}/{index}".encode(), "sha256")
    return (int.from_bytes(output[:8]) >> 11) / 2**53


def draw_passage(
    original: str, slots: Sequence[Slot], palette: Palette, delta: float, draw_key: bytes
) -> EditRecord:
    """Draw every slot of a passage. `palette` is a word scheme under the scan key.

    The order of a list is all that survives rewording, so audits need all of its entropy. Lists
    are drawn first and uniformly, and the other slots then lean toward green around them.
    """
    scheme = palette.scheme
    lists = [slot for slot in slots if as_listing(slot.options)]
    words = _affordable(original, [s for s in slots if not as_listing(s.options)], scheme.h)
    slots = sorted([*lists, *words], key=lambda slot: slot.start)
    record_id = edit_record_id(original, slots, scheme, delta)
    numbers = {slot.start: number for number, slot in enumerate(slots)}

    def draw(slot: Slot, probabilities: NDArray[np.float64]) -> Draw:
        cumulative = np.cumsum(probabilities)
        point = uniform(draw_key, record_id, numbers[slot.start]) * cumulative[-1]
        return Draw(
            start=slot.start,
            end=slot.end,
            options=slot.options,
            probabilities=tuple(probabilities.tolist()),
            drawn=int(np.searchsorted(cumulative, point, side="right")),
        )

    draws = [draw(slot, np.full(len(slot.options), 1 / len(slot.options))) for slot in lists]
    # A reordering is as long as the original, so the other slots stay where they are.
    reordered = edited(original, [Edit(d.start, d.end, d.options[d.drawn]) for d in draws])
    steps, state = _steps(reordered, words, palette) if words else [], 0
    for slot, step, table in zip(words, steps, _conditionals(steps, delta), strict=True):
        draws.append(draw(slot, table[state]))
        state = step.next_state[state, draws[-1].drawn]
    draws.sort(key=lambda each: each.start)
    return EditRecord(original=original, scheme=scheme, delta=delta, draws=tuple(draws))


def _affordable(original: str, slots: Sequence[Slot], h: int) -> list[Slot]:
    """Trim options where slots are so dense that exact sampling would be slow.

    The longest lists lose their last options first, since a slot is worth more than an option.
    """
    word_starts = split_words([original]).start
    counts: dict[int, int] = {}
    recent: dict[int, int] = {}
    fixed_words, done = 0, 0
    for index, slot in enumerate(slots):
        gap = np.searchsorted(word_starts, [done, slot.start])
        # A slot counts as one word, since that may be all its shortest option has.
        fixed_words += int(gap[1] - gap[0]) + 1
        done = slot.end
        recent = {each: at for each, at in recent.items() if fixed_words - at <= h}
        if 2 ** (len(recent) + 1) <= _MAX_WORDINGS:
            recent[index], counts[index] = fixed_words, len(slot.options)
            while math.prod(counts[each] for each in recent) > _MAX_WORDINGS:
                counts[max(recent, key=counts.__getitem__)] -= 1
    return [
        slots[index].model_copy(update={"options": slots[index].options[:count]})
        for index, count in counts.items()
    ]


def _steps(original: str, slots: Sequence[Slot], palette: Palette) -> list[_Step]:
    h = palette.scheme.h
    before, after = word_context(h)
    fixed_starts = [0, *(slot.end for slot in slots)]
    fixed_ends = [*(slot.start for slot in slots), len(original)]
    pieces = [original[start:end] for start, end in zip(fixed_starts, fixed_ends, strict=True)]
    words = _word_ids([*pieces, *(option for slot in slots for option in slot.options)])
    fixed, options = words[: len(pieces)], iter(words[len(pieces) :])
    fixed[-1] = np.concatenate([fixed[-1], np.zeros(after, np.uint64)])

    states = np.concatenate([np.zeros(h, np.uint64), fixed[0]])[None, len(fixed[0]) :]
    steps = []
    for slot, following in zip(slots, fixed[1:], strict=True):
        green, endings = [], []
        for _ in slot.options:
            added = np.concatenate([next(options), following])
            units = np.hstack([states, np.broadcast_to(added, (len(states), len(added)))])
            has_own_word = units[:, before : before + len(added)] != 0
            colours = palette.green(sliding_fingerprints(units, h + 1))
            green.append((colours & has_own_word).sum(axis=1))
            endings.append(units[:, len(added) :])
        candidates = np.concatenate(endings)
        _, first, merged = np.unique(
            sliding_fingerprints(candidates, h)[:, 0], return_index=True, return_inverse=True
        )
        steps.append(_Step(np.array(green).T, merged.reshape(len(endings), -1).T))
        states = candidates[first]
    return steps


def _word_ids(texts: list[str]) -> list[Ids]:
    words = split_words(texts)
    return np.split(words.ids, np.searchsorted(words.text, np.arange(1, len(texts))))


def _conditionals(steps: list[_Step], delta: float) -> list[NDArray[np.float64]]:
    """For each slot, P(option | state), with everything after it summed out."""
    tables = []
    log_future = np.zeros(steps[-1].next_state.max() + 1 if steps else 0)
    for step in reversed(steps):
        log_weights = delta * step.green + log_future[step.next_state]
        log_future = np.logaddexp.reduce(log_weights, axis=1)
        tables.append(np.exp(log_weights - log_future[:, None]))
    return tables[::-1]
