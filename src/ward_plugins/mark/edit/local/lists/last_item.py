"""Whether a list of noun phrases ends where it seems to."""

import re
from collections.abc import Sequence

from ward_plugins.mark.edit.local.lists import vocabulary
from ward_plugins.mark.edit.local.lists.phrases import (
    FINITE,
    WITH_COMPLEMENT,
    is_abstract,
    is_closed,
    is_determined,
    is_loose,
    is_plural,
)
from ward_plugins.mark.edit.local.lists.sentences import (
    Item,
    Sentence,
)

# As in "tetanus, and the combined measles, mumps, and rubella vaccine".
_GOES_ON = re.compile(",j?[ns]+,?&j?[ns]+[,.?]")
_QUALITY = re.compile("(?:[lv]ity|ness|ism|ence|ency|ship|innovation)$")


def last_is_whole(sentence: Sentence, items: list[Item], *, shares_start: bool) -> bool:
    """False if its last noun may be shared, or if the next words may belong to it alone."""
    last = items[-1]
    opening = sentence.words[last.start]
    if sentence.shape[last.start] in "cr" or opening in vocabulary.words("quantities"):
        return False
    if sentence.shape[last[-1]] not in "nsN":
        return False
    if may_share_last_noun(sentence, items) or _may_open_with_verb(sentence, items):
        return False
    if _ends_clause_without_verb(sentence, items) and not is_abstract(sentence, last):
        return False
    if _GOES_ON.match(sentence.shape, last.stop):
        return False
    if sentence.shape[last.stop] in ",.":
        is_explained = re.match(r",[dnjN]|\.[^.]", sentence.shape[last.stop :])
        if sentence.shape[last[-1]] == "N" and is_explained:
            return False
        return is_closed(sentence, last.stop, abstract=is_abstract(sentence, last))
    alike = len({is_plural(sentence, item) for item in items}) == 1
    if sentence.words[last.stop] in vocabulary.words("breaks"):
        return True
    if FINITE.match(sentence.shape, last.stop):
        return alike or sentence.words[last.start - 1] == "and"
    has_complement = any(WITH_COMPLEMENT.fullmatch(sentence.shape_of(item)) for item in items)
    if is_determined(sentence, last) or has_complement:
        return False
    are_parallel = alike or (sentence.is_serial(items) and len(last) == 1)
    return _share_what_follows(sentence, items, are_parallel and shares_start, are_parallel)


def _ends_clause_without_verb(sentence: Sentence, items: list[Item]) -> bool:
    """Then a verb has been taken for a noun, as in "where art, trade, and community coexist"."""
    before, after = sentence.shape[: items[0].start], sentence.shape[items[-1].stop :]
    if after[0] == ",":
        return len(items[-1]) > 1 and re.search("[wu][^vzex?.,]*$", before) is not None
    return after[0] == "." and re.search(r"[\^wu][^vzex?.]*$", before) is not None


def _may_open_with_verb(sentence: Sentence, items: list[Item]) -> bool:
    """As in "to deepen civic pride and foster trust"."""
    verb = re.search("[vzg](?=[do]?j?$)", sentence.shape[: items[0].start])
    if verb is None or len(items[-1]) == 1:
        return False
    opening, ending = sentence.words[items[-1].start], {"v": "", "z": "s", "g": "ing"}
    is_aim = vocabulary.stem(opening) in vocabulary.stems("aims")
    return opening.endswith(ending[verb[0]]) and (is_aim or verb[0] == "g")


