"""Commitments: proof that a key and a ledger's records were fixed before an audit began."""

import base64
import hashlib
import hmac
import json
from bisect import bisect_left
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from ward_plugins.audit.merkle import is_included, leaf_hash, root_and_paths
from ward_plugins.audit.timestamp import check_signature, stamped_time
from ward_plugins.core.records import ParaphraseRecord, Record
from ward_plugins.errors import WardError
from ward_plugins.store.keys import Key
from ward_plugins.store.ledger import Ledger
from ward_plugins.store.owner import PathLike

VERSION = 1
Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class _Stored(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", ser_json_bytes="base64", val_json_bytes="base64"
    )


class Commitment(_Stored):
    """Safe to publish: of the ledger it shows only the number of records."""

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


class Checked(NamedTuple):
    confirmed: list[str]
    on_trust: list[str]


def public_key(key: Key) -> str:
    private = Ed25519PrivateKey.from_private_bytes(key.signing_key)
    return private.public_key().public_bytes_raw().hex()


def make_commitment(key: Key, ledger: Ledger) -> Commitment:
    """Commit to the ledger as it is now. If nothing has changed, the earlier commitment stands."""
    leaves, collections = [], set()
    for record in ledger.records():
        leaves.append(_leaf(record, _salt(key, record)))
        if isinstance(record, ParaphraseRecord):
            collections.add(record.collection)
    if not leaves:
        raise WardError("The ledger is empty. Mark your documents first, then commit.")
    # In order of hash, a record's position says nothing about it or its neighbours.
    leaves.sort()
    root = root_and_paths(leaves)[0].hex()
    if same := [earlier for earlier in commitments(ledger) if earlier.root == root]:
        return same[0]
    commitment = Commitment(
        made_at=datetime.now(UTC).replace(microsecond=0),
        fingerprint=key.fingerprint,
        public_key=public_key(key),
        audit_keys=tuple(sorted(_key_hash(key.audit_key(name)) for name in collections)),
        records=len(leaves),
        root=root,
    )
    # The leaves are kept because later additions and merges change the ledger's own order.
    with ledger.writing():
        ledger.set_fact(f"commitment/statement/{commitment.digest}", commitment.message.decode())
        _keep(ledger, "leaves", commitment, b"".join(leaves))
    return commitment


def commitments(ledger: Ledger) -> list[Commitment]:
    """Oldest first."""
    rows = ledger.sql.execute("SELECT value FROM facts WHERE name GLOB 'commitment/statement/*'")
    statements = [json.loads(value) for (value,) in rows]
    if any(statement["version"] > VERSION for statement in statements):
        raise WardError(f"{ledger.path} has a commitment from a newer ward-plugins. Upgrade.")
    return sorted(map(Commitment.model_validate, statements), key=lambda each: each.made_at)


def add_timestamp(ledger: Ledger, response: bytes) -> Commitment:
    """Keep an authority's response with the commitment that it is for. The earliest one stays."""
    for commitment in commitments(ledger):
        if time := stamped_time(response, commitment.message):
            with ledger.writing():
                if time <= (timestamp_time(ledger, commitment) or time):
                    _keep(ledger, "timestamp", commitment, response)
            return commitment
    raise WardError(
        "That timestamp is not for a commitment in this ledger. Check the key, or get a new one "
        "for the file that 'ward-key commit --request FILE' writes."
    )


def timestamp_time(ledger: Ledger, commitment: Commitment) -> datetime | None:
    response = _kept(ledger, "timestamp", commitment)
    return stamped_time(response, commitment.message) if response else None


def prove_commitment(
    key: Key, ledger: Ledger, records: Iterable[Record], *, before: datetime
) -> CommitmentProof | None:
    """Open the commitment that covers most of `records`, a timestamped one by preference."""
    earlier = [each for each in commitments(ledger) if each.made_at <= before]
    records = list(records)
    proofs = [_prove(key, ledger, each, records, before) for each in earlier]
    return max(proofs, key=lambda p: (len(p.inclusions), p.timestamp is not None), default=None)


def _prove(
    key: Key, ledger: Ledger, commitment: Commitment, records: list[Record], before: datetime
) -> CommitmentProof:
    joined = _kept(ledger, "leaves", commitment)
    leaves = [joined[start : start + 32] for start in range(0, len(joined), 32)]
    found = {}
    for record in records:
        salt = _salt(key, record)
        position = bisect_left(leaves, leaf := _leaf(record, salt))
        if leaves[position : position + 1] == [leaf]:
            found[record.id] = salt, position
    _, paths = root_and_paths(leaves, [position for _, position in found.values()])
    time = timestamp_time(ledger, commitment)
    return CommitmentProof(
        commitment=commitment,
        timestamp=_kept(ledger, "timestamp", commitment) if time and time <= before else None,
        inclusions={
            id: Inclusion(salt=salt.hex(), position=position, path=tuple(map(bytes.hex, path)))
            for (id, (salt, position)), path in zip(found.items(), paths, strict=True)
        },
    )


