import hashlib
import json
from datetime import UTC, datetime, timedelta

import pytest

from support.authority import Authority
from support.paths import V1
from ward_plugins.audit.evidence.commitment import (
    CommitmentProof,
    add_timestamp,
    check_commitment,
    commitments,
    make_commitment,
    prove_commitment,
    public_key,
)
from ward_plugins.audit.evidence.commitment_format import record_leaf, record_salt
from ward_plugins.audit.evidence.merkle import is_included, leaf_hash, root_and_paths
from ward_plugins.audit.evidence.timestamp import fetch_timestamp, timestamp_request
from ward_plugins.core.records import RECORD, Draw, EditRecord, ParaphraseRecord
from ward_plugins.core.scheme import Scheme
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.opening import open_ledger

SAMPLE = V1 / "commitment"


def record(number, drawn=0):
    draw = Draw(start=0, end=3, options=("Big", "Large"), probabilities=(0.3, 0.7), drawn=drawn)
    return EditRecord(original=f"Big café number {number}", scheme=Scheme(), delta=1, draws=(draw,))


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def ledger(key):
    with open_ledger(key) as opened:
        with opened.writing():
            for number in range(11):
                opened.add(record(number))
        yield opened


def now():
    return datetime.now(UTC)


def stamped(key, ledger, authority):
    commitment = make_commitment(key, ledger)
    add_timestamp(ledger, authority.reply(timestamp_request(commitment.message)))
    return commitment


def check(key, proof, records, **changes):
    proof = proof and CommitmentProof.model_validate_json(proof.model_dump_json())
    given = {"fingerprint": key.fingerprint, "public_key": public_key(key), "first_question": now()}
    return check_commitment(proof, records, **given | changes)


def rfc_9162_root(entries):
    if len(entries) == 1:
        return hashlib.sha256(b"\0" + entries[0]).digest()
    split = 1 << (len(entries) - 1).bit_length() - 1
    halves = rfc_9162_root(entries[:split]) + rfc_9162_root(entries[split:])
    return hashlib.sha256(b"\1" + halves).digest()


@pytest.mark.parametrize("size", [1, 2, 3, 5, 6, 7, 8, 13, 33])
def test_trees_follow_the_rfc_and_a_path_proves_one_leaf_at_one_place(size):
    entries = [bytes([number]) for number in range(size)]
    leaves = [leaf_hash(entry) for entry in entries]
    root, paths = root_and_paths(leaves, range(size))
    assert root == rfc_9162_root(entries)
    for index, path in enumerate(paths):
        places = [at for at in range(-1, 40) if is_included(leaves[index], at, path, size, root)]
        assert places == [index]
        assert not is_included(leaf_hash(b"other"), index, path, size, root)
        assert not is_included(leaves[index], index, [*path, root], size, root)


def test_a_timestamped_commitment_verifies_after_more_is_marked(key, ledger, authority):
    commitment = make_commitment(key, ledger)
    with authority.serving() as url:
        add_timestamp(ledger, fetch_timestamp(url, commitment.message))
    ledger.add(record(11))
    scored = [record(3), record(10), record(11)]
    proof = prove_commitment(key, ledger, scored, before=now())
    confirmed, on_trust = check(key, proof, scored, timestamp_root=authority.root)
    assert "2 of the 3 scored passages" in confirmed[0]
    assert "CN=Test-Authority timestamped" in confirmed[1]
    assert "the commitment lacks (1)" in on_trust[0]


def test_openssl_accepts_the_timestamp_for_the_published_bytes(key, ledger, authority):
    commitment = stamped(key, ledger, authority)
    proof = prove_commitment(key, ledger, [], before=now())
    (authority.folder / "data").write_bytes(commitment.message)
    (authority.folder / "reply").write_bytes(proof.timestamp)
    assert b"OK" in authority.openssl("ts -verify -data data -in reply -CAfile root.pem")


def test_what_was_not_checked_is_left_on_trust(key, ledger, authority):
    assert "there is no commitment" in check(key, None, []).on_trust[0]
    make_commitment(key, ledger)
    assert "no timestamp" in check(key, prove_commitment(key, ledger, [], before=now()), [])[1][0]
    stamped(key, ledger, authority)
    confirmed, on_trust = check(key, prove_commitment(key, ledger, [], before=now()), [])
    assert "signature was not checked" in on_trust[0]
    assert not any("timestamp" in line for line in confirmed)


