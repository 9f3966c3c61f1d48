import json
import random
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

from support.audits import Quoter, articles, canary, holding, paraphrase
from support.paths import V1
from ward_plugins import WardAuditor, WardError, verify_evidence
from ward_plugins.audit.evidence.commitment import make_commitment
from ward_plugins.audit.evidence.format import sign
from ward_plugins.audit.sheet import read_sheet
from ward_plugins.owner.ledger.audits import AuditLog
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import open_ledger

SAMPLE = V1 / "evidence.json"


def audit_of_every_kind(key, marked):
    """The frozen sample was made by this, and then disclosed."""
    originals = articles(2, passages=1, first=20)
    rewritten = paraphrase(originals, key)
    with open_ledger(key) as ledger:
        fiction = ledger.add(canary(0, random.Random(0))).published
        make_commitment(key, ledger)
    target = holding(originals, rewritten)
    rag = Quoter(marked)
    auditor = WardAuditor(
        lambda q: f"{rag(q)[:150]} {target(q)} {fiction.split()[0]}", name="example"
    )
    return auditor.run([*marked[:4], *rewritten, fiction], alpha=1e-9)


@pytest.fixture
def saved(marked, tmp_path):
    return WardAuditor(Quoter(marked)).run(marked).save(tmp_path)


def test_verification_needs_no_key_and_recomputes_the_report(
    seeded_key, marked, tmp_path, monkeypatch
):
    report = audit_of_every_kind(seeded_key, marked)
    report.save(tmp_path)
    monkeypatch.setenv("WARD_HOME", str(tmp_path / "nowhere"))
    verification = verify_evidence(tmp_path)
    assert verification.report == report
    assert "Commitment" in verification.checked[2] and "green" in verification.on_trust[0]
    assert "<html" in (tmp_path / "report.html").read_text() and report._repr_html_()


def test_evidence_holds_no_secret_and_no_unscored_passage(seeded_key, saved):
    text = saved.read_text()
    key = seeded_key
    for secret in (key.secret, key.draw_key, key.scan_key, key.signing_key):
        assert secret.hex() not in text
    content = json.loads(text)
    assert len(content["records"]) == len(content["replies"]) < 15


def leaves(value, path=()):
    if isinstance(value, dict | list):
        for name in value if isinstance(value, dict) else range(min(len(value), 1)):
            yield from leaves(value[name], (*path, name))
    else:
        yield path


def put(content, path, value):
    for name in path[:-1]:
        content = content[name]
    content[path[-1]] = value(content[path[-1]]) if callable(value) else value


def test_any_altered_field_fails(tmp_path):
    paths = list(leaves(json.loads(SAMPLE.read_text())))
    assert len(paths) > 50
    for path in paths:
        content = json.loads(SAMPLE.read_text())
        put(content, path, lambda old: old + 1 if isinstance(old, int | float) else f"{old}0")
        (tmp_path / "evidence.json").write_text(json.dumps(content))
        with pytest.raises(WardError):
            verify_evidence(tmp_path)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("result", "log10_p"), -40.0, "the answers give"),
        (("result", "verdict"), "not-found", "the answers give"),
        (("replies", 0, "text"), "Something else.", "the answers give"),
        (("replies",), lambda old: old + old[:1], "not the ones"),
        (("records", 0, "draws", 0, "drawn"), lambda old: int(not old), "the answers give"),
        (("records", 0, "draws", 0, "probabilities", 0), 1e-9, "probabilities"),
        (("records", 0, "original"), lambda old: old + "!", "not the ones"),
        (("plan", "questions"), lambda old: old[:1] + old, "only once"),
        (("plan", "tests"), [{"kind": "canary"}], "none of the planned tests"),
        (("plan", "alpha"), 0.5, "does not stop"),
        (("version",), 3, "newer"),
    ],
)
def test_the_owner_cannot_sign_what_does_not_add_up(seeded_key, saved, path, value, message):
    content = json.loads(saved.read_text())
    del content["signature"]
    put(content, path, value)
    saved.write_text(sign(content, seeded_key.signing_key))
    with pytest.raises(WardError, match=message):
        verify_evidence(saved)


