"""What a catalogue finds, and what it lists wrongly, after real loaders and splitters.

Line breaks are lost, chunks are shuffled, and none has a source. Every page and PDF has the same
boilerplate, the owner's too.

python -m benchmarks.scan_copies FARAD unmarked|marked|wrong|quotations
"""

import argparse
import json
import random
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from scipy.stats import binomtest

from benchmarks.harness.farad import AUTHORS, REPORT, RIVALS, articles, load_groups
from benchmarks.harness.marked import cached_owner, marked_articles
from benchmarks.harness.results import write_result
from benchmarks.scan_loaders import BANNER, FOOTER, LOADERS, MENU, loaded, splitters, web_page
from ward_plugins import ScanReport, make_canaries, scan_index
from ward_plugins.documents import Document, named_document
from ward_plugins.notices.publishing import write_catalogue, write_notice
from ward_plugins.owner.keys import Key
from ward_plugins.scan.stores import Chunk

CANARIES = 50


def trigrams(text: str) -> list[tuple[str, ...]]:
    words = re.findall(r"\w+", text.replace("- ", "").lower())
    return list(zip(words, words[1:], words[2:], strict=False))


BOILERPLATE = set(trigrams(f"News {' '.join(MENU)} {BANNER} {FOOTER}"))


def own_share(text: str) -> float:
    """How much of a chunk is not boilerplate."""
    found = trigrams(text)
    return sum(each not in BOILERPLATE for each in found) / max(len(found), 1)


def publish(folder: Path, key: Key, ledger: Path, documents: list[Document]) -> float:
    """Returns the catalogue's size in bytes."""
    write_notice(folder / "ward.json", key, ledger=ledger)
    return write_catalogue(folder / "ward.catalogue", key, documents, ledger=ledger).bytes


def pages_of(texts: Mapping[str, str]) -> list[Document]:
    """As a careless owner would give them: whole pages, with titles and addresses."""
    return [
        named_document(
            web_page(text),
            f"news/{name}.html",
            metadata={
                "title": text.partition("\n")[0].strip("#* ")[:120],
                "url": f"https://www.publisher.example/news/2026/{name}.html",
            },
        )
        for name, text in texts.items()
    ]


def scan(chunks: list[Chunk], owners: Path) -> ScanReport:
    shuffled = random.Random(0).sample(chunks, len(chunks))
    return scan_index(shuffled, owners, use_home=False, workers=1)


def ingested(texts: Mapping[str, str]) -> Iterator[tuple[str, list[Chunk]]]:
    for kind, loaders in LOADERS.items():
        read = dict(zip(texts, loaded(list(texts.values()), kind), strict=True))
        for framework in loaders:
            for name, split in splitters(framework).items():
                chunks = [
                    Chunk(f"{document}#{page}.{number}", piece)
                    for document in texts
                    for page, text in enumerate(read[document][framework])
                    for number, piece in enumerate(split(" ".join(text.split())))
                ]
                yield f"{kind}, {framework} {name}", chunks


def document_of(chunk: Chunk) -> str:
    return chunk.id.partition("#")[0]


def recall(chunks: list[Chunk], names: Mapping[str, str], listed: set[str], least=0.5) -> dict:
    """A chunk is the document's if at least this share of it is. The rest is boilerplate."""
    own = [each for each in chunks if document_of(each) in names and own_share(each.text) >= least]
    long = [each for each in own if len(each.text.split()) >= 80]
    return {
        "documents": round(len({document_of(c) for c in own if c.id in listed}) / len(names), 4),
        "chunks_from_80_words": round(sum(c.id in listed for c in long) / max(len(long), 1), 4),
        "of": len(long),
        "chunks_of_any_length": round(sum(c.id in listed for c in own) / len(own), 4),
    }


def wrongly_listed(chunks: list[Chunk], names: Mapping[str, str], listed: set[str]) -> dict:
    others = [c for c in chunks if document_of(c) not in names or own_share(c.text) == 0]
    return {"listed": [c.id for c in others if c.id in listed], "of": len(others)}


def changed(chunk: Chunk, rng: random.Random) -> Chunk:
    words = chunk.text.split()
    for place in rng.sample(range(len(words)), round(0.04 * len(words))):
        words[place] = "otherwise"
    return chunk._replace(text=" ".join(words))


