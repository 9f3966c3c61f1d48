import shutil
import sqlite3
from contextlib import closing

import pytest

from support.marks import FIXED_KEY
from support.paths import V1
from support.prose import SynonymProposer, article, paragraph
from ward_plugins import EditMarker, Watermarker
from ward_plugins.documents import Document
from ward_plugins.owner.backup import read_backup, restore, write_backup
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.documents import DocumentLog, Edition, Work, now
from ward_plugins.owner.ledger.merging import merge_ledger
from ward_plugins.owner.opening import home_ledger_path, open_ledger


def mark(documents, **settings):
    return Watermarker(marker=EditMarker(SynonymProposer()), **settings).mark(documents)


def page(name, *seeds):
    return Document(name, "\n\n".join(map(paragraph, seeds)), "markdown", name)


def held(ledger):
    return {
        document.work.id: [ledger.record(each.record).original for each in document.holdings]
        for document in DocumentLog(ledger).documents()
    }


def published(ledger):
    return [(each.id, each.text) for each in DocumentLog(ledger).published()]


def rows(path):
    with closing(sqlite3.connect(path)) as sql:
        return set(sql.iterdump())


def test_a_document_keeps_every_record_it_ever_held_and_its_latest_text(key):
    _, other = mark([page("a.md", 1, 2, 3), page("b.md", 4)])
    (revised,) = mark([page("a.md", 5, 3, 1)])
    with open_ledger(key) as ledger:
        assert held(ledger) == {"a.md": [*map(paragraph, (1, 2, 3, 5))], "b.md": [paragraph(4)]}
        assert published(ledger) == [("b.md", other.text), ("a.md", revised.text)]
        first, second = DocumentLog(ledger).documents()
        assert first.run == second.run < first.marked_at < first.holdings[-1].marked_at
        assert DocumentLog(ledger).undocumented() == []


def test_texts_that_only_share_a_name_are_all_kept(key):
    marked = [*mark([article(1)]), *mark([article(2)])]
    marked += mark([page("book.pdf", 1, "footer"), page("book.pdf", 2, "footer")])
    marked += mark([page("book.pdf", 3, "footer")])
    with open_ledger(key) as ledger:
        assert published(ledger) == [(each.id, each.text) for each in marked]
        names = [each.work.id for each in DocumentLog(ledger).documents()]
        assert names == ["0", "0", "book.pdf"]


def test_details_are_updated_and_never_erased(key):
    with open_ledger(key) as ledger:
        log = DocumentLog(ledger)
        for work in (Work("a", "Old", "https://a.example/", "2026-01-02"), Work("a", "New")):
            log.remember([Edition(work, "request", [], "{}", "text", "\ud800")], now())
        (only,) = log.published()
    assert (only.title, only.url, only.date) == ("New", "https://a.example/", "2026-01-02")
    assert only.text == "\ud800"


def test_a_preview_is_not_remembered(key):
    Watermarker(marker=EditMarker(SynonymProposer())).preview([article(1)])
    with open_ledger(key) as ledger:
        assert held(ledger) == {}


@pytest.mark.parametrize("sample", ["keys/ledger.sqlite", "audits.sqlite"])
def test_version_1_is_read_as_it_is_and_upgraded_without_loss(tmp_path, sample):
    path = shutil.copyfile(V1 / sample, tmp_path / "ledger")
    with Ledger(path) as ledger:
        log, names = DocumentLog(ledger), [record.id for record in ledger.records()]
        assert names
        assert (log.documents(), list(log.published()), log.undocumented()) == ([], [], names)
        assert path.read_bytes() == (V1 / sample).read_bytes()
        before = rows(path)
        with Ledger(path) as second:
            ledger.upgrade()
            second.upgrade()
        assert ledger.version == 2
        assert before < rows(path)
        log.remember([Edition(Work("a"), "request", names[:1], "{}", "text", "")], now())
        assert log.undocumented() == names


def test_a_failed_upgrade_leaves_version_1(tmp_path):
    with Ledger(shutil.copyfile(V1 / "keys/ledger.sqlite", tmp_path / "ledger")) as ledger:
        ledger.sql.execute("CREATE TABLE texts (in_the_way)")
        before = rows(ledger.path)
        with pytest.raises(sqlite3.OperationalError):
            ledger.upgrade()
        assert (ledger.version, rows(ledger.path)) == (1, before)


@pytest.mark.parametrize("order", [1, -1])
def test_merging_joins_the_histories_of_both_versions(tmp_path, order):
    old = shutil.copyfile(V1 / "keys/ledger.sqlite", tmp_path / "old")
    jobs = [tmp_path / "first", tmp_path / "second"]
    for job, seeds in zip(jobs, [(1, 2, 3), (1, 4, 3)], strict=True):
        Ledger.create(job, FIXED_KEY.fingerprint)
        latest, _ = mark([page("a.md", *seeds), article(0, 1)], key=FIXED_KEY, ledger=job)
    target, *sources = [old, *jobs][::order]
    with Ledger(old) as ledger:
        inherited = [record.id for record in ledger.records()]
    with Ledger(target) as ledger:
        for source in sources:
            before = source.read_bytes()
            merge_ledger(ledger, source)
            assert source.read_bytes() == before
        once = rows(target)
        for source in sources:
            merge_ledger(ledger, source)
        assert rows(target) == once
        assert held(ledger) == {"a.md": [*map(paragraph, (1, 2, 3, 4))], "1": [paragraph("0/0")]}
        assert [text for name, text in published(ledger) if name == "a.md"] == [latest.text]
        assert DocumentLog(ledger).undocumented() == inherited


def test_a_backup_restores_the_documents(key, tmp_path):
    mark([page("a.md", 1, 2)])
    before = rows(home_ledger_path("acme"))
    write_backup(tmp_path / "backup", [key])
    home_ledger_path("acme").unlink()
    with read_backup(tmp_path / "backup") as ((saved, copy),):
        list(restore(saved, copy))
    assert rows(home_ledger_path("acme")) == before
