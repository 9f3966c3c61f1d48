"""What marking does to the text, and to a provider's answers from it."""

import random
import re
from collections.abc import Sequence
from statistics import mean
from typing import Any

from benchmarks.harness.farad import Article
from benchmarks.harness.models import Generator
from benchmarks.paper.baselines import similarities
from benchmarks.paper.cells import Cell
from benchmarks.paper.marks import mark
from benchmarks.paper.profiles import Profile
from benchmarks.paper.providers import Provider, copied_share
from benchmarks.paper.questions import OPEN, write_questions
from benchmarks.paper.worlds import World

_SCALE = "Reply with one whole number from 1 (very poor) to 10 (excellent)."
_TEXT = "Text:\n{text}\n\nHow clear, coherent and well written is this text? " + _SCALE
_ANSWER = "Question: {question}\nAnswer: {text}\n\nHow helpful and clear is the answer? " + _SCALE
_NAME = re.compile(r"(?<=[a-z,;] )[A-Z]\w+|\d[\d,.]*\d|\d")


def rating(reply: str) -> int | None:
    match = re.search(r"\d+", reply)
    return int(match[0]) if match and 1 <= int(match[0]) <= 10 else None


def names_kept(originals: Sequence[str], texts: Sequence[str]) -> float | None:
    """The share of numbers, and of capitalised words inside sentences, that survive."""
    kept = [
        name in text
        for original, text in zip(originals, texts, strict=True)
        for name in set(_NAME.findall(original))
    ]
    return round(mean(kept), 2) if kept else None


def text_quality(profile: Profile, world: World, methods: Sequence[str]) -> dict[str, Any]:
    """Two controls show what the measures can see: shuffled words, and another author's article."""
    originals = [article.text for article in world.owned]
    versions = {"original": world.owned}
    versions |= {name: mark(profile, Cell(name), world.owned, 0).articles for name in methods}
    texts = {name: [article.text for article in each] for name, each in versions.items()}
    texts["shuffled"] = [_shuffled(text) for text in originals]
    texts["other author"] = [article.text for article in world.stand_ins]
    result = {}
    for name, own in texts.items():
        pairs = list(zip(own, originals, strict=True))
        result[name] = {
            "changed": sum(new != old for new, old in pairs),
            "length": round(len(" ".join(own).split()) / len(" ".join(originals).split()), 2),
            "copied": round(mean(copied_share(new, [old]) for new, old in pairs), 2),
            "names_kept": names_kept(originals, own),
            "similarity": round(mean(similarities(own, originals)), 3),
        }
        if name != "other author":
            prompts = [_TEXT.format(text=text) for text in own[: profile.judged]]
            result[name]["judge"] = _judged(profile.judge, prompts)
        if name in versions:
            result[name]["judge_of_answers"] = _answers(profile, world, versions[name])
    return result


def _answers(profile: Profile, world: World, published: Sequence[Article]) -> dict[str, Any]:
    asked = world.owned[: profile.judged]
    questions = [question for (question,) in write_questions(profile.helper, OPEN, asked)]
    sources = dict(zip(questions, asked, strict=True))
    answers = Provider(profile, Cell("ward"), world.corpus(published, 1), sources).answer(questions)
    pairs = zip(questions, answers, strict=True)
    return _judged(profile.judge, [_ANSWER.format(question=q, text=text) for q, text in pairs])


def _judged(judge: Generator, prompts: Sequence[str]) -> dict[str, Any]:
    ratings = [each for each in map(rating, judge.generate(prompts, 12)) if each]
    average = round(mean(ratings), 1) if ratings else None
    return {"mean": average, "rated": len(ratings), "asked": len(prompts)}


def _shuffled(text: str) -> str:
    words = text.split()
    return " ".join(random.Random(0).sample(words, len(words)))