def through_loaders(groups: list, folder: Path, marked: bool) -> dict:
    originals = articles(groups)
    others = {each.id: each.text for each in articles(groups, RIVALS)}
    canaries = {}
    if marked:
        owner = marked_articles(originals)
        key, ledger = owner.key, owner.ledger
        own = {each.id: each.text for each in owner.articles}
        publish(folder, key, ledger, [])
    else:
        key, ledger = cached_owner("archive")
        own = {each.id: each.text for each in originals}
        canaries = {each.id: each.text for each in make_canaries(CANARIES, key=key, ledger=ledger)}
        publish(folder, key, ledger, pages_of(own))
        key, ledger = cached_owner("stranger")
        others |= {each.id: each.text for each in make_canaries(CANARIES, key=key, ledger=ledger)}
    result = {}
    for setting, chunks in ingested(own | canaries | others):
        listed = set(scan(chunks, folder).chunk_ids())
        rng = random.Random(0)
        edited = [changed(each, rng) if document_of(each) in own else each for each in chunks]
        result[setting] = {
            "articles": recall(chunks, own, listed),
            "4% of words changed": recall(edited, own, set(scan(edited, folder).chunk_ids())),
            "not_copies": wrongly_listed(chunks, own | canaries, listed),
        }
        if canaries:
            sourced = [each._replace(source=document_of(each)) for each in chunks]
            named = {each.source for each in scan(sourced, folder).findings}
            result[setting]["canaries"] = {
                **recall(chunks, canaries, listed, least=0.2),  # shorter than the boilerplate
                "found_with_sources": len(named & set(canaries)) / CANARIES,
                "other_sources_named": len(named - set(canaries) - set(own)),
            }
    return result


def wrong(farad: str, folder: Path) -> dict:
    """One index of every group's rivals, cut at two sizes, beside the owner's own articles."""
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    groups = load_groups(farad, range(1000))
    own = {each.id: each.text for each in articles(groups)}
    size = publish(folder, *cached_owner("careless"), pages_of(own))
    texts = own | {each.id: each.text for each in articles(groups, AUTHORS[1:])}
    chunks = [
        Chunk(f"{name}#{length}.{number}", piece)
        for length in (300, 650)
        for split in [RecursiveCharacterTextSplitter(chunk_size=length, chunk_overlap=0).split_text]
        for name, text in texts.items()
        for number, piece in enumerate(split(" ".join(f"{BANNER} {text} {FOOTER}".split())))
    ]
    errors = wrongly_listed(chunks, own, set(scan(chunks, folder).chunk_ids()))
    bound = binomtest(len(errors["listed"]), errors["of"], alternative="less").proportion_ci().high
    alone = [changed(c, random.Random(c.id)) for c in chunks if _is_a_sample(c, own)]
    found = set(scan(alone, folder).chunk_ids())
    words = sum(len(text.split()) for text in own.values())
    with tempfile.TemporaryDirectory() as other:
        bare = [
            Document(page.id, text, "markdown", page.id, page.title, page.url)
            for page, text in zip(pages_of(own), own.values(), strict=True)
        ]
        least = publish(Path(other), *cached_owner("careless"), bare)
    return {
        "not_copies": {**errors, "rate_at_most_with_95_percent_confidence": bound},
        "one_changed_chunk_of_each_article": {"found": len(found), "of": len(alone)},
        "catalogue_bytes_per_700_words": round(700 * least / words),
        "the_same_for_whole_pages": round(700 * size / words),
    }


def _is_a_sample(chunk: Chunk, own: Mapping[str, str]) -> bool:
    name = document_of(chunk)
    return chunk.id.endswith("#650.3") and name in own and int(name[:4]) in REPORT


def quotations(groups: list, folder: Path) -> dict:
    """How a rival that quotes the owner's article is reported, with its source and without."""
    own = {each.id: each.text for each in articles(groups)}
    publish(folder, *cached_owner("careless"), pages_of(own))
    split, result = splitters("langchain")["recursive"], {}
    for length in (25, 40, 60, 100):
        chunks = []
        for text, rival in zip(own.values(), articles(groups, RIVALS[0]), strict=True):
            words, quoted = rival.text.split(), text.split()[200 : 200 + length]
            pieces = split(" ".join([*words[:300], *quoted, *words[300:]]))
            chunks += [Chunk(f"{rival.id}#{n}", piece, rival.id) for n, piece in enumerate(pieces)]
        for name, index in (
            ("", chunks),
            (", no source", [c._replace(source=None) for c in chunks]),
        ):
            report = scan(index, folder)
            kinds = {
                each.partition("#")[0]: kind
                for kind in ("quotations", "findings")
                for finding in getattr(report, kind)
                for each in finding.chunk_ids
            }
            result[f"{length} words{name}"] = {"of": len(own), **Counter(kinds.values())}
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad")
    parser.add_argument("part", choices=["unmarked", "marked", "wrong", "quotations"])
    parser.add_argument("--groups", type=int, default=len(REPORT))
    parser.add_argument("--develop", action="store_true", help="use other groups, and save nothing")
    arguments = parser.parse_args()
    numbers = (range(700) if arguments.develop else REPORT)[: arguments.groups]
    groups = load_groups(arguments.farad, numbers)
    with tempfile.TemporaryDirectory() as name:
        if arguments.part == "wrong":
            result = wrong(arguments.farad, Path(name))
        elif arguments.part == "quotations":
            result = quotations(groups, Path(name))
        else:
            result = through_loaders(groups, Path(name), arguments.part == "marked")
    for setting, figures in result.items():
        print(setting, json.dumps(figures))
    if not arguments.develop:
        write_result(f"scan_copies_{arguments.part}", {"groups": len(groups), **result})


if __name__ == "__main__":
    main()
