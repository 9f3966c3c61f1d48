"""Chat generation and embeddings, computed once and then read from the cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness import runtimes
from benchmarks.harness.cache import cached
from ward_plugins.connect import OpenAIEndpoint
from ward_plugins.errors import WardError

CHAT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_LOCAL = {"ctranslate2": runtimes.run_ctranslate2, "transformers": runtimes.run_transformers}


@dataclass(frozen=True)
class Generator:
    """A chat model. It is loaded only when a prompt is missing from the cache."""

    model: str = CHAT_MODEL
    runtime: str = "ctranslate2"
    """ctranslate2 (int8), transformers, or the URL of an OpenAI-compatible server."""
    temperature: float = 0.0
    batch_size: int = 8
    api_key_env: str | EllipsisType | None = ...
    """As for OpenAIEndpoint."""

    def __post_init__(self) -> None:
        if self.runtime not in _LOCAL and not self.runtime.startswith(("http://", "https://")):
            raise WardError(f"The runtime must be {', '.join(_LOCAL)} or a URL.")

    @property
    def name(self) -> str:
        if self.runtime in _LOCAL:
            return f"{self.model} on {self.runtime}"
        return OpenAIEndpoint(self.runtime, self.model).name

    def generate(
        self, prompts: Sequence[str], max_new_tokens: int = 200, *, sample: int = 0
    ) -> list[str]:
        """One answer for each prompt. Above temperature 0, each `sample` number is a new draw."""
        run = _LOCAL.get(self.runtime) or partial(
            runtimes.run_endpoint, url=self.runtime, api_key_env=self.api_key_env
        )
        return cached(
            "generations",
            (self.name, max_new_tokens, float(self.temperature), sample),
            prompts,
            lambda batch: run(self.model, batch, max_new_tokens, self.temperature),
            self.batch_size,
        )


def embed(texts: Sequence[str], model: str = EMBEDDING_MODEL) -> NDArray[np.float32]:
    """One unit vector for each text."""

    def encode(batch: list[str]) -> Any:
        return _load_embedder(model).encode(batch, normalize_embeddings=True).tolist()

    return np.array(cached("embeddings", model, texts, encode, 64), dtype=np.float32)


@cache
def _load_embedder(model: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(model)
