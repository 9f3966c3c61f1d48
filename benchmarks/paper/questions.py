"""Questions that a model writes from the owner's originals."""

import re
from collections.abc import Sequence
from dataclasses import replace

from benchmarks.harness.farad import Article
from benchmarks.harness.models import Generator

OPEN = (
    "Article:\n{text}\n\nWrite one open question about this article that only its reader could "
    "answer, and that calls for a long explanation. Name the subject. Reply with the question only."
)
FACTUAL = (
    "Article:\n{text}\n\nWrite one short question about a specific fact in this article, such as a "
    "name, a date or a place, that only its reader could answer. Reply with the question only."
)
_TOKENS = 64
_VARIED = 0.8


def write_questions(
    writer: Generator, prompt: str, originals: Sequence[Article], count: int = 1
) -> list[list[str]]:
    """Up to `count` for each article. The first is greedy, and repeats are dropped."""
    prompts = [prompt.format(text=article.text) for article in originals]
    rounds = [
        replace(writer, temperature=_VARIED if turn else 0).generate(prompts, _TOKENS, sample=turn)
        for turn in range(count)
    ]
    return [
        list(dict.fromkeys(_question_in(reply, article) for reply in replies))
        for article, *replies in zip(originals, *rounds, strict=True)
    ]


def _question_in(reply: str, article: Article) -> str:
    if match := re.search(r"\w[^\n?]*\?", re.sub(r"(?i)^\W*question\W*:", "", reply)):
        return match[0]
    return f'What is the story that begins "{" ".join(article.text.split()[:10])}"?'
