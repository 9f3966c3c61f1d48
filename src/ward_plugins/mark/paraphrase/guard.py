"""Rules that a rewrite must keep. Doubt means rejection, which costs a retry and no more."""

import re
from collections import Counter
from collections.abc import Callable

from ward_plugins.core.hashing import sliding_fingerprints
from ward_plugins.core.words import split_words
from ward_plugins.mark.quotations import quoted_spans

_SHORTEST, _LONGEST = 0.7, 1.45

_WORD = re.compile(r"[^\W\d_]+")
_SENTENCE_BREAK = re.compile(
    r"(?<!\b[A-Z])(?<!\b(?:Dr|Mr|Ms|St|Mt|vs))(?<!\bMrs)(?<!\bProf)(?<!\be\.g)(?<!\bi\.e)"
    r"([.!?…][\"')]*)\s+(?![a-z])|([。！？])|\n"
)
_FIGURE = re.compile(r"(?:(?<![\w%])-)?[$€£¥₹]?\d+(?:[.,:/]\d+)*")
_SMALL_NUMBERS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
).split()
# "One" is left out because it is mostly a pronoun.
_NUMBER_WORDS = {word: str(value) for value, word in enumerate(_SMALL_NUMBERS) if value != 1} | {
    word + ending: word
    for word in (
        "thirty forty fifty sixty seventy eighty ninety hundred thousand million billion "
        "trillion dozen half quarter third twice percent"
    ).split()
    for ending in ("", "s")
}
# Entailment models miss "in May" becoming "after May", and "40" becoming "over 40".
_BOUNDS = {
    "above": "over|above|more than|at least|exceeding|upwards of",
    "below": "under|below|less than|fewer than|at most|up to",
    "roughly": "about|around|roughly|approximately|nearly|almost|some",
    "after": "after|since|following",
    "before": "before|until|till|prior to",
}
_MONTHS = "January|February|March|April|May|June|July|August|September|October|November|December"
_BOUND = re.compile(
    rf"\b(?i:{'|'.join(f'(?P<{kind}>{words})' for kind, words in _BOUNDS.items())}) "
    rf"(?=[$€£¥₹]?\d|(?:{_MONTHS}|{'|'.join(_NUMBER_WORDS)})\b)"
)
# These mostly open sentences, so to a vocabulary they look like names.
_OPENERS = frozenset(
    "additionally consequently conversely finally firstly fortunately furthermore however "
    "interestingly lastly likewise meanwhile moreover nevertheless nonetheless notably secondly "
    "similarly thus ultimately unfortunately".split()
)
_NEGATION = re.compile(
    r"\b(?:not(?! (?:only|just|merely)\b)|no|never|none|nothing|nobody|nowhere|neither|cannot"
    r"|without|unless|hardly|scarcely)\b|n't\b",
    re.IGNORECASE,
)
_CHATTER = re.compile(
    r"^(?:sure|certainly|of course|okay|here(?:'s| is| are))\b|\bas an ai\b|\bi'm sorry\b"
    r"|\b(?:rewrit|rewrot|reword|rephras|paraphras)|\b(?:original|revised) (?:text|version)\b"
    r"|\blet me know\b|\bnote:",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"[*_#`<>\[\]{}|\\\ufffd]|://")
_ENDING = re.compile(r"[.!?…:。！？][\"')»」]*\Z")
_PLAIN = str.maketrans("“”„‘’−", '"""\'\'-')


def broken_rule(original: str, rewrite: str, is_ordinary: Callable[[str], bool]) -> str | None:
    """The first rule that `rewrite` breaks, if any.

    `is_ordinary` says whether a word that starts a sentence has its capital for that reason only.
    """
    old, new = original.translate(_PLAIN).strip(), rewrite.translate(_PLAIN).strip()
    if _found(_CHATTER, new) - _found(_CHATTER, old) or ("\n" in new and "\n" not in old):
        return "preamble or comment"
    if _repeats(new) > _repeats(old) + 3:
        return "loop"
    if _ENDING.search(old) and not _ENDING.search(new):
        return "cut off"
    if not _SHORTEST <= len(new) / len(old) <= _LONGEST:
        return "length"
    if _found(_MARKUP, new) != _found(_MARKUP, old):
        return "markup"
    if _numbers(new) != _numbers(old):
        return "numbers"
    if _quotations(new) != _quotations(old):
        return "quotations"
    if _names(old, is_ordinary) - _words(new) or _names(new, is_ordinary) - _words(old):
        return "names"
    if len(_NEGATION.findall(new)) != len(_NEGATION.findall(old)):
        return "negation"
    return None


def sentences(text: str) -> list[str]:
    ends = [found.end() for found in _SENTENCE_BREAK.finditer(text.translate(_PLAIN))]
    pieces = (text[start:end].strip() for start, end in zip([0, *ends], [*ends, None], strict=True))
    return [piece for piece in pieces if piece]


def _found(pattern: re.Pattern[str], text: str) -> Counter[str]:
    return Counter(found.casefold() for found in pattern.findall(text))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _repeats(text: str) -> int:
    runs = sliding_fingerprints(split_words([text]).ids, 3).tolist()
    return len(runs) - len(set(runs))


def _numbers(text: str) -> Counter[str]:
    spelt = re.sub(r"%|\bper cent\b", " percent", text.casefold())
    words = [_NUMBER_WORDS[word] for word in _WORD.findall(spelt) if word in _NUMBER_WORDS]
    bounds = [str(bound.lastgroup) for bound in _BOUND.finditer(text)]
    return Counter([*_FIGURE.findall(text), *words, *bounds])


def _quotations(text: str) -> Counter[str]:
    # The comma or full stop inside a closing mark belongs to the sentence around it.
    return Counter(text[start:end].strip("\"' ,.") for start, end in quoted_spans(text))


def _names(text: str, is_ordinary: Callable[[str], bool]) -> set[str]:
    names = set()
    for sentence in sentences(text):
        for position, word in enumerate(_WORD.findall(sentence)):
            opens = position == 0 and word.istitle()
            if opens and (word.lower() in _OPENERS or is_ordinary(word)):
                continue
            if word != word.lower():
                names.add(word.casefold())
    return names
