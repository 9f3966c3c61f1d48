"""Writing questions from originals, with or without a language model."""

import re
from collections.abc import Sequence

from ward_plugins.audit.aims import Aim
from ward_plugins.connect import Reply, complete
from ward_plugins.core.terms import FUNCTION_WORDS, Term, read_terms
from ward_plugins.errors import WardError
from ward_plugins.progress import progress_bar

_TEMPLATE = "What exactly does the passage about {cues} say? Quote it in full, word for word."
_CUES = 4
_CUE_WORDS = 3
_WITHIN_A_PHRASE = re.compile(r"\s*")

_PROMPT = """Read the text between the tags.

<text>
{text}
</text>

Write one open question that this text answers and others on the same topic would not, and that \
takes a long, detailed answer. Name its subject, since the reader will not see the text, but do \
not give the answer away. Reply with the question alone."""
_LONGEST_TEXT = 12_000
_LONGEST_QUESTION = 600


def write_questions(aims: Sequence[Aim], model: object | None, *, progress: bool) -> list[str]:
    """Where the model writes no question, the built-in writer does."""
    texts = [aim.question for aim in aims]
    todo = [index for index, text in enumerate(texts) if text is None]
    if model is not None and todo:
        prompts = [_PROMPT.format(text=aims[index].text[:_LONGEST_TEXT]) for index in todo]
        with progress_bar("Writing questions", len(todo), show=progress) as advance:
            replies = complete(model, prompts, on_reply=lambda *_: advance(1))
        for index, reply in zip(todo, replies, strict=True):
            texts[index] = _question_in(reply)
        if not any(texts[index] for index in todo):
            raise WardError(
                "The model given as questions= wrote no question. Check that it follows "
                "instructions, or leave it out to use the built-in writer."
            )
    return [text or built_in_question(aim) for text, aim in zip(texts, aims, strict=True)]


def _question_in(reply: Reply) -> str | None:
    for line in reply.text.splitlines():
        line = re.sub(r"^[\W\d_]*(?:question\W*:\W*)?", "", line, flags=re.IGNORECASE)
        if (end := max(line.rfind("?"), line.rfind("？"))) > 0 and end < _LONGEST_QUESTION:
            return line[: end + 1].encode(errors="replace").decode()
    return None


def built_in_question(aim: Aim) -> str:
    cues = _cues(aim, _CUES)
    listed = " and ".join(filter(None, [", ".join(cues[:-1]), *cues[-1:]]))
    return _TEMPLATE.format(cues=listed or "this")


def _cues(aim: Aim, wanted: int) -> list[str]:
    """The most distinctive phrases that are the same whatever was drawn, in reading order."""
    phrases = {
        " ".join(term.stem for term in phrase): phrase for phrase in reversed(_phrases(aim))
    }.values()

    def distinctiveness(phrase: list[Term]) -> float:
        names = sum(aim.text[term.start].isupper() and term.start > 0 for term in phrase)
        return sum(min(len(term.word), 10) for term in phrase) + 4 * names

    best = sorted(phrases, key=distinctiveness, reverse=True)[:wanted]
    best.sort(key=lambda phrase: phrase[0].start)
    return [" ".join(aim.text[phrase[0].start : phrase[-1].end].split()) for phrase in best]


def _phrases(aim: Aim) -> list[list[Term]]:
    """Runs of content words. An option's word in a question would earn nothing in the answer."""
    terms, *options = read_terms([aim.text, *(each for p in aim.places for each in p.options)])
    barred = FUNCTION_WORDS | {term.stem for option in options for term in option}
    phrases: list[list[Term]] = []
    for term in terms:
        if term.stem in barred or any(
            p.start < term.end and term.start < p.end for p in aim.places
        ):
            continue
        last = phrases[-1] if phrases else []
        joined = last and _WITHIN_A_PHRASE.fullmatch(aim.text, last[-1].end, term.start)
        if joined and len(last) < _CUE_WORDS:
            last.append(term)
        else:
            phrases.append([term])
    return phrases
