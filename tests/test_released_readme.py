"""The commands in the README of version 0.1. Its Python program is still in today's README."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.paths import ROOT
from ward_plugins import new_key

COMMANDS = """set -e
ward-mark articles -o published --key publisher
ward-scan published
"""


@pytest.mark.models
def test_a_scan_finds_the_users_own_mark_without_a_catalogue(tmp_path, monkeypatch):
    new_key("publisher")  # Here, so that the key follows from the test's name.
    shutil.copytree(ROOT / "examples/articles", tmp_path / "articles")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    done = subprocess.run(["bash", "-c", COMMANDS], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "publisher" in done.stdout.partition("Wrote")[2], done.stderr
