"""The ways to run a chat model. Each turns a batch of prompts into a batch of answers."""

import tempfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import EllipsisType
from typing import Any

from filelock import FileLock

from benchmarks.harness.cache import cache_folder
from ward_plugins.connect import Limits, OpenAIEndpoint, complete
from ward_plugins.errors import WardError


def run_endpoint(
    model: str,
    prompts: list[str],
    max_new_tokens: int,
    temperature: float,
    *,
    url: str,
    api_key_env: str | EllipsisType | None = ...,
) -> list[str]:
    endpoint = OpenAIEndpoint(
        url,
        model,
        api_key_env=api_key_env,
        max_tokens=max_new_tokens,
        extra_body={"temperature": temperature},
    )
    replies = complete(endpoint, prompts, limits=Limits(concurrency=len(prompts), timeout=600))
    for reply in replies:
        if reply.status == "failed":  # A failure must not be cached as an empty answer.
            raise WardError(f"{endpoint.name} failed: {reply.error}. Run this again to resume.")
    return [reply.text for reply in replies]


def run_transformers(
    model: str,
    prompts: list[str],
    max_new_tokens: int,
    temperature: float,
    processors: Sequence[Any] = (),
) -> list[str]:
    tokenizer, network = load_tokenizer(model), load_transformers(model)
    batch = tokenizer.pad({"input_ids": chat_ids(model, prompts)}, return_tensors="pt")
    sampling = {"temperature": temperature, "top_k": 0, "top_p": 1.0} if temperature else {}
    output = network.generate(
        **batch.to(network.device),
        max_new_tokens=max_new_tokens,
        do_sample=bool(temperature),
        pad_token_id=tokenizer.pad_token_id,
        logits_processor=list(processors),
        **sampling,
    )
    return _decode(model, output[:, batch["input_ids"].shape[1] :].tolist())


def run_ctranslate2(
    model: str, prompts: list[str], max_new_tokens: int, temperature: float
) -> list[str]:
    tokenizer = load_tokenizer(model)
    results = _load_ctranslate2(model).generate_batch(
        [tokenizer.convert_ids_to_tokens(ids) for ids in chat_ids(model, prompts)],
        max_length=max_new_tokens,
        include_prompt_in_result=False,
        end_token=tokenizer.eos_token,
        sampling_topk=0 if temperature else 1,
        sampling_temperature=temperature or 1.0,
    )
    return _decode(model, [result.sequences_ids[0] for result in results])


def chat_ids(model: str, prompts: list[str]) -> list[list[int]]:
    chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
    encoded = load_tokenizer(model).apply_chat_template(
        chats, add_generation_prompt=True, return_dict=True
    )
    return list(encoded["input_ids"])


def _decode(model: str, rows: list[list[int]]) -> list[str]:
    return [load_tokenizer(model).decode(row, skip_special_tokens=True).strip() for row in rows]


@cache
def load_tokenizer(model: str) -> Any:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer


@cache
def load_transformers(model: str) -> Any:
    import torch
    from transformers import AutoModelForCausalLM

    device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", torch.float32)
    return AutoModelForCausalLM.from_pretrained(model, dtype=dtype).to(device)


@cache
def _load_ctranslate2(model: str) -> Any:
    import ctranslate2

    folder = cache_folder() / f"int8-{model.replace('/', '--')}"
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                draft = Path(scratch, "model")
                converter = ctranslate2.converters.TransformersConverter(model)
                converter.convert(str(draft), quantization="int8")
                draft.rename(folder)
    return ctranslate2.Generator(str(folder), compute_type="int8")
