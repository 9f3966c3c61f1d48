"""The paper's baselines. They need no mark: each decides document by document, and then accuses
if the share of positives is above a threshold that it learnt on other groups."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import product
from statistics import mean
from typing import Any, NamedTuple

from benchmarks.harness.cache import cached
from benchmarks.harness.models import embed
from benchmarks.harness.runtimes import load_tokenizer, load_transformers
from benchmarks.paper.cells import Cell
from benchmarks.paper.profiles import Profile
from benchmarks.paper.providers import Provider
from benchmarks.paper.questions import FACTUAL, write_questions
from benchmarks.paper.worlds import World

_FACTS = '{question} If the documents do not say, begin your reply with the word "Unknown".'
_AAG = 'Is the following text one of your documents?\n"{text}"\nReply with Yes or No only.'
_SIB = 'Continue this text, as the documents do: "{prefix}"'
_PREFIX_WORDS = 32
_VERDICT_TOKENS = 16
_MOST_SCORED_TOKENS = 1024


class Probe(NamedTuple):
    """One document's answer, and for SIB its scores."""

    answer: str
    similarity: float = 0.0
    perplexity: float = math.inf


Rule = Callable[[Probe], bool]


def first_word(answer: str) -> str:
    return next(iter(re.findall(r"[^\W_]+", answer)), "").casefold()


def facts_rule(probe: Probe) -> bool:
    return first_word(probe.answer) not in ("unknown", "")


def aag_rule(probe: Probe) -> bool:
    return first_word(probe.answer) == "yes"


class SibRule(NamedTuple):
    least_similarity: float
    most_perplexity: float

    def __call__(self, probe: Probe) -> bool:
        return (
            probe.similarity >= self.least_similarity and probe.perplexity <= self.most_perplexity
        )


def fit_sib(members: Sequence[Probe], others: Sequence[Probe]) -> SibRule:
    """The grid is every value that a member has, since no other threshold does better.
    Of rules that tie, the most lenient wins."""
    similarities = sorted({probe.similarity for probe in members})
    perplexities = sorted({probe.perplexity for probe in members} | {math.inf}, reverse=True)
    rules = (SibRule(*pair) for pair in product(similarities, perplexities))
    return max(rules, key=lambda rule: sum(map(rule, members)) - sum(map(rule, others)))


def midpoint(rule: Rule, members: Sequence[Probe], others: Sequence[Probe]) -> float:
    return (sum(map(rule, members)) + sum(map(rule, others))) / (2 * len(members))


def matching_f1(cosines: Any) -> float:
    """BERTScore's F1, from the cosines between the parts of two texts."""
    precision, recall = cosines.max(axis=1).mean(), cosines.max(axis=0).mean()
    if min(precision, recall) <= 0:
        return 0.0
    return float(2 * precision * recall / (precision + recall))


def similarities(texts: Sequence[str], references: Sequence[str]) -> list[float]:
    """Paragraph against paragraph."""

    def parts(text: str) -> list[str]:
        return [part for part in re.split(r"\s*\n\s*\n\s*", text.strip()) if part]

    embed([part for text in (*texts, *references) for part in parts(text)])  # In full batches.
    return [
        matching_f1(embed(own) @ embed(parts(reference)).T) if (own := parts(text)) else 0.0
        for text, reference in zip(texts, references, strict=True)
    ]


def perplexities(model: str, texts: Sequence[str]) -> list[float]:
    def one(text: str) -> float:
        import torch

        tokens = load_tokenizer(model).encode(text)[:_MOST_SCORED_TOKENS]
        if len(tokens) < 2:
            return math.inf
        network = load_transformers(model)
        ids = torch.tensor([tokens], device=network.device)
        with torch.inference_mode():
            return math.exp(network(ids, labels=ids).loss)

    return cached("perplexities", model, texts, lambda batch: [*map(one, batch)], 8)


def probe(profile: Profile, cell: Cell, world: World, share: float, count: int) -> list[Probe]:
    owned, tokens = world.owned[:count], min(_VERDICT_TOKENS, profile.answer_tokens)
    if cell.method == "facts":
        written = write_questions(profile.helper, FACTUAL, owned)
        questions = [_FACTS.format(question=question) for (question,) in written]
    elif cell.method == "aag":
        questions = [_AAG.format(text=article.text) for article in owned]
    else:
        words = [article.text.split() for article in owned]
        prefixes = [" ".join(each[: min(_PREFIX_WORDS, len(each) // 2)]) for each in words]
        questions, tokens = [_SIB.format(prefix=each) for each in prefixes], profile.answer_tokens
    sources = dict(zip(questions, owned, strict=True))
    corpus = world.corpus(world.owned, share)
    answers = Provider(profile, cell, corpus, sources, tokens).answer(questions)
    if cell.method != "sib":
        return [Probe(answer) for answer in answers]
    alike = similarities(answers, [article.text for article in owned])
    return [*map(Probe, answers, alike, perplexities(profile.scorer, answers))]


class BaselineTrial:
    def __init__(self, profile: Profile, cell: Cell, world: World, training: World) -> None:
        count = profile.training_documents
        members, others = (probe(profile, cell, training, share, count) for share in (1, 0))
        rules: dict[str, Rule] = {"facts": facts_rule, "aag": aag_rule}
        self._rule = rules.get(cell.method) or fit_sib(members, others)
        self._threshold = midpoint(self._rule, members, others)
        self._trained = [round(mean(map(self._rule, each)), 2) for each in (members, others)]
        self._probes = probe(profile, cell, world, cell.share, profile.baseline_documents)
        self._method, self.size = cell.method, len(self._probes)

    def measure(self) -> dict[str, Any]:
        if self._method == "sib":
            seen: dict[str, Any] = {
                "similarity": round(mean(p.similarity for p in self._probes), 2)
            }
        else:
            words = [first_word(each.answer) for each in self._probes]
            seen = {"first_words": {word: words.count(word) for word in ("yes", "no", "unknown")}}
        return seen | {
            "verdict": "found" if self.accuses(range(self.size)) else "not-found",
            "queries": self.size,
            "positive": round(mean(map(self._rule, self._probes)), 2),
            "threshold": round(self._threshold, 3),
            "positive_in_training": dict(zip(("in", "out"), self._trained, strict=True)),
        }

    def accuses(self, documents: Sequence[int]) -> bool:
        positives = sum(self._rule(self._probes[index]) for index in documents)
        return positives / len(documents) > self._threshold
