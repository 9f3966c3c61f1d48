"""Asking a masked language model whether options fit where they would stand."""

import logging
import re
import threading
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from ward_plugins.mark.devices import fitting_in_memory, pretrained
from ward_plugins.mark.edit.local.candidates import Candidate
from ward_plugins.mark.edit.local.inflection import article_for
from ward_plugins.mark.edit.local.packing import pack_linear_layers
from ward_plugins.mark.edit.local.tokens import Token

# Masks that are closer than this many tokens would hide each other's context.
_MASK_GAP = 2
_ROW_TOKENS = 120
# The first piece of a longer word stands for it only if it has this many letters.
_TELLING_PIECE = 4


class Fit(NamedTuple):
    """Log probabilities in place of a candidate. Minus infinity where the model has no word."""

    original: float
    options: list[float]


@cache
def load_judge(name: str, device: str) -> "ContextJudge":
    return ContextJudge(name, device)


def _load_quietly(name: str) -> Any:
    """Most checkpoints hold weights for other tasks too, and a report on those only alarms."""

    def matters(record: logging.LogRecord) -> bool:
        message = record.getMessage()
        return "LOAD REPORT" not in message or bool(re.search("MIS(SING|MATCH)|CONVERS", message))

    logger = logging.getLogger("transformers.modeling_utils")
    logger.addFilter(matters)
    try:
        return pretrained(AutoModelForMaskedLM, name, dtype=torch.float32)
    finally:
        logger.removeFilter(matters)


class ContextJudge:
    """Reads each passage by itself, so that its result never depends on the rest of a batch."""

    def __init__(self, name: str, device: str) -> None:
        self._tokenizer = pretrained(AutoTokenizer, name)
        model = _load_quietly(name)
        self._in_memory = partial(fitting_in_memory, name, device)
        with self._in_memory():
            self._model = model.eval().to(device)
        pack_linear_layers(self._model)
        self._device = device
        self._lock = threading.Lock()
        self._masks = torch.empty(0)
        # Scoring the vocabulary is a third of the work, and only the masks need it.
        model.get_output_embeddings().register_forward_pre_hook(
            lambda _, inputs: (inputs[0][:, self._masks],)
        )
        self._pieces: dict[str, int | None] = {}

    def fits(self, text: str, tokens: Sequence[Token], candidates: list[Candidate]) -> list[Fit]:
        """One for each candidate."""
        fits: dict[int, Fit] = {}
        with self._lock, self._in_memory(), torch.inference_mode():
            for shown, masked in _rows(tokens, candidates):
                ids, positions = self._encode(text, tokens, shown, masked)
                self._masks = torch.tensor(positions, device=self._device)
                logits = self._model(torch.tensor([ids], device=self._device)).logits[0]
                for candidate, row in zip(masked, logits.log_softmax(-1).cpu(), strict=True):
                    fits[candidate.first] = self._fit(text, tokens, candidate, row)
        return [fits[candidate.first] for candidate in candidates]

    def _encode(
        self, text: str, tokens: Sequence[Token], shown: list[int], masked: list[Candidate]
    ) -> tuple[list[int], list[int]]:
        hidden = {index for each in masked for index in range(each.first, each.stop)}
        # "A" or "an" would give away how the word begins.
        hidden |= {each.first - 1 for each in masked if _article_varies(tokens, each)}
        firsts = {each.first for each in masked}
        tokenizer = self._tokenizer
        spaced = [
            " " * (i == 1 or tokens[i].start > tokens[i - 1].end)
            + text[tokens[i].start : tokens[i].end].replace("’", "'")[:40]
            for i in shown
        ]
        ids, positions = [tokenizer.cls_token_id], []
        spelt = tokenizer(spaced, add_special_tokens=False)["input_ids"]
        for index, pieces in zip(shown, spelt, strict=True):
            if index in firsts:
                positions.append(len(ids))
            if index in firsts or (index in hidden and index + 1 in firsts):
                ids.append(tokenizer.mask_token_id)
            elif index not in hidden:
                # Four pieces for each token keep any row within a model's 512.
                ids += pieces[:4]
        return [*ids, tokenizer.sep_token_id], positions

    def _fit(self, text: str, tokens: Sequence[Token], each: Candidate, row: torch.Tensor) -> Fit:
        original = text[tokens[each.first].start : tokens[each.stop - 1].end]
        words = [option.wording for option in each.options]
        if original[0].isupper():
            words = [word.capitalize() for word in words]
        pieces = [self._piece(word) for word in [original, *words]]
        scores = [-torch.inf if piece is None else float(row[piece]) for piece in pieces]
        return Fit(scores[0], scores[1:])

    def _piece(self, word: str) -> int | None:
        if word not in self._pieces:
            first, *rest = self._tokenizer.encode(" " + word, add_special_tokens=False)
            telling = len(self._tokenizer.decode([first]).strip()) >= _TELLING_PIECE
            self._pieces[word] = first if " " not in word and (telling or not rest) else None
        return self._pieces[word]


def _rows(
    tokens: Sequence[Token], candidates: list[Candidate]
) -> Iterator[tuple[list[int], list[Candidate]]]:
    """Model inputs: which tokens each shows, and which candidates it masks.

    Most candidates share the first pass. Later ones show only the sentences that need them.
    """
    passes: list[list[Candidate]] = []
    for candidate in candidates:
        roomy = (each for each in passes if candidate.first - each[-1].stop >= _MASK_GAP)
        if (chosen := next(roomy, None)) is None:
            passes.append(chosen := [])
        chosen.append(candidate)
    stretches: list[list[int]] = []
    for _, sentence in groupby(range(1, len(tokens) - 1), lambda index: tokens[index].sentence):
        indices = list(sentence)
        stretches += [indices[at : at + _ROW_TOKENS] for at in range(0, len(indices), _ROW_TOKENS)]
    stretch_of = {index: stretch for stretch in stretches for index in stretch}
    for members in passes:
        shown: list[int] = []
        masked: list[Candidate] = []
        for stretch, inside in groupby(members, lambda each: stretch_of[each.first]):
            if len(shown) + len(stretch) > _ROW_TOKENS:
                yield shown, masked
                shown, masked = [], []
            shown += stretch
            masked += inside
        yield shown, masked


def _article_varies(tokens: Sequence[Token], candidate: Candidate) -> bool:
    article = tokens[candidate.first - 1].word
    return article in ("a", "an") and any(
        article_for(option.wording) != article for option in candidate.options
    )
