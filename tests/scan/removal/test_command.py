"""`ward-remove`, after a real scan."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.indexes import chunks_of, live_index, write_index
from support.paths import ROOT
from support.removals import code_blocks, contents
from support.scan_text import distractors, marked, notice_of
from ward_plugins import WardError, scan_index
from ward_plugins.scan.removal import remove_chunks
from ward_plugins.scan.report.formats import as_json

DOCS = {"marked": marked(2, "bolt"), **distractors(3)}
OWNERS = [notice_of("bolt")]


def ward_remove(*arguments):
    command = [sys.executable, "-c", "from ward_plugins.cli.remove import main; main()"]
    return subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture
def scanned(tmp_path):
    index, report = write_index("jsonl", DOCS, tmp_path / "my index"), tmp_path / "report.json"
    report.write_text(as_json(scan_index(index, OWNERS)))
    return report, index


def test_a_dry_run_then_a_removal_then_the_undo_that_it_prints(scanned):
    report, index = scanned
    written = sorted(chunks_of("jsonl", DOCS))
    kept = [chunk for chunk in written if chunk[2] != "marked"]
    number = len(written) - len(kept)

    dry = ward_remove(report, index)
    assert (dry.returncode, contents(index)) == (0, written)
    assert f"Would remove {number} chunks" in dry.stdout and "--apply" in dry.stdout

    done = ward_remove(report, index, "--apply")
    assert (done.returncode, contents(index)) == (0, kept)
    report.write_text(as_json(clean := scan_index(index, OWNERS)))
    assert clean.findings == [] and remove_chunks(report, index, apply=True).backup is None

    undone = ward_remove(*shlex.split(done.stdout.split("ward-remove")[-1]))
    assert f"Restored {number} chunks" in undone.stdout
    assert contents(index) == written


def test_a_refusal_exits_2(scanned):
    report, index = scanned
    done = ward_remove(report, index, "--undo")
    assert done.returncode == 2 and "no saved rows" in done.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_report_as_powershell_saves_it(encoding, scanned):
    report, index = scanned
    expected = remove_chunks(report, index)
    report.write_text(report.read_text(), encoding, newline="\r\n")
    assert remove_chunks(report, index) == expected


@pytest.mark.parametrize("content", ["", "an-id\n", '{"findings": []}', "[]"])
def test_anything_else_than_a_report_is_named(content, scanned):
    report, index = scanned
    report.write_text(content)
    with pytest.raises(WardError, match="--format json"):
        remove_chunks(report, index)


def test_the_page(tmp_path, monkeypatch):
    removing, undoing, python = code_blocks(ROOT / "docs/removal.md")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    Path("owners").mkdir()
    Path("owners/bolt.json").write_text(OWNERS[0].model_dump_json())
    with live_index("langchain-memory", DOCS, "index") as (store, index):
        written = contents(index)
    subprocess.run(["bash", "-c", removing], check=True)
    assert contents(index) == [chunk for chunk in written if chunk[2] != "marked"] != written
    subprocess.run(["bash", "-c", undoing], check=True)
    assert contents(index) == written

    exec(python, names := {"store": store})
    assert names["removal"].chunks == sum(chunk[2] == "marked" for chunk in written)
    assert contents(store) == written
