import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.prose import SynonymProposer, article, paragraph
from ward_plugins import EditMarker, LocalProposer, Watermarker
from ward_plugins.cli import mark as command
from ward_plugins.core.records import Slot
from ward_plugins.mark.edit.distributed import RayProposer
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import home_ledger_path


@pytest.fixture
def ward_mark(key, tmp_path, monkeypatch, capsys):
    """The command, with a stand-in for the model, in a folder that holds a small site."""
    monkeypatch.setattr(command, "LocalProposer", SynonymProposer)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "site/img").mkdir(parents=True)
    (tmp_path / "site/long.md").write_text(article(1))
    (tmp_path / "site/short.html").write_text(f"<p>{paragraph(2)}</p>")
    (tmp_path / "site/img/logo.png").write_bytes(b"\x89PNG big \xff")

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["ward-mark", *arguments])
        with pytest.raises(SystemExit) as stop:
            command.main()
        return stop.value.code, "".join(capsys.readouterr())

    return call


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_folder_is_marked_and_weak_documents_are_named(ward_mark, tmp_path, mark):
    before = contents(tmp_path / "site")
    code, said = ward_mark("site", "-o", "out", "--strengths", "s.csv", "--changes", "c.html")
    assert code == 0
    assert "Too weak to be found alone: 'short.html'." in said
    assert contents(tmp_path / "site") == before
    assert (tmp_path / "out/long.md").read_text() == mark(article(1)) != article(1)
    assert (tmp_path / "out/img/logo.png").read_bytes() == b"\x89PNG big \xff"
    rows = csv.DictReader((tmp_path / "s.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [(row["id"], row["slots"], row["weak"]) for row in rows] == [
        ("long.md", "80", "no"),
        ("short.html", "10", "yes"),
    ]
    assert "<ins>" in (tmp_path / "c.html").read_text()


def test_jsonl_keeps_its_other_fields(ward_mark, tmp_path, mark):
    record = {"id": 7, "body": article(1), "title": "big"}
    (tmp_path / "in.jsonl").write_text(json.dumps(record) + "\n")
    assert ward_mark("in.jsonl", "-o", "out.jsonl", "--text-field", "body")[0] == 0
    assert json.loads((tmp_path / "out.jsonl").read_text()) == record | {"body": mark(article(1))}


def test_only_the_owners_prose_is_marked(ward_mark, tmp_path, mark):
    page = f"<div class=story><p>{paragraph(3)}<p>{paragraph(4)}</div><p>{paragraph(5)}"
    (tmp_path / "site/page.html").write_text(page)
    (tmp_path / "site/off.md").write_text(f"---\nward: false\n---\n{paragraph(6)}")
    flags = "--select .story --skip p+p --exclude long.* --exclude legal".split()
    code, said = ward_mark("site", "-o", "out", *flags)
    expected = contents(tmp_path / "site")
    expected[Path("page.html")] = page.replace(paragraph(3), mark(paragraph(3))).encode()
    assert (code, contents(tmp_path / "out")) == (0, expected)
    assert "--exclude 'legal' matches nothing" in said and "'long.*'" not in said
    assert "No prose to mark: 'short.html'." in said
    assert "(switched off in the document): 'off.md'." in said


@pytest.mark.parametrize("mode", [["-o", "out"], ["--dry-run"]])
def test_unreadable_files_are_named_and_the_rest_are_marked(ward_mark, tmp_path, mode):
    (tmp_path / "site/a.csv").write_bytes(f"text\nCafé: {paragraph(3)}".encode("cp1252"))
    (tmp_path / "site/b.rst").write_text("word " * 3000)
    code, said = ward_mark("site", *mode)
    assert (code, "Slots: 90" in said) == (2, True)
    assert "a.csv is not UTF-8" in said and "'b.rst'" in said and "2 named above" in said
    code, said = ward_mark("site", *mode, "--encoding", "*.csv=cp1252", "--exclude", "b.rst")
    assert (code, "Slots: 100" in said) == (0, True)


def test_text_that_the_proposer_passes_over_is_counted(ward_mark, tmp_path, monkeypatch):
    german = (
        "Die Fähre verlässt den Hafen jeden Morgen um sieben Uhr und kehrt erst am Abend zurück."
    )
    monkeypatch.setattr(command, "LocalProposer", LocalProposer)
    (tmp_path / "de.md").write_text(f"{german}\n\n{german.replace('sieben', 'acht')}", "utf-8")
    code, said = ward_mark("de.md", "-o", "out.md")
    assert code == 0
    assert re.search(r"\(not English.*\): 'de.md'. Words: 32.", said)
    monkeypatch.setattr(LocalProposer, "propose", lambda *_: pytest.fail("Nothing changed."))
    assert ward_mark("de.md", "-o", "out.md") == (0, said)

    class German(SynonymProposer):
        def propose(self, passages):
            return ([Slot(start=0, end=3, options=("Die", "Diese"))] for _ in passages)

    monkeypatch.setattr(command, "LocalProposer", German)
    _, marked = ward_mark("de.md", "-o", "out.md")
    monkeypatch.setattr(command, "LocalProposer", LocalProposer)
    assert ward_mark("de.md", "-o", "out.md") == (0, marked) and "not English" not in marked


def test_a_log_in_another_encoding_can_name_any_document(ward_mark, tmp_path, monkeypatch):
    (tmp_path / "site/short.html").rename(tmp_path / "site/港.html")
    with (tmp_path / "log").open("w", encoding="cp1252") as log, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", log)
        assert ward_mark("site", "-o", "out")[0] == 0
    assert r"'\u6e2f.html'" in (tmp_path / "log").read_text()


def test_a_dry_run_writes_and_records_nothing(ward_mark, tmp_path):
    before = home_ledger_path("acme").read_bytes()
    code, said = ward_mark("site", "-o", "out", "--dry-run", "--changes", "c.html")
    assert (code, "Slots: 90" in said) == (0, True)
    assert "dry run" in (tmp_path / "c.html").read_text()
    assert not (tmp_path / "out").exists()
    assert home_ledger_path("acme").read_bytes() == before


def test_a_list_of_terms_works_as_people_save_it(ward_mark, tmp_path):
    (tmp_path / "terms.txt").write_bytes(b"\xef\xbb\xbfBig \r\n\r\n quickly\r\nstarts")
    flags = ["--protect-file", "terms.txt", "--protect-pattern", "cru.ial"]
    assert ward_mark("site", "-o", "out", *flags)[0] == 0
    assert contents(tmp_path / "out") == contents(tmp_path / "site")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("site", "-o"),
        ("site -o site", "--overwrite"),
        ("nowhere -o out", "does not exist"),
        ("site -o out --key other", "ward-key new other"),
        ("site -o out --changes out/c.html", "outside INPUT and OUTPUT"),
        ("site -o out --changes no/c.html", "folder that exists"),
        ("site -o out --protect-pattern (", "not a regular expression"),
        ("site -o out --url http://127.0.0.1:1", "--model"),
        ("site -o out --method ward --ray", "does not go with"),
        ("site -o out --collection news", "--method"),
        ("site -o out --reviewed none.csv", "no review sheet"),
        ("site -o out --delta -1", "delta"),
        ("site --canaries 2", "-o"),
        ("site -o out --select p[", "not a CSS selector"),
        ("site -o out --keep verbs", "not a class of edit"),
        ("site -o out --encoding klingon", "not an encoding"),
        ("site -o out --changes c --strengths ./c", "the same file"),
        ("site -o out --method paper --skip aside", "no selectors"),
    ],
)
def test_bad_input_gets_one_message(ward_mark, tmp_path, arguments, message):
    before = contents(tmp_path)
    code, said = ward_mark(*arguments.split())
    assert (code, len(said.splitlines())) == (2, 1)
    assert message in said
    assert contents(tmp_path) == before


