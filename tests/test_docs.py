"""Runs the Python and shell blocks of each page, top to bottom, as a new user would."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^(?:<!-- tested: (?P<elsewhere>\S+) -->\n)?```(?P<language>python|bash)\n(?P<code>.*?)^```",
    re.MULTILINE | re.DOTALL,
)
# These two exit 1 on a finding, which is no failure.
SHELL = """set -eo pipefail
ward-scan() { command ward-scan "$@" || [ $? = 1 ]; }
ward-audit() { command ward-audit "$@" || [ $? = 1 ]; }
"""


def blocks(page):
    return list(BLOCK.finditer(page.read_text(encoding="utf-8")))


@pytest.mark.models
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(not block["elsewhere"] for block in blocks(page))],
    ids=lambda page: page.name,
)
def test_the_snippets_run(page, key, tmp_path, monkeypatch):
    (tmp_path / "articles").mkdir()
    for name in ("bakery.md", "ferry.md"):
        shutil.copy(ROOT / "examples/articles" / name, tmp_path / "articles")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "snippet"}
    for block in blocks(page):
        if block["elsewhere"]:
            continue
        if block["language"] == "python":
            exec(compile(block["code"], page.name, "exec"), names)
        else:
            done = subprocess.run(["bash", "-c", SHELL + block["code"]], capture_output=True)
            assert done.returncode == 0, f"{block['code']}\n{done.stderr.decode()}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_tests_exist(page):
    named = [ROOT / block["elsewhere"] for block in blocks(page) if block["elsewhere"]]
    assert not [path for path in named if not path.exists()]
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
