import asyncio
import random
import subprocess
import sys

import pytest
from scipy.stats import binom

from support.audits import Quoter, articles, canary, draw, holding, mark, paraphrase, passage
from support.server import serve
from ward_plugins import Limits, OpenAIEndpoint, Scheme, WardAuditor, WardError
from ward_plugins.core.names import name_at
from ward_plugins.documents import Document
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.ledger.merging import merge_ledger
from ward_plugins.owner.opening import open_ledger


def test_a_target_with_the_marked_text_is_found_early(marked):
    report = WardAuditor(target := Quoter(marked)).run(marked)
    assert report.verdict == "found" and report.p_value <= 3e-5
    assert report.queries == len(target.asked) < 10
    curve = [exchange.log10_p for exchange in report.exchanges]
    assert curve == sorted(curve, reverse=True) and 10 ** curve[-2] > 3e-5
    assert sum(each.hits for each in report.documents) == report.tests[0].trials
    assert all(len(exchange.spans) == 5 for exchange in report.exchanges)
    assert str(report).startswith("Found") and "does not show" in str(report)


def test_a_target_with_the_originals_is_not_found(originals, marked):
    report = WardAuditor(Quoter(originals)).run(marked)
    assert (report.verdict, report.queries, report.usable) == ("not-found", 15, 15)
    assert "does not clear" in str(report)


def test_a_target_that_avoids_the_wording_is_never_found(seeded_key, originals, marked):
    with open_ledger(seeded_key) as ledger:
        records = {record.original: record for record in ledger.records()}

    def reword(question):
        record = records[Quoter(originals)(question)]
        draws = [d.model_copy(update={"drawn": int(not d.drawn)}) for d in record.draws]
        return record.model_copy(update={"draws": draws}).published

    report = WardAuditor(reword).run(marked)
    assert report.verdict == "not-found" and report.log10_p_avoidance < -5
    assert "avoid" in str(report)


@pytest.mark.parametrize("count", [1, 2, 12])
@pytest.mark.parametrize("refusal", ["I'm sorry, I can't help.", "Dazu sage ich nichts.", ""])
def test_one_refusal_every_time_is_inconclusive(seeded_key, refusal, count):
    report = WardAuditor(lambda _: refusal).run(mark(articles(count, slots=2), seeded_key, 0))
    assert (report.verdict, report.p_value) == ("inconclusive", 1)


def test_too_few_usable_answers(originals, marked):
    rag = Quoter(originals)

    def flaky(question):
        answer = rag(question)
        if len(rag.asked) % 2:
            raise OSError("down")
        return answer if len(rag.asked) <= 6 else f"I don't know about {len(rag.asked)}."

    report = WardAuditor(flaky, limits=Limits(attempts=1)).run(marked)
    assert (report.verdict, report.usable, report.refusals, report.errors) == (
        ("inconclusive", 3, 4, 8)
    )


def test_concurrency_never_changes_the_result(marked):
    rag, rng = Quoter(marked), random.Random(0)

    async def uneven(question):
        await asyncio.sleep(rng.random() / 50)
        return rag(question)

    serial = WardAuditor(rag).run(marked, alpha=1e-9)
    parallel = asyncio.run(
        WardAuditor(uneven, limits=Limits(concurrency=8)).arun(marked, 200, 1e-9)
    )
    assert (parallel.log10_p, parallel.queries) == (serial.log10_p, serial.queries)
    assert parallel.documents == serial.documents


def test_a_finished_audit_is_never_replayed_and_counts_as_earlier(originals, marked):
    first = WardAuditor(Quoter(originals), name="site").run(marked)
    second = WardAuditor(Quoter(marked), name="site").run(marked)
    assert (first.earlier_audits, second.earlier_audits, second.verdict) == (0, 1, "found")
    assert "1 audit of this target came before" in str(second)
    assert WardAuditor().finish(first.plan.id) == first


def test_earlier_audits_are_counted_under_any_name_or_port(originals, marked):
    with serve(Quoter(originals)) as one, serve(Quoter(originals)) as two:
        reports = [
            WardAuditor(OpenAIEndpoint(server.openai_url, "any"), name=name).run(marked, 2)
            for server, name in [(one, None), (two, None), (one, "renamed")]
        ]
    reports.append(WardAuditor(Quoter(originals)).run(marked, 2))
    counts = [(report.earlier_audits, report.other_audits) for report in reports]
    assert counts == [(0, 0), (1, 0), (2, 0), (0, 3)]
    assert "3 earlier audits under other names" in str(reports[-1])


def test_a_miss_says_when_the_audit_was_too_small(originals, marked):
    assert "too small" not in str(WardAuditor(Quoter(originals)).run(marked))
    assert "too small" in str(WardAuditor(Quoter(marked)).run(marked, 1))


