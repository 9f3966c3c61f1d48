"""How long a new owner waits for the first build of a six-page MkDocs site.

    python -m benchmarks.cold_start FARAD_FOLDER [--runs 3]

Each run has a new key, an empty ledger and a new process, which loads the model from the Hugging
Face cache. The pages are news articles of about 700 words.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness.farad import REPORT, articles, load_groups
from benchmarks.harness.results import write_result
from ward_plugins import new_key
from ward_plugins.owner.opening import open_ledger

PAGES = 6
SETTINGS = "site_name: Example\nplugins:\n  - search\n  - ward:\n      published: false\n"


def timed_build(root):
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--strict"], cwd=root, check=True)
    return round(time.monotonic() - started, 1)


def run(texts):
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        os.environ["WARD_HOME"] = str(root / "home")
        key = new_key("example")
        (root / "docs").mkdir()
        for number, text in enumerate(texts):
            (root / "docs" / f"{number}.md").write_text(text, encoding="utf-8")
        (root / "mkdocs.yml").write_text(SETTINGS)
        first, again = timed_build(root), timed_build(root)
        with open_ledger(key) as ledger:
            slots = sum(len(record.slot_draws) for record in ledger.records())
    return {"first_build_seconds": first, "second_build_seconds": again, "slots": slots}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("farad", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    for name in ("WARD_KEY", "WARD_LEDGER"):
        os.environ.pop(name, None)
    options = parser.parse_args()
    texts = [each.text for each in articles(load_groups(options.farad, REPORT[:PAGES]))]
    runs = [run(texts) for _ in range(options.runs)]
    result = {
        "pages": PAGES,
        "words": sum(len(text.split()) for text in texts),
        "median_seconds": statistics.median(each["first_build_seconds"] for each in runs),
        "runs": runs,
    }
    print(result, write_result("cold_start", result))


if __name__ == "__main__":
    main()
