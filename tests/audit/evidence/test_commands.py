import csv
import json
import signal
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import pytest

from support.audits import Quoter, articles, draw, passage
from support.authority import Authority
from support.marks import word_tokenizer
from support.server import random_faults, serve
from ward_plugins.audit.evidence.commitment import public_key
from ward_plugins.core.records import ParaphraseRecord
from ward_plugins.core.scheme import Scheme
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import open_ledger
from ward_plugins.owner.tokenizers import load_reader

SECRET = "sk-0123456789abcdef"


def against(server, folder="out"):
    return ["published", "--url", server.openai_url, "--model", "bot", "-o", folder]


def evidence(folder="out"):
    return json.loads(Path(folder, "evidence.json").read_text())


def process(command, *arguments):
    """Exits 99 if the command loaded torch."""
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"from ward_plugins.cli.{command} import main\n"
        "try: main()\nfinally:\n if 'torch' in sys.modules: sys.exit(99)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", script, *arguments], text=True, **pipes)


@pytest.mark.parametrize(
    ("system", "code", "verdict"),
    [("marked", 1, "Found"), ("originals", 0, "Not found"), ("refuses", 2, "Inconclusive")],
)
def test_each_verdict_has_its_exit_code_and_verifies(ward, published, system, code, verdict):
    systems = {"marked": Quoter(published), "originals": Quoter(articles(8))}
    with serve(systems.get(system, lambda _: "I'm sorry, I cannot help.")) as server:
        result = ward("audit", *against(server))
    assert (result.code, result.out.split(":")[0]) == (code, verdict)
    assert "The plan has 24 questions" in result.err
    checked = ward("verify", "out/evidence.json", "--report", "again.html")
    assert checked.code == 0 and f"\n{verdict}:" in checked.out
    assert Path("again.html").read_bytes() == Path("out/report.html").read_bytes()
    assert "exists" in ward("verify", "out", "--report", "again.html").err


def test_a_finished_audit_does_not_answer_for_another_system(ward, published):
    ward("audit", "--export-pack", "pack.json")
    with serve(Quoter(published)) as provider, serve(Quoter(articles(8))) as control:
        assert ward("audit", "--pack", "pack.json", *against(provider)[1:]).code == 1
        assert ward("audit", "--pack", "pack.json", *against(provider)[1:]).code == 1
        result = ward("audit", "--pack", "pack.json", *against(control)[1:])
    assert (result.code, result.out) == (2, "") and "give a new folder" in result.err


def test_a_json_api_is_found_through_faults(ward, published):
    with serve(Quoter(published), faults=random_faults(0.3, ("busy", "malformed"))) as server:
        Path("request.json").write_text(server.TEMPLATE, encoding="utf-8-sig")
        options = ["--template", "request.json", "--answer-path", server.ANSWER_PATH]
        result = ward("audit", "published", "--url", server.json_url, *options, "-o", "out")
    assert result.code == 1
    assert "DECOY" not in Path("out/evidence.json").read_text()


def test_credentials_reach_no_output_even_if_the_server_echoes_them(ward, published, monkeypatch):
    quoter = Quoter(published)
    monkeypatch.setenv("WARD_API_KEY", SECRET)
    with serve(lambda question: f"{quoter(question)} {SECRET}", api_key=SECRET) as server:
        results = [ward("audit", *against(server))]
        monkeypatch.setenv("WARD_API_KEY", SECRET + "0")
        results += [ward("audit", *against(server, "denied"))]
        results += [ward("audit", *against(server, "x"), "--header", f"Authorization: {SECRET}")]
        results += [ward("audit", *against(server, "x"), "--header", SECRET)]
    assert [result.code for result in results] == [1, 2, 2, 2]
    assert SECRET not in repr(results) + "".join(p.read_text() for p in Path("out").iterdir())


def test_the_forecast_spends_and_writes_nothing(ward, published):
    with serve(Quoter(published)) as server:
        result = ward("audit", *against(server), "--forecast", "--max-queries", 10)
    assert result.code == 0 and "10 questions about 8 documents" in result.out
    assert not server.requests and not Path("out").exists()


