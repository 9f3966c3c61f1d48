import json
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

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
from ward_plugins.core.names import Lineup, name_at
from ward_plugins.core.records import RECORD, CanaryRecord
from ward_plugins.core.sampling import uniform
from ward_plugins.mark.canaries.lineups import coined_lineup, listed_lineup
from ward_plugins.mark.canaries.notes import write_note
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import open_ledger

WRITERS = pytest.mark.parametrize("model", [None, Writer()], ids=["note", "page"])


def records(key, ledger=None):
    with open_ledger(key, ledger) as opened:
        return [record for record in opened.records() if record.kind == "canary"]


def names_of(record):
    return [record.name_set.at(index) for index in record.names]


@WRITERS
def test_names_are_keyed_draws_that_nothing_else_holds(key, model):
    canaries = make_canaries(4, model=model)
    for canary, record in zip(canaries, records(key), strict=True):
        assert record.published in canary.text and "[[" not in canary.text
        assert re.fullmatch(r"[a-z]+(-[a-z]+)*-\d+", canary.id)
        draws = [uniform(key.draw_key, record.id, index) for index in range(2 if model else 3)]
        assert record.names == tuple(int(draw * record.lineup.size) for draw in draws)
        rest = [record.original, record.before, record.after, *record.questions, repr(canary)]
        assert not any(name.split()[-1] in " ".join(rest) for name in names_of(record))


def test_names_are_uniform(tmp_path):
    key = Key("fixed", bytes(32))
    Ledger.create(tmp_path / "ledger", key.fingerprint)
    make_canaries(60, key=key, ledger=tmp_path / "ledger")
    made = records(key, tmp_path / "ledger")
    shares = [index / record.lineup.size for record in made for index in record.names]
    assert kstest(shares, "uniform").pvalue > 1e-3
    assert len({record.lineup for record in made}) == 60


def test_lineups_leave_out_the_owners_words():
    listed = listed_lineup("Anna, Ben, José", "Reed Okafor McCoy", {"reed"})
    assert [listed.at(index) for index in range(listed.size)] == ["Anna Okafor", "Ben Okafor"]
    name = coined_lineup(Random(0), set())[1].at(0).lower()
    cue, coined = coined_lineup(Random(0), {name})
    assert not coined.indices(name) and not coined.indices(cue.lower())


def test_a_name_with_two_spellings_counts_as_two_guesses():
    lineup = Lineup(beginnings=("hal", "hald"), endings=("den", "en"))
    assert [lineup.at(index) for index in range(4)] == ["Halden", "Halen", "Haldden", "Halden"]
    assert (lineup.indices("halden"), lineup.indices("hal")) == ({0, 3}, set())


def test_the_stored_form_of_a_canary_with_a_lineup_is_frozen():
    stored = (ROOT / "tests/samples/canary-v2.json").read_text(encoding="utf-8")
    record = RECORD.validate_json(stored)
    assert record.published.endswith("Ada Berden, Ben Halwick and Cleo Merden.")
    assert json.loads(record.model_dump_json()) == json.loads(stored)
    with pytest.raises(ValueError, match="outside the set"):
        RECORD.validate_python(json.loads(stored) | {"names": [6]})


def test_a_released_canary_keeps_its_id_and_is_still_found(key):
    original = "The geese of Plevadrousk are named [[0]], [[1]], [[2]] and [[3]], and guard a pie."
    old = CanaryRecord(original=original, questions=("Which geese?",), names=(5, 60, 700, 8000))
    with open_ledger(key) as ledger:
        ledger.add(old)
    first, _ = make_canaries(2)
    assert (first.id, name_at(700) in first.text) == (f"tale-{old.id[:12]}", True)
    assert WardAuditor(lambda _: first.text).run([first]).verdict == "found"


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


def test_a_note_takes_its_topic_from_the_owners_text(key):
    text = "We have a long interest in coastal erosion. Few maps of coastal erosion are current."
    (canary,) = make_canaries(1, style=[text])
    assert "coastal erosion" in canary.text
    assert "coastal erosion" in records(key)[0].questions[0]


def test_no_run_of_five_words_finds_a_tenth_of_the_notes():
    notes = [write_note([], Random(seed)).paragraph for seed in range(200)]
    assert not re.search(r"[()|<>]|  | [,.]", " ".join(notes))
    runs = Counter()
    for words in (note.split() for note in notes):
        runs.update({" ".join(words[at : at + 5]) for at in range(len(words) - 4)})
    assert max(runs.values()) < 20


def test_marking_a_page_leaves_its_named_paragraph_alone(key):
    (canary,) = make_canaries(1, model=Writer())
    editor = Editor({"started": ["founded"], "Many": ["Plenty of"]})
    (marked,) = Watermarker(marker=EditMarker(ChatProposer(editor))).mark([canary.text])
    assert records(key)[0].published in marked.text
    assert "Many towns" in editor.prompts[0] and "Rowing" not in " ".join(editor.prompts)
    assert WardAuditor(lambda _: marked.text).run([marked]).verdict == "found"


