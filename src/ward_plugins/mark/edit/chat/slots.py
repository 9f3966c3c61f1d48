"""From a model's offers to slots that lie safely in the passage and agree with their neighbours."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from ward_plugins.core.paragraphs import Span
from ward_plugins.core.records import Slot
from ward_plugins.core.terms import FUNCTION_WORDS, Term, read_terms
from ward_plugins.mark.edit.chat.lists import list_slots
from ward_plugins.mark.edit.chat.prompts import Offers
from ward_plugins.mark.edit.chat.wording import fitted, is_plain, wrong_articles
from ward_plugins.mark.edit.local.lexicon import english
from ward_plugins.mark.quotations import quoted_spans

_MOST_OPTIONS, _MOST_READ = 6, 12
# How many words apart a long word must be from itself not to sound repeated.
_GAP = 12
_CONTEXT_CHARS = 40

# Beside a figure stand its bounds and units. The rest are signs of an address or an identifier.
_RISKY_BEFORE = re.compile(r"(?:[\d%]\s?|[/\\_@#=$&<`]|[A-Za-z][.:])\Z")
_RISKY_AFTER = re.compile(r"\s?[$€£¥₹]?\d|[/\\_@=(>`]|[.:][A-Za-z/]")
_SENTENCE_START = re.compile(r"(?:\A|[.!?…:][\"'”’»)]*\s)[\s(¿¡]*\Z")
# Places that are inside a word of an unspaced script, as far as spelling alone can tell.
_INSIDE_WORD = re.compile(r"[ァ-ヺー]{2}|.[ーぁぃぅぇぉっゃゅょ々ะาำๅๆະາ]|[เ-ไເ-ໄ្္].")


def valid_slots(passage: str, offers: Offers) -> list[Slot]:
    """In order and apart, each with the options that pass every rule."""
    terms = read_terms([passage])[0]
    firsts = {term.start: index for index, term in enumerate(terms)}
    lasts = {term.end: index for index, term in enumerate(terms)}
    quotations = quoted_spans(passage)
    lists = [
        slot
        for slot in list_slots(passage, offers.lists)
        if not _overlaps(slot.start, slot.end, quotations)
    ]
    # A word beside a list was chosen for the item that now stands there.
    taken = [*quotations, *((slot.start - 2, slot.end + 2) for slot in lists)]
    located = {}
    for offer in offers.words:
        starts = [
            start
            for start in _occurrences(offer.text, passage)
            if start in firsts and start + len(offer.text) in lasts
        ]
        if len(starts) > 1 and (before := "".join(offer.before.split())):
            starts = [s for s in starts if "".join(passage[:s].split()).endswith(before)]
        if len(starts) == 1:
            located[starts[0], starts[0] + len(offer.text)] = offer.options[:_MOST_READ]

    slots: list[Slot] = []
    nearby = [{term.stem} for term in terms]
    for (start, end), offered in sorted(located.items()):
        # Slots that touch could clash, since each option is judged beside original wording.
        crowded = slots and not passage[slots[-1].end : start].strip()
        if crowded or _overlaps(start, end, taken) or not _may_change(passage, start, end):
            continue
        first, last, original = firsts[start], lasts[end], passage[start:end]
        own = {term.stem for term in terms[first : last + 1]}
        options = {tuple(term.word for term in terms[first : last + 1]): original}
        added: set[str] = set()
        for option in filter(None, (fitted(each, original, passage) for each in offered)):
            words = read_terms([option])[0]
            new = [word for word in words if word.stem not in own]
            if (
                words
                and len(options) < _MOST_OPTIONS
                and not _repeats(new, words, nearby, first, last)
                and wrong_articles(passage, start, end, option)
                <= wrong_articles(passage, start, end, original)
            ):
                options.setdefault(tuple(word.word for word in words), option)
                added.update(word.stem for word in new)
        if len(options) > 1:
            slots.append(Slot(start=start, end=end, options=tuple(options.values())))
            nearby[last] |= added
    return sorted([*lists, *slots], key=lambda slot: slot.start)


def _overlaps(start: int, end: int, spans: list[Span]) -> bool:
    return any(first < end and start < last for first, last in spans)


def _occurrences(text: str, passage: str) -> Iterator[int]:
    if is_plain(text):
        yield from (found.start() for found in re.finditer(f"(?={re.escape(text)})", passage))


def _may_change(passage: str, start: int, end: int) -> bool:
    before, after = passage[max(0, start - _CONTEXT_CHARS) : start], passage[end:]
    return not (
        _RISKY_BEFORE.search(before)
        or _RISKY_AFTER.match(after)
        or (after and unicodedata.category(after[0])[0] == "M")
        or any(at and _INSIDE_WORD.match(passage, at - 1) for at in (start, end))
        or _may_be_name(passage, before, passage[start:end], after)
    )


def _may_be_name(passage: str, before: str, text: str, after: str) -> bool:
    if text[1:] != text[1:].lower():
        return True
    before_capital = after[:1] == " " and after[1:2].isupper()
    if not text[0].isupper():
        # The "of" in Bank of England.
        return len(text) <= 3 and before_capital and "".join(before.split()[-1:])[:1].isupper()
    # A capital that opens a sentence is taken for a name unless the word is known in lower case.
    word = text.split()[0].lower()
    ordinary = word in _english_words() or re.search(rf"\b{re.escape(word)}\b", passage)
    return before_capital or not (ordinary and _SENTENCE_START.search(before))


@cache
def _english_words() -> frozenset[str]:
    return FUNCTION_WORDS.union(*english())


def _repeats(
    new: list[Term], words: list[Term], nearby: list[set[str]], first: int, last: int
) -> bool:
    """`nearby` has the stems that may stand at each word of the passage."""
    around = nearby[max(0, first - _GAP) : first] + nearby[last + 1 : last + 1 + _GAP]
    content = {term.stem for term in new if len(term.word) > 4 and term.word not in FUNCTION_WORDS}
    edges = (
        (words[0], nearby[max(0, first - 1) : first]),
        (words[-1], nearby[last + 1 : last + 2]),
    )
    if any(content & stems for stems in around) or any(
        word in new and word.stem in stems for word, beside in edges for stems in beside
    ):
        return True
    # A single character doubled is a word of its own in Chinese.
    return any(one.word == other.word and one.end < other.start for one, other in pairwise(words))
