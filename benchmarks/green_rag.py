"""Find a paraphrase-marked collection with the green test, through a real RAG system.

    python -m benchmarks.green_rag FARAD_FOLDER

The owner's articles are rewritten with the paper preset, under Ward's scheme and under Unigram,
each with its own random key. One system holds the marked articles and the control holds the
originals. Both hold two other authors' articles for each of the owner's: on other topics in the
paper's Easy setting, and on the same facts in its Hard one. The guard's pass rate is measured
apart, on the same articles. Everything is cached, so a run that is stopped resumes.

The size comes from a power calculation. Twelve articles give about 730 distinct marked windows
under Ward's scheme and 420 under Unigram, 0.38 greener than chance, and a finding needs z of about
5. If 24 answers hold 2,000 windows (Unigram: 900), they must repeat 35% (40%) of the marked ones,
and 45% (50%) for a power of 0.9. On development articles the model copies whatever is retrieved
first. So Easy should be found, and Hard only if about half of the articles outrank their rivals.
"""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness.cache import cached
from benchmarks.harness.farad import OWNER, REPORT, RIVALS, Article, articles, load_groups
from benchmarks.harness.marked import Marked, marked_articles
from benchmarks.harness.models import CHAT_MODEL, Generator
from benchmarks.harness.rag import Rag
from benchmarks.harness.results import write_result
from ward_plugins import Limits, ParaphraseMarker, WardAuditor, Watermarker, detect
from ward_plugins.core.records import digest
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger

SCHEMES = ("ward", "unigram")
RAG: dict[str, Any] = {"k": 2, "chunk_chars": 700, "max_new_tokens": 128}


def mark(originals: Sequence[Article], model: str, scheme: str) -> tuple[Marked, dict[str, Any]]:
    marker = ParaphraseMarker.paper(model, scheme=scheme)
    name = f"green-{scheme}-{digest(repr(marker), [each.text for each in originals])[:8]}"
    marked = marked_articles(originals, name, marker=marker)
    text = "\n\n".join(article.text for article in marked.articles)
    seen = detect(text, key=marked.key, scheme=marker.scheme)
    return marked, {
        "rewritten": sum(a != b for a, b in zip(originals, marked.articles, strict=True)),
        "words": len(text.split()),
        "green_share": round(seen.green / seen.windows, 3),
        "z": round(seen.z, 1),
    }


def audit(marked: Marked, corpus: Sequence[Article], queries: int) -> dict[str, Any]:
    rag = Rag(corpus, **RAG)
    with tempfile.TemporaryDirectory() as folder:
        # A copy, so that a second run of the benchmark is not a second audit.
        ledger = shutil.copy(marked.ledger, folder)
        limits = Limits(concurrency=4, timeout=900)
        auditor = WardAuditor(rag, key=marked.key, ledger=ledger, limits=limits, progress=False)
        report = auditor.run([article.text for article in marked.originals], max_queries=queries)
    (green,) = (outcome for outcome in report.tests if outcome.test.kind == "green")
    shown = rag.retrieve([exchange.question for exchange in report.exchanges])
    authors = [chunk.author for chunks in shown for chunk in chunks]
    return {
        "verdict": report.verdict,
        "queries": report.queries,
        "forecast_if_quoted": report.plan.forecast.queries_if_quoted,
        "forecast_if_retold": report.plan.forecast.queries_if_retold,
        "log10_p": round(report.log10_p, 2),
        "windows": green.trials,
        "green": green.hits,
        "z": round(green.z or 0, 2),
        "owner_share_of_retrieved": round(authors.count(OWNER) / len(authors), 2),
    }


def guard_rate(originals: Sequence[Article], model: str) -> dict[str, Any]:
    """The default marker, guard and retries included, under a throwaway key."""
    marker = ParaphraseMarker(model)

    def run(texts: list[str]) -> dict[str, Any]:
        key = Key.generate("throwaway")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "ledger"
            Ledger.create(path, key.fingerprint)
            wall, cpu = time.perf_counter(), time.process_time()
            Watermarker(key=key, ledger=path, marker=marker).mark(texts)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            with Ledger(path) as ledger:
                records = list(ledger.records())
        words = sum(len(record.original.split()) for record in records)
        return {
            "passages": len(records),
            "rewritten": sum(record.published != record.original for record in records),
            "attempts": dict(marker.outcomes.most_common()),
            "words": words,
            "words_per_second": round(words / wall, 1),
            "words_per_cpu_second": round(words / cpu, 1),
        }

    job = json.dumps([article.text for article in originals])
    return cached("guard", repr(marker), [job], lambda _: [run(json.loads(job))], 1)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad", type=Path)
    parser.add_argument("--model", default=CHAT_MODEL, help="the paraphraser")
    parser.add_argument("--articles", type=int, default=12)
    parser.add_argument("--words", type=int, default=100, help="cut at the next paragraph's end")
    parser.add_argument("--queries", type=int, default=24)
    parser.add_argument("--guard-articles", type=int, default=6)
    options = parser.parse_args()

    groups = load_groups(options.farad, REPORT[: options.articles])
    originals = articles(groups, words=options.words)
    unrelated = load_groups(options.farad, REPORT[options.articles : 2 * options.articles])
    others = {
        "easy": articles(unrelated, RIVALS, words=options.words),
        "hard": articles(groups, RIVALS, words=options.words),
    }
    result: dict[str, Any] = {
        "paraphraser": Path(options.model).name,
        "rag": {"generator": Generator().name, **RAG},
        "groups": f"{groups[0].id}-{groups[-1].id}",
        "words": sum(len(article.text.split()) for article in originals),
        "max_queries": options.queries,
    }
    owners = {}
    for scheme in SCHEMES:
        owners[scheme], marking = mark(originals, options.model, scheme)
        result[scheme] = {"marking": marking}
    for setting, rest in others.items():
        for scheme, marked in owners.items():
            result[scheme][setting] = {
                "marked": audit(marked, [*marked.articles, *rest], options.queries),
                "control": audit(marked, [*originals, *rest], options.queries),
            }
            print(setting, scheme, json.dumps(result[scheme][setting]), flush=True)
    result["guard"] = guard_rate(originals[: options.guard_articles], options.model)
    print("guard", json.dumps(result["guard"]))
    write_result("green_rag", result)


if __name__ == "__main__":
    main()
