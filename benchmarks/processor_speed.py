"""Time WardLogitsProcessor beside transformers' watermarking processor and a decoding step.

    python -m benchmarks.processor_speed [--device cuda]

The step is that of a randomly initialised model with Llama-3.2-1B's shape, since speed does not
depend on the weights. A larger model only makes the processor's share smaller.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
from transformers import AutoModelForCausalLM, LlamaConfig, WatermarkLogitsProcessor

from benchmarks.harness.results import write_result
from ward_plugins import Scheme, WardLogitsProcessor
from ward_plugins.store.keys import Key

VOCABULARY, BATCH, PROMPT = 128_256, 8, 32


def median_ms(calls: dict[str, Callable[[], object]], rounds: int, device: str) -> dict[str, float]:
    """The calls take turns, so that noise and cold caches fall on all alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds + 2):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            if device != "cpu":
                torch.accelerator.synchronize()
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: round(statistics.median(each[2:]), 3) for name, each in times.items()}


def decoding_step(ids: torch.Tensor) -> Callable[[], object]:
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=16,
        num_attention_heads=32,
        num_key_value_heads=8,
        tie_word_embeddings=True,
    )
    dtype = torch.float32 if ids.device.type == "cpu" else torch.bfloat16
    with ids.device:
        model = AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
    cache = model(ids, logits_to_keep=1).past_key_values
    return lambda: model(ids[:, -1:], past_key_values=cache)


@torch.inference_mode()
def measure(device: str, rounds: int, step: bool) -> dict[str, object]:
    ids = torch.randint(VOCABULARY, (BATCH, PROMPT), device=device)
    scores = torch.randn(BATCH, VOCABULARY, device=device)
    # Pinned by hand, so that no tokenizer has to be fetched.
    pinned = {"tokenizer_fingerprint": "0" * 32}
    ward, unigram = (p("none").model_copy(update=pinned) for p in (Scheme.ward, Scheme.unigram))
    processor = partial(WardLogitsProcessor, key=Key.generate("benchmark"))
    ours = {
        "ward": processor(ward),
        "ward with the scan key": processor(ward, scan_delta=2),
        "unigram": processor(unigram),
    }
    theirs = WatermarkLogitsProcessor(VOCABULARY, device, bias=3.5, context_width=2)
    everyone = {**ours, "transformers": theirs}
    calls = {name: partial(each, ids, scores) for name, each in everyone.items()}
    ms = median_ms(calls, rounds, device)
    result: dict[str, object] = {
        "device": torch.cuda.get_device_name(device) if device.startswith("cuda") else device,
        "threads": torch.get_num_threads(),
        "vocabulary": VOCABULARY,
        "batch": BATCH,
        "median_ms": ms,
        "times_faster": {name: round(ms["transformers"] / ms[name], 1) for name in ours},
    }
    if device != "cpu":
        zeros = torch.zeros_like(scores)
        result["same_colours_as_on_cpu"] = all(
            torch.equal(each(ids, zeros).cpu(), each(ids.cpu(), zeros.cpu()))
            for each in ours.values()
        )
    if step:
        step_ms = median_ms({"step": decoding_step(ids)}, 10, device)["step"]
        result["step_ms"] = step_ms
        result["percent_of_step"] = {name: round(100 * ms[name] / step_ms, 2) for name in ms}
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--no-step", action="store_true", help="build no model, record nothing")
    options = parser.parse_args()
    result = measure(options.device, options.rounds, not options.no_step)
    print(json.dumps(result, indent=1))
    if not options.no_step:
        write_result(f"processor_speed_{torch.device(options.device).type}", result)


if __name__ == "__main__":
    main()