def test_a_commitment_must_precede_the_plan_and_not_just_the_answers(seeded_key, marked, tmp_path):
    with open_ledger(seeded_key) as ledger:
        made_at = make_commitment(seeded_key, ledger).made_at
    path = WardAuditor(Quoter(marked)).run(marked).save(tmp_path)
    content = json.loads(path.read_text())
    del content["signature"]
    content["plan"]["created_at"] = (made_at - timedelta(seconds=1)).isoformat()
    path.write_text(sign(content, seeded_key.signing_key))
    with pytest.raises(WardError, match="commitment was made after"):
        verify_evidence(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_saving_the_file_again_does_no_harm(saved, encoding):
    text = json.dumps(json.loads(saved.read_text()), indent=4, sort_keys=True)
    saved.write_text(text, encoding=encoding, newline="\r\n")
    assert verify_evidence(saved).report.verdict == "found"


def test_what_is_not_evidence(saved):
    doubled = saved.read_text().replace("{", '{"earlier_audits": 9,', 1)
    for text in ("", "[]", "{}", "[" * 100_000, saved.read_text()[:500], doubled):
        saved.write_text(text)
        with pytest.raises(WardError, match=r"not valid JSON|not audit evidence"):
            verify_evidence(saved)
    with pytest.raises(WardError, match="Cannot read"):
        verify_evidence(saved.with_name("missing.json"))


def test_disclosure_allows_a_recount_and_retires_the_collection(seeded_key, tmp_path):
    originals = articles(8, passages=1)
    marked = paraphrase(originals, seeded_key)
    auditor = WardAuditor(holding(originals, marked))
    waiting, report = auditor.plan(marked), auditor.run(marked)
    secret = seeded_key.audit_key("default").hex()
    assert secret not in report.save(tmp_path).read_text()

    path = auditor.disclose(report.plan.id).save(tmp_path)
    assert secret in path.read_text() and seeded_key.secret.hex() not in path.read_text()
    assert not any("green" in line for line in verify_evidence(path).on_trust)
    for later in (lambda: auditor.run(marked), lambda: auditor.finish(waiting.id)):
        with pytest.raises(WardError, match="was disclosed"):
            later()

    content = json.loads(path.read_text())
    del content["signature"]
    content["green_counts"][0][0] += 1
    path.write_text(sign(content, seeded_key.signing_key))
    with pytest.raises(WardError, match="green windows"):
        verify_evidence(path)


def test_evidence_from_version_1_still_verifies():
    report = verify_evidence(SAMPLE).report
    assert report.verdict == "found"
    assert {each.test.kind: round(each.log10_p, 4) for each in report.tests} == {
        "canary": -4.7574,
        "green": -7.7643,
        "echo": -10.1882,
    }


@pytest.fixture
def stored(seeded_key, tmp_path):
    """A ledger with the sample's audit, and one that waits for the sample sheet's answers."""
    return Path(shutil.copy(SAMPLE.with_name("audits.sqlite"), tmp_path))


def audit_ids(stored):
    with Ledger(stored) as ledger:
        return [audit.id for audit in AuditLog(ledger).of_target("example")]


def test_audits_stored_by_version_1_can_be_reported_and_finished(stored):
    auditor, (finished, waiting) = WardAuditor(ledger=stored), audit_ids(stored)
    report = auditor.finish(finished)
    assert report.model_dump() == verify_evidence(SAMPLE).report.model_dump()

    questions = [question.text for question in auditor.stored_plan(waiting).questions]
    report = auditor.finish(waiting, read_sheet(SAMPLE.with_name("questions.csv"), questions))
    assert (report.verdict, round(report.log10_p, 4), report.earlier_audits) == (
        "not-found",
        -2.6651,
        1,
    )


def test_an_audit_stored_by_a_newer_release_is_refused(stored):
    with Ledger(stored) as ledger:
        ledger.sql.execute("UPDATE audits SET body = json_set(body, '$.plan.version', 3)")
    with pytest.raises(WardError, match="newer"):
        WardAuditor(ledger=stored).finish(audit_ids(stored)[0])
