"""From lexicon matches to slots whose options agree with each other and with their neighbours."""

import re
from collections.abc import Iterable, Iterator, Sequence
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
_CONTENT_GAP, _FUNCTION_GAP, _SMALL_WORD_GAP = 100, 25, 2
_FUNCTION_WORDS = frozenset(
    "and or but so not more most very which than does did then where example instance".split()
)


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


def with_constructions(
    candidates: Sequence[Candidate], constructions: Iterable[Candidate]
) -> list[Candidate]:
    """The candidates that have options, and in order among them the constructions that fit
    between them. One that covers just the same words adds its options."""
    merged = [each for each in candidates if each.options]
    covering = {at: each for each in merged for at in range(each.first, each.stop)}
    for new in constructions:
        old = covering.get(new.first)
        if old and (old.first, old.stop) == (new.first, new.stop):
            old.options += new.options
        elif covering.keys().isdisjoint(range(new.first, new.stop)):
            merged.append(new)
            covering |= dict.fromkeys(range(new.first, new.stop), new)
    return sorted(merged, key=lambda each: each.first)


def without_repeats(tokens: Sequence[Token], candidates: Iterable[Candidate]) -> list[Candidate]:
    """Less the options that the passage's own words rule out, which the model need not read."""
    places, kept = _places(tokens), []
    for each in candidates:
        if options := [o for o in each.options if not _repeats(o.wording, each, tokens, places)]:
            kept.append(Candidate(each.first, each.stop, options))
    return kept


def _places(tokens: Sequence[Token]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for index, token in enumerate(tokens):
        places.setdefault(_stem(token.word), []).append(index)
    return places


def make_slots(text: str, tokens: Sequence[Token], candidates: Sequence[Candidate]) -> list[Slot]:
    """Slots in which any option may stand beside any option of the others."""
    places = _places(tokens)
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
            for word in {word for wording in wordings for word in _words(wording)}:
                places.setdefault(_stem(word), []).append(candidate.stop - 1)
    return slots


def _repeats(
    wording: str, candidate: Candidate, tokens: Sequence[Token], places: dict[str, list[int]]
) -> bool:
    own = {token.word for token in tokens[candidate.first : candidate.stop]}
    own |= {word.removesuffix("'s") for word in own}
    words = _words(wording)
    for word in set(words) - own:
        gap = _gap(word)
        if gap == _SMALL_WORD_GAP and word in words[1:-1]:
            continue
        if any(
            candidate.first - gap <= at < candidate.first
            or candidate.stop <= at < candidate.stop + gap
            for at in places.get(_stem(word), ())
        ):
            return True
    return False


def _words(wording: str) -> list[str]:
    return wording.lower().replace("’", "'").replace(",", "").split()


def _gap(word: str) -> int:
    if len(word) <= 2:
        return _SMALL_WORD_GAP
    if word in _FUNCTION_WORDS or "'" in word or word_classes(word) - {"ING", "ED", "LY"}:
        return _SMALL_WORD_GAP if len(word) <= 4 or "'" in word else _FUNCTION_GAP
    return _CONTENT_GAP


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
    capital = original[0].isupper() and (
        start == previous.start or "NAME" not in tokens[candidate.first].labels
    )
    options = dict.fromkeys([original, *_styled(wordings, capital, text)])
    return Slot(start=start, end=end, options=tuple(options)) if len(options) > 1 else None


def _styled(wordings: list[str], capital: bool, text: str) -> Iterator[str]:
    for wording in wordings:
        if "'" in wording and re.search(r"\w’\w", text):
            wording = wording.replace("'", "’")
        yield wording[0].upper() + wording[1:] if capital else wording


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer keeps state while it works, so threads cannot share one.
    stem = str(stemmer("english").stemWord(word))
    # The stemmer keeps "broaden" apart from "broader", which a reader does not.
    return re.sub("(?<=....)(en|er|est)$", "", stem)
