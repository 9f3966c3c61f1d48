import json
import subprocess
import sys

import numpy as np
import pytest
from benchmarks.harness import farad
from benchmarks.harness.cache import cached
from benchmarks.harness.farad import Article
from benchmarks.harness.marked import marked_articles, redrawn
from benchmarks.harness.models import Generator
from benchmarks.harness.rag import Rag
from benchmarks.harness.results import write_result

from support.paths import ROOT
from support.server import serve
from ward_plugins.connect import Limits, complete
from ward_plugins.core.records import Slot
from ward_plugins.errors import WardError
from ward_plugins.mark.base import Proposer
from ward_plugins.owner.ledger.database import Ledger

CORPUS = [Article(g, a, f"Story {g} as told by {a}.") for g in "123" for a in "xyz"]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WARD_BENCHMARK_CACHE", str(tmp_path / "cache"))


class Echo:
    name, temperature = "echo", 0.0

    def __init__(self, failures=0):
        self.batches, self.failures = [], failures

    def generate(self, prompts, max_new_tokens):
        self.batches.append(len(prompts))
        if len(self.batches) <= self.failures:
            raise RuntimeError("out of memory")
        return [prompt.rsplit("Question: ")[-1] for prompt in prompts]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_articles_are_cut_at_paragraph_ends(tmp_path, encoding):
    texts = {farad.OWNER: {"article": "Café title\n\nOne two three.\n\nFour five."}}
    group = {"articles": texts, "key_facts": ["a"], "other_facts": []}
    (tmp_path / "0007.json").write_text(json.dumps(group, ensure_ascii=False), encoding=encoding)
    groups = farad.load_groups(tmp_path, [7])
    assert farad.articles(groups, words=3) == [
        Article("0007", farad.OWNER, "Café title\n\nOne two three.")
    ]
    assert farad.articles(groups, words=99) == farad.articles(groups)
    with pytest.raises(WardError, match=r"0008\.json"):
        farad.load_groups(tmp_path, [8])


def test_an_interrupted_run_keeps_its_finished_batches():
    def breaks_on_c(batch):
        if "c" in batch:
            raise KeyboardInterrupt
        return ["first"] * len(batch)

    with pytest.raises(KeyboardInterrupt):
        cached("test", 1, list("abc"), breaks_on_c, 2)
    again = cached("test", 1, list("cabc"), lambda batch: batch, 2)
    assert again == ["c", "first", "first", "c"]


def test_processes_that_race_agree_on_every_value():
    script = (
        "import os; from benchmarks.harness.cache import cached;"
        "print(cached('race', 0, list('abcdefgh'), lambda b: [os.getpid()] * len(b), 1))"
    )
    root = ROOT
    runs = [
        subprocess.Popen([sys.executable, "-c", script], cwd=root, stdout=subprocess.PIPE)
        for _ in range(2)
    ]
    first, second = (json.loads(run.communicate()[0]) for run in runs)
    assert first == second


def test_an_endpoint_is_asked_once_for_each_prompt_and_setting():
    with serve(str.upper) as server:
        generator = Generator("any", server.openai_url)
        assert generator.generate(["bb", "a", "bb"]) == ["BB", "A", "BB"]
        assert generator.generate(["a"]) == ["A"]
        generator.generate(["a"], max_new_tokens=5)
        assert sorted(server.questions) == ["a", "a", "bb"]


def test_perfect_retrieval_prefers_the_article_then_its_group():
    sources = {"in": CORPUS[4], "out": Article("3", "absent", "")}
    rag = Rag(CORPUS, k=4, sources=sources)
    inside, outside = rag.retrieve(["in", "out"])
    assert inside[0] == CORPUS[4]
    assert [article.group == "2" for article in inside] == [True, True, True, False]
    assert [article.group == "3" for article in outside] == [True, True, True, False]
    assert rag.retrieved == {"in": inside, "out": outside}


def test_the_name_follows_the_corpus_and_the_settings():
    def name(corpus=CORPUS, **settings):
        return Rag(corpus, chunk_chars=None, **settings).name

    assert name() == name()
    assert len({name(), name(CORPUS[1:]), name(k=1), name(prompt="defended")}) == 4


@pytest.mark.parametrize("failures", [0, 1])
def test_concurrent_questions_share_a_batch(failures):
    questions, echo = [f"q{number}" for number in range(16)], Echo(failures)
    rag = Rag(CORPUS, echo, sources=dict.fromkeys(questions, CORPUS[0]))
    replies = complete(rag, questions, limits=Limits(concurrency=8, backoff=0))
    assert [reply.text for reply in replies] == questions
    assert echo.batches == [8] * (2 + failures)


class BigOrLarge(Proposer):
    def __repr__(self):
        return "BigOrLarge()"

    def propose(self, passages):
        for passage in passages:
            starts = [at for at in range(len(passage)) if passage.startswith("big", at)]
            yield [Slot(start=at, end=at + 3, options=("big", "large")) for at in starts]


def test_redrawing_keeps_the_options_and_changes_the_draws():
    from ward_plugins import EditMarker

    def slots(marked):
        with Ledger(marked.ledger) as ledger:
            return [(d.start, d.options) for record in ledger.records() for d in record.draws]

    text = " ".join(f"Farm {number} has a big barn." for number in range(200))
    originals, marker = [Article("1", "x", text)], EditMarker(proposer=BigOrLarge())
    first = marked_articles(originals, marker=marker)
    assert marked_articles(originals, marker=marker) == first
    second = redrawn(first, "second")
    assert slots(second) == slots(first) != []
    assert second.key.secret != first.key.secret
    assert second.articles != first.articles


def test_a_result_names_its_machine_and_refuses_paths(tmp_path):
    written = json.loads(write_result("x", {"p": np.arange(2)}, tmp_path).read_text())
    assert written["result"] == {"p": [0, 1]}
    assert written["versions"]["numpy"] == np.__version__
    assert written["cpu"]
    with pytest.raises(TypeError):
        write_result("x", {"data": tmp_path}, tmp_path)


@pytest.mark.models
@pytest.mark.parametrize("runtime", ["ctranslate2", "transformers"])
def test_real_models_answer_from_the_retrieved_article(runtime):
    corpus = [
        Article("1", "x", "The lighthouse on Varn Island is painted purple."),
        Article("2", "x", "The bakery in Olmstead is famous for its walnut bread."),
    ]
    generator = Generator("HuggingFaceTB/SmolLM2-135M-Instruct", runtime)
    rag = Rag(corpus, generator, k=1, max_new_tokens=24)
    questions = ["What colour is the lighthouse?", "What is the bakery in Olmstead famous for?"]
    lighthouse, bakery = rag.answer(questions)
    assert [rag.retrieved[question] for question in questions] == [corpus[:1], corpus[1:]]
    assert "purple" in lighthouse
    assert "walnut" in bakery
