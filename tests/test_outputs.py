"""No output of any command replaces a key, a ledger, evidence or an input."""

import shutil
import sys
from importlib import import_module
from pathlib import Path

import pytest

from support.paths import V1
from support.prose import SynonymProposer, article
from ward_plugins import EditMarker, WardError, Watermarker, verify_evidence
from ward_plugins.owner.opening import home_ledger_path

# Each command with its output as OUT, the path that it then writes, and an input if it has one.
OUTPUTS = [
    ("mark site/a.md -o OUT --protect-file terms.txt", "OUT", "terms.txt"),
    ("mark site -o OUT --protect-file terms.txt", "OUT/a.md", None),
    ("mark site -o out --changes OUT --protect-file terms.txt", "OUT", "terms.txt"),
    ("mark site -o out --strengths OUT", "OUT", "site/a.md"),
    ("mark site --export-options OUT", "OUT", "site/a.md"),
    ("key notice -o OUT", "OUT", None),
    ("key catalogue acme site -o OUT", "OUT", "site/a.md"),
    ("key catalogue acme site -o OUT --fresh", "OUT", "site/a.md"),
    ("key commit -o OUT", "OUT", None),
    ("key commit --request OUT", "OUT", None),
    ("key backup OUT", "OUT", None),
    ("key stamp OUT", "OUT/.well-known/ward.stamp", None),
    ("audit site --by-hand --name bot -o OUT", "OUT/questions.csv", None),
    ("audit site --by-hand --name bot -o OUT", "OUT/audit-id.txt", None),
    ("audit site --by-hand --name bot -o OUT", "OUT/report.html", None),
    ("audit --export-pack OUT --max-queries 2", "OUT", None),
    ("verify evidence.json --report OUT", "OUT", "evidence.json"),
    ("scan site --state OUT", "OUT", "site/a.md"),
    ("remove scan.json site --apply --backup OUT", "OUT", "scan.json"),
]
CASES = [
    (line, written, victim)
    for line, written, input in OUTPUTS
    for victim in filter(None, ["key", "ledger", "evidence", input])
]


@pytest.fixture
def call(key, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ward_plugins.cli.mark.LocalProposer", SynonymProposer)
    (marked,) = Watermarker(marker=EditMarker(SynonymProposer())).mark([article(1, 6)])
    Path("site").mkdir()
    Path("site/a.md").write_text(marked.text)
    Path("terms.txt").write_text("harbour\n")
    shutil.copy(V1 / "evidence.json", tmp_path)

    def run(line):
        command, *arguments = line.split()
        monkeypatch.setattr(sys, "argv", [f"ward-{command}", *arguments])
        with pytest.raises(SystemExit) as stop:
            import_module(f"ward_plugins.cli.{command}").main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(("line", "written", "victim"), CASES)
def test_nothing_irreplaceable_is_replaced(call, key, line, written, victim):
    if line.startswith("remove"):
        Path("scan.json").write_text(call("scan site --format json")[1])
    precious = {
        "key": key.export().encode(),
        "ledger": home_ledger_path("acme").read_bytes(),
        "evidence": (V1 / "evidence.json").read_bytes(),
    }
    output = "precious" if victim in precious else victim
    path = Path(written.replace("OUT", output))
    if victim in precious:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(precious[victim])
    before = path.read_bytes()

    code, _, error = call(line.replace("OUT", output))
    assert path.read_bytes() == before
    assert (code, output in error) == (2, True), error


@pytest.mark.parametrize("name", ["evidence.json", "report.html"])
def test_saving_a_report_replaces_no_key(key, tmp_path, name):
    (tmp_path / name).write_text(key.export())
    with pytest.raises(WardError, match="holds a key"):
        verify_evidence(V1 / "evidence.json").report.save(tmp_path)
    assert (tmp_path / name).read_text() == key.export()
