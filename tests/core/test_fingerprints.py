import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from support.paths import ROOT
from support.scan_text import WORDS, plain
from ward_plugins.core.fingerprints import every_run, fingerprint

VECTORS = json.loads((ROOT / "tests/samples/catalogue-v1/vectors.json").read_text("utf-8"))
texts = st.lists(st.sampled_from(WORDS[:3]) | st.sampled_from(WORDS), max_size=50).map(" ".join)


def reference(text):
    """As docs/catalogues.md defines it, in Python integers, for plain lower-case words."""

    def mix(x):
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    def sequence_hash(values):
        return mix(sum(v * 0x9E3779B97F4A7C15**i for i, v in enumerate(values)) % 2**64)

    words = [sequence_hash(map(ord, word)) for word in text.split()]
    runs = [sequence_hash(words[i : i + 6]) for i in range(len(words) - 5)]
    least = [min(runs[i : i + 8]) for i in range(len(runs) - 7)]
    return [mix(x) >> 24 for i, x in enumerate(least) if not i or x != least[i - 1]]


def of(text):
    return (fingerprint([text]).values >> np.uint64(24)).tolist()


def test_the_vectors_hold_for_good():
    assert {text: [f"{each:010x}" for each in of(text)] for text in VECTORS} == VECTORS


@given(st.lists(texts, min_size=1, max_size=6))
def test_texts_in_a_batch_equal_the_reference(batch):
    values, counts = fingerprint(batch)
    expected = [reference(text) for text in batch]
    assert counts.tolist() == [len(each) for each in expected]
    assert (values >> np.uint64(24)).tolist() == [value for each in expected for value in each]


@given(st.integers(0, 600), texts, texts)
def test_thirteen_shared_words_share_a_fingerprint(start, before, after):
    shared = " ".join(plain(1).split()[start : start + 13])
    assert set(of(f"{before} {shared} {after}")) & set(of(plain(1)))
    assert set(fingerprint([shared]).values) <= set(every_run(plain(1)))


def test_layout_case_and_markup_do_not_matter():
    text = (
        "The café’s well-known ferry leaves the harbour at noon, and it's never been late at all."
    )
    scraped = (
        "<p>THE CAFE'S <b>well</b>-known ferry\r\nleaves the har-\nbour at&nbsp;noon</p>\n\n"
        "and it’s [never](https://example.com/x) been late at all"
    )
    assert of(text) == of(scraped) != []


@given(st.lists(texts, min_size=1, max_size=6), st.data())
def test_those_of_some_texts(batch, data):
    chosen = data.draw(st.lists(st.integers(0, len(batch) - 1), min_size=1))
    picked, expected = (
        fingerprint(batch).of(np.array(chosen)),
        fingerprint([batch[n] for n in chosen]),
    )
    assert all(map(np.array_equal, picked, expected))
