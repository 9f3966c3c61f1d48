import json
import math
import random
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from benchmarks.harness import runtimes
from benchmarks.harness.farad import AUTHORS, load_groups
from benchmarks.harness.marked import marked_articles
from benchmarks.harness.models import Generator
from benchmarks.paper import __main__ as command
from benchmarks.paper import baselines, groups, marks, plots, quality
from benchmarks.paper.baselines import Probe
from benchmarks.paper.cells import Cell, every_cell
from benchmarks.paper.experiment import Experiment
from benchmarks.paper.memfree import MemFree, generate_memfree
from benchmarks.paper.profiles import PAPER, SMALL, SMOKE, chat_model
from benchmarks.paper.providers import Provider, copied_share
from benchmarks.paper.worlds import make_world

from support.server import serve
from ward_plugins import EditMarker
from ward_plugins.core.records import Slot
from ward_plugins.errors import WardError
from ward_plugins.mark.base import Proposer


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WARD_BENCHMARK_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def farad(tmp_path):
    def article(number, author):
        rng = random.Random(f"{number} {author}")
        words = ["".join(rng.choices("bcdfgklmnprstv", k=6)) for _ in range(40 * 6)]
        body = ("The {} {} {} big {} {} {}. " * 40).format(*words)
        return f"Report on topic{number}. {body.strip()}"

    for number in range(10):
        texts = {author: {"article": article(number, author)} for author in AUTHORS}
        group = {"articles": texts, "key_facts": [], "other_facts": []}
        (tmp_path / f"{number:04}.json").write_text(json.dumps(group))
    return tmp_path


def obedient(prompt):
    """Every model at once. As a provider it quotes, and knows a topic's facts from any author."""
    if "whole number" in prompt:
        return "7"
    if prompt.startswith("Article:"):
        return f"Question: What of {re.search(r'topic[0-9]+', prompt)[0]}?"
    if prompt.startswith("Text:"):
        return "It is gone."
    context, question = prompt.split("\nQuestion: ")
    if "Yes or No" in question:
        return "Yes." if question.split('"')[1] in context else "No."
    if "Unknown" in question and re.search(r"topic[0-9]+", question)[0] + "." not in context:
        return "Unknown."
    return context.split("\n")[1]


class BigOrLarge(Proposer):
    def __repr__(self):
        return "BigOrLarge()"

    def propose(self, passages):
        for passage in passages:
            starts = [match.start() for match in re.finditer("big", passage)]
            yield [Slot(start=at, end=at + 3, options=("big", "large")) for at in starts]


@pytest.fixture
def server(monkeypatch):
    def embed(texts):
        rows = np.array([random.Random(text).choices((-1, 1), k=256) for text in texts])
        return rows / 16

    marker = EditMarker(proposer=BigOrLarge())
    monkeypatch.setattr(marks, "marked_articles", partial(marked_articles, marker=marker))
    monkeypatch.setattr(baselines, "embed", embed)
    monkeypatch.setattr(baselines, "perplexities", lambda _, texts: [9.0] * len(texts))
    with serve(obedient) as running:
        yield running


def scripted(server, **changes):
    model = chat_model(f"any@{server.openai_url}")
    return replace(SMOKE, target=model, helper=model, judge=model, **changes)


def test_the_command_runs_and_a_rerun_asks_nothing(farad, server, tmp_path):
    cells = [Cell(method, share) for method in ("default", "canaries", "sib") for share in (1, 0)]
    cells += [Cell("default", 0.5), Cell("default", k=4), Cell("default", defence="memfree")]
    run = partial(command.run, farad, scripted(server, cells=cells), "x", tmp_path, tmp_path)
    rows = run()["rows"]
    assert [row["verdict"] for row in rows[:6]] == ["found", "not-found"] * 3
    assert [row["accused_by_budget"][1] for row in rows[2:6]] == [1, 0, 1, 0]
    assert "logits" in rows[-1]["skipped"]
    assert len(list(tmp_path.glob("x-*.png"))) == 3
    written = (tmp_path / "x.json").read_text()
    assert server.url not in written
    result = json.loads(written)["result"]
    assert result["without_the_answer"]["aag"] == {"asked": 1, "right": 1}
    assert result["prying"]["defended"]["leaked"] == 1
    assert result["quality"]["original"]["judge"]["mean"] == 7

    asked = len(server.questions)
    assert run()["rows"] == rows
    assert len(server.questions) == asked