def may_share_last_noun(sentence: Sentence, items: Sequence[Item]) -> bool:
    """As in "water, energy and waste management"."""
    *earlier, last = items
    if len(last) == 1 or sentence.shape[last[-1]] == "N" or is_plural(sentence, earlier[-1]):
        return False
    is_general = vocabulary.stem(sentence.words[last[-1]]) in vocabulary.stems("shared_nouns")
    if is_determined(sentence, last):
        return is_general and len(last) > len(earlier[-1]) and sentence.shape[last[-2]] == "n"
    is_serial = len(earlier) > 1 and sentence.shape[max(item.start for item in items) - 2] == ","
    if is_serial and _stand_apart(sentence, earlier, last, is_general=is_general):
        return False
    is_compound = sentence.shape[last[-2]] != "j"
    if is_plural(sentence, last):
        stand_alone = all(len(item) > 1 or is_abstract(sentence, item) for item in earlier[-2:])
        is_open = len(earlier) == 1 or sentence.words[last[-1]].endswith("ies")
        return is_compound or is_open or not stand_alone
    lengths = [len(item) - (sentence.shape[item.start] in "do") for item in earlier]
    if len(last) <= max(lengths):
        return False
    is_bound = sentence.shape[earlier[0].start] in "do"
    is_quality = _QUALITY.search(sentence.words[earlier[-1][-1]])
    if is_general or (is_bound and not is_loose(sentence.words[last[-2]])):
        return True
    return is_compound and not is_quality


def _stand_apart(sentence: Sentence, earlier: list[Item], last: Item, *, is_general: bool) -> bool:
    """Whether the earlier items could not describe the last one's noun."""
    if any(sentence.words[item[-1]] in vocabulary.words("feelings") for item in earlier):
        return not (is_general and is_plural(sentence, last))
    are_described = all(sentence.shape[item.start] == "j" for item in (*earlier, last))
    has_plural = is_plural(sentence, earlier[0])
    if not is_general and (are_described or has_plural):
        return len(last) <= max(map(len, earlier)) + has_plural
    if sentence.shape[last.start] != "j" or not is_loose(sentence.words[last.start]):
        return False
    return not is_general or all(len(item) > 1 or is_abstract(sentence, item) for item in earlier)


def _share_what_follows(sentence: Sentence, items: list[Item], is_unit: bool, alike: bool) -> bool:
    """`is_unit` if one determiner binds the items together, and `alike` if they are of one form."""
    last = items[-1]
    letter, word = sentence.shape[last.stop], sentence.words[last.stop]
    if letter == "f":
        # "Quality of life" is one term, and "the forelimbs or arms of" explains a word.
        is_term = re.match("fn[^ns]", sentence.shape[last.stop :])
        is_bound = is_term or sentence.words[last[-1]] in vocabulary.words("bound_by_of")
        is_alias = sentence.words[last.start - 1] == "or"
        return is_unit and len(last) <= len(items[-2]) and not (is_bound or is_alias)
    # Qualities in a row, such as "culture, history, and kinship", are described together.
    are_qualities = sentence.is_serial(items) and not any(
        is_plural(sentence, item) for item in items[:-1]
    )
    if letter == "w" and len({is_plural(sentence, item) for item in items}) > 1:
        return False  # The verb after "that" may agree with the last alone.
    if are_qualities and (letter in "bg" or word == "that") and len(last) <= len(items[-2]):
        return True
    if letter in "bg" and sentence.shape[items[0].start] == "o":
        return False  # As in "control over their actions and fires lit by children".
    if letter == "g":
        return is_unit and len(last) <= len(items[-2])
    if letter in "wb" or re.match("rb", sentence.shape[last.stop :]):
        is_relative = word not in ("where", "when", "whose")
        is_pair = sentence.shape[items[0].start - 1] != "," and len(items) == 2
        is_joint = is_pair and is_plural(sentence, last) and sentence.words[last.start - 1] == "and"
        return is_relative and (is_unit or (alike and is_joint))
    heads = {vocabulary.stem(sentence.words[item[-1]]) for item in items}
    if word in vocabulary.words("of_place"):
        return not heads & vocabulary.stems("taking_in")
    if letter == "t" and not is_plural(sentence, last) and not is_abstract(sentence, last):
        return False  # As in "maps, charts, and software to draw them".
    if word in vocabulary.words("of_purpose"):
        is_parallel = len(last) == 1 or sentence.shape_of(items[-2]).endswith(
            sentence.shape_of(last)
        )
        if sentence.is_serial(items):
            heads = {vocabulary.stem(sentence.words[last[-1]])}
        return alike and is_parallel and not heads & vocabulary.stems("taking_to")
    return letter == "u" and word != "that"
