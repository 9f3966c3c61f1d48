"""A randomly initialised language model over a few hundred invented words."""

from itertools import product

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

WORDS = ["".join(letters) for letters in product("bdfgklmprstv", "aeiou", "bdgklmpz")]
SIZE = len(WORDS) + 3
END = 0
TEMPLATE = (
    "{% for m in messages %}{{ m.content }} <end> {% endfor %}"
    "{% if enable_thinking is not false %}<think>{% endif %}"
)


def save_tokenizer(folder, words=WORDS, template=TEMPLATE):
    vocabulary = {word: at for at, word in enumerate(["<end>", "<think>", "unk", *words])}
    backend = Tokenizer(models.WordLevel(vocabulary, unk_token="unk"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token="<end>", chat_template=template
    )
    tokenizer.add_tokens(["<think>"])
    tokenizer.save_pretrained(folder)
    return tokenizer


def tiny_model(logits=SIZE, context=512):
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=logits,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=context,
        eos_token_id=END,
        pad_token_id=END,
    )
    return LlamaForCausalLM(config).eval()


def end_after(model, tokens):
    """Make the model stop after `tokens` steps of each generation, and not before."""
    steps = []

    def count(_module, _args, kwargs, output):
        if kwargs["input_ids"].shape[1] > 1:
            steps.clear()
        output.logits[..., END] = 50 if len(steps) >= tokens else -50
        steps.append(None)

    model.register_forward_hook(count, with_kwargs=True)
    return model
