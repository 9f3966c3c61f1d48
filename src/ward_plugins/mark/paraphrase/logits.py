"""The watermark as a transformers logits processor. Importing this module loads torch."""

import math

import numpy as np

from ward_plugins.core.colours import Palette
from ward_plugins.core.hashing import Ids
from ward_plugins.core.scheme import Scheme
from ward_plugins.core.windows import token_contexts
from ward_plugins.errors import WardError, require_extra
from ward_plugins.owner.keys import Key, load_key
from ward_plugins.owner.tokenizers import load_reader

require_extra("local", "torch", "transformers")

import torch  # noqa: E402
from transformers import LogitsProcessor  # noqa: E402


class WardLogitsProcessor(LogitsProcessor):  # type: ignore[misc]
    """Adds `delta` to the logits of tokens that are green under a collection's audit key, and
    `scan_delta` to those that are green under the public scan key. `scheme` says what a window is.

    Both are added to the logits before temperature, top-k and top-p, which is where `generate`
    runs the processors that it is given. It keeps no state between steps, so one instance serves
    any batch, beam search and any number of calls.
    """

    # Continuous batching hands processors only the newest token, and a colour needs h of them.
    supports_continuous_batching = False

    def __init__(
        self,
        scheme: Scheme,
        *,
        key: str | Key | None = None,
        collection: str = "default",
        delta: float = 3.5,
        scan_delta: float = 0.0,
    ) -> None:
        if not isinstance(scheme, Scheme) or scheme.unit != "tokens":
            raise WardError(
                "A logits processor needs a token scheme, such as Scheme.ward(MODEL) or "
                "Scheme.unigram(MODEL), where MODEL is the name or folder of the model."
            )
        if not (0 <= delta < math.inf and 0 <= scan_delta < math.inf and delta + scan_delta):
            raise WardError(
                f"delta ({delta}) and scan_delta ({scan_delta}) must be finite and not negative, "
                "and one must be above 0. Ward uses delta=3.5."
            )
        owner = load_key(key)
        self.scheme = scheme if scheme.tokenizer_fingerprint else load_reader(scheme).scheme
        self._layers = [
            (Palette(secret, self.scheme), bias)
            for secret, bias in [(owner.audit_key(collection), delta), (owner.scan_key, scan_delta)]
            if bias
        ]
        self._settings = (
            f"{self.scheme.label!r}, key={owner.name!r}, collection={collection!r}, "
            f"delta={delta}, scan_delta={scan_delta}"
        )
        self._fixed_bias: dict[tuple[int, torch.device, torch.dtype], torch.Tensor] = {}

    def __repr__(self) -> str:
        return f"WardLogitsProcessor({self._settings})"

    @torch.no_grad()
    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        h = self.scheme.h
        if h == 0:
            return scores + self._unigram_bias(scores)
        if input_ids.shape[-1] < h:
            return scores
        return self._biased(input_ids[:, -h:].cpu().numpy().astype(np.uint64), scores)

    def _unigram_bias(self, scores: torch.Tensor) -> torch.Tensor:
        kind = (scores.shape[-1], scores.device, scores.dtype)
        if kind not in self._fixed_bias:
            no_context = np.empty((1, 0), np.uint64)
            self._fixed_bias[kind] = self._biased(no_context, torch.zeros_like(scores[:1]))
        return self._fixed_bias[kind]

    def _biased(self, previous: Ids, scores: torch.Tensor) -> torch.Tensor:
        contexts = token_contexts(previous, self.scheme.h)[:, 0]
        # A new tensor, because `generate` still holds the raw logits for `output_logits`. It is
        # the only large one: on a CPU, a second costs more in page faults than all the colours.
        biased = torch.empty_like(scores)
        for layer, (palette, bias) in enumerate(self._layers):
            # Bytes cross to the device, and torch widens uint8 much faster than bool.
            colours = palette.green_vocabulary(contexts, scores.shape[-1]).view(np.uint8)
            green = torch.from_numpy(colours).to(scores.device)
            if layer == 0:
                torch.add(scores, biased.copy_(green), alpha=bias, out=biased)
            else:
                rows = 1 if scores.is_cpu else len(scores)
                for part, lift in zip(biased.split(rows), green.split(rows), strict=True):
                    part.add_(lift.to(part.dtype), alpha=bias)
        return biased
