"""Monitors, takedown checks, per-work audits and packs."""

import json
import math
import shutil
from pathlib import Path

import pytest

from support.audits import ListProposer, Quoter, articles
from ward_plugins import (
    EditMarker,
    WardAuditor,
    WardError,
    Watermarker,
    make_canaries,
    verify_evidence,
)
from ward_plugins.audit import monitoring
from ward_plugins.audit.evidence.commitment import make_commitment
from ward_plugins.owner.ledger.merging import merge_ledger
from ward_plugins.owner.opening import home_ledger_path, open_ledger


@pytest.fixture
def publish(seeded_key):
    return Watermarker(marker=EditMarker(ListProposer(), 0)).mark


def watch(documents, **options):
    target = Quoter(documents)
    return WardAuditor(target, name="site", **options).monitor(wait_days=0), target


def records(report):
    return {name for q in report.plan.questions[: report.queries] for name in q.records}


def test_a_monitor_is_one_test_on_new_passages(publish, tmp_path, monkeypatch):
    monkeypatch.setattr(monitoring, "_QUESTIONS_BETWEEN_RESTARTS", 10)
    originals, reports = [], []
    for week in range(3):
        originals += articles(2, first=2 * week)
        publish(originals)
        report, target = watch(originals)
        assert (report.verdict, len(target.asked)) == ("not-found", 6)
        reports.append(report)
        report.save(tmp_path)
    assert watch(originals)[1].asked == []

    report, target = watch(publish(articles(4, first=10)))
    assert report.verdict == "found" and report.queries == 18 + len(target.asked) < 30
    assert report.plan.id == reports[0].plan.id and report.plan.restarts == (0, 12)
    assert report.exchanges[:18] == reports[-1].exchanges and report.earlier_audits == 0
    assert report.replicates and report.plan.log10_penalty == 0
    assert verify_evidence(report.save(tmp_path)).report == report
    assert watch(publish(articles(2, first=20)))[1].asked == []


def test_a_monitor_waits_resumes_and_drops_no_run(publish, tmp_path):
    publish(originals := articles(3))
    with pytest.raises(WardError, match="nothing to monitor yet"):
        WardAuditor(Quoter(originals), name="site").monitor()
    older, rag = shutil.copy(home_ledger_path("acme"), tmp_path), Quoter(originals)

    def interrupted(question):
        if len(rag.asked) == 4:
            raise KeyboardInterrupt
        return rag(question)

    with pytest.raises(KeyboardInterrupt):
        WardAuditor(interrupted, name="site").monitor(wait_days=0)
    report, target = watch(originals)
    assert (report.queries, len(target.asked)) == (9, 5)
    with pytest.raises(WardError, match="no run may be dropped"):
        watch(originals, ledger=older)
    with pytest.raises(WardError, match="fixed when it started"):
        WardAuditor(rag, name="site").monitor(alpha=0.01)


@pytest.mark.parametrize("removed", [True, False])
def test_a_takedown_check_uses_held_out_passages_and_states_its_power(publish, removed, tmp_path):
    marked = publish(originals := articles(6))
    finding = WardAuditor(Quoter(marked)).run(marked)
    publish(articles(2, first=10))
    check = WardAuditor(Quoter(originals if removed else marked)).check_takedown(finding.plan.id)
    assert check.verdict == ("not-found" if removed else "found")
    assert records(check).isdisjoint(records(finding)) and check.replicates
    assert len(check.plan.questions) == 18 - finding.queries and check.plan.power > 0.9
    assert f"follows audit {finding.plan.id}" in check.page()
    assert ("assumes that the system answers as it did" in str(check)) == removed
    assert verify_evidence(check.save(tmp_path)).report == check


def test_a_small_takedown_check_has_little_power_and_needs_a_finding(publish):
    marked = publish(originals := articles(6))
    finding = WardAuditor(Quoter(marked)).run(marked)
    check = WardAuditor(Quoter(originals)).check_takedown(finding.plan.id, 1)
    assert check.plan.power == 0
    with pytest.raises(WardError, match="found nothing"):
        WardAuditor(Quoter(originals)).check_takedown(check.plan.id)


