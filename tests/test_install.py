"""The package as users get it: built, and installed outside the checkout."""

import json
import os
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
AUDIT_AND_SCAN = """
import sys
from pathlib import Path

import langchain_ward, llama_index_ward, ward_plugins
from ward_plugins import WardAuditor, scan_index

assert all(sys.prefix in m.__file__ for m in (langchain_ward, llama_index_ward, ward_plugins))
pages = [path.read_text() for path in Path("published").iterdir()]
passages = "\\n\\n".join(pages).split("\\n\\n")

def quote_the_best_passage(question):
    return max(passages, key=lambda passage: len(set(passage.split()) & set(question.split())))

report = WardAuditor(quote_the_best_passage).run("published")
report.save("audit")
assert report.verdict == "found", report
assert scan_index("published").chunks_scanned
assert not {"torch", "transformers", "langchain_core", "llama_index.core"} & set(sys.modules)
"""


def run(*command, **options):
    done = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def repository(folder):
    """The checkout as it stands, uncommitted work included, in a repository of its own."""
    for name in ("src", "integrations"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Everything"]):
        run(*git, *step)
    return folder


@pytest.mark.models
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_does_the_main_job(source, tmp_path):
    origin = repository(tmp_path / "origin")
    requirement = f"ward-plugins @ git+{origin.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", origin)
        (requirement,) = (tmp_path / "dist").glob("*.whl")

    venv.create(tmp_path / "env")
    programs = tmp_path / "env/bin"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        programs / "python",
        "install",
        "--no-deps",
        requirement,
    )
    # Dependencies are borrowed, since installing torch again would take minutes.
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(os.linesep.join(site.getsitepackages()))
    shutil.rmtree(origin)

    work = tmp_path / "work"
    (work / "articles").mkdir(parents=True)
    for name in ("bakery.md", "ferry.md"):
        shutil.copy(ROOT / "examples/articles" / name, work / "articles")
    run(programs / "ward-key", "new", "acme", cwd=work)
    run(programs / "ward-mark", "articles", "-o", "published", cwd=work)
    run(programs / "python", "-c", AUDIT_AND_SCAN, cwd=work)
    run(programs / "ward-verify", "audit/evidence.json", cwd=work)
    run(programs / "ward-key", "catalogue", "acme", "-o", "acme.catalogue", cwd=work)
    command = ["ward-scan", "published", "--owners", "acme.catalogue", "--format", "json"]
    scan = subprocess.run([programs / command[0], *command[1:]], cwd=work, capture_output=True)
    assert scan.returncode == 1, scan.stderr
    assert [finding["owner"] for finding in json.loads(scan.stdout)["findings"]] == ["acme"] * 2
