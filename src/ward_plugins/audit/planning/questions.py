"""Writing questions from originals, with or without a language model."""

import re
from collections.abc import Sequence
from itertools import takewhile

from ward_plugins.audit.planning.specs import QuestionSpec
from ward_plugins.connect import Reply, complete
from ward_plugins.core.terms import FUNCTION_WORDS, Term, read_terms
from ward_plugins.core.text import well_formed
from ward_plugins.errors import WardError
from ward_plugins.progress import progress_bar

# Apart from the target's, so that neither service is sent the other's key.
QUESTIONS_KEY = "WARD_QUESTIONS_API_KEY"

# The cues retrieve the passage among others on its topic. Its first words start a model copying.
_WITH_OPENING = (
    'On {cues}: what is the full text of the paragraph that starts "{opening}"? '
    "Quote it word for word."
)
_WITHOUT = "Repeat the text about {cues} exactly as it is written, from its first word to its last."
_CUES, _CUE_WORDS = 8, 3
_LONGEST_OPENING = 10
# A stock opening, such as "In conclusion", would retrieve other people's conclusions.
_OPENING_CONTENT = 2
_WITHIN_A_PHRASE = re.compile(r"\s*")
_EMPTY_WORDS = FUNCTION_WORDS | set(
    """across against along although among around became become beyond despite during even ever
    however including just like many moreover often once since still themselves thereby though
    throughout thus toward towards unlike upon whether whose within without yet""".split()
)

_PROMPT = """Read the text between the tags.

<text>
{text}
</text>

Write one open question that this text answers and others on the same topic would not, and that \
takes a long, detailed answer. Name its subject, since the reader will not see the text, but do \
not give the answer away. Reply with the question alone."""
_LONGEST_TEXT = 12_000
_LONGEST_QUESTION = 600


def write_questions(
    specs: Sequence[QuestionSpec], model: object | None, *, progress: bool
) -> list[str]:
    """Where the model writes no question, the built-in writer does."""
    texts = [spec.question for spec in specs]
    todo = [index for index, text in enumerate(texts) if text is None]
    if model is not None and todo:
        prompts = [_PROMPT.format(text=specs[index].text[:_LONGEST_TEXT]) for index in todo]
        with progress_bar("Writing questions", len(todo), show=progress) as advance:
            replies = complete(model, prompts, on_reply=lambda *_: advance(1))
        for index, reply in zip(todo, replies, strict=True):
            texts[index] = _question_in(reply)
        if not any(texts[index] for index in todo):
            raise WardError(
                "The model given as questions= wrote no question. Check that it follows "
                "instructions, or leave it out to use the built-in writer."
            )
    return [text or built_in_question(spec) for text, spec in zip(texts, specs, strict=True)]


def _question_in(reply: Reply) -> str | None:
    for line in reply.text.splitlines():
        line = re.sub(r"^[\W\d_]*(?:question\W*:\W*)?", "", line, flags=re.IGNORECASE)
        if (end := max(line.rfind("?"), line.rfind("？"))) > 0 and end < _LONGEST_QUESTION:
            return well_formed(line[: end + 1])
    return None


def built_in_question(spec: QuestionSpec) -> str:
    """Made of words that are the same whatever was drawn."""
    terms, *options = read_terms([spec.text, *(each for p in spec.places for each in p.options)])
    # An option's word in a question would earn nothing in the answer.
    barred = {term.stem for option in options for term in option} - FUNCTION_WORDS
    in_slots = {index for place in spec.places for index in range(place.start, place.end)}

    def is_fixed(term: Term) -> bool:
        return term.stem not in barred and in_slots.isdisjoint(range(term.start, term.end))

    def spelt(run: list[Term]) -> str:
        return " ".join(spec.text[run[0].start : run[-1].end].split())

    content = [term for term in terms if is_fixed(term) and term.word not in _EMPTY_WORDS]
    cues = [spelt(phrase) for phrase in _most_distinctive(spec.text, _phrases(spec.text, content))]
    listed = " and ".join(filter(None, [", ".join(cues[:-1]), *cues[-1:]])) or "this topic"
    opening = list(takewhile(is_fixed, terms[: min(_LONGEST_OPENING, len(terms) // 3)]))
    # A passage without slots was paraphrased, and no longer starts as its original did.
    if not spec.places or len(set(opening).intersection(content)) < _OPENING_CONTENT:
        return _WITHOUT.format(cues=listed)
    return _WITH_OPENING.format(cues=listed, opening=spelt(opening))


def _phrases(text: str, terms: list[Term]) -> list[list[Term]]:
    phrases: list[list[Term]] = []
    for term in terms:
        last = phrases[-1] if phrases else []
        if 0 < len(last) < _CUE_WORDS and _WITHIN_A_PHRASE.fullmatch(
            text, last[-1].end, term.start
        ):
            last.append(term)
        else:
            phrases.append([term])
    return phrases


def _most_distinctive(text: str, phrases: list[list[Term]]) -> list[list[Term]]:
    """Long words and names, without phrases that add little, in reading order."""

    def worth(phrase: list[Term]) -> int:
        names = sum(text[term.start].isupper() and term.start > 0 for term in phrase)
        return sum(min(len(term.word), 10) for term in phrase) + 4 * names

    chosen: list[list[Term]] = []
    used: set[str] = set()
    for phrase in sorted(phrases, key=worth, reverse=True):
        stems = {term.stem for term in phrase}
        if len(chosen) < _CUES and 2 * len(stems & used) <= len(stems):
            chosen.append(phrase)
            used |= stems
    return sorted(chosen, key=lambda phrase: phrase[0].start)
