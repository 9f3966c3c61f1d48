"""Parts of speech, from a small recurrent network that `benchmarks.train_tagger` trains."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import torch

TAGS = (
    "NOUN NOUNS NAME ADJ COMPARATIVE ADV DET OWNER PRON NUMBER PREP PARTICLE SUBORDINATOR WH TO "
    "CONJ AUX VERB VERBS PAST ING PARTICIPLE PUNCT OTHER"
).split()
"""VERB is the plain form, VERBS the third person's, and OWNER any possessive."""

# Taking a noun for an adjective seldom moves an item's edge. Taking it for a verb does.
_FAMILIES = ({"NOUN", "NOUNS", "NAME", "ADJ"}, {"VERB", "VERBS", "PAST", "PARTICIPLE", "AUX"})
_KIN = torch.tensor([[a == b or any({a, b} <= f for f in _FAMILIES) for a in TAGS] for b in TAGS])

_NOUNS = {"NOUN", "NOUNS", "NAME"}
_SAME = torch.tensor([[a == b or {a, b} <= _NOUNS for a in TAGS] for b in TAGS])

_NAME, _LEAST_FOR_NAME = TAGS.index("NAME"), 0.03


class Tagged(NamedTuple):
    tag: str
    certainty: float
    """That the tag is right, or at least of the right family."""
    exactness: float
    """That the tag is right, taking a noun's number and capital for granted."""
    leads: float
    """The probability that the word heads an item which a later item is joined to."""


def features(written: str) -> list[str]:
    word = written.lower().replace("’", "'")
    shape = re.sub("[A-Z]", "X", re.sub(r"\d", "0", re.sub(r"[^\W\dA-Z]", "x", written)))
    shape = re.sub(r"(.)\1+", r"\1\1", shape)[:6]
    last_part = word.rpartition("-")[2]
    return [f"={last_part}", f"4{word[-4:]}", f"3{word[-3:]}", f"2{word[-2:]}", f"#{shape}"]


class Network(torch.nn.Module):
    def __init__(self, known: Sequence[str]) -> None:
        super().__init__()
        self.known = {feature: index for index, feature in enumerate(known, start=1)}
        self.embedding = torch.nn.Embedding(len(known) + 1, 48, sparse=True)
        self.reader = torch.nn.LSTM(48, 64, num_layers=2, bidirectional=True, batch_first=True)
        self.output = torch.nn.Linear(128, len(TAGS) + 1)

    def encode(self, words: Sequence[str]) -> list[list[int]]:
        return [[self.known.get(each, 0) for each in features(word)] for word in words]

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        """For each word, a logit for each tag and then one for `Tagged.leads`."""
        logits: torch.Tensor = self.output(self.reader(self.embedding(ids).sum(-2))[0])
        return logits


@cache
def _network() -> Network:
    with (files(__package__) / "tagger.npz").open("rb") as file:
        stored: Mapping[str, np.ndarray] = dict(np.load(file))
    # Making layers draws random numbers, which must not disturb a program that seeded torch.
    with torch.random.fork_rng(devices=[]):
        network = Network(stored["known"].tolist())
    network.load_state_dict({name: torch.tensor(stored[name]) for name in network.state_dict()})
    return network.eval()


def tag(words: Sequence[str]) -> list[Tagged]:
    """One for each word or punctuation mark of a sentence."""
    network = _network()
    with torch.inference_mode():
        logits = network(torch.tensor([network.encode(words)]))[0]
        chances = logits[:, :-1].softmax(-1)
        # A name that is taken for a noun could lose its capital.
        capitals = torch.tensor([word[0].isupper() for word in words])
        may_be_name = capitals & (chances[:, _NAME] > _LEAST_FOR_NAME)
        best = torch.where(may_be_name, _NAME, chances.argmax(-1))
        certainty, exactness = ((chances * alike[best]).sum(-1) for alike in (_KIN, _SAME))
        leads = logits[:, -1].sigmoid()
    tags = [TAGS[index] for index in best.tolist()]
    return list(map(Tagged, tags, certainty.tolist(), exactness.tolist(), leads.tolist()))