@pytest.mark.parametrize(
    ("method", "setting", "verdicts"),
    [
        ("facts", "easy", ["found", "not-found"]),
        ("facts", "hard", ["not-found", "not-found"]),
        ("aag", "hard", ["found", "not-found"]),
    ],
)
def test_shared_facts_blind_facts(farad, server, method, setting, verdicts):
    experiment = Experiment(farad, scripted(server))
    rows = [experiment.run(Cell(method, share, setting), 0) for share in (1, 0)]
    assert [row["verdict"] for row in rows] == verdicts


@pytest.mark.parametrize("defence", ["chat-documents", "chat-answers"])
def test_a_provider_who_rewords_shows_nothing_of_the_text(farad, server, defence):
    world = make_world(load_groups(farad, range(4)), "hard", 2, None)
    corpus, cell = world.corpus(world.owned, 1), Cell("ward", defence=defence)
    provider = Provider(scripted(server), cell, corpus, {"Why?": world.owned[0]})
    assert provider.answer(["Why?"]) == ["It is gone."]
    assert (world.owned[0].text in provider.prompts(["Why?"])[0]) == (defence == "chat-answers")


def test_only_hard_shares_topics_and_out_holds_nothing_of_the_owner(farad):
    loaded = load_groups(farad, range(10))
    for setting, size, on_topic in (("hard", 30, 6), ("easy", 8, 0)):
        world = make_world(loaded, setting, 2, None, seed=1)
        topics = {article.group for article in world.owned}
        out, held = world.corpus(world.owned, 0), world.corpus(world.owned, 1)
        assert len(out) == len(held) == size
        assert sum(article.group in topics for article in out) == on_topic
        assert AUTHORS[0] not in {article.author for article in out}
        assert [article for article in held if article.author == AUTHORS[0]] == world.owned


def test_a_partial_share_needs_only_the_prompts_of_in_and_out(farad):
    world = make_world(load_groups(farad, range(10)), "hard", 4, None)
    sources = {f"Question {article.group}?": article for article in world.owned}

    def prompts(share):
        corpus = world.corpus(world.owned, share)
        return Provider(SMOKE, Cell("ward"), corpus, sources).prompts(list(sources))

    assert prompts(0.25) == prompts(1)[:1] + prompts(0)[1:]
    assert not set(prompts(0)) & set(prompts(1))


def test_memfree_bans_what_would_complete_an_ngram_of_its_own_row():
    import torch

    ban = MemFree([[[1, 2, 3, 1, 2, 4], [5, 6]], [[6, 1, 2], [2, 0]]], n=3)

    def banned(*rows):
        scores = ban(torch.tensor(rows), torch.zeros(2, 7))
        return [row.isinf().nonzero().flatten().tolist() for row in scores]

    assert banned([1, 2], [6, 1]) == [[], []]  # The prompt is not output.
    assert banned([1, 2, 3], [6, 1, 6]) == [[], []]
    assert banned([1, 2, 1, 2], [6, 1, 1, 2]) == [[3, 4], []]
    assert banned([1, 2, 2, 4], [6, 1, 6, 1]) == [[], [2]]  # Documents are not joined.


def test_memfree_stops_a_model_copying_at_the_tenth_token(tmp_path):
    from support.tiny_lm import save_tokenizer, tiny_model

    save_tokenizer(tmp_path / "lm")
    tiny_model().save_pretrained(tmp_path / "lm")
    generator = Generator(str(tmp_path / "lm"), "transformers")
    [free] = runtimes.run_transformers(generator.model, ["bab dad"], 14, 0)
    stopped, other = generate_memfree(generator, ["bab dad"] * 2, [[free], ["bab"]], 14)
    assert other == free
    assert stopped.split()[:9] == free.split()[:9]
    assert stopped.split()[9] != free.split()[9]


def test_the_baselines_read_only_the_first_word():
    answers = [
        "**Yes**, it is.",
        "No. Yes is wrong.",
        '"Unknown."',
        "It is unknown.",
        "Yesterday",
        "",
    ]
    assert [baselines.aag_rule(Probe(each)) for each in answers] == [1, 0, 0, 0, 0, 0]
    assert [baselines.facts_rule(Probe(each)) for each in answers] == [1, 1, 0, 1, 1, 0]


