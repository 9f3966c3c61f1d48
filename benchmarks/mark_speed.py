"""Words per second of the default marker, beside a batched paraphrase in the same run.

    python -m benchmarks.mark_speed FARAD_FOLDER [--articles 20]

Each marker has a process to itself, and loads its model before it is timed. The paraphrase gets
one attempt and no guard, which flatters it. It also times `ward-mark` on a six-page site, from the
start of its process to the end, with the model on disk.
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.harness.farad import DEVELOPMENT, REPORT, articles, load_groups
from benchmarks.harness.results import write_result
from ward_plugins import EditMarker, ParaphraseMarker, Watermarker
from ward_plugins.mark.base import Marker
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger

PARAPHRASED_ARTICLES, PAGES = 3, 6


def measure(marker: Marker, texts: list[str], warm_up: str) -> dict[str, float]:
    key = Key.generate("speed")
    with tempfile.TemporaryDirectory() as folder:
        Ledger.create(Path(folder, "ledger"), key.fingerprint)
        watermarker = Watermarker(key=key, ledger=Path(folder, "ledger"), marker=marker)
        watermarker.mark([warm_up])
        started = time.monotonic()
        words = sum(document.words for document in watermarker.mark(texts))
        seconds = time.monotonic() - started
    return {
        "words": words,
        "words_per_second": round(words / seconds, 1),
        "peak_mb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024),
    }


def cold_start(texts: list[str]) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:

        def run(command: str, *arguments: str) -> None:
            program = [sys.executable, "-c", f"from ward_plugins.cli.{command} import main; main()"]
            environment = os.environ | {"WARD_HOME": str(Path(folder, "home"))}
            subprocess.run([*program, *arguments], cwd=folder, env=environment, check=True)

        Path(folder, "site").mkdir()
        for number, text in enumerate(texts):
            Path(folder, "site", f"{number}.md").write_text(text, encoding="utf-8")
        run("key", "new", "speed")
        started = time.monotonic()
        run("mark", "site", "-o", "published", "--key", "speed")
        seconds = time.monotonic() - started
    return {"words": sum(len(text.split()) for text in texts), "seconds": round(seconds, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad", type=Path)
    parser.add_argument("--articles", type=int, default=20)
    options = parser.parse_args()
    texts = [each.text for each in articles(load_groups(options.farad, REPORT[: options.articles]))]
    # A whole article, since a marker may load no model for a sentence that it leaves alone.
    warm_up = articles(load_groups(options.farad, DEVELOPMENT[:1]))[0].text
    paraphraser = ParaphraseMarker("HuggingFaceTB/SmolLM2-360M-Instruct", guard=False, attempts=1)
    jobs = {
        "edit": (EditMarker(), texts),
        "paraphrase": (paraphraser, texts[:PARAPHRASED_ARTICLES]),
    }
    result = {"cold_start": cold_start(texts[:PAGES])}
    for name, job in jobs.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            result[name] = process.submit(measure, *job, warm_up).result()
    ratio = result["edit"]["words_per_second"] / result["paraphrase"]["words_per_second"]
    print(result, ratio, write_result("mark_speed", {**result, "ratio": round(ratio, 1)}))


if __name__ == "__main__":
    main()
