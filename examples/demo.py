"""Mark four articles, then audit and scan two RAG systems, of which only one took them."""

import os
import sys
import tempfile
import time
from pathlib import Path

import transformers
from local_rag import BATCH, build_chain, build_index, load

from langchain_ward import WardAuditor, WatermarkTransformer
from ward_plugins import Limits, new_key, scan_index

MAX_QUERIES = 40


def main(output: Path) -> bool:
    key = new_key("demo")
    originals, rivals = load("articles"), load("rivals")
    print(f"1. Marking {len(originals)} articles under a fresh random key ({key.fingerprint}).")
    marked = WatermarkTransformer().transform_documents(originals)
    for label, documents in (("Before", originals), ("After ", marked)):
        print(f"   {label}: {documents[0].page_content.splitlines()[8][:230]}...")

    systems = {
        "taker": ("the marked articles and rivals on the same facts", marked + rivals),
        "innocent": ("the rivals, and even the unmarked originals", originals + rivals),
    }
    outcomes = {}
    for step, (name, (holdings, corpus)) in enumerate(systems.items(), 2):
        print(f"\n{step}. The system {name!r} holds {holdings}.")
        index = build_index(corpus)
        auditor = WardAuditor(build_chain(index), name=name, limits=Limits(concurrency=BATCH))
        report = auditor.run(marked, max_queries=MAX_QUERIES)
        report.save(output / name)
        print(f"\nThe owner's audit, from answers alone:\n{report}")

        index.dump(str(output / name / "index.json"))
        scan = scan_index(output / name / "index.json")
        print(f"\nThe provider's scan of its own index:\n{scan}")
        outcomes[name] = (report.verdict, {finding.source for finding in scan.findings})

    print("\nSummary")
    for name, (verdict, sources) in outcomes.items():
        print(f"   {name}: audit {verdict}; scan names {', '.join(sorted(sources)) or 'nothing'}")
    print(f"   Each system's report.html, evidence.json and index are in {output}")
    owned = {document.metadata["source"] for document in marked}
    return outcomes == {"taker": ("found", owned), "innocent": ("not-found", set())}


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    started = time.monotonic()
    Path("build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        # The demo's key is thrown away, and your own are not touched.
        os.environ.update(WARD_HOME=home, WARD_KEY="", WARD_LEDGER="")
        as_expected = main(Path(tempfile.mkdtemp(prefix="demo-", dir="build")))
    print(f"   It took {time.monotonic() - started:.0f} seconds.")
    if not as_expected:
        sys.exit("That is not the expected outcome. A scan errs in up to 1 run in 100.")
