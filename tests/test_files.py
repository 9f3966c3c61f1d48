import os
import shutil

import pytest

from support.paths import V1
from ward_plugins import WardError
from ward_plugins.files import check_output, write_output
from ward_plugins.owner.opening import home_ledger_path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_key_is_known_wherever_it_is_kept(key, tmp_path, encoding):
    path = tmp_path / "settings.env"
    path.write_text("A=1\n" * 3000 + f"WARD_KEY={key.export()}\n", encoding)
    (tmp_path / "link.html").symlink_to(path)
    for name in (path, tmp_path / "link.html"):
        with pytest.raises(WardError, match="holds a key"):
            write_output(name, "report")
    assert key.export() in path.read_text(encoding)


def test_a_ledger_and_its_journal_are_known(key):
    for ending in ("", "-wal", "-journal"):
        with pytest.raises(WardError, match="a ledger"):
            check_output(home_ledger_path("acme").with_suffix(f".sqlite{ending}"))


@pytest.mark.parametrize("name", ["evidence.json", "review.csv"])
def test_evidence_and_reviews_are_known(tmp_path, name):
    with pytest.raises(WardError, match="never replaced"):
        check_output(tmp_path / shutil.copy(V1 / name, tmp_path / "renamed"))


def test_a_page_that_only_describes_evidence_can_be_replaced(tmp_path):
    (path := tmp_path / "a.md").write_text('The file starts {"format": "ward-evidence"}.')
    write_output(path, "new")
    assert path.read_text() == "new"


def test_an_input_is_known_under_any_name(tmp_path):
    (folder := tmp_path / "index").mkdir()
    (source := folder / "a.jsonl").write_text('{"text": "No findings"}')
    (tmp_path / "alias").symlink_to(folder)
    os.link(source, tmp_path / "hard")
    for path, given in [(tmp_path / "alias/a.jsonl", folder), (tmp_path / "hard", source)]:
        with pytest.raises(WardError, match="is an input"):
            write_output(path, "report", inputs=[given])


@pytest.mark.parametrize("name", ["scan-report.json", "notice.json"])
def test_an_earlier_output_in_an_input_folder_can_be_written_again(tmp_path, name):
    path = tmp_path / shutil.copy(V1 / name, tmp_path)
    with pytest.raises(WardError, match="is an input"):
        write_output(path, "new", inputs=[path])
    write_output(path, "new", inputs=[tmp_path])
    assert path.read_text() == "new"


def test_an_output_keeps_its_link_and_permissions(tmp_path):
    (real := tmp_path / "real").touch(mode=0o640)
    (link := tmp_path / "link").symlink_to(real)
    write_output(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_output(pipe, "new")
        assert (reader.read(), pipe.is_fifo()) == (b"new", True)


def test_a_failure_names_the_output(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.report\.html"):
        write_output(tmp_path / "absent/report.html", "new")
