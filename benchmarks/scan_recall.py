"""Recall by the mark alone, among FARAD's 4,000 articles with 100 known owners, and by text length.

python -m benchmarks.scan_recall FARAD
"""

import argparse
import json
import random
import re
from unittest.mock import patch

import numpy as np

from benchmarks.harness.farad import DEVELOPMENT, REPORT, articles, load_groups
from benchmarks.harness.marked import marked_articles
from benchmarks.harness.results import write_result
from benchmarks.provider_world import with_chat_options
from benchmarks.scan_corpus import (
    farad_texts,
    fresh_notices,
    langchain_chunks,
    llamaindex_chunks,
    notice_for,
)
from ward_plugins import Scheme, detect, scan_index
from ward_plugins.owner.keys import Key
from ward_plugins.scan.evidence.alpha_allocation import MarkShares
from ward_plugins.scan.stores import Chunk

LENGTHS = (100, 200, 300, 400, 500, 600, 1000, 1400)


def whole(texts):
    return [Chunk(f"{name}#0", text, name) for name, text in texts.items()]


def first_words(text: str, count: int) -> str:
    return text[: list(re.finditer(r"\S+", text))[:count][-1].end()]


class Experiment:
    def __init__(self, key: Key, marked: dict[str, str], texts: dict[str, str]) -> None:
        self.owner, self.marked = key.name, marked
        self.texts = {**texts, **marked}
        self.owners = [notice_for(key), *fresh_notices(99)]

    def run(self, chunks: list[Chunk], truth: set[str] | None = None) -> dict:
        """A chunk's id starts with its document's name. `truth` has the marked chunks' ids."""
        if truth is None:
            truth = {chunk.id for chunk in chunks if document_of(chunk.id) in self.marked}
        report = scan_index(chunks, self.owners, use_home=False)
        own = [finding for finding in report.findings if finding.owner == self.owner]
        true = [f for f in own if truth.intersection(f.chunk_ids)]
        listed = {each for finding in true for each in finding.chunk_ids}
        return {
            "chunks": len(chunks),
            "recall": len(set(map(document_of, listed & truth))) / len(self.marked),
            "false_findings": len(report.findings) - len(true),
            "marked_chunks_listed": round(len(listed & truth) / len(truth), 3),
            "listed_chunks_unmarked": round(len(listed - truth) / max(len(listed), 1), 3),
        }

    def with_equal_shares(self, chunks: list[Chunk]) -> dict:
        """Without moving the error rate to the owners whose marks are established."""
        with patch.object(MarkShares, "of", lambda *_: 1 / len(self.owners)):
            return self.run(chunks)

    def alone(self, articles: int) -> float:
        """For one owner, in indexes of this many articles of which half are marked."""
        own = list(self.marked)
        rest = [name for name in self.texts if name not in self.marked]
        found, half = 0, articles // 2
        for start in range(0, len(own), half):
            names = own[start : start + half] + rest[start : start + half]
            index = whole({name: self.texts[name] for name in names})
            report = scan_index(index, self.owners[0], use_home=False)
            found += sum(each.source in self.marked for each in report.findings)
        return found / len(own)

    def in_long_pages(self) -> dict:
        """Each marked article between eight unmarked ones, under one source."""
        rest = {name: text for name, text in self.texts.items() if name not in self.marked}
        pages = {}
        for name, text in self.marked.items():
            around = [rest.popitem()[1] for _ in range(8)]
            pages[name] = "\n\n".join([*around[:4], text, *around[4:]])
        chunks = langchain_chunks({**rest, **pages})
        truth = {
            chunk.id
            for chunk in chunks
            if any(part in self.marked.get(chunk.source, "") for part in chunk.text.split("\n\n"))
        }
        return self.run(chunks, truth)

    def by_length(self, words: int) -> float:
        """Lengths beyond one article are made by appending the next marked ones."""
        texts = list(self.marked.values())
        cut = {
            name: first_words("\n\n".join((texts[place:] + texts)[:4]), words)
            for place, name in enumerate(self.marked)
        }
        return self.run(whole({**self.texts, **cut}))["recall"]


def document_of(chunk_id: str) -> str:
    return chunk_id.partition("#")[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad")
    parser.add_argument("--marked", type=int, default=len(REPORT), help="articles to mark")
    parser.add_argument("--chat", action="store_true", help="with a chat model's options")
    arguments = parser.parse_args()
    mark = with_chat_options if arguments.chat else marked_articles
    owner = mark(articles(load_groups(arguments.farad, REPORT[: arguments.marked])))
    key, marked = owner.key, {each.id: each.text for each in owner.articles}
    experiment = Experiment(key, marked, farad_texts(arguments.farad, sorted(DEVELOPMENT + REPORT)))

    texts = experiment.texts
    nameless = [chunk._replace(source=None) for chunk in langchain_chunks(texts)]
    settings = {
        "whole documents": whole(texts),
        "langchain 1000/200 characters": langchain_chunks(texts),
        "langchain 500/50 characters": langchain_chunks(texts, 500, 50),
        "langchain 500/0 characters": langchain_chunks(texts, 500, 0),
        "llamaindex 256/20 tokens": llamaindex_chunks(texts),
        "langchain 1000/200, line breaks lost": langchain_chunks(
            {name: " ".join(text.split()) for name, text in texts.items()}
        ),
        "langchain 1000/200, no sources": nameless,
        "langchain 1000/200, no sources, shuffled": random.sample(nameless, len(nameless)),
    }
    z = [detect(text, key=key, scheme=Scheme()).z for text in marked.values()]
    result = {
        "articles": len(texts),
        "marked": len(marked),
        "owners": len(experiment.owners),
        "median_words": np.median([len(text.split()) for text in marked.values()]),
        "z_at_5_50_95_percent": np.percentile(z, [5, 50, 95]).round(2).tolist(),
        "by_chunking": {name: experiment.run(chunks) for name, chunks in settings.items()},
        "whole_documents_with_equal_shares": experiment.with_equal_shares(whole(texts)),
        "one_owner_by_articles_in_the_index": {n: experiment.alone(n) for n in (10, 200)},
        "inside_pages_of_nine_articles": experiment.in_long_pages(),
        "recall_by_words": {words: experiment.by_length(words) for words in LENGTHS},
    }
    print(json.dumps(result, indent=1))
    write_result("scan_recall_chat" if arguments.chat else "scan_recall", result)


if __name__ == "__main__":
    main()
