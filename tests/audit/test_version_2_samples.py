"""Files that this release wrote, which every later one must open and score the same."""

import json
import shutil

import pytest

from support.audits import Quoter, listing_articles
from support.paths import ROOT
from ward_plugins import WardAuditor, verify_evidence

SAMPLES = ROOT / "tests/samples/v2/audits"


def test_evidence_with_every_style_and_a_models_readings_verifies():
    report = verify_evidence(SAMPLES / "evidence.json").report
    assert report.log10_p == pytest.approx(-6.3778427)
    assert {exchange.style for exchange in report.exchanges} == {"natural", "choice", "quote"}
    assert json.loads((SAMPLES / "evidence.json").read_text())["located"]


def test_a_stored_monitor_gives_its_report_again(seeded_key, tmp_path):
    saved = verify_evidence(SAMPLES / "monitor.json").report
    auditor = WardAuditor(ledger=shutil.copy(SAMPLES / "ledger.sqlite", tmp_path))
    assert auditor.finish(saved.plan.id).model_dump() == saved.model_dump()
    assert auditor.export_pack(tmp_path / "rest.json") == 14 - 4 - 6


def test_a_journal_entry_is_listed(seeded_key, home):
    (folder := home / "audits" / seeded_key.fingerprint).mkdir(parents=True)
    shutil.copy(SAMPLES / "journal.json", folder)
    (audit,) = WardAuditor().history()
    assert (audit.target, audit.purpose, audit.queries) == ("site", "monitor", 4)


def test_a_pack_opens():
    report = WardAuditor(Quoter(listing_articles(7, 2)), pack=SAMPLES / "pack.json").run()
    assert (report.verdict, report.queries, report.plan.owner) == ("not-found", 6, "acme")