def test_a_fresh_container_rebuilds_the_same_bytes_with_no_model(ward_mark, key, tmp_path):
    ward_mark("site", "-o", "first")
    shutil.copy(home_ledger_path("acme"), "ledger.sqlite")
    container = os.environ | {"WARD_HOME": str(tmp_path / "empty"), "WARD_KEY": key.export()}
    without_models = (
        "import sys; sys.modules.update(torch=None, transformers=None, py3langid=None); "
        "from ward_plugins.cli.mark import main; main()"
    )

    def build(*arguments):
        line = [sys.executable, "-c", without_models, "site", "-o", "second", *arguments]
        return subprocess.run(line, env=container, capture_output=True, text=True)

    assert "ledger of key 'acme' is missing" in build().stderr
    assert build("--ledger", "ledger.sqlite").returncode == 0
    assert contents(tmp_path / "second") == contents(tmp_path / "first")

    (tmp_path / "site/new.md").write_text(article(3))
    assert "'local' extra" in build("--ledger", "ledger.sqlite").stderr


class DiesOnce(SynonymProposer):
    def __init__(self, flag):
        super().__init__()
        self.flag = flag

    def propose(self, passages):
        if not self.flag.exists():
            self.flag.touch()
            os.kill(os.getpid(), 9)
        return super().propose(passages)


def test_ray_gives_the_local_result_though_a_worker_is_killed(key, tmp_path, monkeypatch):
    import ray.cloudpickle

    # Workers cannot import test modules by name.
    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    ray.cloudpickle.register_pickle_by_value(sys.modules[SynonymProposer.__module__])
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    Ledger.create(tmp_path / "ledger", key.fingerprint)
    texts = [article(seed) for seed in range(5)]
    expected = [each.text for each in Watermarker(marker=EditMarker(SynonymProposer())).mark(texts)]
    marker = EditMarker(RayProposer(DiesOnce(tmp_path / "died")))
    marked = Watermarker(ledger=tmp_path / "ledger", marker=marker).mark(texts)
    assert [each.text for each in marked] == expected != texts
    assert (tmp_path / "died").exists()
