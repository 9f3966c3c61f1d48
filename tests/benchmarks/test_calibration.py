"""The benchmark's shortcuts give the p-values that a whole audit gives under the same key."""

import random
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.stats import norm

from benchmarks import calibration_nulls as nulls
from support.audits import articles, canary
from ward_plugins import Scheme, WardAuditor
from ward_plugins.audit.scoring.greens import GreenCount
from ward_plugins.audit.scoring.scorer import AuditScorer
from ward_plugins.connect import Reply
from ward_plugins.core.alignment import Answer
from ward_plugins.core.colours import Palette
from ward_plugins.core.records import ParaphraseRecord
from ward_plugins.core.windows import WindowReader
from ward_plugins.owner.keys import Key
from ward_plugins.owner.opening import open_ledger

KEYS = [Key("acme", random.Random(number).randbytes(32)) for number in range(40)]
DOCUMENTS = articles(5, passages=1, slots=4)
TEXTS = [document.text for document in DOCUMENTS]
NOW = datetime.now(UTC)


def plan_for(documents, **options):
    """With an alpha that is never reached, so that p is the lowest along the way."""
    return WardAuditor(name="target", **options).plan(documents, alpha=1e-99)


def audited(plan, answers, records, greens=None):
    tally = AuditScorer(plan, {record.id: record for record in records}.__getitem__, greens or {})
    replies = (Reply(status="answered", text=a, asked_at=NOW, answered_at=NOW) for a in answers)
    tally.catch_up(dict(enumerate(replies)))
    return tally.log10_p


def assert_equal(shortcut, whole):
    assert min(whole) < -0.1
    assert shortcut.tolist() == pytest.approx(whole, abs=1e-8)


@pytest.mark.parametrize(("preset", "test"), [(None, "early stopping"), ("paper", "fixed budget")])
def test_green(key, preset, test):
    reader = WindowReader(Scheme(h=1, gamma=0.25))
    settings = {"scheme": reader.scheme, "delta": 3.5, "collection": "default", "scannable": False}
    with open_ledger(key) as ledger:
        records = [ledger.add(ParaphraseRecord(original=t, published=t, **settings)) for t in TEXTS]
    plan = plan_for(TEXTS, preset=preset, questions=[text[:30] + "?" for text in TEXTS])
    questions = [question.text for question in plan.questions]
    answers = [f"{text} {TEXTS[0]}" for text in TEXTS]
    palettes = [Palette(each.audit_key("default"), reader.scheme) for each in KEYS]
    whole = [
        audited(plan, answers, records, {plan.tests[0]: GreenCount(reader, questions, palette)})
        for palette in palettes
    ]
    shortcuts = nulls.green_audits(reader, questions, answers, KEYS)
    assert_equal(shortcuts[test], whole)

    colours = np.array([palette.green(reader.read(answers).ids) for palette in palettes])
    z = (colours.mean(axis=1) - 0.25) / np.sqrt(0.25 * 0.75 / colours.shape[1])
    assert_equal(shortcuts["naive z"], np.log10(norm.sf(z)).tolist())


def test_canary(key):
    with open_ledger(key) as ledger:
        added = [ledger.add(canary(number, random.Random(0))) for number in range(2)]
    plan, by_id = plan_for([r.published for r in added]), {r.id: r for r in added}
    # A canary with several questions is scored at its last, so only that one is answered here.
    scored = [(q, by_id[q.records[0]]) for q in plan.questions if q.records]
    texts = {q.text: nulls.with_names(record, KEYS[0]).published for q, record in scored}
    answers = [texts.get(question.text, "") for question in plan.questions]
    shortcut = nulls.canary_audits([(Answer(q.text, texts[q.text]), r) for q, r in scored], KEYS)
    whole = [audited(plan, answers, [nulls.with_names(r, each) for r in added]) for each in KEYS]
    assert_equal(shortcut, whole)
