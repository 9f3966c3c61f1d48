"""Rewriting passages with a Hugging Face causal language model. Importing this loads torch."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, LogitsProcessorList

from ward_plugins.errors import WardError
from ward_plugins.mark.base import Prose
from ward_plugins.mark.devices import best_device, fitting_in_memory, is_out_of_memory, pretrained
from ward_plugins.mark.paraphrase.logits import WardLogitsProcessor

_INSTRUCTION = (
    "Reword the text below. Keep its meaning, every fact, its language, its tone and about its "
    "length. Copy names, numbers and quotations exactly.{terms} Add nothing. Reply with the "
    "reworded text only.\n\nText:\n{text}"
)
# Small models learn from one exchange what they do not from the instruction: to start at once.
_EXAMPLE = (
    "The ferry to Orlen stops running in March, so the 40 residents must stock up early.",
    "Because the ferry to Orlen ends its service in March, the 40 residents have to buy supplies "
    "ahead of time.",
)


class Request(NamedTuple):
    prompt: list[int]
    budget: int
    """The most tokens that the rewrite may take."""


class Rewriter:
    """Takes names or loaded objects. The weights are loaded only once there is text to rewrite."""

    def __init__(
        self, model: Any, tokenizer: Any, *, device: str | None, whole_documents: bool
    ) -> None:
        self._source = model
        self._device = device
        self._whole_documents = whole_documents
        self.tokenizer = (
            pretrained(AutoTokenizer, tokenizer) if isinstance(tokenizer, str) else tokenizer
        )
        config = pretrained(AutoConfig, model) if isinstance(model, str) else model.config
        self.context: int | None = getattr(
            config.get_text_config(), "max_position_embeddings", None
        )

    @cached_property
    def model(self) -> Any:
        if not isinstance(self._source, str):
            return self._source.eval()
        try:
            device = torch.empty(0, device=self._device or best_device()).device
        except (RuntimeError, AssertionError, ImportError):
            raise WardError(
                f"torch cannot use the device {self._device!r}. Leave device out, or name "
                "'cpu', 'cuda' or 'mps'."
            ) from None
        # Most CPUs only emulate half precision.
        dtype = torch.float32 if device.type == "cpu" else "auto"
        with fitting_in_memory(self._source, device):
            return pretrained(AutoModelForCausalLM, self._source, dtype=dtype).to(device)

    def request(self, passage: Prose) -> Request:
        terms = dict.fromkeys(passage.text[start:end] for start, end in passage.protected)
        keep = f" Also copy these exactly: {'; '.join(terms)}." if terms else ""
        example = _INSTRUCTION.format(terms="", text=_EXAMPLE[0])
        task = _INSTRUCTION.format(terms=keep, text=passage.text)
        if self.tokenizer.chat_template:
            turns = [("user", example), ("assistant", _EXAMPLE[1]), ("user", task)]
            prompt = self.tokenizer.apply_chat_template(
                [{"role": role, "content": content} for role, content in turns],
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=False,
            )
        else:
            prompt = f"{example}\n\nReworded: {_EXAMPLE[1]}\n\n{task}\n\nReworded:"
        length = len(self.tokenizer.encode(passage.text, add_special_tokens=False, verbose=False))
        plain = not self.tokenizer.chat_template
        ids = self.tokenizer.encode(prompt, add_special_tokens=plain, verbose=False)
        return Request(ids, length * 3 // 2 + 16)

    def rewrite(
        self, requests: Sequence[Request], bias: WardLogitsProcessor, temperature: float
    ) -> list[str | None]:
        """One batch. None stands for a rewrite that did not end within its budget."""
        width = max(len(request.prompt) for request in requests)
        budget = max(request.budget for request in requests)
        if len(requests) == 1 or self.context is None or width + budget <= self.context:
            try:
                return self._generate(requests, bias, temperature)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
                if len(requests) == 1:
                    raise WardError(
                        f"{self.model.device} ran out of memory on one passage of {width} tokens. "
                        "Name a smaller model. What has been marked so far is kept."
                    ) from None
        halves = requests[: len(requests) // 2], requests[len(requests) // 2 :]
        return [text for half in halves for text in self.rewrite(half, bias, temperature)]

    def _generate(
        self, requests: Sequence[Request], bias: WardLogitsProcessor, temperature: float
    ) -> list[str | None]:
        width = max(len(request.prompt) for request in requests)
        # Padded here, so that a tokenizer that the caller also uses keeps its settings.
        ids = torch.full((len(requests), width), self._endings[0])
        mask = torch.zeros_like(ids)
        for row, (prompt, _) in enumerate(requests):
            ids[row, -len(prompt) :], mask[row, -len(prompt) :] = torch.tensor(prompt), 1
        rows = self.model.generate(
            input_ids=ids.to(self.model.device),
            attention_mask=mask.to(self.model.device),
            logits_processor=LogitsProcessorList([_FairEnding(bias, self._endings)]),
            max_new_tokens=max(request.budget for request in requests),
            eos_token_id=self._endings,
            pad_token_id=self._endings[0],
            suppress_tokens=self._control_tokens or None,
            do_sample=True,
            temperature=temperature,
            top_k=50,
            top_p=0.9,
            # A model's own defaults could penalise the names and numbers that must be repeated.
            repetition_penalty=1.0,
            no_repeat_ngram_size=0,
            num_beams=1,
            num_return_sequences=1,
            return_dict_in_generate=False,
        )[:, width:].tolist()
        return [self._text(row[: each.budget]) for row, each in zip(rows, requests, strict=True)]

    def _text(self, tokens: list[int]) -> str | None:
        endings = set(self._endings)
        end = next((at for at, token in enumerate(tokens) if token in endings), None)
        if end is None:
            return None
        text: str = self.tokenizer.decode(
            tokens[: end + 1], skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return text.strip()

    @cached_property
    def _endings(self) -> list[int]:
        configured = self.model.generation_config.eos_token_id
        endings = {*(configured if isinstance(configured, list) else [configured])}
        endings.add(self.tokenizer.eos_token_id)
        if not (self.tokenizer.chat_template or self._whole_documents):
            # A base model has no turn to end, so its paragraph ends the rewrite.
            pieces = self.tokenizer.batch_decode([[token] for token in range(len(self.tokenizer))])
            endings |= {token for token, piece in enumerate(pieces) if "\n" in piece}
        if not (usable := sorted(token for token in endings if token is not None)):
            raise WardError("The model has no end-of-text token. Use an instruction-tuned model.")
        return usable

    @cached_property
    def _control_tokens(self) -> list[int]:
        """Such as <think>. They must never be written, however green they are."""
        return [
            token
            for token, added in self.tokenizer.added_tokens_decoder.items()
            if (added.special or added.content.startswith("<")) and token not in self._endings
        ]


class _FairEnding:
    """Biases the text but not where it stops.

    A green end token would drop the last sentences, and a red one would invent more. Under
    Unigram that would happen in every passage. So each keeps its distance from the best token.
    """

    def __init__(self, bias: WardLogitsProcessor, endings: list[int]) -> None:
        self._bias = bias
        self._endings = endings

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        endings = torch.tensor(self._endings, device=scores.device)
        endings = endings[endings < scores.shape[-1]]
        text = scores.index_fill(-1, endings, -torch.inf)
        best = text.amax(-1, keepdim=True)
        biased = self._bias(input_ids, text)
        biased[:, endings] = scores[:, endings] + biased.amax(-1, keepdim=True) - best
        return biased
