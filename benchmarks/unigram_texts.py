"""Continuations written with and without the logits processor, each under its own random key."""

from dataclasses import dataclass

import torch

from benchmarks.harness.cache import cached
from benchmarks.harness.runtimes import load_tokenizer, load_transformers
from ward_plugins import Detection, Scheme, WardLogitsProcessor, detect
from ward_plugins.owner.keys import Key

GAMMA, TOP_K, PROMPT_TOKENS, BATCH = 0.25, 50, 20, 32


@dataclass(frozen=True)
class Sample:
    text: str
    log_perplexity: float
    """Under the model that wrote it, before the bias."""
    key: Key
    scheme: Scheme | None

    def detect(self, text: str) -> Detection:
        return detect(text, key=self.key, scheme=self.scheme)


def scheme_for(model: str, h: int) -> Scheme:
    return Scheme(unit="tokens", h=h, gamma=GAMMA, tokenizer=model)


def opening(article: str) -> str:
    """The first paragraph that is surely longer than a prompt, which leaves titles out."""
    return next(line for line in article.splitlines() if len(line.split()) > 2 * PROMPT_TOKENS)


class Rows:
    """Gives each row its own processor, and notes how surprising its tokens were without it."""

    def __init__(self, processors: list[WardLogitsProcessor]) -> None:
        self._processors = processors
        self._previous: torch.Tensor | None = None
        self.surprisals: list[torch.Tensor] = []

    def __call__(self, ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if self._previous is not None:
            self.surprisals.append(-self._previous.gather(1, ids[:, -1:]))
        self._previous = scores.log_softmax(-1)
        if not self._processors:
            return scores
        rows = zip(self._processors, ids.split(1), scores.split(1), strict=True)
        return torch.cat([processor(*row) for processor, *row in rows])


def samples(
    model: str, openings: list[str], h: int | None, delta: float, tokens: int
) -> list[Sample]:
    """One continuation of each opening's first tokens. With h=None, there is no mark."""
    scheme = None if h is None else scheme_for(model, h)

    def write(batch: list[str]) -> list[tuple[str, float, str]]:
        tokenizer, network = load_tokenizer(model), load_transformers(model)
        prompts = [ids[:PROMPT_TOKENS] for ids in tokenizer(batch)["input_ids"]]
        ids = torch.tensor(prompts, device=network.device)
        keys = [Key.generate("benchmark") for _ in batch]
        rows = Rows([WardLogitsProcessor(scheme, key=key, delta=delta) for key in keys if scheme])
        written = network.generate(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            logits_processor=[rows],
            suppress_tokens=list(tokenizer.added_tokens_decoder),
            do_sample=True,
            temperature=1.0,
            top_k=TOP_K,
            top_p=1.0,
            max_new_tokens=tokens + 1,  # `rows` sees a token only at the step after it.
        )
        texts = tokenizer.batch_decode(written[:, PROMPT_TOKENS:-1])
        surprisals = torch.cat(rows.surprisals, 1).mean(1).tolist()
        return list(zip(texts, surprisals, [key.secret.hex() for key in keys], strict=True))

    settings = (model, h, GAMMA, 0 if h is None else delta, tokens, TOP_K, PROMPT_TOKENS)
    return [
        Sample(text, surprisal, Key("benchmark", bytes.fromhex(secret)), scheme)
        for text, surprisal, secret in cached("unigram", settings, openings, write, BATCH)
    ]
