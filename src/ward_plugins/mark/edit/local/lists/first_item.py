"""Where a list of noun phrases begins."""

import re

from ward_plugins.mark.edit.local.inflection import article_for
from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.phrases import (
    EXAMPLE_CUES,
    SIMPLE,
    is_determined,
    is_loose,
    is_plural,
)
from ward_plugins.mark.edit.local.lists.sentences import (
    LIKELY,
    UNLIKELY,
    VERY_LIKELY,
    Item,
    Sentence,
)

_VERB_ENDING = re.compile("(?:i[sz]|at)(?:es?|ing)$|if(?:y|ies|ying)$|'s$")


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
        # "The farmer's markets" are one thing, where each later item has a word of its own.
        is_term = shape.startswith("do") and len(first) < min(map(len, rest))
        if is_term or not _can_share(sentence, sentence.words[first.start - 1], [first, *rest]):
            return None
    elif determined == [True]:
        return None
    if len(first) == 1:
        return first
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
    if letter in "v?" and sentence.words[at - 1] == "it":
        return False  # No plain verb follows "it", so "be it venture capital" has a noun.
    is_serial = sentence.is_serial(items) and sentence.leads[first[-1]] >= VERY_LIKELY
    if is_serial and letter in "p?" and all(len(item) == 1 for item in items):
        return True
    if letter not in "^.,ifvzegbxuw" or word in vocabulary.words("quantities"):
        return False
    if letter in "vzg" and not _is_surely_verb(sentence, at):
        return False  # As in "nursing homes" or "exposed to ultraviolet light".
    if letter == "b" and not re.search("xr?$", sentence.shape[:at]):
        return False
    if letter == "g" and sentence.shape[at - 1] in "ifdo^&" and len(second) > 1:
        # The "verb" may be an adjective, as in "from rising costs and supply problems".
        return sentence.words[at - 1] == "by" or vocabulary.stem(word) in vocabulary.stems("aims")
    if letter == "g" and sentence.shape[at - 1] in "ns?" and len(items) == 2:
        # In "mice lacking insulin and humans", the second goes with the mice.
        return is_plural(sentence, first) or not is_plural(sentence, second)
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
    if sentence.is_serial(items) and is_determined(sentence, outer) and len(first) == 1:
        return sentence.leads[first[-1]] >= LIKELY
    return alike and unlike_outer and sentence.leads[first[-1]] >= VERY_LIKELY


def _is_surely_verb(sentence: Sentence, at: int) -> bool:
    """The tagger is often sure of a rare word, and wrong."""
    word = sentence.words[at]
    stem = vocabulary.stem(word)
    is_known = any(stem in vocabulary.stems(name) for name in ("aims", "steps", "verbs"))
    return at not in sentence.doubtful and (is_known or bool(_VERB_ENDING.search(word)))


def _can_share(sentence: Sentence, determiner: str, items: list[Item]) -> bool:
    is_bound = sentence.shape[items[-1].stop] in "fwbpt"
    if len({is_plural(sentence, item) for item in items}) > 1 and not (
        sentence.is_serial(items) and (is_bound or sentence.shape[items[0].start - 1] == "o")
    ):
        return False
    if len({sentence.shape[item[-1]] == "N" for item in items}) > 1:
        return False  # As in "our country and Canada".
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
        return is_bound
    return True


def spreads(sentence: Sentence, item: Item) -> bool:
    """Whether its first word would describe the items after it, as in "small cats and dogs"."""
    word = sentence.words[item.start]
    is_listed = word in vocabulary.words("spreading") or word in vocabulary.words("shared")
    return len(item) > 1 and (is_listed or sentence.shape[item.start] == "c")


def _outranks(sentence: Sentence, first: Item, second: Item) -> bool:
    """Whether its adjective describes, while the second's first word only names a kind."""
    adjective, opening = sentence.words[first.start], sentence.words[second.start]
    names_kind = sentence.shape[second.start] != "j" or opening.endswith(("al", "ic"))
    return (is_loose(adjective) or adjective.endswith("ate")) and names_kind


def _without_shared_adjective(sentence: Sentence, first: Item, rest: list[Item]) -> Item | None:
    shape = sentence.shape_of(first)
    if set(shape) == {"N"}:
        return first
    is_shared = sentence.words[first.start] in vocabulary.words("shared")
    # Where the next item has a describing word of its own, so has the first.
    is_parallel = sentence.is_serial([first, *rest]) and len(first) == 2 <= len(rest[0])
    if is_parallel and not spreads(sentence, first):
        return first
    if len(first) == 2 and all(len(item) == 1 for item in rest):
        before = sentence.words[first.start - 1]
        alike = len({is_plural(sentence, item) for item in (first, *rest)}) == 1
        return first[1:] if is_shared and alike and before not in ("a", "an") else None
    if len(rest[0]) == 1 or "c" in shape or "r" in shape or is_shared:
        return None
    # In "passionate scientists and community members", all may be passionate.
    if len(rest) == 1 and shape[0] == "j" and _outranks(sentence, first, rest[0]):
        return None
    described = [item for item in rest if sentence.shape[item.start] == "j"]
    if shape[0] == "j" and len(first) > 2:
        # In "regular software updates and staff training", the adjective may describe both.
        is_own = described == rest and (min(map(len, rest)) > 2 or not spreads(sentence, first))
        return first if is_own else None
    return first if described == rest or not spreads(sentence, first) else None