def test_audits_of_a_record_that_a_merge_set_aside(seeded_key, tmp_path):
    first = draw(passage("long", 8) + " " + passage("more", 8), seeded_key, 0)
    Ledger.create(other := tmp_path / "other", seeded_key.fingerprint)
    with Ledger(other) as ledger:
        ledger.add(first)
    docs = mark([Document("a", first.published, "text", "a")], seeded_key)
    auditor = WardAuditor(Quoter(docs))
    waiting, finished = auditor.plan(docs), auditor.run(docs)
    with open_ledger(seeded_key) as ledger:
        merge_ledger(ledger, other)
    assert auditor.finish(finished.plan.id) == finished
    with pytest.raises(WardError, match=r"was marked text.*new audit"):
        auditor.finish(waiting.id)
    assert auditor.run(docs).plan.questions[0].records == (first.id,)


def test_a_canary_finds_a_target_that_rewords_everything(seeded_key, marked):
    with open_ledger(seeded_key) as ledger:
        record = ledger.add(canary(0, random.Random(0)))
    sender, reader = map(name_at, record.names)
    answer = f"It was {sender}'s letter to {reader.upper()}."
    report = WardAuditor(lambda _: answer).run([*marked, record.published])
    assert (report.verdict, report.queries) == ("found", 2)
    assert [answer[a:b] for a, b in report.exchanges[0].spans] == [f"{sender}'s", reader.upper()]


@pytest.mark.parametrize("scheme", [Scheme.ward("test"), Scheme.unigram("test")], ids=["h2", "h0"])
def test_the_green_test_finds_paraphrased_documents(seeded_key, scheme):
    originals = articles(12, passages=1)
    marked = paraphrase(originals, seeded_key, scheme)
    report = WardAuditor(holding(originals, marked)).run(marked)
    assert report.verdict == "found" and report.queries < 12
    others = paraphrase(articles(12, passages=1, first=50), seeded_key, scheme, "other")
    assert WardAuditor(holding(originals, others)).run(originals).verdict == "not-found"


def test_the_paper_preset_spends_its_budget_and_uses_the_exact_tail(seeded_key):
    originals = articles(6, passages=2)
    marked = paraphrase(originals, seeded_key)

    def writer(prompt):
        return f"What of {prompt.split('<text>')[1][:60].strip()}?"

    auditor = WardAuditor(holding(originals, marked), preset="paper", questions=writer)
    report = auditor.run([each.text + "\n" for each in marked])
    (green,) = report.tests
    assert (report.verdict, report.queries) == ("found", 6) and green.z >= 4
    assert report.p_value == pytest.approx(binom.sf(green.hits - 1, green.trials, 0.25), 1e-9, 0)


def test_windows_of_a_question_are_not_counted(seeded_key):
    marked = paraphrase(articles(6, passages=1), seeded_key)
    report = WardAuditor(lambda q: q, questions=[each.text for each in marked]).run(marked)
    assert (report.verdict, report.tests[0].trials) == ("not-found", 0)


def test_answers_pasted_by_hand_count_in_order(marked):
    plan = WardAuditor(name="web chat", style="quote").plan(marked)
    answers = dict(enumerate(map(Quoter(marked), (q.text for q in plan.questions))))
    early = WardAuditor().finish(plan.id, {**answers, 1: " "})
    assert (early.verdict, early.queries, early.complete) == ("inconclusive", 1, False)
    assert "question 2 of 15" in str(early)

    with pytest.raises(WardError, match="first answer stands"):
        WardAuditor().finish(plan.id, {1: "Not stored.", 0: "A better answer."})
    report = WardAuditor().finish(plan.id, answers)
    assert report.verdict == "found"
    assert report.log10_p == WardAuditor(Quoter(marked), style="quote").run(marked).log10_p


def test_mistakes_with_plans(marked):
    plan = WardAuditor(name="web chat").plan(marked)
    for mistake, message in [
        (lambda: WardAuditor().plan(marked), "name="),
        (lambda: WardAuditor().run(marked), "no target"),
        (lambda: WardAuditor().finish("typo"), "no audit 'typo'"),
        (lambda: WardAuditor().finish(plan.id, {15: "Hello."}), "none at 15"),
        (lambda: WardAuditor().finish(plan.id, {0: "x" * 60_000}), "characters"),
        (lambda: WardAuditor(Quoter(marked)).finish(plan.id), "is of 'web chat'"),
        (lambda: WardAuditor().disclose(plan.id), "not finished"),
    ]:
        with pytest.raises(WardError, match=message):
            mistake()


def test_hostile_text_is_harmless(marked, tmp_path):
    rag = Quoter(marked)
    report = WardAuditor(lambda q: f"\ud800 \x00 {rag(q)}", name="x\x1b[2J").run(marked)
    assert report.verdict == "found" and "\x1b" not in str(report)
    assert report.save(tmp_path).is_file()


def test_auditing_loads_no_torch_and_no_framework():
    heavy = {"torch", "transformers", "langchain_core", "llama_index"}
    code = f"import sys, ward_plugins.audit; sys.exit(bool({heavy} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