def test_earlier_evidence_is_kept_and_no_query_is_wasted_on_a_bad_folder(ward, published):
    with serve(Quoter(published)) as server:
        ward("audit", *against(server))
        first = Path("out/evidence.json").read_bytes()
        ward("audit", *against(server, "second"))
    other = evidence("second")["plan"]["id"]
    with serve(Quoter(published)) as server:
        assert "never replaced" in ward("audit", *against(server)).err
        assert "never replaced" in ward("audit", "--audit", other, "-o", "out").err
        assert "Cannot write" in ward("audit", *against(server, "out/evidence.json/x")).err
    assert not server.requests and Path("out/evidence.json").read_bytes() == first
    assert ward("audit", "--audit", other, "-o", "copy").code == 1
    assert evidence("copy") == evidence("second")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_audit_resumes_without_asking_twice_or_loading_torch(ward, published, stop):
    stuck = threading.Event()

    def hang_once(*_):
        if len(server.requests) == 4:
            stuck.set()
            return "hang"

    with serve(Quoter(articles(8)), faults=hang_once) as server:
        arguments = [*against(server), "--concurrency", "1"]
        with process("audit", *arguments) as first:
            assert stuck.wait(120)
            first.send_signal(stop)
            _, errors = first.communicate()
        if stop == signal.SIGINT:
            assert first.returncode == 2 and "resume" in errors and "Traceback" not in errors
        assert ward("audit", *arguments).code == 0
        assert sorted(Counter(server.questions).values()) == [1] * 23 + [2]
        ward("audit", *against(server, "unbroken"))
    assert evidence()["result"] == evidence("unbroken")["result"]
    assert evidence()["earlier_audits"] == 0


def test_verifying_needs_no_key_and_no_torch(ward, published, monkeypatch, tmp_path):
    with serve(Quoter(published)) as server:
        ward("audit", *against(server))
    monkeypatch.setenv("WARD_HOME", str(tmp_path / "a stranger"))
    with process("verify", "out") as verifying:
        assert "Taken on trust" in verifying.communicate()[0]
    assert verifying.returncode == 0


def test_altered_or_foreign_evidence_fails_with_the_cause(ward, published, key):
    with serve(Quoter(published)) as server:
        ward("audit", *against(server))
    altered = evidence()
    altered["replies"][0]["text"] += "!"
    Path("altered.json").write_text(json.dumps(altered))
    assert ward("verify", "out", "--signer", public_key(key).upper()).code == 0
    for arguments, cause in [
        (["altered.json"], "changed after it was signed"),
        (["out/report.html"], "not valid JSON"),
        (["absent.json"], "Cannot read"),
        (["out", "--signer", "00" * 32], "not by the --signer key"),
        (["out", "--timestamp-root", "root.pem"], "no timestamp"),
    ]:
        result = ward("verify", *arguments)
        assert (result.code, result.out) == (2, "") and cause in result.err


def test_a_timestamped_commitment_survives_a_merge(ward, published, key, tmp_path_factory):
    authority = Authority(tmp_path_factory.mktemp("authority"))
    assert ward("key", "commit", "--request", "c.tsq").code == 0
    Path("c.tsr").write_bytes(authority.reply(Path("c.tsq").read_bytes()))
    assert "Timestamped" in ward("key", "commit", "--response", "c.tsr").out
    assert "holds something else" in ward("key", "commit", "-o", "c.tsq").err
    Ledger.create(Path("other.sqlite"), key.fingerprint)
    with Ledger(Path("other.sqlite")) as other, open_ledger(key) as own:
        other.add(draw(passage("unrelated"), key))
    assert ward("key", "merge", own.path, "--ledger", "other.sqlite").code == 0
    with serve(Quoter(published)) as server:
        ward("audit", *against(server), "--ledger", "other.sqlite")
    scored = len(evidence()["records"])
    result = ward("verify", "out", "--timestamp-root", authority.root)
    assert f"{scored} of the {scored} scored" in result.out and "Test-Authority" in result.out


def test_answers_pasted_in_two_sittings(ward, published):
    assert ward("audit", "published", "--by-hand", "--name", "chat", "-o", "out").code == 0
    sheet, quoter = Path("out/questions.csv"), Quoter(published)
    header, *rows = csv.reader(sheet.read_text(encoding="utf-8-sig").splitlines())

    def submit(rows):
        with sheet.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file, delimiter=";").writerows([header, *sorted(rows)])
        return ward("audit", "--answers", sheet, "-o", "out")

    filled = [[question, quoter(question), number] for question, _, number in rows]
    partial = submit([filled[0], rows[1], *filled[2:]])
    assert partial.code == 2 and "question 2 of 24" in partial.out
    assert "not the one that was planned" in submit([["Why?", *filled[0][1:]], *filled[1:]]).err
    assert "differs" in submit([[rows[0][0], "A better answer", 1], *filled[1:]]).err
    whole = submit(filled)
    assert whole.code == 1 and "Updated" in whole.out
    assert ward("verify", "out").code == 0
    assert "exists" in ward("audit", "published", "--by-hand", "--name", "chat", "-o", "out").err


