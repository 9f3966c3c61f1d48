"""Rewriting passages again and again, until a rewrite passes or the original stays."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from ward_plugins.core.colours import Palette
from ward_plugins.core.records import Edit, ParaphraseRecord
from ward_plugins.core.windows import WindowReader
from ward_plugins.mark.base import Prose
from ward_plugins.mark.paraphrase.bias_check import Uptake
from ward_plugins.mark.paraphrase.guard import broken_rule
from ward_plugins.owner.keys import Key

if TYPE_CHECKING:
    from ward_plugins.mark.paraphrase.entailment import Entailment
    from ward_plugins.mark.paraphrase.rewriter import Request, Rewriter

# With the guard on, the last attempt has this share of the bias: a weak mark beats none.
_LAST_STRENGTH = 0.6

_log = logging.getLogger(__name__)


class RewriteSettings(Protocol):
    """What a run needs of its marker. It counts into `outcomes`."""

    delta: float
    scan_delta: float
    collection: str
    attempts: int
    temperature: float
    whole_documents: bool
    batch_size: int
    outcomes: Counter[str]


class Attempts:
    """One run of a marker under one key. Without `entailment`, there is no guard."""

    def __init__(
        self,
        marker: RewriteSettings,
        key: Key,
        reader: WindowReader,
        rewriter: "Rewriter",
        entailment: "Entailment | None",
    ) -> None:
        self._marker = marker
        self._key = key
        self._scheme = reader.scheme
        self._rewriter = rewriter
        self._entailment = entailment
        palette = Palette(key.audit_key(marker.collection), reader.scheme)
        self._uptake = Uptake(reader, palette, marker.delta * self._strength(marker.attempts - 1))

    def rewrite(
        self, passages: Sequence[Prose], work: Mapping[int, "Request"]
    ) -> dict[int, ParaphraseRecord]:
        """`work` and the result are keyed by positions in `passages`."""
        from ward_plugins.mark.paraphrase.logits import WardLogitsProcessor

        marker = self._marker
        records: dict[int, ParaphraseRecord] = {}
        waiting = sorted(work, key=lambda at: work[at].budget)
        faults: dict[int, str] = {}
        for strength in map(self._strength, range(marker.attempts)):
            delta = marker.delta * strength
            bias = WardLogitsProcessor(
                self._scheme,
                key=self._key,
                collection=marker.collection,
                delta=delta,
                scan_delta=marker.scan_delta * strength,
            )
            faults = {}
            for start in range(0, len(waiting), marker.batch_size):
                batch = waiting[start : start + marker.batch_size]
                texts = self._rewriter.rewrite([work[at] for at in batch], bias, marker.temperature)
                for at, text in zip(batch, texts, strict=True):
                    fault = self._fault(passages[at], text)
                    marker.outcomes[fault or "accepted"] += 1
                    if fault:
                        faults[at] = fault
                    records[at] = self._record(passages[at].text, None if fault else text, delta)
                self._uptake.check()
            waiting = list(faults)
        if faults:
            _log.warning(
                "%d of %d passages stay as they are, because no rewrite passed. Last faults: %s.",
                len(faults),
                len(work),
                ", ".join(f"{fault} ({n})" for fault, n in Counter(faults.values()).most_common()),
            )
        return records

    def _strength(self, attempt: int) -> float:
        eased = attempt / (self._marker.attempts - 1) if attempt and self._entailment else 0
        return 1 - (1 - _LAST_STRENGTH) * eased

    def _fault(self, passage: Prose, text: str | None) -> str | None:
        if not text:
            return "cut off"
        original, final = passage.text, self._final(text)
        if not self._uptake.gained(original, final):
            return "unchanged" if final == original.strip() else "no mark"
        if not passage.allows(Edit(0, len(original), final)):
            return "protected terms"
        if not self._entailment:
            return None
        return broken_rule(original, text, self._entailment.is_ordinary) or (
            None if self._entailment.both_ways(original, final) else "meaning"
        )

    def _final(self, text: str) -> str:
        return text if self._marker.whole_documents else " ".join(text.split())

    def _record(self, original: str, text: str | None, delta: float) -> ParaphraseRecord:
        return ParaphraseRecord(
            original=original,
            published=self._final(text) if text else original,
            scheme=self._scheme,
            delta=delta,
            collection=self._marker.collection,
            scannable=self._marker.scan_delta > 0,
        )
