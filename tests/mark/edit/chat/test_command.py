"""ward-mark with a chat model or canaries, then ward-audit, against loopback servers."""

import sys
from pathlib import Path

import pytest

from support.chat import Editor, Writer
from support.server import serve
from ward_plugins import ChatProposer, OpenAIEndpoint, WardAuditor, make_canaries
from ward_plugins.cli import audit, mark
from ward_plugins.owner.opening import open_ledger

TEXT = "# Fähre\r\n\r\nDie Fähre verließ schnell den großen Hafen, und `schnell` blieb im Code.\r\n"
SYNONYMS = {"großen": ["weiten", "riesigen"], "verließ schnell": ["verließ rasch"]}
OWN, SUSPECTS = "owner-0123456789", "suspect-0123456789"


@pytest.fixture
def call(key, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("site").mkdir()
    Path("site/ferry.md").write_bytes(TEXT.encode())

    def run(command, line, server=None):
        url = ["--url", server.openai_url, "--model", "any"] if server else []
        monkeypatch.setattr(sys, "argv", ["ward", *line.split(), *url])
        with pytest.raises(SystemExit) as stop:
            command.main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def tales(_question=None):
    return " ".join(file.read_text() for file in sorted(Path("tales").iterdir()))


def tokens(server):
    return {request.headers.get("authorization") for request in server.requests}


def test_only_the_slots_of_a_german_page_change(call):
    with serve(Editor(SYNONYMS)) as server:
        code, said = call(
            mark, "site -o out --protect Hafen --no-learn-terms --concurrency 2", server
        )
    assert (code, "Slots: 2." in said) == (0, True)
    published = Path("out/ferry.md").read_bytes().decode()
    for original, options in SYNONYMS.items():
        for option in options:
            published = published.replace(option, original)
    assert published == TEXT


def test_a_run_in_which_the_model_marked_nothing_is_an_error(call):
    with serve(Editor(reply="Gern!")) as server:
        code, said = call(mark, "site -o out", server)
    assert (code, "not a list of options" in said, "Nothing was marked" in said) == (2, True, True)
    assert Path("out/ferry.md").read_bytes() == TEXT.encode()


@pytest.mark.parametrize(("own", "suspects"), [(OWN, SUSPECTS), (OWN, ""), ("", SUSPECTS)])
def test_neither_key_reaches_the_others_server(call, monkeypatch, own, suspects):
    monkeypatch.setenv("WARD_MARK_API_KEY", own)
    monkeypatch.setenv("WARD_API_KEY", suspects)
    with serve(Editor(SYNONYMS)) as editor, serve(Writer()) as writer, serve(tales) as suspect:
        assert call(mark, "site -o out", editor)[0] == 0
        assert call(mark, "site --canaries 2 -o tales", writer)[0] == 0
        assert call(audit, "tales -o audit", suspect)[0] == 1
        list(ChatProposer(OpenAIEndpoint(editor.url, "other")).propose([TEXT]))
        canaries = make_canaries(3, model=OpenAIEndpoint(writer.url, "other"))
        WardAuditor(OpenAIEndpoint(suspect.url, "other")).run(canaries)
    assert tokens(editor) == tokens(writer) == {f"Bearer {own}" if own else None}
    assert tokens(suspect) == {f"Bearer {suspects}" if suspects else None}


def test_a_model_that_writes_questions_gets_only_its_own_key(call, monkeypatch):
    monkeypatch.setenv("WARD_API_KEY", SUSPECTS)
    monkeypatch.setenv("WARD_QUESTIONS_API_KEY", OWN)
    with serve(Editor(SYNONYMS)) as editor, serve(lambda _: "Wohin fuhr die Fähre?") as asker:
        call(mark, "site -o out", editor)
        WardAuditor(str.upper, questions=OpenAIEndpoint(asker.url, "any")).run([TEXT])
    assert tokens(asker) == {f"Bearer {OWN}"}


@pytest.mark.parametrize(("variable", "token"), [("WARD_API_KEY", f"Bearer {OWN}"), (None, None)])
def test_a_named_variable_is_obeyed(monkeypatch, variable, token):
    monkeypatch.setenv("WARD_API_KEY", OWN)
    monkeypatch.setenv("WARD_MARK_API_KEY", "unused")
    with serve(Editor(SYNONYMS)) as server:
        list(ChatProposer(OpenAIEndpoint(server.url, "m", api_key_env=variable)).propose([TEXT]))
    assert tokens(server) == {token}


def test_a_missing_key_is_asked_for_by_its_own_name(call):
    with serve(Editor(SYNONYMS), api_key=OWN) as server:
        code, said = call(mark, "site -o out", server)
    assert (code, "WARD_MARK_API_KEY is not set" in said) == (2, True)


def test_a_corrected_canary_is_kept_and_still_found(call, key):
    call(mark, "site --canaries 1 -o tales")
    (file,) = Path("tales").iterdir()
    drawn = file.read_text()
    with open_ledger(key) as ledger:
        (record,) = ledger.records()
    corrected = "# A tale\n\n" + drawn.replace(record.name_set.at(record.names[0]), "Bob")
    file.write_text(corrected)
    with serve(tales) as suspect:
        assert call(audit, "tales -o audit", suspect)[0] == 1
    assert "kept: 1" in call(mark, "site --canaries 2 -o tales")[1]
    assert file.read_text() == corrected
    call(mark, "site --canaries 2 -o tales --overwrite")
    assert file.read_text() == drawn


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("site --canaries 2 -o tales --model writer", "--url"),
        ("site --canaries 2 -o tales --protect ferry", "does not go with"),
        ("site --canaries 2 -o site/ferry.md", "is a file"),
        ("site --canaries 2 -o tales --key other", "other"),
        ("site --canaries 2000 -o tales", "1,000"),
        ("site -o tales --concurrency 8", "--url"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(call, line, message):
    code, said = call(mark, line)
    assert (code, len(said.splitlines()), message in said) == (2, 1, True)
    assert not Path("tales").exists()
