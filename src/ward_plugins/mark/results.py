"""What marking did to a document, and how strong the mark is."""

import math
from collections.abc import Reversible, Sequence
from dataclasses import dataclass, field

from ward_plugins.core.colours import Palette
from ward_plugins.core.detection import count_green
from ward_plugins.core.green import z_score
from ward_plugins.core.records import Edit, Record, edited
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.tokenizers import load_reader

UNREADABLE_NOTE = "cannot be read: "
"""How the note on such a document starts."""


@dataclass(frozen=True)
class MarkedPassage:
    text: str
    """As it was given."""
    edits: Sequence[Edit] = ()
    records: Sequence[Record] = ()
    """Several if it has sentences from several."""
    note: str | None = None
    """Why it was left as it is."""

    @property
    def record(self) -> Record | None:
        return next(iter(self.records), None)

    @property
    def published(self) -> str:
        return edited(self.text, self.edits)


@dataclass(frozen=True)
class MarkedDocument:
    """A document as it should be published. Only `id` and `text` are meant for readers."""

    id: str
    text: str = field(repr=False)
    words: int
    """Words of prose, without headings, code and the like."""
    slots: int
    """Places where a wording was drawn."""
    edits: int
    """Places where the text now differs from what was given."""
    z: float
    """The green test on its prose: under the scan key, or the audit key for a paraphrase."""
    audit_nats: float
    """The entropy of its draws, which is what the echo test has to work with."""
    weak: bool
    """It offers too little freedom to be found by itself."""
    notes: tuple[str, ...]
    """Why passages were left as they are."""
    _passages: Reversible[MarkedPassage] = field(repr=False, compare=False)


def describe(
    id: str, text: str, passages: Sequence[MarkedPassage], key: Key, ledger: Ledger
) -> MarkedDocument:
    records = list({record.id: record for each in passages for record in each.records}.values())
    draws = [draw for each in records for draw in each.slot_draws]
    first = next((each for each in records if each.layer), None)
    z = 0.0
    if first and first.layer:
        scheme, collection = first.layer
        reader = load_reader(scheme, ledger)
        secret = key.scan_key if collection is None else key.audit_key(collection)
        prose = [passage.published for passage in passages]
        counts = count_green(prose, reader, Palette(secret, reader.scheme))
        z = float(z_score(*counts, reader.scheme.gamma))
    choice = sum(math.log(len(draw.options)) for draw in draws)
    return MarkedDocument(
        id=id,
        text=text,
        words=sum(len(passage.text.split()) for passage in passages),
        slots=len(draws),
        edits=sum(len(passage.edits) for passage in passages),
        z=z,
        audit_nats=sum(-p * math.log(p) for draw in draws for p in draw.probabilities if p),
        weak=first.is_weak(z, choice) if first else True,
        notes=tuple(dict.fromkeys(passage.note for passage in passages if passage.note)),
        _passages=passages,
    )
