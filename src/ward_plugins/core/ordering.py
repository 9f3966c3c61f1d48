"""In which order an answer gives the items of a list, even in other words.

Nothing here is given a draw or a probability. The constants were fitted to recorded answers: they
affect how soon a leak is found, and never the error rate.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ward_plugins.core.alignment import Answer, Place
from ward_plugins.core.bets import Logs, Reading, Side
from ward_plugins.core.lists import Listing, as_listing
from ward_plugins.core.models import Frozen
from ward_plugins.core.paragraphs import Span
from ward_plugins.core.terms import FUNCTION_WORDS, read_terms

# Stems that share this many letters count as one word: "accessible" and "accessibility".
_ROOT = 5
# In words. Items that stand further apart are less likely to come from one list.
_NEAR, _FAR = 12, 70
_MOST_PLACES = 8
# A model falls into the original order by habit, so that tells less and its reverse tells more.
_HABIT = 0.25


class Mention(NamedTuple):
    """Where an answer gives an item."""

    word: int
    span: Span
    sureness: float


class Located(Frozen):
    """Where a language model found a list's items in an answer."""

    items: tuple[str, ...]
    """As `item_key` gives them."""
    spans: tuple[Span | None, ...]


def item_key(items: Sequence[str]) -> tuple[str, ...]:
    """The same whatever their order."""
    return tuple(sorted(item.lower() for item in items))


def read_order(
    places: Sequence[Place],
    answers: Sequence[Answer],
    seen: Sequence[Answer] = (),
    located: Sequence[Located] = (),
    *,
    habit: float = _HABIT,
) -> Reading:
    """An option scores for each pair of items that it orders as an answer does.

    A list whose order an answer in `seen` gave already is not read. `located` is about the last
    answer, and takes the place of looking for the items' own words there.
    """
    scores = np.zeros((len(places), max(len(place.options) for place in places)))
    sides = []
    for slot, place in enumerate(places):
        listing = as_listing(place.options)
        if not listing or any(len(mentions(listing.items, each)) > 1 for each in seen):
            continue
        found = [mentions(listing.items, answer) for answer in answers]
        for each in located:
            if found and each.items == item_key(listing.items):
                found[-1] = _as_mentions(listing.items, each, answers[-1])
        rows = [_order_scores(listing, each, habit) for each in found]
        number = max(range(len(rows)), key=lambda n: (rows[n].max(), n), default=None)
        if number is not None and (row := rows[number]).any():
            scores[slot, : len(row)] = row
            best = np.flatnonzero(row > row.max() - 1e-9).tolist()
            spans = tuple((number, mention.span) for mention in found[number].values())
            sides.append(Side(slot, tuple(best), spans))
    return Reading(scores, sides)


def _as_mentions(items: tuple[str, ...], located: Located, answer: Answer) -> dict[int, Mention]:
    spans = dict(zip(located.items, located.spans, strict=False))
    ends = [term.end for term in answer.terms]
    return {
        number: Mention(bisect_left(ends, span[0] + 1), span, 1.0)
        for number, (item, cues) in enumerate(zip(items, _cues(items, answer), strict=True))
        if cues and (span := spans.get(item.lower()))
    }


def _order_scores(listing: Listing, found: dict[int, Mention], habit: float) -> Logs:
    scores = np.zeros(len(listing.ranks))
    for first, second in combinations(sorted(found, key=found.__getitem__), 2):
        agrees = np.array([ranks[first] < ranks[second] for ranks in listing.ranks])
        scores += (
            agrees
            * (1 - habit if first < second else 1 + habit)
            * _pair_weight(found[first], found[second])
        )
    return scores


def _pair_weight(one: Mention, other: Mention) -> float:
    gap = abs(one.word - other.word)
    closeness = 0.0 if not gap else 1.0 if gap <= _NEAR else 0.6 if gap <= _FAR else 0.0
    return closeness * min(one.sureness, other.sureness)


@lru_cache(maxsize=256)
def mentions(items: tuple[str, ...], answer: Answer) -> dict[int, Mention]:
    """By item: of the places that mention it, the one that best fits a list with the others."""
    options = (_places(cues, answer) for cues in _cues(items, answer))
    candidates = {item: places for item, places in enumerate(options) if places}

    def around(anchor: Mention) -> dict[int, Mention]:
        chosen = {
            item: max(
                places,
                key=lambda m: (m is anchor, _pair_weight(m, anchor), -abs(m.word - anchor.word)),
            )
            for item, places in candidates.items()
        }
        return {item: each for item, each in chosen.items() if abs(each.word - anchor.word) <= _FAR}

    def fit(group: dict[int, Mention]) -> tuple[float, int]:
        pairs = list(combinations(group.values(), 2))
        return sum(_pair_weight(*p) for p in pairs), -sum(abs(a.word - b.word) for a, b in pairs)

    groups = (around(anchor) for places in candidates.values() for anchor in places)
    return max(groups, key=fit, default={})


def _cues(items: tuple[str, ...], answer: Answer) -> list[set[str]]:
    """Each item's word roots that no other has, and that the question did not supply."""
    roots = [
        {term.stem[:_ROOT] for term in terms if term.word not in FUNCTION_WORDS}
        for terms in read_terms(list(items))
    ]
    asked = {stem[:_ROOT] for stem in answer.asked}
    return [own.difference(asked, *roots[:n], *roots[n + 1 :]) for n, own in enumerate(roots)]


def _places(cues: set[str], answer: Answer) -> list[Mention]:
    """Runs of an item's own words. The more of them a run has, the surer it is."""
    runs: list[list[int]] = []
    for index, stem in enumerate(answer.stems):
        if stem[:_ROOT] in cues:
            if runs and index - runs[-1][-1] <= 4:
                runs[-1].append(index)
            else:
                runs.append([index])
    places = [
        Mention(
            run[0],
            (answer.terms[run[0]].start, answer.terms[run[-1]].end),
            0.5 + 0.5 * len({answer.stems[index][:_ROOT] for index in run}) / len(cues),
        )
        for run in runs
    ]
    return sorted(places, key=lambda place: -place.sureness)[:_MOST_PLACES]
