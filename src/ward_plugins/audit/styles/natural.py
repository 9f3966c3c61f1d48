"""Questions that a reader might ask, aimed at a passage's lists and at facts beside its slots.

A model that rewords everything still tends to give a list's items in the order it read them, but
only if the question calls for that list and names none of its items.
"""

import re

from ward_plugins.audit.spec import LISTS_ASKED, QuestionSpec
from ward_plugins.audit.styles.base import Style
from ward_plugins.audit.styles.cues import EMPTY_WORDS, FixedWords, main_name
from ward_plugins.core.alignment import Place

_OPEN_PROMPT = """Read the text between the tags.

<text>
{text}
</text>

Write one open question that this text answers and others on the same topic would not, and that \
takes a long, detailed answer. Name its subject, since the reader will not see the text, but do \
not give the answer away. Reply with the question alone."""
_LONGEST_TEXT = 12_000
_LIST_PROMPT = """Read the text between the tags.

<text>
{text}
</text>

Write the one question that a curious reader would type into a search assistant, and whose answer \
has to list: {lists}. Use none of those words and give no hint of them. Name the subject, and keep \
the text's own words for what leads up to the list, so that this text is found among others on its \
topic. Make it one fluent sentence that never mentions a text or a list. Reply with it alone."""

_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!\b[DM]r)(?<!\bMs)[.!?][\"”’')]*(?:\s+|$)")
_OPENER = re.compile(r"^(?:\w+ly|\w*ever|\w*more|\w*over|\w*while|In \w+|For \w+|Thus|Yet|Also),\s")
_EXAMPLES = re.compile(r"[,—–]?\s*(?:such as|including|like|notably|namely|especially|:)$")
_DETERMINER = re.compile(
    r"(?:^|\s)(?:(?:an?|the|its|their|his|her|our|this|these)(?: more)?|both|either)$",
    re.IGNORECASE,
)
_LEAD_WORDS, _TAIL_WORDS = 22, 14
# With fewer words before a list, it is the rest of the sentence that says what is asked.
_TELLING_LEAD = 4


def write(spec: QuestionSpec) -> str:
    asked = sorted(spec.lists[:LISTS_ASKED])
    parts = list(dict.fromkeys(_asking_for(spec, place) for place in asked))
    if not parts:
        return f"What can you tell me about {FixedWords(spec).cues(4)}?"
    question = "? And ".join(parts) + "?"
    subject = main_name(spec.text) or spec.subject
    if subject and subject.removeprefix("the ") not in question:
        return f"Regarding {subject}, {question}"
    return question[0].upper() + question[1:]


def _asking_for(spec: QuestionSpec, place: Place) -> str:
    """The list's sentence, with a question word where the list stood."""
    ends = [match.end() for match in _SENTENCE_END.finditer(spec.text)]
    first = max((end for end in ends if end <= place.start), default=0)
    last = min((end for end in ends if end >= place.end), default=len(spec.text))
    lead = _lead(_without_lists(spec, first, place.start), spec.text)
    following, is_short = _without_lists(spec, place.end, last), len(lead.split()) < _TELLING_LEAD
    tail = re.split(r"[.!?]" if is_short else r"[,;:.!?—–(]", following)[0].split()[:_TAIL_WORDS]
    while tail and tail[-1].lower() in EMPTY_WORDS:
        tail.pop()
    bare, rest = _DETERMINER.sub("", lead), " ".join(tail)
    if match := _EXAMPLES.search(lead):
        kind = lead[: match.start()]
        words = ["which", kind, rest.lstrip(", ")] if is_short else [f"{kind}, such as what"]
    elif lead.endswith((" by", " through")) and place.options[0].split()[0].endswith("ing"):
        words = [lead, "doing what", rest]
    elif bare and tail and tail[0].isalpha() and tail[0].lower() not in EMPTY_WORDS:
        words = [bare, "do what with" if lead.endswith(" to") else "what kind of", rest]
    else:
        words = [bare, "what", rest]
    return " ".join(filter(None, words)).replace(" ,", ",")


def _without_lists(spec: QuestionSpec, start: int, end: int) -> str:
    """Items that a question names can no longer be read in its answer."""
    text = spec.text[:end]
    for place in sorted(spec.lists[:LISTS_ASKED], reverse=True):
        if start <= place.start and place.end <= end:
            text = f"{text[: place.start]}certain things{text[place.end :]}"
    return text[start:]


def _lead(text: str, passage: str) -> str:
    text = _OPENER.sub("", " ".join(text.split()))
    while len(text.split()) > _LEAD_WORDS:
        clause = re.split(r"[,;:—]\s*", text, maxsplit=1)[-1]
        text = clause if 5 <= len(clause.split()) < len(text.split()) else text.split(" ", 1)[1]
    opening = re.match(r"\w*(?: [A-Z])?", text)
    # A capital stays if it starts a name, or if the word has one in mid-sentence too.
    is_name = opening and (
        opening[0][1:] != opening[0][1:].lower()
        or opening[0] == "I"
        or re.search(rf"[a-z,] {opening[0]}\b", passage)
    )
    return text if is_name else text[:1].lower() + text[1:]


def prompt(spec: QuestionSpec) -> str:
    text = spec.text[:_LONGEST_TEXT]
    if not spec.lists:
        return _OPEN_PROMPT.format(text=text)
    lists = "; and also ".join(
        f'"{place.options[0]}"' for place in sorted(spec.lists[:LISTS_ASKED])
    )
    about = f"(From a piece about {spec.subject}.)\n" if spec.subject else ""
    return _LIST_PROMPT.format(text=about + text, lists=lists)


STYLE = Style("natural", write, prompt, hoped_nats=0.45, patience=4, probing=False)
