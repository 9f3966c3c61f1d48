"""Lists of verbs and verb phrases.

Most verbs in a row tell what happened next, so only those that name aims are moved.
"""

import re

from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.phrases import NOUN_PHRASE, is_closed
from ward_plugins.mark.edit.local.lists.sentences import LIKELY, UNLIKELY, Item, Sentence

_FORMS = "vzeg"
_OBJECT = f"i?{NOUN_PHRASE}(?:[fi]{NOUN_PHRASE}){{0,2}}"
_NEGATIONS = frozenset("not no never without cannot nor".split())


def verb_items(sentence: Sentence, conjunction: int) -> list[Item]:
    for form in _FORMS:
        if items := _phrases(sentence, conjunction, form) or _bare(sentence, conjunction, form):
            return items
    return []


def _phrases(sentence: Sentence, conjunction: int, form: str) -> list[Item]:
    """As in "reduce waste, protect wildlife, and improve air quality"."""
    items = sentence.series(conjunction, re.compile(form + _OBJECT), last=re.compile(f"r?{form}"))
    if not items or not _are_aims(sentence, items, leniently=form != "e"):
        return []
    *earlier, last = items
    # In "cut costs and raise quality in hospitals", the place belongs to both.
    tails = ["i" in sentence.shape_of(item[2:]) for item in items]
    last_moves = (
        len(last) > 1
        and sentence.shape[last.start] == form
        and (is_closed(sentence, last.stop) or (form == "g" and sentence.shape[last.stop] == "x"))
        and (all(tails) or not tails[-1])
    )
    return [*earlier[not _starts_freely(sentence, items) :], *([last] if last_moves else [])]


def _bare(sentence: Sentence, conjunction: int, form: str) -> list[Item]:
    """As in "protect, enrich, and celebrate the town"."""
    items = sentence.series(conjunction, re.compile(form))
    if not items or not _are_aims(sentence, items) or not _starts_freely(sentence, items):
        return []
    # All must take the object, which "grow, improve, and support the town" does not show.
    need_object = vocabulary.stems("needing_no_object").isdisjoint(_verbs(sentence, items))
    has_object = need_object and sentence.shape[items[-1].stop] in "dojnsN"
    return items if has_object or is_closed(sentence, items[-1].stop) else []


def _verbs(sentence: Sentence, items: list[Item]) -> list[str]:
    places = (item.start + (sentence.shape[item.start] == "r") for item in items)
    return [vocabulary.stem(sentence.words[at]) for at in places]


def _are_aims(sentence: Sentence, items: list[Item], *, leniently: bool = False) -> bool:
    """Leniently, up to half of the verbs of a longer list may be unknown, if they are no steps."""
    known = vocabulary.stems("aims" if len(items) > 2 else "effects")
    others = [verb for verb in _verbs(sentence, items) if verb not in known]
    allowed = len(items) // 2 if leniently and len(items) > 2 else 0
    is_order = sentence.shape[items[0].start - 1] in "^." and sentence.shape[items[0].start] == "v"
    return len(others) <= allowed and vocabulary.stems("steps").isdisjoint(others) and not is_order


def _starts_freely(sentence: Sentence, items: list[Item]) -> bool:
    """False if an adverb or a "not" may belong to the first verb alone, or if the first item may
    end a longer one, as in "hold fairs to raise money and support schools"."""
    at = items[0].start
    start = max(map(sentence.shape[:at].rfind, "^.,uw"))
    if any(word in _NEGATIONS or word.endswith("n't") for word in sentence.words[start:at]):
        return False
    rivals = [n for n in range(start, at - 2) if sentence.shape[n] == sentence.shape[at]]
    if any(sentence.leads[n] > UNLIKELY for n in rivals):
        return False
    is_free = sentence.shape[at - 1] in "txif,.nsNpwvzg"
    is_joined = sentence.is_serial(items) or sentence.leads[items[-2].start] >= LIKELY
    return is_joined and (is_free or sentence.words[at - 1] in ("also", "while"))
