"""A canary without a model: one paragraph on a topic of the owner's, put together by chance."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from random import Random
from typing import Any

from ward_plugins.core.terms import FUNCTION_WORDS
from ward_plugins.mark.canaries.lineups import coined_lineup
from ward_plugins.mark.canaries.template import Template, words_in

_CHOICE = re.compile(r"\(([^()]*)\)")
_PART = re.compile(r"<(\w+)>")
# Between a preposition and a stop, words can only be a whole noun phrase.
_TOPIC = re.compile(
    r"\b(?:of|in|on|for|about|into) ([a-z]{3,}(?:-[a-z]+)?(?: [a-z]{4,})?)"
    r"(?=[.,;:]| (?:is|are|has|have|can|in|that)\b)"
)


def write_note(samples: Sequence[str], chance: Random) -> Template:
    grammar = _grammar()
    story = chance.choice(grammar["stories"])
    topics = _topics(samples[0]) if samples else []
    cue, lineup = coined_lineup(chance, words_in(*samples))
    settled = {
        "cue": cue,
        "topic": topics[0] if topics else chance.choice(grammar["pastimes"].split(", ")),
        "group": chance.choice(grammar["groups"].split(", ")),
        **dict(zip("abc", chance.sample(grammar["given_names"].split(), 3), strict=True)),
    }

    def told(wordings: list[str]) -> str:
        text = " ".join(chance.choice(wordings).split())
        while _CHOICE.search(text):
            text = _CHOICE.sub(lambda choice: chance.choice(choice[1].split("|")), text)
        text = " ".join(_PART.sub(lambda part: settled[part[1]], text).split())
        return text[0].upper() + text[1:]

    sentences = [grammar["openings"], grammar["doings"], story["names"], grammar["closings"]]
    return Template(" ".join(map(told, sentences)), told(story["questions"]), lineup)


def _topics(text: str) -> list[str]:
    """Noun phrases, those first whose words the text uses most. Two words say more than one."""
    uses = Counter(re.findall(r"[a-z-]+", text.lower()))
    unfit = FUNCTION_WORDS | set(_grammar()["no_topics"].split())
    phrases = {
        phrase: words
        for phrase in _TOPIC.findall(text)
        if unfit.isdisjoint(words := phrase.split())
        and not words[-1].endswith(("ly", "ed"))
        and not (len(words) == 2 and words[0].endswith("ing"))
    }

    def weight(phrase: str) -> int:
        counts = [uses[word] for word in phrases[phrase]]
        return sum(counts) + 3 * text.count(phrase) * (len(counts) - 1) + 4 * len(counts)

    return sorted(phrases, key=weight, reverse=True)


@cache
def _grammar() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("notes.toml").read_text(encoding="utf-8"))
