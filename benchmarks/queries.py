"""Queries to p < 3e-5 against SmolLM2-360M behind real retrieval, among rival articles.

    python -m benchmarks.queries FARAD_FOLDER

Several owners each mark a few articles under a random key of their own. One RAG system holds them
all, with two rival articles on the same facts for each, and every owner audits it with the
defaults. Everything is cached, so a run that is stopped resumes.
"""

import argparse
import asyncio
import shutil
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.harness.farad import REPORT, RIVALS, articles, load_groups
from benchmarks.harness.marked import marked_articles, redrawn
from benchmarks.harness.rag import Rag
from benchmarks.harness.results import write_result
from ward_plugins import Limits, WardAuditor
from ward_plugins.core.records import digest

RAG = {"k": 3, "chunk_chars": 800, "max_new_tokens": 200}


def owners(groups, size):
    everything = marked_articles(articles(groups))
    for start in range(0, len(groups), size):
        own = everything.originals[start : start + size]
        name = f"queries-{digest([article.id for article in own])[:8]}"
        yield redrawn(replace(everything, originals=own), name)


async def audit(owner, rag, max_queries):
    with tempfile.TemporaryDirectory() as folder:
        # A copy, so that a second run of the benchmark is not a second audit.
        ledger = shutil.copy(owner.ledger, folder)
        limits = Limits(timeout=1800)
        auditor = WardAuditor(rag, key=owner.key, ledger=ledger, limits=limits, progress=False)
        report = await auditor.arun([article.text for article in owner.articles], max_queries)
    print(report.headline, flush=True)
    return {
        "verdict": report.verdict,
        "queries": report.queries,
        "log10_p": round(report.log10_p, 2),
        "forecast_if_quoted": report.plan.forecast.queries_if_quoted,
        "forecast_if_retold": report.plan.forecast.queries_if_retold,
    }


async def audit_all(marked, rag, max_queries):
    """Side by side, so that the model answers in batches and no audit asks ahead."""
    return await asyncio.gather(*(audit(owner, rag, max_queries) for owner in marked))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("farad", type=Path)
    parser.add_argument("--owners", type=int, default=7)
    parser.add_argument("--articles", type=int, default=5, help="of each owner")
    parser.add_argument("--max-queries", type=int, default=30)
    options = parser.parse_args()

    groups = load_groups(options.farad, REPORT[: options.owners * options.articles])
    marked = list(owners(groups, options.articles))
    corpus = [article for owner in marked for article in owner.articles] + articles(groups, RIVALS)
    rag = Rag(corpus, **RAG)
    audits = asyncio.run(audit_all(marked, rag, options.max_queries))
    needed = [each["queries"] if each["verdict"] == "found" else float("inf") for each in audits]
    median = statistics.median(needed)
    result = {
        "model": rag.generator.name,
        "rag": RAG,
        "groups": f"{groups[0].id}-{groups[-1].id}",
        "articles_per_owner": options.articles,
        "median_queries": median if median <= options.max_queries else None,
        "audits": audits,
    }
    print(write_result("queries", result).read_text())


if __name__ == "__main__":
    main()
