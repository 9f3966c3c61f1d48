import sys
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import pytest

from support.audits import articles, mark


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def documents():
    return articles(8)


@pytest.fixture
def published(documents, key, tmp_path, monkeypatch):
    """Marked documents, also in ./published of a working folder of the test's own."""
    monkeypatch.chdir(tmp_path)
    Path("published").mkdir()
    documents = mark(documents, key)
    for document in documents:
        Path("published", f"{document.id}.md").write_text(document.text)
    return documents


@pytest.fixture
def ward(monkeypatch, capsys):
    """Run a command's real entry point in this process."""

    def run(command, *arguments):
        monkeypatch.setattr(sys, "argv", [f"ward-{command}", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            import_module(f"ward_plugins.cli.{command}").main()
        result = Result(exit.value.code, *capsys.readouterr())
        assert "Traceback" not in result.err and "WARD_DEBUG" not in result.err
        return result

    return run
