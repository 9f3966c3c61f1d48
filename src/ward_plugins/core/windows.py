"""From text to windows: the 64-bit inputs whose colours are counted."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, assert_never

import numpy as np

from ward_plugins.core.hashing import Ids, Indices, scramble, sliding_fingerprints
from ward_plugins.core.scheme import Scheme
from ward_plugins.core.text import well_formed
from ward_plugins.core.words import Words, split_words
from ward_plugins.errors import WardError

if TYPE_CHECKING:
    from tokenizers import Tokenizer

# Encoding it shows differences in merges, normalisation and splitting that a vocabulary hides.
_PROBE = "Don't  re-split 1,234.56 naïve WATERMARKS\n\n\tin 水印 (x_y)… "


@dataclass(frozen=True)
class Windows:
    """Parallel arrays with one entry per window, in reading order, repeats included."""

    ids: Ids
    text: Indices
    """Which of the texts the window is in."""
    start: Indices | None = None
    """With `end`, the characters of the window's own unit. Only when spans were asked for."""
    end: Indices | None = None


class WindowReader:
    """Reads the windows of one scheme. Its `scheme` is pinned to the tokenizer's fingerprint."""

    def __init__(self, scheme: Scheme, tokenizer: "Tokenizer | None" = None) -> None:
        if scheme.unit == "tokens":
            if tokenizer is None:
                raise ValueError("a token scheme needs its tokenizer")
            tokenizer.no_truncation()
            tokenizer.no_padding()
            found = _fingerprint(tokenizer)
            if scheme.tokenizer_fingerprint not in (None, found):
                raise WardError(
                    f"The tokenizer {scheme.tokenizer!r} is not the one that the text was marked "
                    f"with (fingerprint {found}, expected {scheme.tokenizer_fingerprint}). "
                    "Get the revision that was used for marking."
                )
            scheme = scheme.model_copy(update={"tokenizer_fingerprint": found})
        self.scheme = scheme
        self.tokenizer = tokenizer

    def read(self, texts: Sequence[str], *, spans: bool = False) -> Windows:
        match self.scheme.version:
            case 1 if self.tokenizer is not None:
                return _token_windows(self.tokenizer, texts, self.scheme.h, spans)
            case 1:
                return word_windows(split_words(texts), self.scheme.h)
            case unknown:
                assert_never(unknown)


def word_context(h: int) -> tuple[int, int]:
    """How many words of a window come before its own word, and how many after."""
    return h - h // 2, h // 2


def word_windows(words: Words, h: int) -> Windows:
    """One window per word. Zeros stand for whatever lies beyond its paragraph."""
    before, _ = word_context(h)
    new_paragraph = np.diff(words.paragraph, prepend=words.paragraph[:1]) > 0
    first = np.arange(len(words.ids)) + before * np.cumsum(new_paragraph)
    padded = np.zeros(first.max(initial=0) + h + 1, np.uint64)
    padded[first + before] = words.ids
    return Windows(sliding_fingerprints(padded, h + 1)[first], words.text, words.start, words.end)


def token_contexts(tokens: Ids, h: int) -> Ids:
    """For each run of `h` tokens, the id of the window in which token 0 follows it.

    Token t's window is that id plus t, so a whole vocabulary is one range of ids.
    """
    fingerprints = sliding_fingerprints(scramble(tokens + np.uint64(1)), h)
    return scramble(fingerprints) & ~np.uint64(15)


def _token_windows(tokenizer: "Tokenizer", texts: Sequence[str], h: int, spans: bool) -> Windows:
    encode = tokenizer.encode_batch if spans else tokenizer.encode_batch_fast
    encodings = encode(list(map(well_formed, texts)), add_special_tokens=False)
    tokens = np.fromiter(chain.from_iterable(each.ids for each in encodings), np.uint64)
    text = np.repeat(np.arange(len(texts)), [len(each) for each in encodings])
    count = max(len(tokens) - h, 0)
    within_one_text = text[:count] == text[h:]
    ids = (token_contexts(tokens, h)[:count] + tokens[h:])[within_one_text]
    if not spans:
        return Windows(ids, text[h:][within_one_text])
    offsets = np.array([span for each in encodings for span in each.offsets], np.intp)
    start, end = offsets.reshape(-1, 2)[h:][within_one_text].T
    return Windows(ids, text[h:][within_one_text], start, end)


def _fingerprint(tokenizer: "Tokenizer") -> str:
    probe = tokenizer.encode(_PROBE, add_special_tokens=False).ids
    content = json.dumps([sorted(tokenizer.get_vocab().items()), probe])
    return hashlib.sha256(content.encode()).hexdigest()[:32]
