import json

import pytest

from support.marks import FIXED_KEY, drawn, prose
from ward_plugins import Scheme, WardError
from ward_plugins.core.records import Edit, ParaphraseRecord, edited
from ward_plugins.owner.ledger.audits import AuditLog
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.merging import merge_ledger

TOKENS = Scheme.ward("model").model_copy(update={"tokenizer_fingerprint": "0" * 32})


@pytest.fixture
def job(tmp_path):
    opened = []

    def make(*records, fingerprint=FIXED_KEY.fingerprint):
        Ledger.create(path := tmp_path / str(len(opened)), fingerprint)
        opened.append(ledger := Ledger(path))
        for record in records:
            ledger.add(record)
        return ledger

    yield make
    for ledger in opened:
        ledger.sql.close()


def merge(target, *sources):
    """Merge, and check that doing it again changes nothing."""
    for source in sources:
        merge_ledger(target, source.path)
    once = sorted(target.sql.iterdump())
    for source in (*sources, target):
        assert merge_ledger(target, source.path) == 0
    assert sorted(target.sql.iterdump()) == once
    return target


def leads_to(ledger, text):
    return [trace.record.id for trace in ledger.trace(text)]


def test_everything_is_carried(job):
    shared, own, other = (drawn(prose(seed)) for seed in range(3))
    target, source = job(own, shared), job(other, shared)
    source.add_variant(variant := prose("variant"), other.id, [Edit(0, 1, "x")])
    target.add_scheme(TOKENS)
    source.add_scheme(TOKENS, "{}")
    target.set_fact("clash", "ours")
    for name in ("clash", "retired/news", "moved to"):
        source.set_fact(name, "theirs")
    before = source.path.read_bytes()
    merge(target, source)
    assert source.path.read_bytes() == before
    assert list(target.records()) == [own, shared, other]
    assert target.trace(variant) == source.trace(variant)
    assert leads_to(target, variant + " typo") == leads_to(target, other.published + " a")
    assert target.tokenizer_json(TOKENS) == "{}"
    assert [target.fact(name) for name in ("clash", "retired/news", "moved to")] == [
        *("ours", "theirs", None)
    ]
    assert ("theirs",) in target.sql.execute("SELECT value FROM facts WHERE name GLOB 'clash #*'")


def test_another_key_is_refused(job):
    with pytest.raises(WardError, match="Only ledgers of one key"):
        merge_ledger(job(), job(drawn(prose(0)), fingerprint="other").path)


def test_one_original_marked_in_two_ways_keeps_both(job):
    first, second = drawn(prose(0)), drawn(prose(0), delta=2)
    target = merge(job(first), job(second))
    assert leads_to(target, first.original) == [first.id, second.id]
    assert leads_to(target, second.published) == [second.id]


def test_two_paraphrases_of_one_original_both_stay_traceable(job):
    settings = {"scheme": TOKENS, "delta": 1, "collection": "c", "scannable": True}
    first, second = (
        ParaphraseRecord(original=prose(0), published=prose(seed), **settings) for seed in (1, 2)
    )
    target = merge(job(first), job(second))
    assert leads_to(target, prose(1)) == leads_to(target, prose(2) + " typo") == [first.id]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("change", ["", " And a new ending."])
def test_published_text_that_a_job_took_for_an_original_is_set_aside(job, order, change):
    first = drawn(prose(0))
    second = drawn(first.published + change)
    jobs = [job(first), job(second)]
    jobs[1].add_variant(prose("variant"), second.id, [])
    target = merge(job(), *(jobs[number] for number in order))
    for ledger in (target, merge(job(), target), merge(jobs[1], target)):
        assert list(ledger.records()) == [first]
        for text in (second.original, second.published, prose("variant"), prose("variant") + " a"):
            assert leads_to(ledger, text) == [first.id]
        kept = ledger.sql.execute("SELECT body FROM superseded").fetchall()
        assert kept == [(second.model_dump_json(),)]
        if change:
            assert (
                edited(second.original, ledger.trace(second.original)[0].edits) == second.published
            )


def test_two_versions_of_an_unmarked_original_both_stay(job):
    assert len(merge(job(drawn(prose(0))), job(drawn(prose(0) + " A new ending.")))) == 2


@pytest.mark.parametrize("order", [1, -1])
def test_an_audit_is_continued_unless_it_went_differently(job, order):
    def audited(result, *statuses):
        log = AuditLog(ledger := job())
        log.add("id", "target", "plan")
        log.set_result("id", result)
        for position, status in enumerate(statuses):
            log.add_reply("id", position, json.dumps({"status": status}))
        return ledger

    jobs = [audited("stopped", "a", "failed"), audited("done", "a", "b"), audited("other", "x")]
    log = AuditLog(merge(*jobs[::order]))
    assert sorted(
        (audit.result, [json.loads(body)["status"] for body in log.replies(audit.id).values()])
        for audit in log.of_target("target")
    ) == [("done", ["a", "b"]), ("other", ["x"])]
