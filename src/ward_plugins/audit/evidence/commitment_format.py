"""What a commitment and a proof hold, and how their parts are hashed. Samples pin all of it."""

import hashlib
import hmac
import json
from typing import Annotated, Literal

from pydantic import AwareDatetime, ConfigDict, Field

from ward_plugins.audit.evidence.merkle import leaf_hash
from ward_plugins.core.records import Record
from ward_plugins.core.stored import AsStored
from ward_plugins.owner.keys import Key

VERSION = 1
Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class _Stored(AsStored):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Commitment(_Stored):
    """Safe to publish: of the ledger it shows only the number of records."""

    always_written = frozenset({"format", "version"})

    format: Literal["ward-commitment"] = "ward-commitment"
    version: Literal[1] = 1
    made_at: AwareDatetime
    fingerprint: str
    public_key: Hash
    audit_keys: tuple[Hash, ...]
    records: int = Field(ge=1)
    root: Hash

    @property
    def message(self) -> bytes:
        """The bytes that are published and timestamped."""
        return _canonical(self)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.message).hexdigest()


class Inclusion(_Stored):
    salt: Hash
    position: int
    path: tuple[Hash, ...]


class CommitmentProof(_Stored):
    """A commitment as evidence holds it, opened for the scored records only."""

    commitment: Commitment
    timestamp: bytes | None
    inclusions: dict[str, Inclusion]
    """By record id. A record that was added after the commitment has none."""


def record_salt(key: Key, record: Record) -> bytes:
    """Without it, a neighbour's hash in a path would confirm guesses at a private record."""
    return hmac.digest(key.draw_key, f"ward/v1/commitment-salt/{record.id}".encode(), "sha256")


def record_leaf(record: Record, salt: bytes) -> bytes:
    return leaf_hash(salt + _canonical(record))


def audit_key_hash(audit_key: bytes) -> str:
    return hashlib.sha256(b"ward/v1/audit-key-commitment/" + audit_key).hexdigest()


def _canonical(model: AsStored) -> bytes:
    return json.dumps(model.model_dump(mode="json"), sort_keys=True, separators=(",", ":")).encode()
