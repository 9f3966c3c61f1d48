"""Commitments: proof that a key and a ledger's records were fixed before an audit began."""

import base64
import json
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ward_plugins.audit.evidence.commitment_format import (
    VERSION,
    Commitment,
    Inclusion,
    audit_key_hash,
    record_leaf,
    record_salt,
)
from ward_plugins.audit.evidence.commitment_format import CommitmentProof as CommitmentProof
from ward_plugins.audit.evidence.commitment_format import Hash as Hash
from ward_plugins.audit.evidence.merkle import is_included, root_and_paths
from ward_plugins.audit.evidence.timestamp import check_signature, stamped_time
from ward_plugins.core.records import Record
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import PathLike
from ward_plugins.progress import progress_bar


class Checked(NamedTuple):
    confirmed: list[str]
    on_trust: list[str]


def public_key(key: Key) -> str:
    private = Ed25519PrivateKey.from_private_bytes(key.signing_key)
    return private.public_key().public_bytes_raw().hex()


def make_commitment(key: Key, ledger: Ledger) -> Commitment:
    """Commit to the ledger as it is now. If nothing has changed, the earlier commitment stands."""
    leaves = []
    with progress_bar("Committing", len(ledger)) as advance:
        for record in ledger.records():
            leaves.append(record_leaf(record, record_salt(key, record)))
            advance(1)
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
        audit_keys=tuple(
            sorted(audit_key_hash(key.audit_key(name)) for name in ledger.collections())
        ),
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
    statements = list(map(json.loads, ledger.facts("commitment/statement/").values()))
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
    """Open the commitment that covers most of `records`: a timestamped one, then the oldest."""
    earlier = [each for each in commitments(ledger) if each.made_at <= before]
    if not earlier:
        return None
    stamped = {c for c in earlier if (time := timestamp_time(ledger, c)) and time <= before}
    earlier.sort(key=lambda each: each not in stamped)
    wanted = {record_leaf(record, record_salt(key, record)): record for record in records}
    best, most = earlier[0], 0
    for commitment in earlier:
        if most == len(wanted):
            break
        if (count := len(wanted.keys() & _leaves(ledger, commitment))) > most:
            best, most = commitment, count

    leaves = _leaves(ledger, best)
    found = {position: wanted[leaf] for position, leaf in enumerate(leaves) if leaf in wanted}
    _, paths = root_and_paths(leaves, list(found))
    return CommitmentProof(
        commitment=best,
        timestamp=_kept(ledger, "timestamp", best) if best in stamped else None,
        inclusions={
            record.id: Inclusion(
                salt=record_salt(key, record).hex(),
                position=position,
                path=tuple(sibling.hex() for sibling in path),
            )
            for (position, record), path in zip(found.items(), paths, strict=True)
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
            record_leaf(scored[id], bytes.fromhex(inclusion.salt)),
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
    if disclosed := set(map(audit_key_hash, audit_keys)):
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


def _keep(ledger: Ledger, part: str, commitment: Commitment, value: bytes) -> None:
    ledger.set_fact(f"commitment/{part}/{commitment.digest}", base64.b64encode(value).decode())


def _kept(ledger: Ledger, part: str, commitment: Commitment) -> bytes:
    return base64.b64decode(ledger.fact(f"commitment/{part}/{commitment.digest}") or "")


def _leaves(ledger: Ledger, commitment: Commitment) -> list[bytes]:
    joined = _kept(ledger, "leaves", commitment)
    return [joined[start : start + 32] for start in range(0, len(joined), 32)]
