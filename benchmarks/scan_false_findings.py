"""How often a scan flags unmarked FARAD articles, with fresh keys every time.

Each scan is run twice: on unmarked text alone, and beside an article that one of the owners marked,
which moves most of the error rate to that owner.

python -m benchmarks.scan_false_findings FARAD
"""

import argparse
import json
import random
import re

from scipy.stats import binomtest

from benchmarks.harness.farad import REPORT
from benchmarks.harness.results import write_result
from benchmarks.scan_corpus import farad_texts, fresh_notices, langchain_chunks, notice_for
from ward_plugins import Scheme, scan_index
from ward_plugins.core.colours import Palette
from ward_plugins.core.records import Slot
from ward_plugins.core.sampling import draw_passage
from ward_plugins.owner.keys import Key
from ward_plugins.scan.stores import Chunk

OWNERS = 100
ARTICLES = 50


def strongly_marked(text: str, key: Key) -> Chunk:
    """Made-up options, since only the mark matters here and every scan has a new key."""
    words = list(re.finditer(r"(?<= )[a-z]+(?= )", text))[:360]
    slots = [
        Slot(start=w.start(), end=w.end(), options=(w[0], f"{w[0]}a", f"{w[0]}o"))
        for w in words[::9]
    ]
    palette = Palette(key.scan_key, Scheme())
    record = draw_passage(text[: words[-1].end()], slots, palette, 2, key.draw_key)
    return Chunk("marked#0", record.published, "marked")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad")
    parser.add_argument("--scans", type=int, default=1000)
    arguments = parser.parse_args()
    texts = list(farad_texts(arguments.farad, REPORT).values())
    chunks = [langchain_chunks({str(number): text}) for number, text in enumerate(texts)]

    other = " ".join(next(iter(farad_texts(arguments.farad, [0]).values())).split())
    alone = beside = established = 0
    for _ in range(arguments.scans):
        # Every kind of test takes part: documents, a long page, and chunks without a source.
        chosen = random.sample(chunks, ARTICLES)
        index = [chunk for article in chosen[10:] for chunk in article]
        index += [chunk._replace(source="page") for article in chosen[:5] for chunk in article]
        index += [chunk._replace(source=None) for article in chosen[5:10] for chunk in article]
        key = Key.generate("owner")
        owners = [notice_for(key), *fresh_notices(OWNERS - 1)]
        alone += bool(scan_index(index, owners, use_home=False, progress=False).findings)
        index.append(strongly_marked(other, key))
        report = scan_index(index, owners, use_home=False, progress=False)
        true = [f for f in report.findings if (f.owner, f.source) == (key.name, "marked")]
        beside += len(report.findings) > len(true)
        established += bool(true)

    def outcome(count: int) -> dict:
        test = binomtest(count, arguments.scans, report.error_rate, alternative="greater")
        return {"scans_with_a_false_finding": count, "p_against_the_rate": round(test.pvalue, 3)}

    result = {
        "scans": arguments.scans,
        "articles_per_scan": ARTICLES,
        "owners_per_scan": OWNERS,
        "stated_rate": report.error_rate,
        "unmarked_text": outcome(alone),
        "beside_a_marked_article": {**outcome(beside), "marked_article_found": established},
    }
    print(json.dumps(result, indent=1))
    write_result("scan_false_findings", result)


if __name__ == "__main__":
    main()
