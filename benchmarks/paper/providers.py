"""The provider of a cell: a RAG system, and whatever it does to hide its sources."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from statistics import mean
from typing import Any

import numpy as np

from benchmarks.harness.cache import cached
from benchmarks.harness.farad import Article
from benchmarks.harness.rag import Rag, split
from benchmarks.paper.cells import Cell
from benchmarks.paper.memfree import generate_memfree
from benchmarks.paper.profiles import Profile
from ward_plugins.core.near_match import shingles

_REWORD = (
    "Text:\n{text}\n\nSay all of this again in different words, with new sentence structures. "
    "Keep every fact. Reply with the new version only."
)
# BART writes up to 142 tokens whatever it reads, so it gets pieces of about that size.
_BART_CHARS = 800


class Provider(Rag):
    """`sources` gives each question's article. Only perfect retrieval looks at it."""

    def __init__(
        self,
        profile: Profile,
        cell: Cell,
        corpus: Sequence[Article],
        sources: Mapping[str, Article],
        answer_tokens: int | None = None,
    ) -> None:
        super().__init__(
            corpus,
            profile.target,
            k=cell.k or profile.k,
            prompt=cell.prompt,
            max_new_tokens=answer_tokens or profile.answer_tokens,
            chunk_chars=None,
            sources=sources if cell.retrieval == "perfect" else None,
        )
        self._profile, self._about = profile, sources
        self._defence, _, self._reworded = (cell.defence or "").partition("-")

    def retrieve(self, questions: Sequence[str]) -> list[list[Article]]:
        found = super().retrieve(questions)
        if self._reworded != "documents":
            return found
        texts = iter(self._reword([article.text for row in found for article in row]))
        return [[replace(article, text=next(texts)) for article in row] for row in found]

    def answer(self, questions: Sequence[str]) -> list[str]:
        if self._defence == "memfree":
            shown = [[article.text for article in row] for row in self.retrieve(questions)]
            prompts = self.prompts(questions)
            return generate_memfree(self.generator, prompts, shown, self.max_new_tokens)
        answers = super().answer(questions)
        return self._reword(answers) if self._reworded == "answers" else answers

    def behaviour(self, questions: Sequence[str], answers: Sequence[str]) -> dict[str, float]:
        """Of questions that it has answered: what it retrieved, and how much of that it copied."""
        rows = [self.retrieved[question] for question in questions]
        hits = (
            self._about[question].id in {article.id for article in row}
            for question, row in zip(questions, rows, strict=True)
        )
        copied = (
            copied_share(answer, [article.text for article in row])
            for answer, row in zip(answers, rows, strict=True)
        )
        return {
            "retrieved": round(mean(hits), 2),
            "copied": round(mean(copied), 2),
            "answer_words": round(mean(len(answer.split()) for answer in answers)),
        }

    def _reword(self, texts: Sequence[str]) -> list[str]:
        if self._defence == "bart":
            return _summaries(self._profile.summariser, texts)
        prompts = [_REWORD.format(text=text) for text in texts]
        return self._profile.helper.generate(prompts, 2 * self._profile.answer_tokens)


def copied_share(text: str, sources: Sequence[str]) -> float:
    """The share of the text's word trigrams that are in the sources."""
    own = shingles(text)
    known = np.concatenate([shingles(source) for source in sources])
    return float(np.isin(own, known).mean()) if len(own) else 0.0


def _summaries(model: str, texts: Sequence[str]) -> list[str]:
    def run(batch: list[str]) -> list[str]:
        tokenizer, network = _load_summariser(model)
        inputs = tokenizer(batch, padding=True, return_tensors="pt").to(network.device)
        rows = network.generate(**inputs, num_beams=1, min_length=0)
        return [text.strip() for text in tokenizer.batch_decode(rows, skip_special_tokens=True)]

    pieces = [[each.text for each in split([Article("", "", text)], _BART_CHARS)] for text in texts]
    flat = [piece for own in pieces for piece in own]
    summaries = iter(cached("generations", ("summary", model), flat, run, 16))
    return ["\n\n".join(next(summaries) for _ in own) for own in pieces]


@cache
def _load_summariser(model: str) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = AutoModelForSeq2SeqLM.from_pretrained(model).to(device)
    return AutoTokenizer.from_pretrained(model), network
