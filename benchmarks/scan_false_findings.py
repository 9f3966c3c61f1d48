"""How often a scan of unmarked FARAD articles finds anything, with fresh keys every time.

python -m benchmarks.scan_false_findings FARAD
"""

import argparse
import json
import random

from scipy.stats import binomtest

from benchmarks.harness.farad import REPORT
from benchmarks.harness.results import write_result
from benchmarks.scan_corpus import farad_texts, fresh_notices, langchain_chunks
from ward_plugins import scan_index

OWNERS = 100
ARTICLES = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad")
    parser.add_argument("--scans", type=int, default=1000)
    arguments = parser.parse_args()
    texts = list(farad_texts(arguments.farad, REPORT).values())
    chunks = [langchain_chunks({str(number): text}) for number, text in enumerate(texts)]

    with_a_finding = 0
    for _ in range(arguments.scans):
        # Every kind of test takes part: documents, a long page, and chunks without a source.
        chosen = random.sample(chunks, ARTICLES)
        index = [chunk for article in chosen[10:] for chunk in article]
        index += [chunk._replace(source="page") for article in chosen[:5] for chunk in article]
        index += [chunk._replace(source=None) for article in chosen[5:10] for chunk in article]
        report = scan_index(index, fresh_notices(OWNERS), use_home=False, progress=False)
        with_a_finding += bool(report.findings)

    test = binomtest(with_a_finding, arguments.scans, report.error_rate, alternative="greater")
    result = {
        "scans": arguments.scans,
        "articles_per_scan": ARTICLES,
        "owners_per_scan": OWNERS,
        "scans_with_a_finding": with_a_finding,
        "stated_rate": report.error_rate,
        "p_value_against_the_stated_rate": round(float(test.pvalue), 3),
    }
    print(json.dumps(result, indent=1))
    write_result("scan_false_findings", result)


if __name__ == "__main__":
    main()
