"""From lexicon matches to slots whose options agree with each other and with their neighbours."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from snowballstemmer import stemmer

from ward_plugins.core.records import Slot
from ward_plugins.mark.edit.local.inflection import article_for
from ward_plugins.mark.edit.local.lexicon import Lexicon, Option
from ward_plugins.mark.edit.local.tokens import Token, word_classes

_LONGEST_PHRASE = 7
_MAX_OPTIONS = 6
# How many tokens apart a word must be from itself not to sound repeated.
_CONTENT_GAP, _FUNCTION_GAP = 100, 2
_FUNCTION_WORDS = frozenset("and or but so not more most very which than".split())


@dataclass
class Candidate:
    """`tokens[first:stop]`, and what the lexicon would put there."""

    first: int
    stop: int
    options: list[Option]


def find_candidates(tokens: Sequence[Token], lexicon: Lexicon) -> list[Candidate]:
    """Matches that do not overlap, from left to right and longest first."""
    candidates, first = [], 1
    while first < len(tokens):
        found = _match_at(first, tokens, lexicon)
        if found:
            candidates.append(found)
        first = found.stop if found else first + 1
    return candidates


def _match_at(first: int, tokens: Sequence[Token], lexicon: Lexicon) -> Candidate | None:
    found = None
    words: tuple[str, ...] = ()
    for stop, token in enumerate(tokens[first : first + _LONGEST_PHRASE], first + 1):
        if token.fixed:
            break
        words += (token.word,)
        options: dict[str, Option] = {}
        for option in lexicon.get(words, ()):
            if all(condition.holds(tokens, first, stop) for condition in option.conditions) and (
                option.wording not in options
                or _leniency(option) > _leniency(options[option.wording])
            ):
                options[option.wording] = option
        if options:
            found = Candidate(first, stop, list(options.values()))
    return found


def _leniency(option: Option) -> tuple[bool, bool]:
    return option.trusted, not option.strict


def make_slots(text: str, tokens: Sequence[Token], candidates: Sequence[Candidate]) -> list[Slot]:
    """Slots in which any option may stand beside any option of the others."""
    places: dict[str, list[int]] = {}
    for index, token in enumerate(tokens):
        places.setdefault(_stem(token.word), []).append(index)
    slots: list[Slot] = []
    for candidate in candidates:
        wordings = [
            option.wording
            for option in candidate.options
            if not _repeats(option.wording, candidate, tokens, places)
        ][: _MAX_OPTIONS - 1]
        free_from = slots[-1].end if slots else 0
        if free_from == tokens[candidate.first - 1].end and slots:
            articles = {option.split()[-1].lower() for option in slots[-1].options} & {"a", "an"}
            wordings = [wording for wording in wordings if articles <= {article_for(wording)}]
        if slot := _slot(text, tokens, candidate, wordings, free_from):
            slots.append(slot)
            for word in {word for wording in wordings for word in wording.split()}:
                places.setdefault(_stem(word), []).append(candidate.stop - 1)
    return slots


def _repeats(
    wording: str, candidate: Candidate, tokens: Sequence[Token], places: dict[str, list[int]]
) -> bool:
    own = {token.word for token in tokens[candidate.first : candidate.stop]}
    for word in set(wording.split()) - own:
        is_content = len(word) > 4 or (len(word) > 2 and not _is_function_word(word))
        gap = _CONTENT_GAP if is_content else _FUNCTION_GAP
        if any(
            candidate.first - gap <= at < candidate.first
            or candidate.stop <= at < candidate.stop + gap
            for at in places.get(_stem(word), ())
        ):
            return True
    return False


def _is_function_word(word: str) -> bool:
    return word in _FUNCTION_WORDS or bool(word_classes(word) - {"ING", "ED", "LY"})


def _slot(
    text: str, tokens: Sequence[Token], candidate: Candidate, wordings: list[str], free_from: int
) -> Slot | None:
    previous = tokens[candidate.first - 1]
    start, end = tokens[candidate.first].start, tokens[candidate.stop - 1].end
    if previous.word in ("a", "an") and any(article_for(w) != previous.word for w in wordings):
        if previous.fixed or previous.start < free_from:
            wordings = [wording for wording in wordings if article_for(wording) == previous.word]
        else:
            start = previous.start
            wordings = [f"{article_for(wording)} {wording}" for wording in wordings]
    original = text[start:end]
    options = dict.fromkeys([original, *_styled(wordings, original, text)])
    return Slot(start=start, end=end, options=tuple(options)) if len(options) > 1 else None


def _styled(wordings: list[str], original: str, text: str) -> Iterator[str]:
    for wording in wordings:
        if "'" in wording and re.search(r"\w’\w", text):
            wording = wording.replace("'", "’")
        yield wording[0].upper() + wording[1:] if original[0].isupper() else wording


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads cannot share one.
    stem = str(stemmer("english").stemWord(word))
    # The stemmer keeps "broaden" apart from "broader", which a reader does not.
    return re.sub("(?<=....)(en|er|est)$", "", stem)
