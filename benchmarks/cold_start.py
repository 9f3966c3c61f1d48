"""How long a new owner waits for the first build of a six-page MkDocs site.

    python -m benchmarks.cold_start [--runs 3]

Each run has a new key, an empty ledger and a new process, which loads the model from the Hugging
Face cache. The pages are the example articles.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness.results import write_result
from ward_plugins import new_key
from ward_plugins.owner.opening import open_ledger

PAGES = sorted((Path(__file__).parents[1] / "examples/articles").glob("*.md"))[:6]
SETTINGS = "site_name: Example\nplugins:\n  - search\n  - ward:\n      published: false\n"


def timed_build(root):
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--strict"], cwd=root, check=True)
    return round(time.monotonic() - started, 1)


def run():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        os.environ["WARD_HOME"] = str(root / "home")
        key = new_key("example")
        (root / "docs").mkdir()
        for page in PAGES:
            shutil.copy(page, root / "docs")
        (root / "mkdocs.yml").write_text(SETTINGS)
        first, again = timed_build(root), timed_build(root)
        with open_ledger(key) as ledger:
            slots = sum(len(record.slot_draws) for record in ledger.records())
    return {"first_build_seconds": first, "second_build_seconds": again, "slots": slots}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=3)
    for name in ("WARD_KEY", "WARD_LEDGER"):
        os.environ.pop(name, None)
    runs = [run() for _ in range(parser.parse_args().runs)]
    result = {
        "pages": len(PAGES),
        "words": sum(len(page.read_text(encoding="utf-8").split()) for page in PAGES),
        "median_seconds": statistics.median(each["first_build_seconds"] for each in runs),
        "runs": runs,
    }
    print(result, write_result("cold_start", result))


if __name__ == "__main__":
    main()
