"""Ward's own method: a language model rewrites each passage, leaning toward green tokens."""

import math
import os
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

from ward_plugins.core.records import Layer, ParaphraseRecord, Record
from ward_plugins.core.scheme import Scheme
from ward_plugins.core.windows import WindowReader
from ward_plugins.core.words import split_words
from ward_plugins.errors import WardError, require_extra
from ward_plugins.mark.base import Marker, Prose, Skipped
from ward_plugins.mark.paraphrase.attempts import Attempts
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.tokenizers import load_reader

if TYPE_CHECKING:
    from ward_plugins.mark.paraphrase.entailment import Entailment
    from ward_plugins.mark.paraphrase.rewriter import Request, Rewriter

DEFAULT_MODEL = "Qwen/Qwen3-8B"

_PRESETS = {"ward": Scheme.ward, "unigram": Scheme.unigram}
_FEWEST_WORDS = 6
# Passages are sorted by length, and their retries share batches, within this many batches.
_BATCHES_PER_GROUP = 4


@dataclass(eq=False, repr=False)
class ParaphraseMarker(Marker):
    """Rewrites passages with a causal language model, for the green test to find.

    `model` is a Hugging Face name, a folder or a loaded model. `delta` is the bias for the
    collection's audit key, and `scan_delta` for the public scan key. A passage whose rewrites all
    fail is recorded as it stands. `outcomes` counts the attempts by how they ended.
    """

    model: Any = DEFAULT_MODEL
    _: KW_ONLY
    tokenizer: Any = None
    """By default the model's own."""
    scheme: Literal["ward", "unigram"] | Scheme = "ward"
    """What a window is."""
    delta: float = 3.5
    scan_delta: float = 2.0
    collection: str = "default"
    guard: bool = True
    """Reject a rewrite that changes names, numbers or meaning."""
    nli_model: str = "cross-encoder/nli-deberta-v3-small"
    """The guard's check that each text follows from the other."""
    attempts: int = 3
    """Rewrites to try for one passage."""
    temperature: float = 0.7
    """Of sampling. The bias is added before it."""
    whole_documents: bool = False
    """Rewrite each document in one piece, as the paper does."""
    device: str | None = None
    """By default a GPU if there is one."""
    batch_size: int = 16
    """Passages that are generated together."""
    outcomes: Counter[str] = field(default_factory=Counter, init=False)

    def __post_init__(self) -> None:
        self.model, self.tokenizer = (
            os.fspath(each) if isinstance(each, os.PathLike) else each
            for each in (self.model, self.tokenizer)
        )
        for name in ("delta", "temperature", "attempts", "batch_size"):
            if not 0 < getattr(self, name) < math.inf:
                raise WardError(f"{name} must be above 0, not {getattr(self, name)}.")
        if not 0 <= self.scan_delta < math.inf:
            raise WardError(f"scan_delta must be 0 or more, not {self.scan_delta}.")
        if self.tokenizer is None:
            named = self.scheme.tokenizer if isinstance(self.scheme, Scheme) else None
            self.tokenizer = _name(self.model) or named
        if not (tokenizer := _name(self.tokenizer)):
            raise WardError(
                "Detection needs a tokenizer that it can load by name. Save yours with "
                "save_pretrained(FOLDER), and pass tokenizer=FOLDER."
            )
        scheme = _PRESETS[self.scheme](tokenizer) if self.scheme in _PRESETS else self.scheme
        if not isinstance(scheme, Scheme) or scheme.unit != "tokens":
            raise WardError("scheme must be 'ward', 'unigram' or a Scheme with unit='tokens'.")
        self.scheme = self._scheme = scheme
        # Threads take turns, so that they load the models once and never share a tokenizer.
        self._turn = threading.Lock()

    @classmethod
    def paper(cls, model: Any = DEFAULT_MODEL, **settings: Any) -> Self:
        """Ward as published: whole documents, the audit key alone and no guard."""
        published: dict[str, Any] = {"whole_documents": True, "scan_delta": 0.0, "guard": False}
        return cls(model, **published | settings)

    def __repr__(self) -> str:
        shown = {each.name: getattr(self, each.name) for each in fields(self) if each.init}
        shown |= {"model": _name(self.model), "tokenizer": _name(self.tokenizer)}
        del shown["device"], shown["batch_size"]
        return f"ParaphraseMarker({', '.join(f'{name}={it!r}' for name, it in shown.items())})"

    def __getstate__(self) -> dict[str, Any]:
        local = ("_rewriter", "_entailment", "_reader", "_turn")
        return {name: value for name, value in vars(self).items() if name not in local}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _turn=threading.Lock())

    @property
    def layer(self) -> Layer:
        return Layer(self._scheme, self.collection)

    def can_reuse(self, record: Record) -> bool:
        if not isinstance(record, ParaphraseRecord) or record.collection != self.collection:
            return False
        unpinned = record.scheme.model_copy(update={"tokenizer_fingerprint": None})
        if self._scheme in (record.scheme, unpinned):
            return True
        return record.scheme.label == self._reader.scheme.label

    def mark(
        self, passages: Sequence[Prose], key: Key, ledger: Ledger
    ) -> Iterator[Record | Skipped]:
        if ledger.fact(f"retired/{self.collection}") is not None:
            raise WardError(
                f"The audit key of collection {self.collection!r} was disclosed and is retired, "
                "so a mark under it would prove nothing. Name a new collection."
            )
        size = self.batch_size * _BATCHES_PER_GROUP
        attempts = None
        for start in range(0, len(passages), size):
            group = passages[start : start + size]
            with self._turn:
                plans = [self._plan(passage) for passage in group]
                work = {at: plan for at, plan in enumerate(plans) if not isinstance(plan, Skipped)}
                if work:
                    attempts = attempts or self._begin(key, ledger)
                    records = attempts.rewrite(group, work)
            for at, plan in enumerate(plans):
                yield plan if isinstance(plan, Skipped) else records[at]

    def _plan(self, passage: Prose) -> "Request | Skipped":
        # Only the original decides a skip. Which passages have records shapes an audit's plan,
        # and that must not depend on the key.
        if not passage.rewritable:
            return Skipped("has links, code or other markup that a rewrite would lose")
        if len(split_words([passage.text]).ids) < _FEWEST_WORDS:
            return Skipped("too little text")
        request, context = self._rewriter.request(passage), self._rewriter.context
        if context is not None and len(request.prompt) + request.budget > context:
            return Skipped(
                f"too long to rewrite within the model's {context} tokens: split it, or use a "
                "model with a longer context"
            )
        return request

    def _begin(self, key: Key, ledger: Ledger) -> Attempts:
        reader = self._reader
        assert reader.tokenizer is not None
        if not reader.tokenizer.get_vocab().items() <= self._rewriter.tokenizer.get_vocab().items():
            raise WardError(
                f"The scheme's tokenizer {reader.scheme.tokenizer!r} is not the model's, so the "
                "mark could not be read. Pass scheme='ward', or name the model in the Scheme."
            )
        ledger.add_layer(Layer(reader.scheme, self.collection), reader.tokenizer.to_str())
        entailment = self._entailment if self.guard else None
        return Attempts(self, key, reader, self._rewriter, entailment)

    @cached_property
    def _reader(self) -> WindowReader:
        return load_reader(self._scheme)

    @cached_property
    def _rewriter(self) -> "Rewriter":
        require_extra("local", "torch", "transformers")
        from ward_plugins.mark.devices import best_device
        from ward_plugins.mark.paraphrase.rewriter import Rewriter

        if self.model == DEFAULT_MODEL and self.device is None and best_device() == "cpu":
            raise WardError(
                f"There is no GPU, and {DEFAULT_MODEL} needs over 32 GB of memory on a CPU. Use "
                "the edit marker, name a smaller model, or pass device='cpu' to go ahead."
            )
        return Rewriter(
            self.model, self.tokenizer, device=self.device, whole_documents=self.whole_documents
        )

    @cached_property
    def _entailment(self) -> "Entailment":
        from ward_plugins.mark.paraphrase.entailment import Entailment

        return Entailment(self.nli_model, self._rewriter.model.device)


def _name(source: Any) -> str:
    return source if isinstance(source, str) else str(getattr(source, "name_or_path", ""))
