"""evidence.json: everything that an audit's result was computed from, signed by the owner."""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import Field

from ward_plugins.audit.evidence.commitment import CommitmentProof, Hash
from ward_plugins.audit.plan import Plan
from ward_plugins.audit.report.parts import Verdict
from ward_plugins.connect import Reply
from ward_plugins.core.models import Frozen
from ward_plugins.core.ordering import Located
from ward_plugins.core.records import Record

FORMAT, VERSION = "ward-evidence", 2


class Claim(Frozen):
    verdict: Verdict
    log10_p: float
    queries: int


class Evidence(Frozen):
    format: Literal["ward-evidence"] = "ward-evidence"
    version: Literal[1, 2] = 2
    result: Claim
    earlier_audits: int = Field(ge=0)
    other_audits: int = Field(ge=0)
    plan: Plan
    replies: tuple[Reply, ...]
    """To the plan's first questions, up to where the audit stopped."""
    located: dict[int, tuple[Located, ...]] = Field(default_factory=dict)
    """By reply, where a language model found the items of lists."""
    readers: tuple[str, ...] = ()
    """The names of the models that were asked to."""
    records: tuple[Record, ...]
    """Those that these questions scored, in order."""
    green_counts: tuple[tuple[int, ...], ...]
    """For each green test of the plan, the new green windows in each reply."""
    tokenizers: dict[str, str]
    """The content of tokenizer.json, by the label of its scheme."""
    audit_keys: dict[str, Hash]
    """By collection. Empty unless the owner chose to disclose them."""
    commitment: CommitmentProof | None
    public_key: Hash

    @property
    def first_asked(self) -> datetime:
        return first_asked(self.plan, self.replies)


def first_asked(plan: Plan, replies: Iterable[Reply]) -> datetime:
    """A pasted answer's time is that of its import, so the plan's time is the safe bound."""
    return min([plan.created_at, *(reply.asked_at for reply in replies)])


def commitment_in_words(
    proof: CommitmentProof | None, count: int, passages: str = "scored passages"
) -> str | None:
    if proof is None:
        return None
    dated = "An authority timestamped it" if proof.timestamp else "Its date is the owner’s word"
    return (
        f"A commitment came first, on {proof.commitment.made_at:%Y-%m-%d}. It fixes "
        f"{len(proof.inclusions):,} of the {count:,} {passages}. {dated}."
    )


def sign(content: Mapping[str, Any], signing_key: bytes) -> str:
    signature = Ed25519PrivateKey.from_private_bytes(signing_key).sign(_message(content))
    return json.dumps({**content, "signature": signature.hex()}, indent=1) + "\n"


def is_signed(content: Mapping[str, Any], signature: object) -> bool:
    try:
        signer = Ed25519PublicKey.from_public_bytes(bytes.fromhex(content["public_key"]))
        signer.verify(bytes.fromhex(str(signature)), _message(content))
    except (InvalidSignature, KeyError, TypeError, ValueError):
        return False
    return True


def _message(content: Mapping[str, Any]) -> bytes:
    # The JSON as it stands and not the models, so that a later release checks the same bytes.
    return json.dumps(content, sort_keys=True, separators=(",", ":")).encode()
