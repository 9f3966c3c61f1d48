import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from scipy.stats import kstest

from support.chat import QUESTION, STORY, Editor, Writer
from support.paths import ROOT
from support.server import serve
from ward_plugins import (
    ChatProposer,
    EditMarker,
    WardAuditor,
    WardError,
    Watermarker,
    make_canaries,
    new_key,
)
from ward_plugins.core.names import NAME_COUNT, name_at, names_in
from ward_plugins.core.sampling import uniform
from ward_plugins.mark.canaries.outlines import NOTICE, outline
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import open_ledger


def records(key):
    with open_ledger(key) as ledger:
        return [record for record in ledger.records() if record.kind == "canary"]


def test_a_canary_is_recorded_fiction_whose_question_and_id_hold_no_name(key):
    canaries = make_canaries(24)
    for canary, record in zip(canaries, records(key), strict=True):
        assert canary.text == record.published
        assert canary.text.startswith(NOTICE)
        assert re.fullmatch(r"[A-Za-z ,.]{200,500}", canary.text)
        assert re.fullmatch(r"tale-[0-9a-f]{12}", canary.id)
        assert names_in(canary.text) == set(record.names)
        assert not names_in(" ".join([record.original, *record.questions, repr(canary)]))
        draws = [uniform(key.draw_key, record.id, index) for index in range(4)]
        assert record.names == tuple(int(draw * NAME_COUNT) for draw in draws)


def test_names_are_uniform(tmp_path):
    key = Key("fixed", bytes(32))
    Ledger.create(tmp_path / "ledger", key.fingerprint)
    canaries = make_canaries(150, key=key, ledger=tmp_path / "ledger")
    shares = [index / NAME_COUNT for canary in canaries for index in names_in(canary.text)]
    assert kstest(shares, "uniform").pvalue > 1e-3


def test_asking_again_gives_the_same_and_a_larger_count_adds(key, tmp_path):
    two = make_canaries(2)
    five = make_canaries(5)
    assert make_canaries(2) == two == five[:2]
    assert len(set(five)) == len(records(key)) == 5
    Ledger.create(tmp_path / "other", key.fingerprint)
    assert make_canaries(5, ledger=tmp_path / "other") == five


def test_racing_callers_get_the_same(key):
    with ThreadPoolExecutor(4) as pool:
        assert len({*pool.map(lambda _: tuple(make_canaries(3)), range(4))}) == 1


def test_owners_get_different_cues():
    templates = [outline(f"{owner:016x}", number) for owner in range(300) for number in range(3)]
    assert len({template.question for template in templates}) == len(templates)
    assert all(each.place in each.story and each.place in each.question for each in templates)


def test_marking_leaves_a_canary_alone_wherever_it_stands(key):
    text = make_canaries(1)[0].text
    editor = Editor({"fiction": ["invention"]})
    pages = [text, f"# Aside\n\n{text}\n", f"<html><body><p>{text}</p></body></html>"]
    pages.append(text.replace(". ", ".\n").replace("made up", "imaginary"))
    marked = Watermarker(marker=EditMarker(ChatProposer(editor))).mark(pages)
    assert ([each.text for each in marked], editor.prompts) == (pages, [])


def names_only(texts):
    """A target that retrieves by rare words, and repeats no wording at all."""

    def answer(question):
        words = re.findall(r"\w{4,}", question)
        rarity = {word: 1 / (1 + sum(word in text for text in texts)) ** 2 for word in words}
        best = max(texts, key=lambda text: sum(rarity[word] for word in words if word in text))
        return " & ".join(map(name_at, names_in(best)))

    return answer


@pytest.mark.parametrize("model", [None, Writer()])
def test_an_audit_finds_the_holder_in_one_query_and_nobody_else(key, model):
    own = make_canaries(3, model=model)
    others = [each.text for each in make_canaries(3, key=new_key("rival"), model=model)]
    innocent = WardAuditor(names_only(others), key=key, name="innocent").run(own)
    holder = names_only(others + [each.text for each in own])
    report = WardAuditor(holder, key=key, name="holder").run(own)
    assert (report.verdict, report.queries) == ("found", 1)
    assert innocent.verdict != "found"


