"""The tests of a scan against a plain reference, and their rate of false findings."""

import hmac
import re
from contextlib import closing

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from scipy.stats import binom

from support.scan_text import corpus, distractors, marked, notice_of, plain, seeded_key
from ward_plugins import Scheme, scan_index
from ward_plugins.core.colours import Palette, green_bits
from ward_plugins.core.words import split_words
from ward_plugins.scan import blocks
from ward_plugins.scan.batches import Layout
from ward_plugins.scan.owners import Mark
from ward_plugins.scan.significance import significant_hits
from ward_plugins.scan.spool import Spool
from ward_plugins.scan.stores import Chunk
from ward_plugins.scan.stretches import marked_runs

KEYS = 1500
RATE = 0.05


def reference_colours(text, scan_key):
    """One colour per distinct window, in order, from Python integers and one AES call each."""
    key = hmac.digest(scan_key, b"colour/words/v1/h24/g128", "sha256")[:16]
    aes = Cipher(algorithms.AES(key), modes.ECB()).encryptor()
    powers = [pow(0x9E3779B97F4A7C15, place, 2**64) for place in range(25)]
    colours = {}
    for paragraph in re.split(r"\n\n", text):
        words = [0] * 12 + split_words([paragraph]).ids.tolist() + [0] * 12
        for first in range(len(words) - 24):
            window = sum(w * p for w, p in zip(words[first:], powers, strict=False)) % 2**64
            colours[window] = aes.update((window >> 4).to_bytes(16, "little"))[window % 16] < 128
    return list(colours.values())


def test_a_stretch_matches_the_reference():
    page = "\n\n".join([plain(3, 25), marked(1), plain(3, 5), plain(4, 25)])
    colours = reference_colours(page, seeded_key("acme").scan_key)
    count = -(-len(colours) // 64)
    tails = []
    for length in (4, 8, 16, 32, 64):
        for first in {*range(0, count - length, max(length // 8, 1)), count - length}:
            part = colours[64 * first : 64 * (first + length)]
            tails.append(binom.sf(sum(part) - 1, len(part), 0.5))
    (finding,) = scan_index([page], notice_of("acme")).findings
    assert finding.log10_p == pytest.approx(np.log10(min(tails) * len(tails) / 0.08))


def test_packed_colours_equal_each_palettes_own():
    windows = np.random.default_rng(0).integers(0, 2**64, 20_001, np.uint64)
    palettes = [Palette(bytes([n]), Scheme(gamma=g)) for n, g in enumerate((0.25, 0.5, 0.999))]
    expected = np.packbits([palette.green(windows) for palette in palettes], axis=1)
    assert np.array_equal(green_bits(palettes, windows), expected)


def test_runs_are_the_best_of_all_paths():
    rng = np.random.default_rng(0)
    paths = (np.arange(2**10)[:, None] >> np.arange(10)) & 1
    for _ in range(200):
        green = rng.binomial(64, rng.choice([0.45, 0.7], 10))
        gains = green * np.log(0.65 / 0.5) + (64 - green) * np.log(0.35 / 0.5)
        best = paths[np.argmax(paths @ gains - 5 * np.abs(np.diff(paths)).sum(axis=1))]
        runs = marked_runs(green, np.full(10, 64), 0.5, 0.65)
        assert [b for start, end in runs for b in range(start, end)] == list(np.flatnonzero(best))


def share_of_keys_with_a_finding(chunks, scheme):
    """Every key is the only owner of a scan at RATE, which is one scan of all at KEYS * RATE."""
    marks = [Mark(n, seeded_key(f"key-{n}").scan_key, scheme) for n in range(KEYS)]
    with closing(Spool()) as spool:
        for chunk in chunks:
            spool.add(chunk)
        hits, _ = significant_hits(Layout(spool), marks, RATE * KEYS)
    return len({hit.mark for hit in hits}) / KEYS


def repetitive():
    stock = plain("stock", 1)
    return {f"d{n}": "\n\n".join([stock, plain(n, 1)] * 6) for n in range(12)}


CORPORA = {
    "articles": lambda: corpus(distractors(15)),
    "long pages": lambda: corpus({"p": plain(1, 60), "q": plain(2, 40), "r": plain(3)}),
    "repetitive": lambda: corpus(repetitive()),
    "no sources": lambda: [Chunk(n, text) for n, text in repetitive().items()],
    "another's mark": lambda: corpus({"a": marked(1), "b": marked(2)}) * 3,
}


@pytest.mark.parametrize("name", CORPORA)
@pytest.mark.parametrize("scheme", [Scheme(), Scheme(h=0, gamma=0.25)], ids=["default", "h0"])
def test_false_findings_stay_within_the_rate(name, scheme):
    share = share_of_keys_with_a_finding(CORPORA[name](), scheme)
    assert 0 < share <= binom.isf(1e-3, KEYS, RATE) / KEYS


def test_counting_repeats_again_would_break_the_rate(monkeypatch):
    monkeypatch.setattr(blocks, "_first_sightings", lambda keys: np.ones(len(keys), bool))
    assert share_of_keys_with_a_finding(CORPORA["no sources"](), Scheme()) > 3 * RATE


def test_more_owners_do_not_raise_the_rate():
    chunks = corpus(distractors(4))
    reports = (
        scan_index(chunks, [notice_of(f"{run}-{n}") for n in range(10)], alpha=0.2, progress=False)
        for run in range(100)
    )
    assert 0 < sum(bool(report.findings) for report in reports) <= binom.isf(1e-3, 100, 0.2)