def check_commitment(
    proof: CommitmentProof | None,
    records: Iterable[Record],
    *,
    fingerprint: str,
    public_key: str,
    audit_keys: Iterable[bytes] = (),
    first_question: datetime,
    timestamp_root: PathLike | None = None,
) -> Checked:
    """What a proof shows and what it leaves open. Raises WardError if any of it is false."""
    if timestamp_root and not (proof and proof.timestamp):
        raise WardError(
            "A root certificate was given, but the evidence has no timestamp from before its "
            "first question. Leave the certificate out to check the rest."
        )
    if proof is None:
        return Checked([], ["The mark was fixed before the audit: there is no commitment."])
    commitment, checked = proof.commitment, Checked([], [])
    if (commitment.fingerprint, commitment.public_key) != (fingerprint, public_key):
        raise WardError("The commitment is for another key than the one that signed the evidence.")
    if commitment.made_at > first_question:
        raise WardError("The commitment was made after the first question was asked.")

    scored = {record.id: record for record in records}
    for id, inclusion in proof.inclusions.items():
        if id not in scored or not is_included(
            _leaf(scored[id], bytes.fromhex(inclusion.salt)),
            inclusion.position,
            [bytes.fromhex(sibling) for sibling in inclusion.path],
            commitment.records,
            bytes.fromhex(commitment.root),
        ):
            raise WardError("A scored passage differs from the one that the owner committed to.")
    checked.confirmed.append(
        f"Commitment {commitment.digest} covers the signing key and "
        f"{len(proof.inclusions)} of the {len(scored)} scored passages."
    )
    if late := len(scored) - len(proof.inclusions):
        checked.on_trust.append(
            f"The scored passages that the commitment lacks ({late}) were fixed before the audit."
        )
    if disclosed := set(map(_key_hash, audit_keys)):
        if disclosed <= set(commitment.audit_keys):
            checked.confirmed.append("The commitment covers the disclosed audit keys.")
        else:
            checked.on_trust.append("An audit key that the commitment lacks was fixed beforehand.")
    _check_time(proof, first_question, timestamp_root, checked)
    checked.on_trust.append(
        "The committed wording is what was published, and the owner had not seen this system's "
        "answers by then. An owner can make many commitments: compare with an archived copy."
    )
    return checked


def _check_time(
    proof: CommitmentProof, first_question: datetime, root: PathLike | None, checked: Checked
) -> None:
    message = proof.commitment.message
    if proof.timestamp is None:
        checked.on_trust.append(
            f"The commitment dates from {_when(proof.commitment.made_at)}: it has no timestamp. "
            "If the owner published it beforehand, compare its SHA-256."
        )
        return
    time = stamped_time(proof.timestamp, message)
    if time is None:
        raise WardError("The timestamp is for something other than this commitment.")
    if time > first_question:
        raise WardError(f"The timestamp ({_when(time)}) is later than the first question.")
    if root:
        authority = check_signature(proof.timestamp, message, root)
        checked.confirmed.append(
            f"{authority} timestamped the commitment at {_when(time)}, before the first "
            "question's recorded time. Revocation of its certificate was not checked."
        )
    else:
        checked.on_trust.append(
            f"The timestamp of {_when(time)} is genuine: its signature was not checked. "
            "Supply the authority's root certificate to check it."
        )


def _when(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def _canonical(model: BaseModel) -> bytes:
    return json.dumps(model.model_dump(mode="json"), sort_keys=True, separators=(",", ":")).encode()


def _salt(key: Key, record: Record) -> bytes:
    """Without it, a neighbour's hash in a path would confirm guesses at a private record."""
    return hmac.digest(key.draw_key, f"ward/v1/commitment-salt/{record.id}".encode(), "sha256")


def _leaf(record: Record, salt: bytes) -> bytes:
    return leaf_hash(salt + _canonical(record))


def _key_hash(audit_key: bytes) -> str:
    return hashlib.sha256(b"ward/v1/audit-key-commitment/" + audit_key).hexdigest()


def _keep(ledger: Ledger, part: str, commitment: Commitment, value: bytes) -> None:
    ledger.set_fact(f"commitment/{part}/{commitment.digest}", base64.b64encode(value).decode())


def _kept(ledger: Ledger, part: str, commitment: Commitment) -> bytes:
    return base64.b64decode(ledger.fact(f"commitment/{part}/{commitment.digest}") or "")