def test_the_model_sees_originals_and_never_a_draw(key):
    words = "Crews quickly mended the big wall, began a hard climb and kept a close watch all day."
    synonyms = {
        word: [word + end for end in "bcfgh"] for word in ("quickly", "big", "began", "hard")
    }
    (marked,) = Watermarker(marker=EditMarker(ChatProposer(Editor(synonyms)))).mark([words])
    (earlier,) = make_canaries(1)
    style = [f"{marked.text}\n\n{earlier.text}", marked.text.replace("day", "night"), earlier.text]
    writer = Writer()
    canaries = make_canaries(2, style=style, model=writer)
    (prompt,) = writer.prompts
    assert json.loads(prompt.partition("Writing samples: ")[2]) == [words, words]
    assert not names_in(prompt)
    assert "The ducks" in canaries[1].text
    assert make_canaries(2, style=style, model=writer) == make_canaries(2) == canaries
    assert len(writer.prompts) == 1


@pytest.mark.parametrize(
    ("story", "question", "cause"),
    [
        (STORY.replace("[[3]]", "the last"), QUESTION, "placeholders"),
        (STORY.replace("[[3]]", "[[3]]ina"), QUESTION, "placeholders"),
        (STORY + " So did [[4]].", QUESTION, "placeholders"),
        (STORY * 12, QUESTION, "characters"),
        (STORY, "Which ducks were out in the rain that day?", "mention"),
        (STORY, "Did [[0]] and the others hide from the rain at {place}?", "placeholder"),
        (STORY + " See example.org.", QUESTION, "link"),
        (STORY + " <b>So</b> it goes.", QUESTION, "markup"),
        (STORY + " It was\u202e wet.", QUESTION, "markup"),
        (STORY + " They worked for Acme.", QUESTION, "proper noun"),
        (STORY + " Roderick watched.", QUESTION, "proper noun"),
        (STORY + " The board met after lunch to approve the annual budget.", QUESTION, "copies"),
    ],
)
def test_a_bad_story_is_retried_then_refused_and_nothing_is_drawn(key, story, question, cause):
    writer = Writer(story, question)
    style = ["The board met after lunch to approve the annual budget for the coming year."]
    with pytest.raises(WardError, match=cause):
        make_canaries(1, model=writer, style=style)
    assert (len(writer.prompts), records(key)) == (3, [])
    assert cause in writer.prompts[1].rpartition("\n")[2]


@pytest.mark.parametrize(
    "story",
    [
        "In {place} regnete es. Die Enten [[0]], [[1]] und [[2]] blieben im Stall, und nur [[3]] "
        "tanzte mit der Gans.",
        "{place}下起了小雨。鸭子[[0]]、[[1]]和[[2]]躲在屋檐下，慢慢数着落下来的雨点，只有[[3]]"
        "跑到院子里跳舞，一直跳到太阳出来，才心满意足地回窝睡觉。",
    ],
)
def test_a_story_in_another_language_is_found_too(key, story):
    (canary,) = make_canaries(1, model=Writer(story))
    assert WardAuditor(lambda _: canary.text).run([canary]).verdict == "found"


@pytest.mark.parametrize("count", [0, -1, 1001, 2.5, "3"])
def test_a_bad_count_is_refused(key, count):
    with pytest.raises(WardError, match="from 1 to 1,000"):
        make_canaries(count)


def test_the_manuals_command_has_a_model_write_them(key, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")
    Path("articles").mkdir()
    sample = "The board met after lunch to approve the annual budget for the coming year."
    Path("articles/board.md").write_text(sample)
    page = (ROOT / "docs/canaries.md").read_text(encoding="utf-8")
    (command,) = re.findall(r"-->\n```bash\n(.*?)```", page, re.DOTALL)
    with serve(Writer()) as server:
        command = command.replace("http://localhost:8000/v1", server.openai_url)
        subprocess.run(["bash", "-ec", command], check=True, capture_output=True)
    assert sample in server.questions[0]
    written = {file.read_text().strip() for file in Path("tales").iterdir()}
    assert written == {record.published for record in records(key)}
    assert len(written) == 5
