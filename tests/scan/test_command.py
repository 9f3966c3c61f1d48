import csv
import io
import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from support.paths import V1
from support.scan_text import corpus, distractors, marked, notice_of
from ward_plugins import ScanReport, WardError, scan_index
from ward_plugins.cli.scan import main
from ward_plugins.scan.policy import Allowance, read_policy
from ward_plugins.scan.report.formats import as_ids

SAMPLES = V1
TODAY = datetime.now(UTC).date()


@pytest.fixture
def ward_scan(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("acme.json").write_text(notice_of("acme", contact="rights@acme.example").to_json())
    write_index("clean.jsonl", distractors(3))
    write_index("index.jsonl", {"a": marked(1), **distractors(3)})

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ward-scan", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    return run


def write_index(path, documents):
    Path(path).write_text("".join(json.dumps(c._asdict()) + "\n" for c in corpus(documents)))


def test_every_format_tells_the_same_story(ward_scan):
    outputs = {
        name: ward_scan("index.jsonl", "--owners", "acme.json", "--format", name)
        for name in ("table", "json", "csv", "ids")
    }
    assert {code for code, _, _ in outputs.values()} == {1}
    ids = [chunk.id for chunk in corpus({"a": marked(1)})]
    report = json.loads(outputs["json"][1])
    (finding,), (row,) = report["findings"], csv.DictReader(io.StringIO(outputs["csv"][1]))
    assert (finding["owner"], finding["source"], finding["chunk_ids"]) == ("acme", "a", ids)
    assert (json.loads(row["chunk_ids"]), float(row["log10_p"])) == (ids, finding["log10_p"])
    assert outputs["ids"][1].splitlines() == ids
    assert "rights@acme.example" in outputs["table"][1] and "1 finding" in outputs["ids"][2]
    assert report["chunks_scanned"] == len(Path("index.jsonl").read_text().splitlines())
    assert (report["error_rate"], report["complete"]) == (0.01, True)
    assert report["owners"][0]["notice_sha256"] == finding["notice_sha256"]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("clean.jsonl --owners acme.json", 0, "No findings"),
        ("clean.jsonl --owners acme.json --owners bad.json", 2, "Incomplete: bad.json"),
        ("index.jsonl --owners acme.json --owners bad.json", 1, "Incomplete: bad.json"),
        ("partial.jsonl --owners acme.json", 2, "Incomplete: Skipped"),
        ("index.jsonl", 2, "no owners"),
        ("index.jsonl --owners bad.json", 2, "not JSON"),
        ("absent --owners acme.json", 2, "does not exist"),
        ("empty.jsonl --owners acme.json", 2, "no chunks"),
        ("index.jsonl --owners acme.json --allow absent.toml", 2, "Cannot read the policy"),
        ("index.jsonl --add-notice acme.json", 2, "separate commands"),
        ("--remove-notice nobody", 2, "No saved notice"),
        ("", 2, "Name the index"),
    ],
)
def test_exit_codes(ward_scan, arguments, code, message):
    Path("bad.json").write_text("{")
    Path("empty.jsonl").touch()
    Path("partial.jsonl").write_text(Path("clean.jsonl").read_text() + '{"other": 1}\n')
    status, out, err = ward_scan(*arguments.split())
    assert status == code and message in out + err and "Traceback" not in err


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("clean.jsonl --owners acme.json --format json", 0),
        ("index.jsonl --owners acme.json --format ids", 1),
        ("absent --owners acme.json", 2),
        ("--help", 2),
    ],
)
def test_a_closed_pipe_is_not_a_finding(ward_scan, arguments, code):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-c", "from ward_plugins.cli.scan import main; main()"]
    done = subprocess.run([*command, *arguments.split()], stdout=writing, stderr=writing)
    os.close(writing)
    assert done.returncode == code


def test_notices_are_added_listed_and_removed(ward_scan):
    Path("bad.json").write_text("{")
    assert ward_scan("--add-notice", "bad.json", "--add-notice", "acme.json")[0] == 2
    assert str(Path("acme.json").absolute()) in ward_scan("--list-notices")[1]
    assert ward_scan("index.jsonl")[0] == 1
    assert ward_scan("--remove-notice", "acme")[0] == 0
    assert ward_scan("--list-notices")[:2] == (0, "No notices are saved.\n")