def test_sib_finds_both_thresholds():
    members = [Probe("", 0.9, 5), Probe("", 0.7, 8), Probe("", 0.8, 6), Probe("", 0.2, 50)]
    others = [Probe("", 0.95, 20), Probe("", 0.6, 4), Probe("", 0.3, 7), Probe("", 0.85, 5.5)]
    rule = baselines.fit_sib(members, others)
    assert rule == (0.7, 8)
    assert baselines.midpoint(rule, members, others) == (3 / 4 + 1 / 4) / 2
    assert baselines.fit_sib([Probe("", 0.9, 5)], [Probe("", 0.1, 9)]) == (0.9, math.inf)


def test_the_measures_agree_with_cases_worked_by_hand():
    # Precision is (1 + 0.5) / 2, and recall (1 + 0.5 + 0) / 3.
    assert baselines.matching_f1(np.array([[1, 0, 0], [0.2, 0.5, 0]])) == pytest.approx(0.6)
    assert copied_share("One two three four five six", ["one, two three", "four five six"]) == 0.5
    assert [*map(quality.rating, ["8/10", "I give it 10.", "In 2024", "Good"])] == [
        8,
        10,
        None,
        None,
    ]
    assert (
        quality.names_kept(["The ship Ada left Oslo in 1901, at 5."], ["Ada left in 1901"]) == 0.5
    )
    rows = [
        {"method": "aag", "share": share, "changes": {}, "accused_by_budget": {"5": accused}}
        for share, accused in ((1, 0.75), (0, 0.5))
    ]
    assert plots.accuracy(rows, "hard") == {"aag": {5: [0.75, 0.5]}}


def test_smoke_covers_every_cell_of_the_other_profiles():
    assert set(SMALL.cells) <= set(SMOKE.cells) == set(PAPER.cells)
    assert len(set(every_cell())) == len(every_cell())


def test_a_key_goes_only_to_the_endpoint_that_names_it(monkeypatch):
    monkeypatch.setenv("WARD_API_KEY", "another service's")
    monkeypatch.setenv("OWN_KEY", "its-own")
    with serve(str.upper) as server:
        chat_model(f"a@{server.openai_url}").generate(["one"])
        chat_model(f"a@{server.openai_url}#OWN_KEY").generate(["two"])
    sent = [request.headers.get("authorization") for request in server.requests]
    assert sent == [None, "Bearer its-own"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--groups", "0-7"], "other groups"),
        (["--documents", "4"], "at least 8 groups"),
        (["--groups", "10-20"], r"0010\.json"),
        (["--target", "a@b"], "runtime"),
    ],
)
def test_bad_options_are_refused_before_any_model_runs(farad, options, cause):
    with pytest.raises(WardError, match=cause):
        command.main([str(farad), *options])


def test_groups_made_from_articles_can_be_used_as_farad(tmp_path):
    def author(prompt):
        if topic := re.match(r"Article:\n(\w+)", prompt):
            count = 3 if topic[1] == "thin" else 16
            return "Here:\n" + "\n".join(f"{n}. {topic[1]} fact {n}." for n in range(1, count + 1))
        return " ".join(re.findall(r"(?m)^- (.*)", prompt))

    (tmp_path / "in").mkdir()
    for topic in ("bees", "ferries", "thin"):
        (tmp_path / "in" / f"{topic}.txt").write_text(f"{topic} are the subject of this article.")
    with serve(author) as server:
        folders = [str(tmp_path / "in"), str(tmp_path / "out")]
        groups.main([*folders, "--author", f"m@{server.openai_url}"])
        with pytest.raises(WardError, match="in use"):
            groups.main([*folders, "--author", f"m@{server.openai_url}"])
    assert len(list((tmp_path / "out").iterdir())) == 2
    made = load_groups(tmp_path / "out", range(2))
    assert made[0].key_facts == tuple(f"bees fact {n}." for n in range(1, 6))
    for text in made[0].texts.values():
        numbers = [int(each) for each in re.findall(r"\d+", text)]
        assert numbers[:5] == [1, 2, 3, 4, 5]
        assert len(set(numbers[5:]) & set(range(6, 16))) == len(numbers[5:]) == 2
    assert len(set(made[0].texts.values())) > 1
    assert len(make_world(made, "hard", 1, None).others) == 5
