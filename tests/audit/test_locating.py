"""A language model that finds reworded items, and what evidence keeps of it."""

import json
import re

import pytest

from support.audits import LIST, Quoter, listing_articles
from ward_plugins import Limits, WardAuditor, WardError, verify_evidence
from ward_plugins.audit.scoring.locating import located_in
from ward_plugins.connect import as_target


@pytest.fixture
def originals():
    return listing_articles(8, passages=2)


def backwards(documents):
    """A target that keeps the order of a list, and no word of it."""

    def answer(question):
        items = LIST.search(Quoter(documents)(question)).groups()
        return "They have " + ", then ".join(item[::-1] for item in items)

    return answer


class Model:
    def __init__(self):
        self.read, self.is_down = [], False

    def __call__(self, prompt):
        if "<answer>" not in prompt:
            return re.search(r"The (?:\w+ ){3}have", prompt)[0] + " what?"
        if self.is_down:
            raise OSError("down")
        self.read.append(prompt)
        items = re.findall(r"\((\d\w)\) (\w+ \w+)", prompt)
        return f"```json\n{json.dumps({label: item[::-1] for label, item in items})}\n```"


def test_a_model_reads_order_through_any_rewording(originals, marked, tmp_path):
    assert WardAuditor(backwards(marked), style="natural").run(marked).p_value == 1
    report = WardAuditor(backwards(marked), style="natural", questions=(model := Model())).run(
        marked
    )
    assert report.verdict == "found" and len(report.exchanges[0].spans) == 3
    for prompt in model.read:
        items = re.findall(r"\(\d\w\) (\w+ \w+)", prompt)
        assert items == sorted(items) and not LIST.search(prompt)
    verified = verify_evidence(report.save(tmp_path))
    assert verified.report == report and f"model ({report.plan.reader}) found" in str(verified)
    assert report.plan.reader in report.page()
    assert WardAuditor().finish(report.plan.id) == report
    control = WardAuditor(backwards(originals), style="natural", questions=Model()).run(marked)
    assert control.verdict == "not-found"


def test_no_answer_is_lost_while_the_model_is_down(marked):
    model, asked = Model(), []
    model.is_down = True
    auditor = WardAuditor(
        lambda question: asked.append(question) or backwards(marked)(question),
        name="site",
        style="natural",
        questions=model,
        limits=Limits(backoff=0),
    )
    with pytest.raises(WardError, match="could not read an answer"):
        auditor.run(marked)
    model.is_down = False
    assert auditor.run(marked).verdict == "found" and len(set(asked)) == len(asked)


@pytest.mark.filterwarnings("ignore:.*word roots alone")
@pytest.mark.parametrize(("model", "verdict"), [(Model(), "found"), (None, "not-found")])
def test_pasted_answers_are_read_by_the_model_if_it_is_given_again(marked, model, verdict):
    plan = WardAuditor(name="chat", style="natural", questions=Model()).plan(marked)
    answers = {n: backwards(marked)(q.text) for n, q in enumerate(plan.questions)}
    assert WardAuditor(questions=model).finish(plan.id, answers).verdict == verdict


@pytest.mark.filterwarnings("ignore:.*word roots alone")
@pytest.mark.parametrize("names", [(), ("other",)])
def test_the_evidence_names_the_model_that_read_and_not_the_one_planned(marked, tmp_path, names):
    plan = WardAuditor(name="chat", style="natural", questions=Model()).plan(marked)
    answers = {n: backwards(marked)(q.text) for n, q in enumerate(plan.questions)}
    model = as_target(Model(), name="other") if names else None
    verified = verify_evidence(WardAuditor(questions=model).finish(plan.id, answers).save(tmp_path))
    assert verified.report.readers == names
    assert ("language model" in str(verified)) == bool(names)


@pytest.mark.parametrize(
    ("reply", "spans"),
    [
        ('{"1a": "Books", "1b": "doctors"}', [((25, 30), (13, 20))]),
        ('{"1a": "invented", "1b": 3}', [(None, None)]),
        ("I cannot tell.", []),
    ],
)
def test_only_words_of_the_answer_are_located(reply, spans):
    answer = "Books, well: doctors and books."
    located = located_in(reply, [("libraries", "physicians")], answer)
    assert [each.spans for each in located] == spans
