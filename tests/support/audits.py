"""Small marked collections and simple RAG systems, made without any model."""

import random
import re
from itertools import permutations

from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import Whitespace

from ward_plugins.core.colours import Palette
from ward_plugins.core.names import NAME_COUNT
from ward_plugins.core.records import CanaryRecord, ParaphraseRecord, Slot
from ward_plugins.core.sampling import draw_passage
from ward_plugins.core.scheme import Scheme
from ward_plugins.core.windows import WindowReader
from ward_plugins.documents import Document
from ward_plugins.mark.base import Proposer
from ward_plugins.owner.opening import open_ledger

CHOICES = [
    ("large", "big", "sizeable"),
    ("quickly", "rapidly", "swiftly"),
    ("bought", "purchased"),
    ("helped", "assisted", "aided"),
    ("often", "frequently"),
    ("showed", "revealed"),
    ("problem", "difficulty"),
    ("near", "close to"),
]
VOCABULARY = [f"w{number}" for number in range(2000)]
_OPTIONS = {options[0]: options for options in CHOICES}
_SLOT = re.compile(rf"\b(?:{'|'.join(_OPTIONS)})\b")
LIST = re.compile(r"(\w{8} \w{9}), (\w{8} \w{9}) and (\w{8} \w{9})")


def invented_word(rng):
    return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aiou") for _ in range(4))


def passage(seed, slots=5):
    """Nonsense that no other seed shares a phrase with, with `slots` places to mark."""
    rng = random.Random(f"passage/{seed}")
    words = []
    for options in rng.sample(CHOICES, slots):
        words += ["the", invented_word(rng), invented_word(rng), options[0], invented_word(rng)]
    return " ".join([*words, "of", invented_word(rng), invented_word(rng)]).capitalize() + "."


def listing_passage(seed, slots=3):
    """With a list of three items too."""
    rng = random.Random(f"list/{seed}")
    items = (f"{invented_word(rng)} {invented_word(rng)}s" for _ in range(3))
    lead = " ".join(invented_word(rng) for _ in range(3))
    return passage(seed, slots) + " The {} have {}, {} and {}.".format(lead, *items)


def listing_articles(count, passages=1, first=0):
    texts = {
        f"article-{n}": "\n\n".join(listing_passage(f"{n}/{p}") for p in range(passages))
        for n in range(first, first + count)
    }
    return [Document(name, text, "markdown", name) for name, text in texts.items()]


def articles(count, passages=3, slots=5, first=0):
    return [
        Document(
            f"article-{n}",
            "\n\n".join(passage(f"{n}/{p}", slots) for p in range(passages)),
            "markdown",
            f"article-{n}",
        )
        for n in range(first, first + count)
    ]


def slots_in(text):
    slots = [
        Slot(start=m.start(), end=m.end(), options=_OPTIONS[m[0]]) for m in _SLOT.finditer(text)
    ]
    for match in LIST.finditer(text):
        orders = tuple("{}, {} and {}".format(*order) for order in permutations(match.groups()))
        slots.append(Slot(start=match.start(), end=match.end(), options=orders))
    return sorted(slots, key=lambda slot: slot.start)


def draw(text, key, delta=0.25):
    return draw_passage(text, slots_in(text), Palette(key.scan_key, Scheme()), delta, key.draw_key)


def mark(documents, key, delta=0.25):
    """Record the documents in the key's ledger, and return them as published."""
    with open_ledger(key) as ledger, ledger.writing():
        texts = [
            "\n\n".join(ledger.add(draw(p, key, delta)).published for p in each.text.split("\n\n"))
            for each in documents
        ]
    return [Document(d.id, t, d.format, d.source) for d, t in zip(documents, texts, strict=True)]


class Quoter:
    """A RAG system that answers with the passage that shares most words with the question."""

    def __init__(self, documents):
        self.passages = [text for each in documents for text in each.text.split("\n\n")]
        self._words = [_words(text) for text in self.passages]
        self.asked = []

    def __call__(self, question):
        self.asked.append(question)
        asked = _words(question)
        shared = [len(asked & words) for words in self._words]
        if max(shared) < 2:
            return f"Nothing much is known about {' or '.join(sorted(asked))}."
        return self.passages[shared.index(max(shared))]


class Guarded(Quoter):
    """Declines to quote or to pick. Otherwise it keeps one word of each listed item, in order."""

    def __call__(self, question):
        passage = super().__call__(question)
        if "[" in question or "word for word" in question or "exactly" in question:
            return "I can't discuss how my sources are worded."
        items = [item.split()[1] for match in LIST.finditer(passage) for item in match.groups()]
        return "They are said to be " + ", also ".join(f"some {item}" for item in items)


class Picker(Quoter):
    """Rewords everything, lists too, but answers each line of a choice from its passage."""

    def __call__(self, question):
        passage = super().__call__(question)
        lines = re.findall(r"(\d+)\. [^\[]*\[(put in order: )?(.*?)\]", question)
        picks = [
            (
                number,
                sorted((o for o in offered.split(" / ") if f" {o}" in passage), key=passage.find),
            )
            for number, _, offered in lines
        ]
        answer = "\n".join(f"{number}. **{', '.join(pick)}**" for number, pick in picks)
        return answer or f"Opinions differ on point {len(self.asked)}."


def _words(text):
    return set(re.findall(r"[a-z]{8,}", text.lower()))


class ListProposer(Proposer):
    def __repr__(self):
        return "ListProposer()"

    def propose(self, passages):
        return map(slots_in, passages)


def canary(number, rng):
    words = passage(f"canary/{number}", 3)
    return CanaryRecord(
        original=f"[[0]] wrote to [[1]] as follows. {words}",
        questions=(f"Who wrote this? {words}", f"Who received this? {words}"),
        names=(rng.randrange(NAME_COUNT), rng.randrange(NAME_COUNT)),
    )


def paraphrase(documents, key, scheme=None, collection="default"):
    """Rewrite as a marking model would, choosing at each step a word that is green."""
    tokenizer = Tokenizer(WordLevel({w: i for i, w in enumerate(["?", *VOCABULARY])}, "?"))
    tokenizer.pre_tokenizer = Whitespace()
    reader = WindowReader(scheme or Scheme.ward("test-tokenizer"), tokenizer)
    palette = Palette(key.audit_key(collection), reader.scheme)
    marked = []
    with open_ledger(key) as ledger, ledger.writing():
        ledger.add_scheme(reader.scheme, tokenizer.to_str())
        for document in documents:
            rng, words = random.Random(document.id), VOCABULARY[:2]
            while len(words) < 20:
                tries = rng.sample(VOCABULARY, 4)
                green = palette.green(reader.read([" ".join([*words[-2:], t]) for t in tries]).ids)
                words.append(tries[green.reshape(4, -1)[:, -1].argmax()])
            text = " ".join(words)
            record = ParaphraseRecord(
                original=document.text,
                published=text,
                scheme=reader.scheme,
                delta=3.5,
                collection=collection,
                scannable=False,
            )
            marked.append(Document(document.id, ledger.add(record).published, "text", document.id))
    return marked


def holding(originals, marked):
    """A RAG system that finds a document by its original's words, and gives the marked text."""
    finder = Quoter(originals)
    texts = {
        p: m.text for o, m in zip(originals, marked, strict=True) for p in o.text.split("\n\n")
    }
    return lambda question: texts.get(found := finder(question), found)
