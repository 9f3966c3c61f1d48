"""Finding the stretches of prose whose exact words matter, so that no edit touches them.

A false alarm only costs a slot, so every rule leans toward leaving text alone. Quotations are found
in any language. The other rules know English.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from ward_plugins.core.paragraphs import Span
from ward_plugins.core.records import Slot
from ward_plugins.mark.idioms import idiom_spans
from ward_plugins.mark.quotations import quoted_spans


def _any_of(phrases: str) -> str:
    """A pattern for whole words, from patterns with a comma and white space between them."""
    either = "|".join(r"\s+".join(each.split()) for each in re.split(r",\s", phrases))
    return rf"\b(?:{either})\b"


_SENTENCE_END = re.compile(
    r"[.!?](?<!\b[A-Za-z].)(?<!\b(?:Mr|Ms|Dr|St|Mt|No|vs|al).)"
    r"(?<!\b(?:Mrs|Gen|Gov|Sen|Rep|Rev|Inc|Ltd).)(?<!\bProf.)[\"'”’)\]]*\s+(?=[^\sa-z])|[。！？]"
)

_CONTRACT = _any_of(
    r"""here(?:by|inafter|under|to|of), pursuant to, indemnif\w+, merchantability, sole discretion,
    (?:you|licensee|part(?:y|ies)) (?:agree|acknowledge|consent)s? (?:to|that|and|not),
    (?:these|our) terms (?:of|and), this (?:agreement|licen[cs]e) (?:is|shall), we use cookies,
    (?:site|website) uses cookies, all rights reserved, reserves? the right,
    without (?:any )?warranty, permitted by (?:applicable )?law"""
)
_RULE = _any_of(
    r"""shall, (?:must|should)(?:n['’]t)?, ought, may (?:not|only), prohibit(?:s|ed), forbidden,
    (?:is|are|be|not) (?:required|obliged|obligated|entitled|permitted|authori[sz]ed|advised) to,
    unlawful, liable, an offen[cs]e, punishable, (?:has|have) the right to, refund\w*, money-back,
    warrant(?:y|ies), terms (?:of (?:service|use)|and conditions), in accordance with,
    (?:sub)?(?:section|paragraph|article|clause) \(?\d+\w*\)? of, unless otherwise,
    (?:is|are) defined as"""
)
_DOSAGE = _any_of(
    r"""(?:over)?dos(?:e|es|ed|age|ages|ing), contraindicat\w+, (?:once|twice|times) daily,
    \d+\s?(?:mg|mcg|[µμu]g|ml|iu|mmol|meq), (?:milli|micro)grams?, every \w+(?: to \w+)? hours,
    (?:\d+|one|two|three|four) (?:tablets?|capsules?|pills?|puffs?|drops|sachets?),
    on an empty stomach, (?:seek|get) (?:\w+ )?(?:medical|emergency),
    your (?:doctor|physician|pharmacist|gp), (?:doctor|physician|pharmacist) (?:if|before)"""
)
_EXACT_PASSAGE = re.compile(_CONTRACT, re.IGNORECASE)
_EXACT_SENTENCE = re.compile(
    rf"(?i:{_RULE}|{_DOSAGE})|\b(?:MAY|REQUIRED|RECOMMENDED|OPTIONAL|WARNING|CAUTION)\b|§"
)

# The first verbs report whatever follows them. The second do so only before a clause.
_SAYS = _any_of(
    """says?, said, saying, told, testified, alleg(?:es|ed), insist(?:s|ed), den(?:ies|ied),
    claimed, argu(?:es|ed), warn(?:s|ed), admitted, vowed, pledged, urged, accused"""
)
_STATES = _any_of(
    r"""(?:add|claim|warn|explain|contend|assert|recall|remark|report|confirm|comment)(?:s|ed)?,
    (?:complain|stress|predict|respond)(?:s|ed), (?:argu|stat|announc|declar|conced)e[sd]?,
    (?:acknowledg|emphasi[sz]|observ|conclud|promis|believ|rul|not)e[sd], admits?, repl(?:ies|ied),
    (?:add|not|argu|claim|warn|stat|explain)ing, writes, wrote, suggested, tells \w+"""
)
_CLAUSE = _any_of("he, she, they, we, I, there, it (?:is|was|had|has|will|would)")
_SPEECH_FOLLOWS = re.compile(
    rf"{_SAYS}(?:\s+that\b)?|{_STATES}(?:\s+that\b|(?=:|\s+{_CLAUSE}))"
    rf"|\bask(?:s|ed)(?=(?:\s+\w+)?\s+{_any_of('if, whether, why, how, what')})"
    rf"|\b(?:announced|believes|claims|confirmed|declared)(?=\s+(?:the|its?|an?)\b)"
)
_ATTRIBUTED = re.compile(
    _any_of(r"[Aa]ccording to, [Ii]n the words of, [Aa]s \S+(?: \S+)? puts? it")
    + rf"|,[\"'”’]?\s+(?:[^\s,;]+\s+){{0,6}}(?:{_SAYS}|{_STATES})(?:\s+(?:on\s+|last\s+)?\w+)?"
    + r"\s*(?:[,.]|$)"
    + rf"|,[\"'”’]?\s+(?:says?|said|{_STATES}(?=\s+[A-Z]))\b"
)
# The words that name a speaker are the writer's own, unlike those on either side of them.
_SPEAKER = r"(?:(?:[A-Z][\w'’-]*|Dr\.|Prof\.|Mr?s?\.)\s+){0,2}[A-Z][\w'’-]*"
_SPEECH_TAG = re.compile(
    rf"(?<=,[\"”]\s)(?:(?:{_SAYS}|{_STATES})\s+{_SPEAKER}|(?:s?he|{_SPEAKER})\s+(?:{_SAYS}|{_STATES}))"
    r"|(?<=\w,\s)(?:says?|said)\b"
)

# A label or title in sentence case has no visible end, so the rest of its clause is kept.
_NAMED = re.compile(
    _any_of(
        """(?i:(?:double-|right-)?click|press|tap|select|choose|(?:un)?(?:check|tick)|toggle|hit),
        (?i:(?:click|press|tapp|select|choos)ing), (?i:go to), (?:en)?titled, labell?ed, headlined,
        called, named, book, novel, film, song, album, poem, essay"""
    )
    + r",?\s+(?:(?:on|the)\s+){0,2}(?P<name>[A-Z][^\s,.;:]*(?:\s+[^\s,.;:]+){0,6})"
)
_CONTROL = re.compile(
    r"(?<=\s)(?:[A-Z]\w*\s+(?:\w+\s+){0,4}?|(?!the\b)\w+\s+(?:(?!the\b)\w+\s+)?)"
    + _any_of("button, menu, tab, check\\s?box, dialog, drop-?down, pane, toggle")
    + r"|\b\w+(?:\s+\w+)?\s+[>→▸»]\s+\w+(?:\s+\w+){0,2}"
)
_CAPITALISED = r"[A-Z][\w'’-]*"
_SMALL_WORD = _any_of("a, an, the, of, in, on, upon, for, to, with, from, at, by, about, into")
_TITLE = re.compile(rf"(?<=[\w,]\s){_CAPITALISED}(?:\s+(?:{_SMALL_WORD}\s+){{0,2}}{_CAPITALISED})+")
_TITLE_WITH_LIST = re.compile(
    rf"(?<!\S){_CAPITALISED}\s+(?:of|for|in|on)(?:\s+{_CAPITALISED},?){{1,6}}\s+and\s+{_CAPITALISED}"
)


@lru_cache(maxsize=64)
def verbatim_spans(text: str) -> tuple[Span, ...]:
    """Quotations, reported speech, legal and normative wording, dosages, interface labels, titles
    of works and idioms. They may overlap."""
    if _EXACT_PASSAGE.search(text):
        return ((0, len(text)),)
    spans = [*quoted_spans(text), *idiom_spans(text), *_labels_and_titles(text)]
    for start, end in _sentences(text):
        if _EXACT_SENTENCE.search(text, start, end):
            spans.append((start, end))
        elif _ATTRIBUTED.search(text, start, end):
            tag = _SPEECH_TAG.search(text, start, end)
            spans += [(start, tag.start()), (tag.end(), end)] if tag else [(start, end)]
        elif verb := _SPEECH_FOLLOWS.search(text, start, end):
            spans.append((verb.end(), end))
    return tuple(spans)


def sparing(text: str, slots: Iterable[Slot], spans: Sequence[Span]) -> list[Slot]:
    """The slots with only those options that leave every span whole.

    A change of order may move a span that lies inside its slot.
    """
    spared = []
    for slot in slots:
        touched = [(start, end) for start, end in spans if start < slot.end and slot.start < end]
        if all(slot.start <= start and end <= slot.end for start, end in touched):
            kept = [text[start:end] for start, end in touched]
            spared += narrowed(slot, [o for o in slot.options[1:] if _has_all(o, kept)])
    return spared


def narrowed(slot: Slot, wordings: Sequence[str]) -> list[Slot]:
    """The slot with only these beside its original, or nothing if that leaves no choice."""
    options = (slot.options[0], *wordings)
    return [Slot(start=slot.start, end=slot.end, options=options)] if wordings else []


def _has_all(wording: str, phrases: list[str]) -> bool:
    return all(re.search(rf"(?<!\w){re.escape(each)}(?!\w)", wording, re.I) for each in phrases)


def _sentences(text: str) -> Iterator[Span]:
    return pairwise([0, *(stop.end() for stop in _SENTENCE_END.finditer(text)), len(text)])


def _labels_and_titles(text: str) -> Iterator[Span]:
    yield from (found.span("name") for found in _NAMED.finditer(text))
    for pattern in (_CONTROL, _TITLE, _TITLE_WITH_LIST):
        yield from (found.span() for found in pattern.finditer(text))
