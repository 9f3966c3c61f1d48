"""Find a paraphrase-marked collection with the green test, through a real RAG system.

    python -m benchmarks.green_rag FARAD_FOLDER

The owner's articles are rewritten with the paper preset, under Ward's scheme and under Unigram,
each with its own random key. One system holds the marked articles and the control holds the
originals. Both also hold two rival articles on the same facts for each. The guard's pass rate is
measured apart, on the same articles. Everything is cached, so a run that is stopped resumes.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.harness.cache import cached
from benchmarks.harness.farad import REPORT, RIVALS, Article, articles, load_groups
from benchmarks.harness.marked import Marked, marked_articles
from benchmarks.harness.models import CHAT_MODEL, Generator
from benchmarks.harness.rag import Rag
from benchmarks.harness.results import write_result
from ward_plugins import Limits, ParaphraseMarker, WardAuditor, Watermarker, detect
from ward_plugins.core.records import digest
from ward_plugins.store.keys import Key
from ward_plugins.store.ledger import Ledger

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
    auditor = WardAuditor(
        Rag(corpus, **RAG),
        key=marked.key,
        ledger=marked.ledger,
        limits=Limits(concurrency=8, timeout=900),
    )
    report = auditor.run([article.text for article in marked.originals], max_queries=queries)
    (green,) = (outcome for outcome in report.tests if outcome.test.kind == "green")
    return {
        "verdict": report.verdict,
        "queries": report.queries,
        "log10_p": round(report.log10_p, 2),
        "windows": green.trials,
        "green": green.hits,
        "z": round(green.z or 0, 2),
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
    rivals = articles(groups, RIVALS, words=options.words)
    result: dict[str, Any] = {
        "paraphraser": Path(options.model).name,
        "rag": {"generator": Generator().name, **RAG},
        "groups": f"{groups[0].id}-{groups[-1].id}",
        "words": sum(len(article.text.split()) for article in originals),
        "max_queries": options.queries,
    }
    for scheme in SCHEMES:
        marked, marking = mark(originals, options.model, scheme)
        result[scheme] = {
            "marking": marking,
            "marked_corpus": audit(marked, [*marked.articles, *rivals], options.queries),
            "control": audit(marked, [*originals, *rivals], options.queries),
        }
        print(scheme, json.dumps(result[scheme]), flush=True)
    result["guard"] = guard_rate(originals[: options.guard_articles], options.model)
    print("guard", json.dumps(result["guard"]))
    write_result("green_rag", result)


if __name__ == "__main__":
    main()
