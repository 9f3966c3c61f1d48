"""Seeded nonsense prose, really marked through made-up slots, for testing scans."""

import hashlib
import random
import re
from functools import cache
from types import SimpleNamespace

from ward_plugins.core.colours import Palette
from ward_plugins.core.records import Slot
from ward_plugins.core.sampling import draw_passage
from ward_plugins.core.scheme import Scheme
from ward_plugins.notices.notice import Notice
from ward_plugins.notices.publishing import write_catalogue
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.scan.stores import Chunk

# Narrower than the default, which is much slower to mark through dense slots.
SCHEME = Scheme(h=24)
WORDS = [a + b + c for a in "bdfgklmnprstvz" for b in ("a", "ei", "o", "u") for c in "dklmnrst"]


def seeded_key(name):
    return Key(name, hashlib.sha256(name.encode()).digest())


def notice_of(name, schemes=None, **fields):
    scan_keys = [seeded_key(name).scan_key.hex()]
    return Notice(**{"owner": name, **fields}, schemes=schemes or [SCHEME], scan_keys=scan_keys)


def plain(seed, paragraphs=7, sentences=7):
    """Paragraphs of about 100 words."""
    rng = random.Random(f"text/{seed}")

    def sentence():
        return " ".join(rng.choices(WORDS, k=rng.randint(10, 18))).capitalize() + "."

    return "\n\n".join(" ".join(sentence() for _ in range(sentences)) for _ in range(paragraphs))


@cache
def marked(seed, key="acme", paragraphs=7, sentences=7, every=6, scheme=SCHEME):
    """`plain(seed)` with a slot every few words. The default gives a z of about 11."""
    key = seeded_key(key) if isinstance(key, str) else key
    palette, rng = Palette(key.scan_key, scheme), random.Random(seed)
    published = []
    for paragraph in plain(seed, paragraphs, sentences).split("\n\n"):
        slots = [
            Slot(start=word.start(), end=word.end(), options=(word[0], *rng.sample(WORDS, 2)))
            for word in list(re.finditer(r"\b[a-z]+", paragraph))[2::every]
        ]
        published.append(draw_passage(paragraph, slots, palette, 1.0, key.draw_key).published)
    return "\n\n".join(published)


def marked_by_default(seed, key, **options):
    return marked(seed, key, every=9, scheme=Scheme(), **options)


def cut(name, text, size=80, overlap=15, **fields):
    """Chunks of `size` words that ignore sentences and paragraphs."""
    words = list(re.finditer(r"\S+", text))
    return [
        Chunk(
            f"{name}#{number}",
            text[words[first].start() : words[min(first + size, len(words)) - 1].end()],
            **{"source": name, **fields},
        )
        for number, first in enumerate(range(0, len(words) - overlap, size - overlap))
    ]


def corpus(documents, **options):
    return [chunk for name, text in documents.items() for chunk in cut(name, text, **options)]


def distractors(count):
    return {f"other-{number}": plain(f"other-{number}") for number in range(count)}


def publish(folder, name, documents, **notice):
    """Writes an owner's notice and a catalogue of `documents`, a mapping from id to text."""
    key, ledger = seeded_key(name), folder / f".{name}.ledger"
    folder.mkdir(exist_ok=True)
    if not ledger.exists():
        Ledger.create(ledger, key.fingerprint)
    (folder / f"{name}.json").write_text(notice_of(name, **notice).to_json())
    given = [SimpleNamespace(id=id, text=text) for id, text in documents.items()]
    write_catalogue(folder / f"{name}.catalogue", key, given, ledger=ledger)
    return folder


def words(text, start, end):
    return " ".join(text.split()[start:end])
