"""Other libraries' green-list watermarks, set as near to Ward's scheme as each allows.

markllm and textseal are used if they are installed. markllm pins old packages, so give them an
environment of their own.
"""

import json
import tempfile
from collections.abc import Callable
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import torch
from transformers import LlamaConfig, WatermarkDetector, WatermarkingConfig

H, GAMMA, DELTA = 2, 0.25, 3.5


class Peer(NamedTuple):
    process: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
    """Token ids and logits to biased logits. It may overwrite the logits."""
    detect: Callable[[str], object]


def _transformers(size: int, device: str, tokenizer) -> Peer:
    settings = WatermarkingConfig(greenlist_ratio=GAMMA, bias=DELTA, context_width=H)
    detector = WatermarkDetector(LlamaConfig(vocab_size=size), device, settings, True)
    return Peer(
        detector.processor,
        lambda text: detector(tokenizer.encode(text, return_tensors="pt").to(device)),
    )


def _markllm(size: int, device: str, tokenizer) -> Peer:
    from markllm.utils.transformers_config import TransformersConfig
    from markllm.watermark.kgw import KGW

    settings = {
        "algorithm_name": "KGW",
        "gamma": GAMMA,
        "delta": DELTA,
        "prefix_length": H,
        "hash_key": 1009,
        "z_threshold": 4,
        "f_scheme": "time",
        "window_scheme": "left",
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "settings.json")
        path.write_text(json.dumps(settings))
        kgw = KGW(str(path), TransformersConfig(None, tokenizer, size, device))
    return Peer(kgw.logits_processor, kgw.detect_watermark)


def _textseal(size: int, device: str, tokenizer) -> Peer:
    # Importing it would download NLTK data that watermarking does not use.
    with patch("nltk.download"):
        from textseal import WatermarkConfig
        from textseal.posthoc.detector import build_detector
        from textseal.posthoc.generator import GreenlistGenerator

    settings = WatermarkConfig(
        ngram=H, gamma=GAMMA, delta=DELTA, watermark_type="greenlist", method="binary"
    )
    # It has no processor apart from its generator, which reads only the model's settings here.
    model = SimpleNamespace(config=LlamaConfig(vocab_size=size))
    generator = GreenlistGenerator(model, tokenizer, settings)
    detector = build_detector(tokenizer, settings)

    def detect(text: str) -> float:
        [scores] = detector.get_scores_by_t([text], "v2", seen_windows=set())
        return detector.get_pvalue(sum(scores), len(scores), 1e-200)

    return Peer(lambda ids, scores: generator.logits_processor(scores, ids[:, -H:]), detect)


_PEERS = {"transformers": _transformers, "markllm": _markllm, "textseal": _textseal}


def installed_peers(size: int, device: str, tokenizer=None) -> dict[str, Peer]:
    """For a vocabulary of `size` tokens. Only detection needs the tokenizer."""
    return {name: make(size, device, tokenizer) for name, make in _PEERS.items() if find_spec(name)}


def versions() -> dict[str, str]:
    return {name: metadata.version(name) if find_spec(name) else "absent" for name in _PEERS}