def test_false_proofs_fail_with_their_cause(key, ledger, authority, tmp_path):
    commitment = stamped(key, ledger, authority)
    scored = [record(3)]
    proof = prove_commitment(key, ledger, scored, before=now())
    early = commitment.model_copy(update={"made_at": now() - timedelta(days=2)})
    early_stamp = authority.reply(timestamp_request(early.message))
    yesterday = now() - timedelta(days=1)
    forged = proof.timestamp[:-1] + bytes([proof.timestamp[-1] ^ 1])
    root = {"timestamp_root": authority.root}
    for update, records, changes, cause in [
        ({}, [record(3, drawn=1)], {}, "differs from the one"),
        ({}, [record(4)], {}, "differs from the one"),
        ({}, scored, {"public_key": public_key(Key.generate("other"))}, "another key"),
        ({}, scored, {"first_question": yesterday}, "made after the first question"),
        ({}, scored, {"timestamp_root": Authority(tmp_path).root}, "not validly signed"),
        ({}, scored, {"timestamp_root": authority.folder / "serial"}, "holds no certificate"),
        ({"timestamp": forged}, scored, root, "not validly signed"),
        ({"timestamp": None}, scored, root, "no timestamp"),
        ({"timestamp": b"junk"}, scored, {}, "not an RFC 3161"),
        ({"commitment": early}, scored, {}, "for something other"),
        (
            {"commitment": early, "timestamp": early_stamp},
            scored,
            {"first_question": yesterday},
            "later than the first question",
        ),
    ]:
        with pytest.raises(WardError, match=cause):
            check(key, proof.model_copy(update=update), records, **changes)


def test_a_proof_confirms_no_guess_at_another_record(key, ledger):
    make_commitment(key, ledger)
    proof = prove_commitment(key, ledger, [record(n) for n in range(10)], before=now())
    shown = proof.model_dump_json()
    hidden = record(10)
    assert record_leaf(hidden, record_salt(key, hidden)).hex() in shown
    salts = [b"", *(bytes.fromhex(each.salt) for each in proof.inclusions.values())]
    assert not any(record_leaf(hidden, salt).hex() in shown for salt in salts)
    for secret in (key.secret, key.draw_key, key.signing_key, record_salt(key, hidden)):
        assert secret.hex() not in shown


def test_audit_keys_in_use_are_committed_to_without_being_shown(key, ledger):
    fields = {"original": "a", "published": "b", "delta": 2, "scannable": True}
    ledger.add(ParaphraseRecord(scheme=Scheme.ward("gpt2"), collection="news", **fields))
    assert key.audit_key("news").hex().encode() not in make_commitment(key, ledger).message
    proof = prove_commitment(key, ledger, [], before=now())
    assert "audit keys" in check(key, proof, [], audit_keys=[key.audit_key("news")]).confirmed[1]
    assert "audit key" in check(key, proof, [], audit_keys=[key.audit_key("blog")]).on_trust[0]


def test_the_commitment_that_covers_most_is_used_and_none_made_too_late(key, ledger, authority):
    first = stamped(key, ledger, authority)
    assert make_commitment(key, ledger) == first
    ledger.add(record(11))
    second = make_commitment(key, ledger)
    assert len(commitments(ledger)) == 2
    assert prove_commitment(key, ledger, [record(1)], before=now()).commitment == first
    assert prove_commitment(key, ledger, [record(11)], before=now()).commitment == second
    assert prove_commitment(key, ledger, [record(1)], before=now() - timedelta(hours=1)) is None


def test_a_bad_authority_gets_a_message_without_its_password(key, ledger, authority, tmp_path):
    message = make_commitment(key, ledger).message
    with pytest.raises(WardError, match="declined"):
        add_timestamp(ledger, Authority(tmp_path, "sha512").reply(timestamp_request(message)))
    with pytest.raises(WardError, match="not for a commitment in this ledger"):
        add_timestamp(ledger, authority.reply(timestamp_request(b"something else")))
    with authority.serving() as url, pytest.raises(WardError, match="HTTP 404") as caught:
        fetch_timestamp(url.replace("//", "//me:hunter2@") + "/wrong", message)
    assert "hunter2" not in str(caught.value)
    with pytest.raises(WardError, match="starts with http"):
        fetch_timestamp("no-scheme", message)


def test_empty_ledgers_and_newer_commitments_are_refused(key):
    with open_ledger(key) as ledger:
        with pytest.raises(WardError, match="Mark your documents first"):
            make_commitment(key, ledger)
        ledger.set_fact("commitment/statement/0", '{"version": 2}')
        with pytest.raises(WardError, match="newer"):
            commitments(ledger)


def test_the_frozen_sample_verifies():
    proof = CommitmentProof.model_validate_json((SAMPLE / "proof.json").read_text())
    records = map(RECORD.validate_python, json.loads((SAMPLE / "records.json").read_text()))
    confirmed, _ = check_commitment(
        proof,
        records,
        fingerprint=proof.commitment.fingerprint,
        public_key=proof.commitment.public_key,
        first_question=datetime(2030, 1, 1, tzinfo=UTC),
        timestamp_root=SAMPLE / "root.pem",
    )
    assert "2 of the 2" in confirmed[0] and "Test-Authority" in confirmed[1]
