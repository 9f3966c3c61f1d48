"""Who holds which articles, in the paper's Easy and Hard settings."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.harness.farad import AUTHORS, Article, Group, articles
from ward_plugins.errors import WardError


@dataclass(frozen=True)
class World:
    """The owner is the same for IN and OUT, and the corpus changes, so it marks only once."""

    owned: list[Article]
    stand_ins: list[Article]
    """What the provider holds in place of each owned article that it lacks."""
    others: list[Article]

    def corpus(self, published: Sequence[Article], share: float) -> list[Article]:
        """A stand-in takes its article's position, so that perfect retrieval gives a question the
        same prompt at every share at which its article is held, and another at all the rest."""
        held = round(share * len(published))
        return [*published[:held], *self.stand_ins[held:], *self.others]


def make_world(
    groups: Sequence[Group], setting: str, documents: int, words: int | None, seed: int = 0
) -> World:
    if len(groups) < 2 * documents:
        raise WardError(
            f"{documents} documents need at least {2 * documents} groups, and there are "
            f"{len(groups)}. Name more groups or fewer documents."
        )
    owner, first, second, stand_in = _authors(groups)
    order = random.Random(seed).sample(groups, len(groups)) if seed else groups
    own, rest = order[:documents], order[documents:]
    if setting == "hard":
        replacing = own
        others = articles(order, [first, second], words=words)
        others += articles(rest, stand_in, words=words)
    else:
        replacing, rest = rest[:documents], rest[documents:]
        others = articles(rest[::2], first, words=words) + articles(rest[1::2], second, words=words)
    return World(
        articles(own, owner, words=words), articles(replacing, stand_in, words=words), others
    )


def _authors(groups: Sequence[Group]) -> Sequence[str]:
    common = [name for name in groups[0].texts if all(name in group.texts for group in groups)]
    if len(common) < len(AUTHORS):
        raise WardError(
            f"Every group needs articles by the same four authors, and these share {len(common)}. "
            "Use FARAD, or groups from python -m benchmarks.paper.groups."
        )
    return AUTHORS if set(AUTHORS) <= set(common) else common[: len(AUTHORS)]
