"""Time WardLogitsProcessor and `detect` beside other libraries, and beside a decoding step.

    python -m benchmarks.processor_speed [--device cuda]

The steps are those of randomly initialised models, since speed does not depend on the weights.
"""

import argparse
import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig

from benchmarks.harness.results import write_result
from benchmarks.peers import DELTA, GAMMA, installed_peers, versions
from ward_plugins import Scheme, WardLogitsProcessor, detect
from ward_plugins.owner.keys import Key

VOCABULARY, BATCH, PROMPT = 128_256, 8, 16
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
ARTICLE = Path(__file__).parents[1] / "examples/articles/ferry.md"
_SIZES = "hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads"
SHAPES = {"SmolLM2-135M": (576, 1536, 30, 9, 3), "Llama-3.2-1B": (2048, 8192, 16, 32, 8)}

Clock = Callable[[], float]


def median_ms(
    calls: dict[str, Callable[[], object]], rounds: int, clock: Clock, shuffle: bool = True
) -> dict[str, float]:
    """The calls take turns in random order, so that noise and cold caches fall on all alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds + 1):
        for name in random.sample(list(calls), len(calls)) if shuffle else calls:
            start = clock()
            calls[name]()
            times[name].append(1000 * (clock() - start))
    return {name: round(statistics.median(each[1:]), 3) for name, each in times.items()}


def our_processors() -> dict[str, WardLogitsProcessor]:
    # Pinned by hand, because no tokenizer is needed.
    pinned = {"tokenizer_fingerprint": "0" * 32}
    ward, unigram = (p("none").model_copy(update=pinned) for p in (Scheme.ward, Scheme.unigram))
    processor = partial(WardLogitsProcessor, key=Key.generate("benchmark"), delta=DELTA)
    return {
        "ward": processor(ward),
        "ward with the scan key": processor(ward, scan_delta=2),
        "unigram": processor(unigram),
    }


def same_colours_as_on_cpu(ids: torch.Tensor) -> bool:
    zeros = torch.zeros(len(ids), VOCABULARY)
    return all(
        torch.equal(each(ids, zeros.to(ids.device, dtype)).float().cpu(), each(ids.cpu(), zeros))
        for each in our_processors().values()
        for dtype in (torch.float32, torch.float16, torch.bfloat16)
    )


def processors(ids: torch.Tensor, rounds: int, clock: Clock) -> dict[str, object]:
    peers = {name: it.process for name, it in installed_peers(VOCABULARY, str(ids.device)).items()}
    ours, scores = our_processors(), torch.randn(BATCH, VOCABULARY, device=ids.device)
    for name, each in peers.items():
        share = float((each(ids, torch.zeros_like(scores)) == DELTA).float().mean())
        assert abs(share - GAMMA) < 0.01, f"{name} lifts {share:.0%} of the tokens"
    calls = {name: partial(each, ids, scores.clone()) for name, each in (ours | peers).items()}
    ms = median_ms(calls, rounds, clock)
    faster = {name: {peer: round(ms[peer] / ms[name], 1) for peer in peers} for name in ours}
    return {"median_ms": ms, "times_faster": faster}


def detectors(device: str, rounds: int, clock: Clock) -> dict[str, object]:
    """From one article's text to its score, tokenising included."""
    tokenizer, text = AutoTokenizer.from_pretrained(TOKENIZER), ARTICLE.read_text(encoding="utf-8")
    peers = {n: it.detect for n, it in installed_peers(len(tokenizer), device, tokenizer).items()}
    ours = {"ward": partial(detect, key=Key.generate("benchmark"), scheme=Scheme.ward(TOKENIZER))}
    ms = median_ms({n: partial(each, text) for n, each in (ours | peers).items()}, rounds, clock)
    return {
        "vocabulary": len(tokenizer),
        "tokens": len(tokenizer.encode(text)),
        "median_ms": ms,
        "times_faster": {peer: round(ms[peer] / ms["ward"], 1) for peer in peers},
    }


def share_of_a_step(shape: str, ids: torch.Tensor, clock: Clock) -> dict[str, float]:
    """The processor runs straight after the step, with the caches as the step leaves them."""
    sizes = dict(zip(_SIZES.split(), SHAPES[shape], strict=True))
    config = LlamaConfig(vocab_size=VOCABULARY, tie_word_embeddings=True, **sizes)
    dtype = torch.float32 if ids.device.type == "cpu" else torch.bfloat16
    with ids.device:
        model = AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    cache = model(ids, logits_to_keep=1).cache
    scores = torch.randn(BATCH, VOCABULARY, device=ids.device)
    calls = {
        "step": lambda: model(ids[:, -1:], cache=cache),
        "ward": partial(our_processors()["ward"], ids, scores),
    }
    ms = median_ms(calls, 11, clock, shuffle=False)
    return ms | {"percent": round(100 * ms["ward"] / ms["step"], 2)}


@torch.inference_mode()
def measure(options: argparse.Namespace) -> dict[str, object]:
    device = torch.device(options.device)

    def clock() -> float:
        if device.type != "cpu":
            torch.accelerator.synchronize()
        return time.process_time() if options.cpu_time else time.perf_counter()

    ids = torch.randint(VOCABULARY, (BATCH, PROMPT), device=device)
    return {
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "threads": torch.get_num_threads(),
        "peers": versions(),
        "vocabulary": VOCABULARY,
        "batch": BATCH,
        "same_colours_as_on_cpu": same_colours_as_on_cpu(ids),
        "processors": processors(ids, options.rounds, clock),
        "detectors": options.detectors
        and detectors(options.device, max(options.rounds // 10, 1), clock),
        "steps_ms": {shape: share_of_a_step(shape, ids, clock) for shape in options.steps},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--steps", nargs="*", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--no-detectors", dest="detectors", action="store_false", help="offline")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; not recorded")
    options = parser.parse_args()
    result = measure(options)
    print(json.dumps(result, indent=1))
    if not options.cpu_time:
        write_result(f"processor_speed_{torch.device(options.device).type}", result)
    if not result["same_colours_as_on_cpu"]:
        sys.exit(f"Colours on {options.device} differ from those on the CPU.")


if __name__ == "__main__":
    main()
