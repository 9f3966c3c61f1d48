"""The pages on auditing and evidence, against a RAG app and a timestamp authority on loopback."""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.audits import articles
from support.authority import Authority
from support.paths import ROOT
from support.rag_app import retrieval_app
from support.server import serve

PAGES = ((ROOT / "docs" / name).read_text("utf-8") for name in ("auditing.md", "evidence.md"))
BLOCKS = re.findall(r"```(bash|python)\n(.*?)```", "".join(PAGES), re.DOTALL)


@pytest.fixture
def documents():
    """Enough for a monitor, a takedown check and a pack to have passages that were never scored."""
    return articles(20)


def fill_in(sheet, answer):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *([q, answer(q), number] for q, _, number in rows)])


def test_a_new_user_gets_from_marked_files_to_verified_reports(published, tmp_path_factory):
    if not (shutil.which("bash") and shutil.which("curl")):
        pytest.skip("bash and curl are not both on PATH")
    authority = Authority(tmp_path_factory.mktemp("authority"))
    shutil.copy(authority.root, "authority-root.pem")
    rag = retrieval_app(each.text for each in [*published, *articles(30, first=100)])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "RAG_KEY": "a-secret-token", "no_proxy": "127.0.0.1"}
    printed = ""
    with serve(rag) as server, authority.serving() as timestamp_url:
        for language, block in BLOCKS:
            block = block.replace("https://rag.example.com", server.url)
            block = block.replace("https://tsa.example.com/tsr", timestamp_url)
            assert "https://" not in block
            if language == "python":
                exec(block, names := {})
                assert names["report"].verdict == "found"
            else:
                if "--answers" in block:
                    fill_in(Path("audit-chat/questions.csv"), rag)
                for line in block.replace("\\\n", "").splitlines():
                    done = subprocess.run(
                        ["bash", "-c", line], env=environment, capture_output=True, text=True
                    )
                    finds = line.startswith("ward-audit") and re.search("--url|--answers", line)
                    assert done.returncode == (1 if finds else 0), (line, done.stderr)
                    printed += done.stdout
    assert printed.count("Found: the answers") == 9
    assert "CN=Test-Authority timestamped the commitment" in printed
    assert "a-secret-token" in [each.headers.get("x-api-key") for each in server.requests]
