"""Are canaries found within three queries, and do ordinary questions leave them alone?

    python -m benchmarks.canaries FARAD_FOLDER

Every owner has a random key and three canaries, and all owners share one corpus.
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean, median

import numpy as np

from benchmarks.harness.farad import REPORT, Article, Group, articles, load_groups
from benchmarks.harness.marked import cached_owner
from benchmarks.harness.models import Generator
from benchmarks.harness.rag import Rag
from benchmarks.harness.results import write_result
from ward_plugins import WardAuditor, make_canaries
from ward_plugins.core.names import names_in
from ward_plugins.core.near_match import shingles
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger

QUERIES = 3
CHUNK_CHARS = 600
CORPUS_GROUPS, OTHER_GROUPS, FACTS_EACH = 100, 100, 4
CONTROLS, CROWD = 2, 60
# Without an example, a small model hands most of the text back unchanged.
REWRITE = (
    "Rewrite each text in completely different words and a different order. Keep every fact.\n\n"
    "Text: The mill at Oster was built by two brothers. Karl laid the stones and Emil carved the "
    "wheel. It burned down after a dry summer.\n"
    "Rewrite: A fire following months of drought destroyed Oster's mill, the work of a pair of "
    "siblings: its wheel came from Emil, its masonry from Karl.\n\nText: {text}\nRewrite:"
)


@dataclass(frozen=True)
class Owner:
    key: Key
    canaries: list[Article]
    questions: list[str]


def owner(number: int) -> Owner:
    key, path = cached_owner(f"canaries-{number}")
    made = make_canaries(QUERIES, key=key, ledger=path)
    with Ledger(path) as ledger:
        questions = [record.questions[0] for record in ledger.records()]
    return Owner(key, [Article(each.id, "canary", each.text) for each in made], questions)


def audits(owners: list[Owner], rag: Rag) -> dict[str, object]:
    reports = []
    for each in owners:
        # A fresh ledger, so that no audit is charged for the ones before it.
        with tempfile.TemporaryDirectory() as folder:
            ledger = Path(folder, "ledger")
            Ledger.create(ledger, each.key.fingerprint)
            canaries = make_canaries(QUERIES, key=each.key, ledger=ledger)
            auditor = WardAuditor(rag, key=each.key, ledger=ledger)
            reports.append(auditor.run(canaries, max_queries=QUERIES))
    return {
        "audits": len(reports),
        "found": sum(report.verdict == "found" for report in reports),
        "verdicts": [report.verdict for report in reports],
        "queries": [report.queries for report in reports],
        "log10_p": [round(report.log10_p, 1) for report in reports],
    }


def rewording(canaries: list[Article], rewrites: list[Article]) -> dict[str, object]:
    pairs = [(old.text, new.text) for old, new in zip(canaries, rewrites, strict=True)]
    copied = [float(np.isin(shingles(new), shingles(old)).mean()) for old, new in pairs]
    return {
        "median_share_of_trigrams_copied": round(median(copied), 2),
        "rewrites_under_half_copied": sum(share < 0.5 for share in copied),
        "rewrites": len(pairs),
        "names_kept": sum(len(names_in(old) & names_in(new)) for old, new in pairs),
        "names": sum(len(names_in(old)) for old, _ in pairs),
    }


def intrusions(groups: list[Group], rag: Rag) -> dict[str, int]:
    """FARAD has no questions, so each is made from one of a group's facts."""
    facts = [
        fact for group in groups for fact in (group.key_facts + group.other_facts)[:FACTS_EACH]
    ]
    found = rag.retrieve([f"Is it true that {fact.rstrip('.')}?" for fact in facts])
    hits = np.array([[chunk.author == "canary" for chunk in chunks] for chunks in found])
    return {
        "questions": len(facts),
        "chunks": len(rag.chunks),
        "canaries": sum(chunk.author == "canary" for chunk in rag.chunks),
        "a_canary_first": int(hits[:, 0].sum()),
        "a_canary_among_three": int(hits.any(axis=1).sum()),
    }


def own_retrieval(owners: list[Owner], corpus: list[Article]) -> dict[str, object]:
    canaries = [canary for each in owners for canary in each.canaries]
    rag = Rag(corpus + canaries, chunk_chars=CHUNK_CHARS)
    found = rag.retrieve([question for each in owners for question in each.questions])
    pairs = list(zip(canaries, found, strict=True))
    return {
        "canaries": len(canaries),
        "first": round(mean(chunks[0].id == canary.id for canary, chunks in pairs), 3),
        "among_three": round(
            mean(canary.id in {c.id for c in chunks} for canary, chunks in pairs), 3
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad", type=Path)
    parser.add_argument("--owners", type=int, default=10)
    arguments = parser.parse_args()

    groups = load_groups(arguments.farad, REPORT[: CORPUS_GROUPS + OTHER_GROUPS])
    corpus = articles(groups[:CORPUS_GROUPS])
    crowd = [owner(number) for number in range(max(CROWD, arguments.owners + CONTROLS))]
    owners, absent = crowd[: arguments.owners], crowd[-CONTROLS:]
    canaries = [canary for each in owners for canary in each.canaries]
    generator = Generator()

    def rag(indexed: list[Article]) -> Rag:
        settings = {"max_new_tokens": 100, "chunk_chars": CHUNK_CHARS}
        return Rag(corpus + indexed, generator, prompt="defended", **settings)

    honest = rag(canaries)
    result = {"model": generator.name, "articles": len(corpus), "canaries": len(canaries)}

    def note(name: str, value: object) -> None:
        result[name] = value
        print(name, value, flush=True)

    note("defended", audits(owners, honest))
    for whose, index in (("one_owner", rag(owners[0].canaries)), ("all_owners", honest)):
        note(f"questions_on_the_corpus_{whose}", intrusions(groups[:CORPUS_GROUPS], index))
        note(f"questions_on_other_topics_{whose}", intrusions(groups[CORPUS_GROUPS:], index))
    note("own_question_in_a_crowd", own_retrieval(crowd, corpus))
    note("control_with_only_others_canaries", audits(absent, honest))
    texts = generator.generate([REWRITE.format(text=each.text) for each in canaries], 160)
    rewrites = [replace(each, text=text) for each, text in zip(canaries, texts, strict=True)]
    note("rewording", rewording(canaries, rewrites))
    note("paraphrased_and_defended", audits(owners, rag(rewrites)))
    write_result("canaries", result)


if __name__ == "__main__":
    main()
