"""Ways to use scores that were seen before, and what each of them costs."""

import math
import shutil

import pytest

from support.audits import Quoter, articles, mark
from support.server import serve
from ward_plugins import Limits, OpenAIEndpoint, WardAuditor, WardError, verify_evidence
from ward_plugins.owner.opening import home_ledger_path, open_ledger


def test_a_plan_stored_before_another_audit_pays_when_it_is_finished(originals, marked, tmp_path):
    plan = WardAuditor(name="chat").plan(originals[:3])
    WardAuditor().finish(plan.id, {0: "Hello."})
    WardAuditor(Quoter(originals)).run(marked)
    answers = {n: Quoter(marked)(q.text) for n, q in enumerate(plan.questions) if n}
    report = WardAuditor().finish(plan.id, answers)
    assert plan.log10_penalty == 0 and report.plan.log10_penalty > math.log10(math.comb(5, 3))
    assert verify_evidence(report.save(tmp_path)).report == report


def test_own_questions_stored_before_another_audit_skip_what_it_heard(originals, marked):
    own = [each.text[:60] for each in originals]
    plan = WardAuditor(name="chat", questions=own).plan(originals)
    WardAuditor(Quoter(originals), style="quote").run(marked)
    report = WardAuditor(Quoter(originals), name="chat").finish(plan.id)
    assert report.tests[0].trials == 0
    again = WardAuditor(name="chat", questions=own).plan(originals)
    assert all(question.seen for question in again.questions)


def test_an_older_copy_of_the_ledger_pays_too_and_says_so_first(originals, marked, tmp_path):
    older = shutil.copy(home_ledger_path("acme"), tmp_path)
    first = WardAuditor(Quoter(originals), name="site").run(marked)
    target = Quoter(marked)
    with pytest.warns(UserWarning, match="p will be multiplied by"):
        report = WardAuditor(target, name="site", ledger=older).run(originals[:3])
    assert report.plan.log10_penalty > 1 and report.earlier_audits == 1
    assert [each.id for each in WardAuditor(ledger=older).history()] == [
        first.plan.id,
        report.plan.id,
    ]


def test_an_older_copy_cannot_make_an_audit_look_shorter(originals, marked, tmp_path):
    plan = WardAuditor(name="chat").plan(marked)
    older = shutil.copy(home_ledger_path("acme"), tmp_path)
    answers = [Quoter(originals)(question.text) for question in plan.questions]
    WardAuditor().finish(plan.id, answers[:5])
    WardAuditor(ledger=older).finish(plan.id, answers[:2])
    assert [each.queries for each in WardAuditor(ledger=older).history()] == [5]


def test_a_repeat_says_that_it_is_no_replication(marked):
    first, second = (WardAuditor(Quoter(marked)).run(marked) for _ in range(2))
    assert first.replicates and "replication" not in str(first)
    assert not second.replicates and "no replication" in str(second) + second.page()


@pytest.mark.parametrize("across_audits", [False, True])
def test_published_wording_in_own_questions_earns_nothing(seeded_key, across_audits):
    originals = articles(12, passages=1)
    marked, heard = mark(originals, seeded_key, 0), []

    def remembering_chat(question):
        heard.append(question)
        return f"On {question[-12:]}, as you told me: {' '.join(heard)}"

    own = [f"Go on {number}?" for number in range(12)]
    leak = [" ".join(each.text for each in marked)] * 12
    if across_audits:
        WardAuditor(remembering_chat, questions=leak[:1]).run(
            mark(articles(1, first=50), seeded_key)
        )
    else:
        own = [[leak[0], question] for question in own]
    assert WardAuditor(remembering_chat, questions=own).run(originals).p_value == 1


@pytest.mark.parametrize("outage", [503, "quota"])
def test_an_outage_stops_the_audit_and_it_resumes(seeded_key, originals, marked, outage):
    def answer(question):
        down = outage == "quota" and len(server.questions) > 2 and server.faults
        return "Daily limit reached. Try again tomorrow." if down else Quoter(originals)(question)

    def faults(*_):
        return 503 if outage == 503 and len(server.questions) > 2 else None

    with serve(answer, faults=faults) as server:
        limits = Limits(attempts=1, concurrency=1)
        auditor = WardAuditor(OpenAIEndpoint(server.openai_url, "any"), limits=limits)
        with pytest.raises(WardError, match=r"503|[Dd]aily limit"):
            auditor.run(marked)
        assert len(server.questions) <= 7
        server.faults = None
        report = auditor.run(marked)
    undisturbed = WardAuditor(Quoter(originals)).run(marked)
    assert (report.usable, report.log10_p) == (15, undisturbed.log10_p)


def test_a_report_never_replaces_other_evidence_or_a_ledger(seeded_key, marked, tmp_path):
    first, second = (WardAuditor(Quoter(marked)).run(marked) for _ in range(2))
    saved = first.save(tmp_path).read_bytes()
    assert first.save(tmp_path).read_bytes() == saved
    with pytest.raises(WardError, match="never replaced"):
        second.save(tmp_path)
    assert (tmp_path / "evidence.json").read_bytes() == saved
    with open_ledger(seeded_key) as ledger:
        ledger.copy_to(tmp_path / "other" / "report.html")
    with pytest.raises(WardError, match="holds a ledger"):
        second.save(tmp_path / "other")