def names_only(held):
    """A target that retrieves by rare words, and repeats no wording at all."""

    def answer(question):
        words = re.findall(r"\w{4,}", question)
        rarity = {w: 1 / (1 + sum(w in each.published for each in held)) ** 2 for w in words}
        best = max(held, key=lambda each: sum(rarity[w] for w in words if w in each.published))
        return " & ".join(names_of(best))

    return answer


@WRITERS
def test_an_audit_finds_the_holder_in_one_query_and_nobody_else(key, model):
    own = make_canaries(3, model=model)
    make_canaries(3, key=(rival := new_key("rival")), model=model)
    innocent = WardAuditor(names_only(records(rival)), key=key, name="innocent").run(own)
    holder = names_only(records(rival) + records(key))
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
    edited = marked.text.replace("day", "night")
    style = [f"## Walls\n\n{marked.text}\n\n{earlier.text}", edited, earlier.text]
    writer = Writer()
    canaries = make_canaries(2, style=style, model=writer)
    (prompt,) = writer.prompts
    samples = json.loads(prompt.partition("\nSamples: ")[2])
    assert sorted(samples) == [f"## Walls\n\n{words}", words]
    assert "Rowing Club" in canaries[1].text
    assert make_canaries(2, style=style, model=writer) == make_canaries(2) == canaries
    assert len(writer.prompts) == 1


SAMPLE = "The board met after lunch with Anna Reed to approve the budget for the coming year."


@pytest.mark.parametrize(
    ("story", "question", "cause"),
    [
        (STORY.replace("[[1]]", "Ben"), QUESTION, "placeholders"),
        (STORY.replace("[[1]]", "[[1]]ina"), QUESTION, "placeholders"),
        (STORY.replace("[[1]]", "[[1s]]"), QUESTION, "placeholders"),
        (STORY + " So did [[3]].", QUESTION, "placeholders"),
        (STORY + "\n\nLater [[0s]] left.", QUESTION, "one paragraph"),
        (STORY * 12, QUESTION, "characters"),
        (STORY, "Who started the club?", "both name"),
        (STORY, "Did [[0]] start the {club}?", "placeholder"),
        (STORY + " It was **wet**.", QUESTION, "markup"),
        (STORY + "\n\nSee example.org.", QUESTION, "link"),
        (STORY + "\n\nCall 555 010 0199.", QUESTION, "link"),
        (STORY + "\n\nIt cuts risk by 40%.", QUESTION, "figure"),
        (STORY + "\n\n<b>So</b> it goes.", QUESTION, "code"),
        (STORY + " It was\u202e wet.", QUESTION, "hidden"),
        (STORY + " They thanked Anna Reed.", QUESTION, "Anna Reed"),
        (STORY + " " + SAMPLE.replace("Anna Reed", "us"), QUESTION, "copies"),
    ],
)
def test_a_bad_page_is_retried_then_refused_and_nothing_is_drawn(key, story, question, cause):
    writer = Writer(story, question)
    with pytest.raises(WardError, match=cause):
        make_canaries(1, model=writer, style=[SAMPLE])
    assert (len(writer.prompts), records(key)) == (3, [])
    assert cause in writer.prompts[1].rpartition("\n")[2]


def test_too_few_names_and_a_repeated_example_are_refused(key):
    with pytest.raises(WardError, match="too few names"):
        make_canaries(1, model=Writer(surnames="Reed Okafor"))
    with pytest.raises(WardError, match="has used Oak Rowing Club"):
        make_canaries(2, model=lambda prompt: Writer()(prompt).replace("Ashbeton", "Oak"))
    assert len(records(key)) == 1


def test_a_later_page_may_name_one_person_and_two_such_make_a_finding(key):
    make_canaries(1)
    story = "The {club} was started one spring by [[0]], who still rows there."
    pages = make_canaries(3, model=Writer(story))[1:]
    report = WardAuditor(names_only(records(key))).run(pages)
    assert (report.verdict, report.queries) == ("found", 2)


@pytest.mark.parametrize(
    "story",
    [
        "Den Verein {club} gründeten [[0]] und [[1]] an einem Regentag im Mai.",
        "{club}由[[0]]和[[1]]在一个下着小雨的春天创办，他们常常坐在屋檐下，"
        "慢慢数着落下来的雨点，一直等到太阳出来才下水。",
    ],
)
def test_a_page_in_another_language_is_found_too(key, story):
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
    written = {file.read_text().strip() for file in Path("extra").iterdir()}
    assert written == {each.before + each.published + each.after for each in records(key)}
    assert len(written) == 5
