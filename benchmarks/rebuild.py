"""How long a site takes to mark again, in a container that has only key and ledger.

    python -m benchmarks.rebuild FARAD_FOLDER [--pages 5000]

The first build is not timed, and runs no model, which would take hours: it draws between a few
function words and their stand-ins, whether or not they fit. It is cached, and carries on where it
was interrupted. Then `ward-mark` runs with its defaults: once on the unchanged site, where loading
a model would fail, and once after ten pages have had a word corrected and a sentence added.
"""

import argparse
import filecmp
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness.cache import cache_folder
from benchmarks.harness.farad import AUTHORS, articles, load_groups
from benchmarks.harness.marked import cached_owner
from benchmarks.harness.results import write_result
from ward_plugins import Scheme, Watermarker
from ward_plugins.core.colours import Palette
from ward_plugins.core.near_match import sentences_of
from ward_plugins.core.records import Slot
from ward_plugins.core.sampling import draw_passage
from ward_plugins.documents import Scope, find_passages, read_documents, rewrite_documents
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger

WARD_MARK = "from ward_plugins.cli.mark import main; main()"
MODELS = "torch=None, transformers=None, py3langid=None"
WITHOUT_MODELS = f"import sys; sys.modules.update({MODELS}); {WARD_MARK}"
CHANGED = 10
GROUPS = 700
STAND_INS = {"in": "within", "that": "which", "on": "upon", "also": "too", "but": "yet"}
STAND_IN = re.compile(rf"(?<= )(?:{'|'.join(STAND_INS)})(?= )")
# Real sites have some text that the default marker must leave alone.
FOREIGN = "Diese Seite gibt es bisher nur auf Englisch, eine Übersetzung ist aber schon in Arbeit."


def seed_ledger(site: Path, key: Key, path: Path) -> None:
    """Draw every passage in bulk. Narrow windows make that quick, and matter to nothing timed."""
    palette = Palette(key.scan_key, Scheme(h=2))
    documents = list(read_documents(site))
    with Ledger(path) as ledger:
        for first in range(int(ledger.fact("seeded pages") or 0), len(documents), 100):
            batch = documents[first : first + 100]
            with ledger.writing():
                for text in (p.text for each in batch for p in Scope().passages(each)):
                    if text != FOREIGN:
                        slots = [
                            Slot(start=m.start(), end=m.end(), options=(m[0], STAND_INS[m[0]]))
                            for m in STAND_IN.finditer(text)
                        ]
                        ledger.add(draw_passage(text, slots, palette, 0, key.draw_key))
                ledger.set_fact("seeded pages", str(first + len(batch)))


def write_site(farad: Path, site: Path, pages: int) -> None:
    """The articles' paragraphs, dealt out in order. One page in a hundred has a German one too."""
    chosen = articles(load_groups(farad, range(min(-(-pages // 5), GROUPS))), AUTHORS)
    paragraphs = [part for article in chosen for part in article.text.split("\n\n")]
    for number, indices in enumerate(np.array_split(range(len(paragraphs)), pages)):
        path = site / f"{number // 100}" / f"{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        body = "\n\n".join([FOREIGN] * (number % 100 == 99) + [paragraphs[i] for i in indices])
        path.write_text(f"---\ntitle: Page {number}\n---\n\n{body}\n", encoding="utf-8")


def change_pages(pages: list[Path], sentences: list[str]) -> None:
    for page, sentence in zip(pages, sentences, strict=True):
        text = page.read_text("utf-8").rstrip().replace(" and ", " as well as ", 1)
        page.write_text(f"{text} {sentence}\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad", type=Path)
    parser.add_argument("--pages", type=int, default=5000)
    options = parser.parse_args()
    name = f"rebuild-{options.pages}"
    site, first = cache_folder() / name, cache_folder() / f"{name}-first"
    key, ledger = cached_owner(name)
    write_site(options.farad, site, options.pages)
    seed_ledger(site, key, ledger)
    marker = Watermarker(key=key, ledger=ledger)
    rewrite_documents(site, first, lambda batch: [each.text for each in marker.mark(batch)])

    pages = sorted(path.relative_to(site) for path in site.rglob("*.md"))
    result = {
        "pages": len(pages),
        "words": sum(len((site / page).read_text("utf-8").split()) for page in pages),
        "pages_with_edits": sum(not filecmp.cmp(site / p, first / p, False) for p in pages),
        "ledger_mb": round(ledger.stat().st_size / 1e6),
    }
    with tempfile.TemporaryDirectory() as container:
        own = shutil.copy(ledger, container)

        def timed(program: str, name: str) -> dict[str, float]:
            out, started, before = Path(container, name), time.monotonic(), os.times()
            subprocess.run(
                [sys.executable, "-c", program, site, "-o", out, "--ledger", own],
                env=os.environ | {"WARD_HOME": container, "WARD_KEY": key.export()},
                check=True,
            )
            seconds = round(time.monotonic() - started, 1)
            after = os.times()
            cpu = after.children_user + after.children_system
            cpu = round(cpu - before.children_user - before.children_system, 1)
            same = sum(filecmp.cmp(first / page, out / page, False) for page in pages)
            return {"seconds": seconds, "cpu_seconds": cpu, "pages_identical": same}

        result["unchanged"] = timed(WITHOUT_MODELS, "unchanged")
        examples = (Path(__file__).parents[1] / "examples/articles").glob("*.md")
        prose = [
            p.text
            for path in sorted(examples)
            for p in find_passages(path.read_text("utf-8"), "markdown")
        ]
        new = [max(sentences_of(text), key=len) for text in prose[:CHANGED]]
        change_pages([site / page for page in pages[:: len(pages) // CHANGED][:CHANGED]], new)
        result["ten_changed"] = timed(WARD_MARK, "changed")
    print(result, write_result("rebuild", result))


if __name__ == "__main__":
    main()
