"""Packs: passages that were never scored, for someone else to audit with. They hold no key."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import AwareDatetime, Field

from ward_plugins.audit.evidence.commitment import (
    CommitmentProof,
    Hash,
    check_commitment,
    prove_commitment,
    public_key,
)
from ward_plugins.audit.evidence.format import commitment_in_words, sign
from ward_plugins.audit.evidence.signed import read_signed
from ward_plugins.audit.plan import CitedWork, PackOrigin
from ward_plugins.audit.planning.held_out import HeldOut
from ward_plugins.core.models import Frozen
from ward_plugins.core.records import Record, digest
from ward_plugins.errors import WardError
from ward_plugins.files import new_private_file, ward_home
from ward_plugins.owner.keys import Key, read_key
from ward_plugins.owner.ledger.audits import AuditLog
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import DocumentLog, Edition, Work, now

FORMAT, VERSION = "ward-pack", 1


class PackedWork(CitedWork):
    name: str
    records: tuple[Record, ...] = Field(min_length=1)


class Pack(Frozen):
    format: Literal["ward-pack"] = "ward-pack"
    version: Literal[1] = 1
    made_at: AwareDatetime
    owner: str
    key_fingerprint: str
    works: tuple[PackedWork, ...] = Field(min_length=1)
    commitment: CommitmentProof | None
    public_key: Hash

    @property
    def records(self) -> list[Record]:
        return [record for work in self.works for record in work.records]


class OpenedPack(NamedTuple):
    """The expert's own key signs the evidence, and their own ledger logs their audits."""

    owner: str
    key: Key
    ledger: Path
    origin: PackOrigin


def write_pack(path: Path, passages: int, owner: str, key: Key, ledger: Ledger) -> int:
    """Returns how many passages it holds. The owner's later checks leave them alone."""
    held_out = HeldOut(key, ledger)
    # A revision may have been prompted by the draws before it, which an expert could not allow for.
    specs = held_out.specs(lambda r: not held_out.traced.revision.get(r.id), passages, None)
    works: dict[int, PackedWork] = {}
    for spec in specs:
        if spec.records:
            source, known = spec.source, works.get(spec.source.position)
            records = (*(known.records if known else ()), *spec.records)
            works[source.position] = PackedWork(
                name=source.name,
                title=source.title,
                url=source.url,
                date=source.date,
                records=records,
            )
    if not works:
        raise WardError("Every marked passage has been scored or packed already. Mark more text.")
    made_at, packed = datetime.now(UTC), [r for work in works.values() for r in work.records]
    pack = Pack(
        made_at=made_at,
        owner=owner,
        key_fingerprint=key.fingerprint,
        works=tuple(works.values()),
        commitment=prove_commitment(key, ledger, packed, before=made_at),
        public_key=public_key(key),
    )
    names = [[record.id for record in work.records] for work in pack.works]
    try:
        with ledger.writing(), new_private_file(path) as draft:
            AuditLog(ledger).note_pack(digest(names), names)
            draft.write_text(sign(pack.model_dump(mode="json"), key.signing_key), encoding="utf-8")
    except FileExistsError:
        raise WardError(f"{path} exists, and a pack replaces nothing. Name another file.") from None
    return len(packed)


def open_pack(path: Path) -> OpenedPack:
    text, pack = read_signed(
        path, Pack, FORMAT, VERSION, "a pack that 'ward-audit --export-pack' wrote"
    )
    check_commitment(
        pack.commitment,
        pack.records,
        fingerprint=pack.key_fingerprint,
        public_key=pack.public_key,
        first_question=pack.made_at,
    )
    name = digest(json.loads(text)["signature"])
    key_file, ledger = (ward_home() / "packs" / f"{name}.{end}" for end in ("key", "sqlite"))
    if not key_file.exists():
        with new_private_file(key_file) as draft:
            draft.write_text(Key.generate("expert").export(), encoding="ascii")
    key = read_key(key_file)
    if not ledger.exists():
        Ledger.create(ledger, key.fingerprint)
    with Ledger(ledger) as opened, opened.writing():
        if not len(opened):
            for record in pack.records:
                opened.add(record)
            DocumentLog(opened).remember(map(_edition, pack.works), now())
    commitment = commitment_in_words(pack.commitment, len(pack.records), "passages of the pack")
    if pack.commitment:
        commitment = f"{commitment} Its SHA-256 is {pack.commitment.commitment.digest}."
    origin = PackOrigin(
        key_fingerprint=pack.key_fingerprint, public_key=pack.public_key, commitment=commitment
    )
    return OpenedPack(pack.owner, key, ledger, origin)


def _edition(work: PackedWork) -> Edition:
    names = [record.id for record in work.records]
    text = "\n\n".join(record.published for record in work.records)
    cited = Work(work.name, work.title, work.url, work.date)
    return Edition(cited, digest(names), names, "{}", "text", text)
