"""The Unigram paper's bound on how far the bias moves a next-token distribution."""

import math

import torch

from benchmarks.harness.runtimes import load_tokenizer, load_transformers
from benchmarks.unigram_texts import scheme_for
from ward_plugins import WardLogitsProcessor
from ward_plugins.owner.keys import Key

DELTAS, ORDERS = (0.5, 2.0, 3.5), (0.5, 1, 2, 8, math.inf)


def renyi(log_p: torch.Tensor, log_q: torch.Tensor, order: float) -> float:
    if order == 1:
        return float((log_p.exp() * (log_p - log_q)).sum())
    if order == math.inf:
        return float((log_p - log_q).max())
    return float(torch.logsumexp(order * log_p + (1 - order) * log_q, -1)) / (order - 1)


def bound(delta: float, order: float) -> float:
    return min(delta, order * delta**2 / 8)


@torch.inference_mode()
def check_bound(model: str, texts: list[str]) -> dict[str, object]:
    """At each position of the texts, with a new key, and with h = 0, 1 and 2 in turn."""
    network, found = load_transformers(model), []
    schemes = [WardLogitsProcessor(scheme_for(model, h), key=_key()).scheme for h in range(3)]
    for text in texts:
        ids = load_tokenizer(model)(text, return_tensors="pt")["input_ids"]
        logits = network(ids.to(network.device)).logits[0].double().cpu()
        for at in range(2, len(logits)):
            plain, key = logits[at].log_softmax(-1), _key()
            for delta in DELTAS:
                processor = WardLogitsProcessor(schemes[at % 3], key=key, delta=delta)
                marked = processor(ids[:, : at + 1], plain[None])[0].log_softmax(-1)
                found += [max(renyi(marked, plain, a), renyi(plain, marked, a)) for a in ORDERS]
    settings = [(delta, order) for delta in DELTAS for order in ORDERS]
    divergences = torch.tensor(found, dtype=torch.float64).reshape(-1, len(settings))
    rows = [
        {
            "delta": delta,
            "order": str(order),
            "bound": bound(delta, order),
            "largest": round(float(column.max()), 5),
            "median": round(float(column.median()), 5),
            "above_bound": int((column > bound(delta, order)).sum()),
        }
        for (delta, order), column in zip(settings, divergences.T, strict=True)
    ]
    return {"distributions": len(divergences), "rows": rows}


def _key() -> Key:
    return Key.generate("benchmark")
