"""Real draws on small texts, with options from a fixed list in place of a model's."""

import random
import re

from ward_plugins.core.colours import Palette
from ward_plugins.core.records import Slot
from ward_plugins.core.sampling import draw_passage
from ward_plugins.core.scheme import Scheme
from ward_plugins.owner.keys import Key

FIXED_KEY = Key("sample", bytes(range(32)))

SYNONYMS = [
    ("large", "big", "sizeable"),
    ("began", "started", "got going"),
    ("often", "frequently", "time and again"),
    ("about", "roughly", "around"),
    ("shows", "indicates", "makes clear"),
    ("quickly", "rapidly", "swiftly"),
]
OPTIONS = {word: (word, *(o for o in group if o != word)) for group in SYNONYMS for word in group}


def prose(seed, words=70):
    """A passage that shares no wording with another seed's, with a slot at every fifth word."""
    rng = random.Random(seed)
    return " ".join(
        rng.choice(SYNONYMS)[0] if index % 5 == 2 else "".join(rng.choices("abdeiklmnorstu", k=6))
        for index in range(words)
    )


def slots_in(text):
    return [
        Slot(start=word.start(), end=word.end(), options=OPTIONS[word[0]])
        for word in re.finditer(r"\w+", text)
        if word[0] in OPTIONS
    ]


def drawn(text, key=FIXED_KEY, delta=1.0, scheme=None):
    palette = Palette(key.scan_key, scheme or Scheme())
    return draw_passage(text, slots_in(text), palette, delta, key.draw_key)


def word_tokenizer(folder, vocabulary):
    """Save a real tokenizer that splits at spaces, and return the name that a scheme takes."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    ids = {word: number for number, word in enumerate(["?", *vocabulary])}
    tokenizer = Tokenizer(models.WordLevel(ids, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)
