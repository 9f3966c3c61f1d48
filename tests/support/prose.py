"""Made-up prose and a proposer for it, so that marking can be tested without a model."""

import random
import re
from dataclasses import dataclass, field

from ward_plugins.core.records import Slot
from ward_plugins.mark.base import Proposer

SYNONYMS = [
    ("big", "large", "sizable"),
    ("quickly", "rapidly", "swiftly"),
    ("starts", "begins", "gets going"),
    ("crucial", "vital", "essential"),
]
_OPTIONS = {word: group for group in SYNONYMS for word in group}
_SYLLABLES = "ba do ki lu me na po ri su ta ve zo".split()


def paragraph(seed, words=60):
    """A paragraph unlike any other, with a slot at every sixth word."""
    rng = random.Random(seed)
    text = " ".join(
        rng.choice(SYNONYMS)[0] if i % 6 == 3 else "".join(rng.choices(_SYLLABLES, k=3))
        for i in range(words)
    )
    return text.capitalize() + "."


def article(seed, paragraphs=8):
    return "\n\n".join(paragraph(f"{seed}/{i}") for i in range(paragraphs)) + "\n"


@dataclass
class SynonymProposer(Proposer):
    seen: list = field(default_factory=list, repr=False)

    def propose(self, passages):
        for text in passages:
            self.seen.append(text)
            yield [
                Slot(
                    start=word.start(),
                    end=word.end(),
                    options=tuple(dict.fromkeys([word[0], *_OPTIONS[word[0]]])),
                )
                for word in re.finditer(rf"\b({'|'.join(_OPTIONS)})\b", text)
            ]


class BrokenProposer(Proposer):
    def propose(self, passages):
        raise AssertionError(f"asked for options for {passages}")
