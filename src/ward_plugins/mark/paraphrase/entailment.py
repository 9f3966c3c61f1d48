"""The guard's last check: each text must follow from the other. Importing this loads torch."""

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from ward_plugins.core.words import split_words
from ward_plugins.errors import WardError
from ward_plugins.mark.devices import fitting_in_memory, pretrained
from ward_plugins.mark.paraphrase.guard import sentences

_LIKELY = 0.5
_LONGEST_PAIR = 512
_BATCH = 16


class Entailment:
    """A natural language inference model, asked one sentence at a time.

    Such models are trained on sentences, and overlook a changed clause in a whole paragraph.
    """

    def __init__(self, name: str, device: torch.device) -> None:
        self._name, self._tokenizer = name, pretrained(AutoTokenizer, name)
        with fitting_in_memory(name, device):
            self._model = pretrained(AutoModelForSequenceClassification, name).to(device)
        labels = {label.lower(): at for at, label in self._model.config.id2label.items()}
        if "entailment" not in labels:
            raise WardError(f"{name!r} has no 'entailment' label. Name an NLI model as nli_model.")
        self._label = labels["entailment"]

    def is_ordinary(self, word: str) -> bool:
        """Whether the vocabulary knows the word better in lower case than as a name."""
        forms = [f" {word.lower()}", f" {word}"]
        lower, given = self._tokenizer(forms, add_special_tokens=False)["input_ids"]
        if len(lower) == len(given) == 1:
            # Token ids rise with rarity.
            return bool(lower[0] < 2 * given[0])
        return len(lower) < len(given)

    def both_ways(self, original: str, rewrite: str) -> bool:
        pairs = [*_claims(original, rewrite), *_claims(rewrite, original)]
        return all(self._entailed(pairs[at : at + _BATCH]) for at in range(0, len(pairs), _BATCH))

    @torch.inference_mode()
    def _entailed(self, pairs: list[tuple[str, str]]) -> bool:
        premises, claims = map(list, zip(*pairs, strict=True))
        inputs = self._tokenizer(premises, claims, padding=True, return_tensors="pt", verbose=False)
        if inputs["input_ids"].shape[1] > min(_LONGEST_PAIR, self._tokenizer.model_max_length):
            return False
        with fitting_in_memory(self._name, self._model.device):
            logits = self._model(**inputs.to(self._model.device)).logits
        return bool((logits.softmax(-1)[:, self._label] >= _LIKELY).all())


def _claims(source: str, text: str) -> list[tuple[str, str]]:
    """Each new sentence of `text`, after the one to three of `source` that it is most like."""
    known = sentences(source)
    runs = [" ".join(known[at : at + size]) for size in (1, 2, 3) for at in range(len(known))]
    words = {run: _vocabulary(run) for run in runs}

    def closest(claim: str) -> str:
        own = _vocabulary(claim)
        # Covering the claim matters most, and a shorter premise breaks near ties.
        return max(words, key=lambda run: len(words[run] & own) - 0.05 * len(words[run]))

    return [(closest(claim), claim) for claim in sentences(text) if claim not in known]


def _vocabulary(text: str) -> set[int]:
    return set(split_words([text]).ids.tolist())