def test_a_per_work_audit_names_only_what_is_held(publish, tmp_path):
    marked = publish(originals := articles(4, passages=7))
    report = WardAuditor(Quoter([*marked[:2], *originals[2:]]), per_work=True).run(marked)
    assert (report.verdict, report.queries) == ("found", 28)
    assert {each.name for each in report.documents if each.held} == {"article-0", "article-1"}
    for each in report.documents:
        assert not each.held or each.log10_p == pytest.approx(math.log10(4) - each.log10_evidence)
    assert "Of 4 works, 2 can be shown" in str(report)
    assert verify_evidence(report.save(tmp_path)).report == report


def test_an_expert_audits_from_a_pack_without_the_key(publish, seeded_key, tmp_path, monkeypatch):
    marked = publish(originals := articles(8))
    with open_ledger(seeded_key) as ledger:
        make_commitment(seeded_key, ledger)
    owner = WardAuditor(Quoter(marked), owner="Acme News")
    finding = owner.run(marked)
    pack = tmp_path / "pack.json"
    assert owner.export_pack(pack, 12) == 12
    assert owner.export_pack(tmp_path / "rest.json") == 24 - 12 - finding.queries
    with pytest.raises(WardError, match="scored or packed already"):
        owner.export_pack(tmp_path / "none.json")
    secrets = (seeded_key.secret, seeded_key.draw_key, seeded_key.signing_key)
    assert not any(secret.hex() in pack.read_text() for secret in secrets)

    monkeypatch.setenv("WARD_HOME", str(tmp_path / "expert"))
    opinion = WardAuditor(Quoter(marked), pack=pack).run()
    assert (opinion.verdict, opinion.plan.owner) == ("found", "Acme News")
    assert records(opinion).isdisjoint(records(finding))
    page, verified = opinion.page(), verify_evidence(opinion.save(tmp_path))
    assert "takes on trust" in str(opinion) and verified.report == opinion
    assert "12 of the 12 passages of the pack" in page and seeded_key.fingerprint in page
    assert "signing key is the expert's" in str(verified)
    assert "no commitment" not in page + str(verified) and "this ledger" not in page
    assert WardAuditor(Quoter(originals), pack=pack).run().verdict == "not-found"

    content = json.loads(pack.read_text())
    content["works"].pop()
    pack.write_text(json.dumps(content))
    with pytest.raises(WardError, match="changed after it was signed"):
        WardAuditor(pack=pack)


def test_packed_passages_count_as_scored_even_for_a_plan_that_came_first(publish, tmp_path):
    marked = publish(originals := articles(6))
    waiting = WardAuditor(name="chat").plan(marked)
    WardAuditor().export_pack(tmp_path / "pack.json", 6)
    assert WardAuditor().forecast(originals[:2]).log10_penalty > 1
    assert WardAuditor().stored_plan(waiting.id).questions[0].scored_before


def test_a_monitor_lets_canaries_wait_too(seeded_key):
    make_canaries(2)
    auditor = WardAuditor(lambda question: question, name="site")
    with pytest.raises(WardError, match="nothing to monitor yet"):
        auditor.monitor()
    assert auditor.monitor(wait_days=0).queries == 2


def test_a_small_run_does_not_make_a_whole_monitor_too_small(publish):
    publish(originals := articles(6))
    watch(originals)
    publish(more := articles(1, passages=1, first=9))
    report, _ = watch(more)
    assert (report.verdict, report.queries) == ("not-found", 19) and "too small" not in str(report)


def test_the_longer_of_two_merged_monitors_goes_on(publish, seeded_key, tmp_path, monkeypatch):
    publish(originals := articles(3))
    other, auditor = (
        shutil.copy(home_ledger_path("acme"), tmp_path),
        {"name": "site", "key": seeded_key},
    )
    WardAuditor(Quoter(originals), **auditor).monitor(2, wait_days=0)
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("WARD_HOME", str(tmp_path / "another machine"))
        longer = WardAuditor(Quoter(originals), ledger=other, **auditor).monitor(5, wait_days=0)
    with open_ledger(seeded_key) as ledger:
        merge_ledger(ledger, Path(other))
    publish(more := articles(1, first=9))
    report, _ = watch(more)
    assert (report.plan.id, report.queries, report.earlier_audits) == (longer.plan.id, 8, 1)


def test_a_takedown_check_is_of_the_same_target(publish):
    marked = publish(articles(6))
    finding = WardAuditor(Quoter(marked), name="site").run(marked)
    with pytest.raises(WardError, match="is of 'site'"):
        WardAuditor(Quoter(marked), name="another").check_takedown(finding.plan.id)
