"""Density and strength of the default marker.

    python -m benchmarks.marking FARAD_FOLDER [--development N | --chat]

It marks one author's article of the first 100 report groups, or of the first N development groups.
--chat takes a strong chat model's options instead.
"""

import argparse
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.harness.farad import DEVELOPMENT, REPORT, articles, load_groups
from benchmarks.harness.marked import Marked, marked_articles, redrawn
from benchmarks.harness.results import write_result
from benchmarks.provider_world import with_chat_options
from ward_plugins import Scheme, Watermarker, detect
from ward_plugins.core.records import EditRecord
from ward_plugins.mark.results import MarkedDocument

ARTICLES = 100
OTHER_SETTINGS = ((24, 1.0), (48, 1.5))


def choice_nats(document: MarkedDocument) -> float:
    """The entropy that its draws would have with no bias."""
    records = [each.record for each in document._passages if isinstance(each.record, EditRecord)]
    return sum(math.log(len(draw.options)) for record in records for draw in record.draws)


def described(marked: Marked) -> list[MarkedDocument]:
    watermarker = Watermarker(key=marked.key, ledger=marked.ledger)
    return watermarker.mark([article.text for article in marked.originals])


def strength(marked: Marked, scheme: Scheme | None = None) -> dict[str, object]:
    def z_of(texts: Iterable[str]) -> NDArray[np.float64]:
        return np.array([detect(t, key=marked.key, scheme=scheme or Scheme()).z for t in texts])

    documents = described(marked)
    words = np.array([len(article.text.split()) for article in marked.originals])
    z = z_of(document.text for document in documents)
    slots, edits = sum(d.slots for d in documents), sum(d.edits for d in documents)
    choice = sum(map(choice_nats, documents))
    return {
        "articles": len(documents),
        "median_words": np.median(words),
        "words_per_slot": words.sum() / slots,
        "words_per_edit": words.sum() / edits,
        "options_per_slot": math.exp(choice / slots),
        "entropy_left": sum(document.audit_nats for document in documents) / choice,
        "z_percentiles_5_50_95": np.percentile(z, [5, 50, 95]),
        "articles_of_650_to_750_words": (near := abs(words - 700) <= 50).sum(),
        "their_median_z": np.median(z[near]),
        "median_z_without_breaks": np.median(z_of(" ".join(d.text.split()) for d in documents)),
        "weak": sum(document.weak for document in documents),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad", type=Path)
    parser.add_argument("--development", type=int)
    parser.add_argument("--chat", action="store_true")
    options = parser.parse_args()
    numbers = DEVELOPMENT[: options.development] if options.development else REPORT[:ARTICLES]
    originals = articles(load_groups(options.farad, numbers))
    marked = (with_chat_options if options.chat else marked_articles)(originals)
    result = {"defaults": strength(marked)}
    for h, delta in OTHER_SETTINGS:
        name = f"marking-{marked.key.fingerprint[:8]}-{len(originals)}-{h}-{delta}"
        other = redrawn(marked, name, delta=delta, scheme=Scheme(h=h))
        result[f"h={h}, delta={delta}"] = strength(other, Scheme(h=h))
    print(result)
    if not options.development:
        write_result("marking_chat" if options.chat else "marking", result)


if __name__ == "__main__":
    main()
