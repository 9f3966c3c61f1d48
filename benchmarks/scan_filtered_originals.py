"""Is a provider accused for filtering unmarked originals by the owner's catalogue?

A catalogue depends on the draws, so the chunks that escape it are those that marking changed most.
A provider who then rewords them lands on the drawn wording more often than chance allows. Here it
holds each paragraph as a chunk with no source, and answers with the closest one that is left.

python -m benchmarks.scan_filtered_originals FARAD
"""

import argparse
import json
import os
import random
import re
import secrets
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness.farad import REPORT, articles, load_groups
from benchmarks.harness.marked import Marked, marked_articles, redrawn
from benchmarks.harness.results import write_result
from ward_plugins import WardAuditor, scan_index
from ward_plugins.core.records import EditRecord
from ward_plugins.notices.publishing import write_catalogue
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.scan.stores import Chunk

# The chance that the provider puts another of the owner's options in a slot. 1 is the worst case.
REWORDING = (0, 0.3, 1)


def reworded(record: EditRecord, rate: float, rng: random.Random) -> str:
    """From the original and the options alone."""
    text = record.original
    for slot in reversed(record.draws):
        if rng.random() < rate:
            text = text[: slot.start] + rng.choice(slot.options[1:]) + text[slot.end :]
    return text


def provider(texts: list[str]) -> Callable[[str], str]:
    words = [set(re.findall(r"\w{5,}", text.lower())) for text in texts]

    def answer(question: str) -> str:
        asked = set(re.findall(r"\w{5,}", question.lower()))
        ranked = sorted(range(len(texts)), key=lambda number: -len(asked & words[number]))
        return "\n\n".join(texts[number] for number in ranked[:2])

    return answer


def trial(owner: Marked, folder: Path) -> dict:
    with Ledger(owner.ledger) as ledger:
        records = [each for each in ledger.records() if isinstance(each, EditRecord)]
    write_catalogue(folder / "ward.catalogue", owner.key, ledger=owner.ledger)
    chunks = [Chunk(str(number), each.original) for number, each in enumerate(records)]
    dropped = set(scan_index(chunks, folder / "ward.catalogue", use_home=False).chunk_ids())
    kept = [each for number, each in enumerate(records) if str(number) not in dropped]
    result: dict = {"kept": len(kept), "of": len(records)}
    for rate in REWORDING:
        # Each audit is the key's first, so that none pays for the others.
        os.environ["WARD_HOME"] = str(folder / f"home-{rate}")
        with Ledger(owner.ledger) as ledger:
            ledger.copy_to(copy := folder / f"{rate}.ledger")
        target = provider([reworded(each, rate, random.Random(each.id)) for each in kept])
        report = WardAuditor(target, key=owner.key, ledger=copy, progress=False).run()
        result[f"rewording {rate}"] = [report.verdict, round(report.log10_p, 2)]
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad")
    parser.add_argument("--articles", type=int, default=100)
    parser.add_argument("--keys", type=int, default=5)
    arguments = parser.parse_args()
    first = marked_articles(articles(load_groups(arguments.farad, REPORT[: arguments.articles])))
    trials = []
    for _ in range(arguments.keys):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["WARD_BENCHMARK_CACHE"] = folder
            trials.append(trial(redrawn(first, f"key-{secrets.token_hex(4)}"), Path(folder)))
        print(json.dumps(trials[-1]), flush=True)
    write_result("scan_filtered_originals", {"articles": arguments.articles, "keys": trials})


if __name__ == "__main__":
    main()
