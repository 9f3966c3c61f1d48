"""MemFree decoding: the model may never write ten tokens in a row from a retrieved document."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from benchmarks.harness.cache import cached
from benchmarks.harness.models import Generator
from benchmarks.harness.runtimes import load_tokenizer, run_transformers

N = 10


class MemFree:
    """A logits processor for one generation. `documents` has token lists for each row."""

    def __init__(self, documents: Sequence[Iterable[Sequence[int]]], n: int = N) -> None:
        self._n = n
        self._start: int | None = None
        self._banned: list[dict[tuple[int, ...], list[int]]] = []
        for row in documents:
            banned = defaultdict(list)
            for tokens in row:
                for end in range(n - 1, len(tokens)):
                    banned[tuple(tokens[end - n + 1 : end])].append(tokens[end])
            self._banned.append(dict(banned))

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        if self._start is None:
            self._start = input_ids.shape[1]
        scores = scores.clone()
        for row, written in enumerate(input_ids[:, self._start :].tolist()):
            scores[row, self._banned[row].get(tuple(written[1 - self._n :]), [])] = float("-inf")
        return scores


def generate_memfree(
    generator: Generator,
    prompts: Sequence[str],
    documents: Sequence[Sequence[str]],
    max_new_tokens: int,
) -> list[str]:
    """Always through transformers, which can ban different tokens in each row of a batch."""
    model, temperature = generator.model, float(generator.temperature)

    def run(jobs: list[str]) -> list[str]:
        texts, shown = zip(*map(json.loads, jobs), strict=True)
        encode = load_tokenizer(model)
        ban = MemFree([encode(each, add_special_tokens=False)["input_ids"] for each in shown])
        return run_transformers(model, list(texts), max_new_tokens, temperature, [ban])

    jobs = [json.dumps(job) for job in zip(prompts, documents, strict=True)]
    settings = ("memfree", N, model, max_new_tokens, temperature)
    return cached("generations", settings, jobs, run, generator.batch_size)
