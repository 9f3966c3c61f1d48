"""Where a list of noun phrases begins."""

import re

from ward_plugins.mark.edit.local.inflection import article_for
from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.phrases import (
    EXAMPLE_CUES,
    SIMPLE,
    is_abstract,
    is_determined,
    is_plural,
)
from ward_plugins.mark.edit.local.lists.sentences import (
    UNLIKELY,
    VERY_LIKELY,
    Item,
    Sentence,
)


def first_item(sentence: Sentence, items: list[Item]) -> Item | None:
    """Without the words that all items share. None if it is unclear which those are."""
    first, rest = items[0], items[1:]
    if not _starts_freely(sentence, items) or _opens_for_all(sentence, first, rest):
        return None
    determined = [is_determined(sentence, item) for item in rest]
    if is_determined(sentence, first):
        if any(determined):
            # In "every student and teacher's desk", the desk is the only thing owned.
            opens_alike = all(sentence.shape[item.start] in "do" for item in (first, rest[0]))
            is_possessed = any("'" in sentence.words[item.start] for item in rest)
            return first if (opens_alike or len(rest) > 1) and not is_possessed else None
        shape = sentence.shape_of(first)
        first = first[max(shape.rfind("d"), shape.rfind("o")) + 1 :]
        if not _can_share(sentence, sentence.words[first.start - 1], [first, *rest]):
            return None
    elif determined == [True]:
        return None
    if len(first) == 1:
        return first if len(rest) > 1 or _can_precede(sentence, rest[0], first) else None
    return _without_shared_adjective(sentence, first, rest)


def _opens_for_all(sentence: Sentence, first: Item, rest: list[Item]) -> bool:
    """As in "more jobs, homes and parks" or "Danish farms and food firms"."""

    def is_qualified(item: Item) -> bool:
        opening, head = sentence.tokens[item.start], sentence.tokens[item[-1]]
        is_origin = "NAME" in opening.labels and "NAME" not in head.labels
        return len(item) > 1 and (is_origin or opening.word in ("more", "less", "fewer"))

    return is_qualified(first) and not all(map(is_qualified, rest))


def _starts_freely(sentence: Sentence, items: list[Item]) -> bool:
    """False if the first item may end a longer one, as in "loss of habitat and pollution"."""
    first, second = items[:2]
    at = first.start - 1
    letter, word = sentence.shape[at], sentence.words[at]
    if word == "between" and sentence.words[at - 1] in vocabulary.words("crossed"):
        return False
    if word in EXAMPLE_CUES or word == "just":
        return True
    if sentence.shape[at - 1 : at + 1] in ("j,", "?,", ",e"):
        return False
    is_serial = sentence.is_serial(items) and sentence.leads[first[-1]] >= VERY_LIKELY
    if is_serial and letter in "p?" and all(len(item) == 1 for item in items):
        return True
    if letter not in "^.,ifvzegbxuw" or word in vocabulary.words("quantities"):
        return False
    if letter == "b" and not re.search("xr?$", sentence.shape[:at]):
        return False
    if letter == "g" and sentence.shape[at - 1] in "ifdo^&" and len(second) > 1:
        # The "verb" may be an adjective, as in "from rising costs and supply problems".
        return sentence.words[at - 1] == "by" or vocabulary.stem(word) in vocabulary.stems("aims")
    outer = sentence.phrase_until(at, SIMPLE) if letter in "if" else None
    if outer is None:
        return True
    if is_determined(sentence, second) or sentence.leads[outer[-1]] > UNLIKELY:
        return False
    if vocabulary.stem(sentence.words[at - 1]) in vocabulary.stems("containers"):
        return True
    plural = is_plural(sentence, second)
    unlike_outer = is_determined(sentence, outer) or is_plural(sentence, outer) != plural
    alike = is_plural(sentence, first) == plural
    if is_serial and (unlike_outer or letter == "i"):
        return True
    return alike and unlike_outer and sentence.leads[first[-1]] >= VERY_LIKELY


def _can_share(sentence: Sentence, determiner: str, items: list[Item]) -> bool:
    if len({is_plural(sentence, item) for item in items}) > 1:
        return False
    if "NAME" in sentence.tokens[items[0].start - 1].labels:
        return False  # As in "Parkinson's disease and dementia".
    if determiner in ("a", "an"):
        return (
            sentence.shape[items[-1].stop] != "f"
            and all(len(item) == 1 for item in items)
            and all(article_for(sentence.words[item.start]) == determiner for item in items)
        )
    if determiner == "the" and not is_plural(sentence, items[0]):
        # In "the pandemic and inflation", the article belongs to one of them.
        return sentence.shape[items[-1].stop] in "fwbpt"
    return True


def _can_precede(sentence: Sentence, item: Item, noun: Item) -> bool:
    """Put first, "small cats" would seem to make the dogs small as well."""
    if len(item) == 1 or "N" in sentence.shape_of(item):
        return True
    if _spreads(sentence, item):
        return False
    if is_plural(sentence, noun):
        return not (is_plural(sentence, item) and sentence.shape[item.start] == "j")
    return is_abstract(sentence, noun)


def _spreads(sentence: Sentence, item: Item) -> bool:
    return sentence.words[item.start] in vocabulary.words("spreading") | vocabulary.words("shared")


def _without_shared_adjective(sentence: Sentence, first: Item, rest: list[Item]) -> Item | None:
    shape = sentence.shape_of(first)
    if set(shape) == {"N"}:
        return first
    is_shared = sentence.words[first.start] in vocabulary.words("shared")
    if len(first) == 2 and not is_shared and sentence.is_serial([first, *rest]):
        # Where a later item has a describing word of its own, so has the first.
        others_have_own = any(len(item) > 1 for item in rest) and not _spreads(sentence, first)
        if others_have_own or sentence.words[first.start] == "local":
            return first
    if len(first) == 2 and all(len(item) == 1 for item in rest):
        before = sentence.words[first.start - 1]
        alike = len({is_plural(sentence, item) for item in (first, *rest)}) == 1
        return first[1:] if is_shared and alike and before not in ("a", "an") else None
    if len(rest[0]) == 1 or "c" in shape or "r" in shape or is_shared:
        return None
    described = [item for item in rest if sentence.shape[item.start] == "j"]
    if shape[0] == "j" and len(first) > 2:
        # In "regular software updates and staff training", the adjective may describe both.
        is_own = described == rest and (min(map(len, rest)) > 2 or not _spreads(sentence, first))
        return first if is_own else None
    return first if described == rest or not _spreads(sentence, first) else None
