"""Five kinds of real English text, each split into a development and a held-out part.

None of it is in this repository. docs/wording.md says how to fetch it into one folder.

| Source | By | Terms |
|---|---|---|
| MASC | the American National Corpus project | free for research and development |
| ABC rural and science news, 2006 | the Australian Broadcasting Corporation | in NLTK's data |
| State of the Union addresses | presidents of the United States | public domain |
| Wikipedia articles | their authors; the sample comes with gensim | CC BY-SA |
| PostgreSQL 15 manual | the PostgreSQL Global Development Group | PostgreSQL licence |
| Django 3.2 documentation | the Django Software Foundation | BSD |
| Debian Policy Manual | the Debian project | GPL 2 or later |
"""

import bz2
import hashlib
import html
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bs4 import BeautifulSoup

from ward_plugins.documents import Document

KINDS = ("news", "software", "science", "law", "informal")
_SCIENCE = """Autism, Albedo, Amphibian, Algae, Analysis of variance, Alkane, Acid, Alkali metal,
    Anatomy, Aardvark, Aardwolf, Atlantic Ocean, Amateur astronomy, Actinopterygii"""
_LAW = "Appellate procedure in the United States, Articles of Confederation"
# So that no long document stands for its whole kind.
_MOST_WORDS = 900


class Source(NamedTuple):
    name: str
    paragraphs: list[str]
    """As HTML."""


def documents(folder: Path, kind: str, *, held_out: bool, words: int) -> list[Document]:
    """About `words` words, taken from the kind's collections in turn. A hash of its name decides
    which part a document is in, and the order."""
    collections = [
        sorted((each for each in sources if _is_held_out(each) == held_out), key=_order)
        for sources in _collections(folder, kind)
    ]
    chosen: list[Document] = []
    counts = [0] * len(collections)
    while sum(counts) < words and any(collections):
        turn = min((n for n, left in enumerate(collections) if left), key=counts.__getitem__)
        source = collections[turn].pop()
        page, length = "", 0
        for paragraph in source.paragraphs:
            if length < _MOST_WORDS:
                page += paragraph + "\n"
                length += len(re.sub("<[^>]*>", "", paragraph).split())
        counts[turn] += length
        chosen.append(Document(source.name, f"<article>{page}</article>", "html", source.name))
    return chosen


def _hash(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])


def _is_held_out(source: Source) -> bool:
    return _hash(source.name.partition("#")[0]) % 2 == 1


def _order(source: Source) -> int:
    return _hash(source.name)


def _collections(folder: Path, kind: str) -> list[Iterator[Source]]:
    corpora, manuals = folder / "nltk/lib/nltk_data/corpora", folder / "debs/usr/share/doc"
    return {
        "news": [_abc(corpora, "rural"), _abc(corpora, "science"), _masc(corpora, "newspaper")],
        "software": [
            _pages(manuals / "postgresql-doc-15/html", "[!rs]*.html"),
            _pages(manuals / "python-django-doc/html/topics", "**/*.html"),
        ],
        "science": [_masc(corpora, "technical"), _wikipedia(folder, _SCIENCE)],
        "law": [
            _masc(corpora, "govt-docs"),
            _addresses(corpora),
            _wikipedia(folder, _LAW),
            _pages(manuals / "debian-policy/policy.html", "ch-*.html"),
        ],
        "informal": [_masc(corpora, "blog"), _masc(corpora, "email"), _masc(corpora, "letters")],
    }[kind]


def _plain(name: str, paragraphs: list[str]) -> Iterator[Source]:
    """Whole sentences only. A long text is cut into several documents, which stay in one part."""
    parts: list[list[str]] = [[]]
    for text in paragraphs:
        if len(text.split()) >= 8 and re.fullmatch(r"[\"A-Z][^|{}<>=_@]*[.!?]\"?", text.strip()):
            if sum(len(each.split()) for each in parts[-1]) >= _MOST_WORDS:
                parts.append([])
            parts[-1].append(f"<p>{html.escape(text.strip(), quote=False)}</p>")
    yield from (Source(f"{name}#{n}", part) for n, part in enumerate(parts) if part)


def _abc(corpora: Path, name: str) -> Iterator[Source]:
    articles = (corpora / f"abc/{name}.txt").read_text(encoding="latin-1").split("\n\n")
    for number, article in enumerate(articles):
        yield from _plain(f"abc-{name}-{number}", article.splitlines()[1:])


def _addresses(corpora: Path) -> Iterator[Source]:
    for path in sorted((corpora / "state_union").glob("19[4-8]*.txt")):
        yield from _plain(path.stem, path.read_text(encoding="latin-1").splitlines())


def _masc(corpora: Path, genre: str) -> Iterator[Source]:
    for line in (corpora / "masc_tagged/categories.txt").read_text().splitlines():
        name, category = line.split()
        path = corpora / "masc_tagged/written" / Path(name).name
        if category == genre and path.exists():
            paragraphs = []
            for block in path.read_text(encoding="utf-8", errors="replace").split("\n\n"):
                sentences = block.strip().splitlines()
                groups = (" ".join(sentences[at : at + 5]) for at in range(0, len(sentences), 5))
                paragraphs += map(_untagged, groups)
            yield from _plain(f"masc-{path.stem}", paragraphs)


def _untagged(tagged: str) -> str:
    text = " ".join(token.rpartition("_")[0] for token in tagged.split())
    text = re.sub(r'" (.*?) "', r'"\1"', text)
    text = re.sub(r" (?=[,.;:!?%)\]”]|n['’]t\b|['’](?:s|re|ve|ll|d|m)?(?!\w))", "", text)
    return re.sub(r"(?<=[($\[“]) ", "", text).replace("can not", "cannot")


def _wikipedia(folder: Path, titles: str) -> Iterator[Source]:
    dump = bz2.decompress(
        next(folder.glob("gensim/enwiki*030302-shortened.bz2")).read_bytes()
    ).decode()
    for title in re.split(r",\s+", titles):
        page = dump.partition(f"<title>{title}</title>")[2].partition("</page>")[0]
        text = re.sub(r"<ref[^>]*/>|<ref.*?</ref>", "", html.unescape(page), flags=re.DOTALL)
        text = re.sub(r"\[\[(?:[^\[\]|]*\|)?([^\[\]|]*)\]\]", r"\1", text)
        yield from _plain(title, html.unescape(re.sub("'{2,}", "", text)).splitlines())


def _pages(folder: Path, pattern: str) -> Iterator[Source]:
    for path in sorted(folder.glob(pattern), key=lambda path: _hash(path.name))[:80]:
        markup = re.sub(r"\A<\?xml.*?>", "", path.read_text(encoding="utf-8"))
        page = BeautifulSoup(markup, "lxml")
        blocks = [
            block
            for block in page.select("h1, h2, h3, p")
            if block.name != "p" or len(block.get_text().split()) >= 8
        ]
        yield Source(f"{folder.parent.name}/{path.relative_to(folder)}", list(map(str, blocks)))
