"""The whole story: mark and publish, be ingested, audit, and have the provider scan and remove."""

import os
import sys
import tempfile
import time
from pathlib import Path

from langchain_core.documents import Document
from local_rag import build_chain, build_index, crawl, load, publish

from langchain_ward import WardAuditor, WatermarkTransformer
from ward_plugins import (
    AuditReport,
    make_canaries,
    new_key,
    remove_chunks,
    scan_index,
    write_catalogue,
    write_notice,
)

MAX_QUERIES, QUERIES_AFTER_REMOVAL = 40, 8


def main(output: Path) -> bool:
    started = time.monotonic()

    def step(text: str) -> None:
        print(f"\n[{time.monotonic() - started:3.0f} s] {text}", flush=True)

    def audit(name: str, documents: list[Document] | None, budget: int) -> AuditReport:
        report = WardAuditor(chain, name="the provider").run(documents, budget)
        report.save(output / name)
        print(report, flush=True)
        return report

    key, originals = new_key("demo"), load("articles")
    step(f"1. The owner marks {len(originals)} articles under a fresh key ({key.fingerprint}).")
    marked = WatermarkTransformer().transform_documents(originals)
    sentences = (
        each[0].page_content.replace("\n\n", " ").split(". ") for each in (originals, marked)
    )
    old, new = next(pair for pair in zip(*sentences, strict=False) if pair[0] != pair[1])
    print(f"Before: {old}.\nAfter:  {new}.")

    step("2. They are published, with two canaries, a notice and a catalogue.")
    canaries = make_canaries(2, style=[document.page_content for document in originals])
    pages = [Document(each.text, metadata={"source": each.id}) for each in canaries]
    publish([*marked, *pages], site := output / "site")
    publish(load("rivals"), output / "rivals")
    (owners := output / "owners").mkdir()
    write_notice(owners / "demo.json")
    write_catalogue(owners / "demo.catalogue")

    step("3. A provider crawls that site, and a rival's on the same facts. It scans its index.")
    index = build_index(crawl(site) + crawl(output / "rivals"))
    others = {id for id, row in index.store.items() if "rivals" in row["metadata"]["source"]}
    print(scan := scan_index(index, owners))

    step("4. It has removed nothing yet. The owner audits it, from its answers alone.")
    chain = build_chain(index)
    before = audit("before", marked, MAX_QUERIES)

    step("5. The provider removes what its scan listed. The owner audits again, with the canaries.")
    print(remove_chunks(scan, index, apply=True, backup=output / "removed.backup"))
    after = audit("after", None, QUERIES_AFTER_REMOVAL)

    kept = len(others & set(index.store))
    step(f"Audit {before.verdict}, then {after.verdict}. Reports and evidence are in {output}")
    print(f"The index has {len(index.store)} chunks left, and {kept} of the rival's {len(others)}.")
    return (before.verdict, after.verdict, set(index.store)) == ("found", "not-found", others)


if __name__ == "__main__":
    Path("build").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        # The demo's key is thrown away, and your own are not touched.
        os.environ.update(WARD_HOME=home, WARD_KEY="", WARD_LEDGER="")
        if not main(Path(tempfile.mkdtemp(prefix="demo-", dir="build"))):
            sys.exit("That is not the expected outcome. A scan errs in up to 1 run in 100.")
