"""Edits to marked text: blind ones to its words, and the worst ones to its tokens."""

import random
from collections.abc import Iterator, Sequence

import numpy as np
from tokenizers import Tokenizer, models, pre_tokenizers

from ward_plugins import Detection, Scheme
from ward_plugins.core.colours import Palette
from ward_plugins.core.detection import detect_text
from ward_plugins.core.windows import WindowReader, token_contexts

_CANDIDATES = 256


def delete(words: list[str], share: float, rng: random.Random, spare: Sequence[str]) -> list[str]:
    chosen = set(_positions(words, share, rng))
    return [word for at, word in enumerate(words) if at not in chosen]


def swap(words: list[str], share: float, rng: random.Random, spare: Sequence[str]) -> list[str]:
    """The chosen words trade places in pairs."""
    chosen, edited = _positions(words, share, rng), list(words)
    for one, other in zip(chosen[::2], chosen[1::2], strict=False):
        edited[one], edited[other] = words[other], words[one]
    return edited


def substitute(
    words: list[str], share: float, rng: random.Random, spare: Sequence[str]
) -> list[str]:
    chosen = set(_positions(words, share, rng))
    return [rng.choice(spare) if at in chosen else word for at, word in enumerate(words)]


def _positions(words: list[str], share: float, rng: random.Random) -> list[int]:
    return rng.sample(range(len(words)), round(share * len(words)))


BLIND_EDITS = {"deletion": delete, "swapping": swap, "substitution": substitute}


class TokenDetector:
    """The product's detector on any row of token ids, including rows that no text encodes to."""

    def __init__(self, scheme: Scheme, size: int) -> None:
        tokenizer = Tokenizer(models.WordLevel({str(token): token for token in range(size)}, "0"))
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        numerals = scheme.model_copy(update={"tokenizer_fingerprint": None})
        self._reader = WindowReader(numerals, tokenizer)

    def __call__(self, tokens: Sequence[int], palette: Palette) -> Detection:
        return detect_text(" ".join(map(str, tokens)), self._reader, palette)


def random_edits(tokens: list[int], count: int, size: int, rng: random.Random) -> list[int]:
    edited = list(tokens)
    for _ in range(count):
        removed, added = rng.choice([(1, 0), (0, 1), (1, 1)])
        at = rng.randrange(len(edited))
        edited[at : at + removed] = [rng.randrange(size)] * added
    return edited


def worst_edits(
    tokens: list[int], palette: Palette, size: int, rng: random.Random
) -> Iterator[list[int]]:
    """The row after each move of an editor who holds the key.

    Each move replaces the token whose loss takes most green windows away, by one that brings only
    new red windows. When that is h + 1 of each, no edit could do more.
    """
    h, row = palette.scheme.h, np.array(tokens, np.uint64)
    while True:
        windows = _windows(row, h)
        _, which, copies = np.unique(windows, return_inverse=True, return_counts=True)
        # A window that occurs twice is lost only with its second copy.
        worth = palette.green(windows) / copies[which]
        at = int(np.convolve(worth, np.ones(h + 1)).argmax())
        start = max(at - h, 0)
        tries = np.tile(row[start : at + h + 1], (_CANDIDATES, 1))
        tries[:, at - start] = rng.choices(range(size), k=_CANDIDATES)
        brought = _windows(tries, h)
        harm = (~palette.green(brought) & ~np.isin(brought, windows)).sum(axis=1)
        row[at] = tries[harm.argmax(), at - start]
        yield row.tolist()


def _windows(tokens: np.ndarray, h: int) -> np.ndarray:
    return token_contexts(tokens, h)[..., :-1] + tokens[..., h:]