def test_strangers_text_stays_text(ward_scan):
    Path("n.json").write_text(notice_of("acme", owner="=1+1", contact="[red]@x").to_json())
    write_index("odd.jsonl", {"@a\x1b[2J\x9b\nb": marked(1)})
    for name in ("table", "json", "csv", "ids"):
        code, out, err = ward_scan("odd.jsonl", "--owners", "n.json", "--format", name)
        assert not {"\x1b", "\x9b"} & set(out + err)
        assert code == (2 if name == "ids" else 1)
        if name == "csv":
            (row,) = csv.DictReader(io.StringIO(out))
            assert (row["owner"], row["source"][:3]) == ("'=1+1", "'@a")


def test_ids_of_several_collections_are_not_mixed():
    chunks = corpus({"a": marked(1)}, collection="x") + corpus({"b": marked(2)}, collection="y")
    report = scan_index(chunks, notice_of("acme"))
    assert report.chunk_ids("y") == [chunk.id for chunk in chunks if chunk.collection == "y"]
    with pytest.raises(WardError, match="--collection"):
        as_ids(report)


def allow_list(owner="acme", source="a", expires=TODAY + timedelta(1)):
    entry = f'owner = "{owner}"\nsource = "{source}"\nreason = "Licence 7"\nexpires = {expires}'
    Path("allow.toml").write_text(f"[[allow]]\n{entry}\n", "utf-8-sig", newline="\r\n")
    return "allow.toml"


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        ({}, 0),
        ({"owner": "ACME", "source": "*"}, 0),
        ({"owner": "bolt"}, 1),
        ({"source": "?"}, 1),
        ({"source": "[a]"}, 1),
        ({"expires": TODAY - timedelta(1)}, 1),
    ],
)
def test_the_allow_list(ward_scan, entry, code):
    status, out, _ = ward_scan(
        "index.jsonl", "--owners", "acme.json", "--allow", allow_list(**entry)
    )
    assert status == code
    assert ("Licence 7" in out) == (code == 0 or "expires" in entry)


def test_names_that_look_the_same_are_allowed():
    entry = Allowance(owner="Café\xa0Ltd", source="menús/*", reason="Licence", expires=TODAY)
    assert entry.covers("Cafe\u0301 Ltd", "menu\u0301s/1.md")
    assert not entry.covers("Cafe Ltd", "menús/1.md")


@pytest.mark.parametrize("expires", ["20301231", '"01/02/2030"', "2030-02-30", "", '""'])
def test_an_unclear_expiry_is_refused(ward_scan, expires):
    with pytest.raises(WardError, match="is not valid"):
        read_policy(allow_list(expires=expires))


def test_frozen_samples_open_and_newer_ones_are_refused(tmp_path):
    assert (
        read_policy(SAMPLES / "allow.toml").allow[0].covers("acme", "https://acme.example/news/1")
    )
    assert ScanReport.model_validate_json((SAMPLES / "scan-report.json").read_text()).chunk_ids()
    (tmp_path / "new.toml").write_text("version = 3")
    with pytest.raises(WardError, match="newer ward-plugins"):
        read_policy(tmp_path / "new.toml")


def test_scanning_loads_no_torch_and_no_framework(ward_scan):
    command = [sys.executable, "-X", "importtime", "-c"]
    command += ["from ward_plugins.cli.scan import main; main()", "index.jsonl"]
    done = subprocess.run([*command, "--owners", "acme.json"], capture_output=True, text=True)
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == 1 and "numpy" in loaded
    assert not loaded & {"torch", "transformers", "langchain_core", "llama_index", "ray"}


def test_frozen_samples_of_version_2_open_whole():
    policy = read_policy(SAMPLES.parent / "scan-v2/policy.toml")
    assert (policy.drop[0].kinds[1], policy.approve[0].site) == ("quotation", "sample.example")
    text = (SAMPLES.parent / "scan-v2/report.json").read_text()
    report, stored = ScanReport.model_validate_json(text), json.loads(text)
    assert report.model_dump(mode="json") == stored
    assert [each.rests_on for each in report.findings] == [["mark", "copy"], ["copy"]]


def test_a_report_of_version_1_gains_its_evidence():
    (finding,) = ScanReport.model_validate_json((SAMPLES / "scan-report.json").read_text()).findings
    assert [(each.kind, each.green) for each in finding.evidence] == [("mark", 470)]