def test_questions_from_a_file(ward, published):
    Path("own.csv").write_text("Document;Question\narticle-1.md;Who?\narticle-1.md;Why?\n")
    with serve(Quoter(published)) as server:
        ward("audit", *against(server), "--questions", "own.csv")
        Path("own.csv").write_text("question\nWho?\n")
        assert "document's id" in ward("audit", *against(server, "x"), "--questions", "own.csv").err
    assert sorted(server.questions) == ["Who?", "Why?"]


def test_the_question_writer_is_not_sent_the_targets_key(ward, published, monkeypatch):
    monkeypatch.setenv("WARD_API_KEY", SECRET)
    with serve(lambda _: "What happened?") as writer, serve(Quoter(published)) as server:
        options = ["--questions-url", writer.openai_url, "--questions-model", "writer"]
        ward("audit", *against(server), *options, "--max-queries", 3, "--style", "natural")
    assert server.questions == ["What happened?"] * 3
    assert [each.headers.get("authorization") for each in writer.requests] == [None] * 3


def test_the_paper_preset_and_disclosure(ward, published, key, tmp_path):
    original, rewritten = passage("original"), passage("rewritten")
    with open_ledger(key) as ledger:
        tokenizer = word_tokenizer(tmp_path, rewritten.split())
        scheme = load_reader(Scheme.ward(tokenizer), ledger).scheme
        fields = {"delta": 3.5, "collection": "news", "scannable": False}
        ledger.add(
            ParaphraseRecord(original=original, published=rewritten, scheme=scheme, **fields)
        )
    Path("published/news.md").write_text(rewritten)
    Path("own.jsonl").write_text('{"document": "news.md", "question": "What is new?"}')
    paper = ["--preset", "paper", "--questions", "own.jsonl"]
    with serve(lambda _: rewritten) as server:
        ward("audit", *against(server, "audit-news"), *paper)
        assert evidence("audit-news")["plan"]["preset"] == "paper"
        assert key.audit_key("news").hex() not in json.dumps(evidence("audit-news"))
        assert "not disclosed" in ward("verify", "audit-news").out
        assert "retired" in ward("audit", "--disclose", "-o", "audit-news").err
        assert evidence("audit-news")["audit_keys"] == {"news": key.audit_key("news").hex()}
        verified = ward("verify", "audit-news")
        assert verified.code == 0 and "not disclosed" not in verified.out
        assert "was disclosed" in ward("audit", *against(server), *paper).err
    assert key.secret.hex() not in json.dumps(evidence("audit-news"))


def test_a_closed_pipe_does_not_turn_into_a_finding(ward, published, monkeypatch):
    with serve(Quoter(articles(8))) as server:
        ward("audit", *against(server))
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    with process("audit", "-o", "out") as again:
        again.stdout.close()
    assert again.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("published -o out", "Say what to audit"),
        ("published --by-hand -o out", "--name SYSTEM"),
        ("published --model bot -o out", "with --url"),
        ("published --url URL -o out", "either --model"),
        ("published --url URL --model bot", "with -o"),
        ("published --url no-scheme --model bot -o out", "URL is not valid"),
        ("published --url URL --model bot --by-hand -o out", "either from --url or by hand"),
        ("published --url URL --template absent.json --answer-path a -o out", "Check the path"),
        ("published --url URL --model bot --extra-body [] -o out", "JSON object"),
        ("published --url URL --model bot --concurrency 0 -o out", "concurrency"),
        ("published --url URL --model bot --alpha 2 -o out", "alpha"),
        ("published --url URL --model bot --questions-model m -o out", "--questions-url"),
        ("published --url URL --model bot --disclose -o out", "Leave out DOCS"),
        ("absent --url URL --model bot -o out", "does not exist"),
        ("--forecast", "Give the documents"),
        ("-o out", "no audit to continue"),
        ("--audit 123 -o out", "no audit '123'"),
    ],
)
def test_a_wrong_command_line_gets_one_message_and_asks_nothing(
    ward, published, idle, arguments, cause
):
    result = ward("audit", *arguments.replace("URL", idle.openai_url).split())
    assert result.code == 2 and cause in result.err and result.err.count("\n") == 1
    assert not idle.requests


@pytest.fixture(scope="module")
def idle():
    with serve(str) as server:
        yield server
