"""How strongly an answer points to each option of a slot.

Nothing here is given a draw or a probability, so no score can depend on them. The score stands for
a log likelihood ratio: high where the option appears amid the wording that surrounds the slot.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ward_plugins.core.paragraphs import Span
from ward_plugins.core.terms import FUNCTION_WORDS, Term, read_terms

# Fitted to recorded answers. They affect only how soon a leak is found, never the error rate.
_PER_LETTER = 0.02  # Length stands in for rarity.
_SAME_FORM = 0.3
_PER_WORD_IN_A_ROW = 0.33
_PER_ROOT_NEARBY = 0.17
# A model often arrives at the original wording by itself, so that tells less.
_IF_ORIGINAL, _IF_ALTERNATIVE = 0.85, 1.2
_RUN = 6
_NEARBY = 8
# Bounds the work on an answer that says one word over and over.
_MAX_PLACES = 50


class Place(NamedTuple):
    """A slot, without what was drawn for it."""

    start: int
    end: int
    options: tuple[str, ...]


class Sighting(NamedTuple):
    score: float
    span: Span


class Answer:
    """An answer and its question, read once for any number of passages."""

    def __init__(self, question: str, text: str) -> None:
        asked, self.terms = read_terms([question, text])
        self.asked = {term.stem for term in asked}
        self._asked_pairs = set(pairwise(term.stem for term in asked))
        self.stems = [term.stem for term in self.terms]
        self.places: dict[str, list[int]] = defaultdict(list)
        for index, stem in enumerate(self.stems):
            self.places[stem].append(index)

    def occurrences(self, stems: list[str]) -> Iterator[int]:
        """Where the words occur in a row. Nowhere, if the question supplied them."""
        content = [stem for stem in stems if stem not in FUNCTION_WORDS]
        if content and self.asked.issuperset(content):
            return
        for index in self.places.get(stems[0], [])[:_MAX_PLACES]:
            end = index + len(stems)
            # Every question has function words. It supplies one only along with its neighbour.
            pairs = () if content else pairwise(self.stems[max(index - 1, 0) : end + 1])
            if self.stems[index:end] == stems and self._asked_pairs.isdisjoint(pairs):
                yield index


class Wordings:
    """Every wording of a passage: a row of cells, each a fixed word or a slot's options."""

    def __init__(self, original: str, places: Sequence[Place]) -> None:
        edges = [0, *(edge for place in places for edge in place[:2]), len(original)]
        pieces = [original[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
        terms = read_terms([*pieces, *(option for place in places for option in place.options)])
        options = iter(terms[len(pieces) :])
        self._cells: list[list[list[str]]] = [[[term.stem]] for term in terms[0]]
        self._slots: list[tuple[int, list[list[Term]]]] = []
        for place, following in zip(places, terms[1 : len(pieces)], strict=True):
            own = [next(options) for _ in place.options]
            self._slots.append((len(self._cells), own))
            self._cells.append([[term.stem for term in option] for option in own])
            self._cells += [[[term.stem]] for term in following]

    def sightings(self, answer: Answer) -> list[list[Sighting | None]]:
        """For each option of each slot, its best occurrence in the answer."""
        return [
            [
                self._best(cell, option, answer, _IF_ALTERNATIVE if number else _IF_ORIGINAL)
                for number, option in enumerate(options)
            ]
            for cell, options in self._slots
        ]

    def _best(
        self, cell: int, option: list[Term], answer: Answer, weight: float
    ) -> Sighting | None:
        best = None
        for first in answer.occurrences([term.stem for term in option]):
            last = first + len(option) - 1
            score = weight * self._score(cell, option, answer, first)
            if score > (best.score if best else 0):
                best = Sighting(score, (answer.terms[first].start, answer.terms[last].end))
        return best

    def _score(self, cell: int, option: list[Term], answer: Answer, first: int) -> float:
        end = first + len(option)
        run = self._run(cell - 1, answer.stems, first - 1, -1)
        run += self._run(cell + 1, answer.stems, end, 1)
        letters = sum(len(term.stem) for term in option if term.stem not in FUNCTION_WORDS)
        if not letters:
            return _PER_WORD_IN_A_ROW * run
        found = answer.terms[first:end]
        same_form = all(a.word == b.word for a, b in zip(option, found, strict=True))
        around = self._cells[max(cell - _NEARBY, 0) : cell]
        around += self._cells[cell + 1 : cell + 1 + _NEARBY]
        near = {*answer.stems[max(first - _NEARBY, 0) : first], *answer.stems[end : end + _NEARBY]}
        near -= FUNCTION_WORDS
        nearby = sum(any(not near.isdisjoint(each) for each in other) for other in around)
        return (
            _PER_LETTER * min(letters, 10)
            + _SAME_FORM * same_form
            + _PER_WORD_IN_A_ROW * run
            + _PER_ROOT_NEARBY * math.sqrt(nearby)
        )

    def _run(self, cell: int, stems: list[str], at: int, step: int) -> float:
        """How far answer and passage agree, going one way. Any option of a slot agrees."""
        agreed = 0.0
        for _ in range(_RUN):
            if not 0 <= cell < len(self._cells):
                break
            fitting = [
                option
                for option in self._cells[cell]
                if (start := at if step > 0 else at - len(option) + 1) >= 0
                and stems[start : start + len(option)] == option
            ]
            if not fitting:
                break
            longest = max(fitting, key=len)
            agreed += 0.3 if FUNCTION_WORDS.issuperset(longest) else 1.0
            cell, at = cell + step, at + step * len(longest)
        return agreed
