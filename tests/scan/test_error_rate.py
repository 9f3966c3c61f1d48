"""The tests of a scan against a plain reference, and their rate of false findings."""

import hmac
import re
from contextlib import closing

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from scipy.stats import binom

from support.scan_text import SCHEME, corpus, distractors, marked, notice_of, plain, seeded_key
from ward_plugins import Scheme, detect, scan_index
from ward_plugins.core.colours import Palette, green_bits
from ward_plugins.core.words import split_words
from ward_plugins.scan.assembly.batches import Layout
from ward_plugins.scan.assembly.spool import Spool
from ward_plugins.scan.evidence import alpha_allocation as shares
from ward_plugins.scan.evidence import blocks
from ward_plugins.scan.evidence.stretches import marked_runs
from ward_plugins.scan.examining import examine
from ward_plugins.scan.memory import ScanMemory
from ward_plugins.scan.owners import KnownOwners, Mark
from ward_plugins.scan.stores import Chunk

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
    for length in (4, 6, 8, 11, 16, 23, 32, 45, 64):
        for first in {*range(0, count - length, max(length // 8, 1)), count - length}:
            part = colours[64 * first : 64 * (first + length)]
            tails.append(binom.sf(sum(part) - 1, len(part), 0.5))
    (finding,) = scan_index([page], notice_of("acme")).findings
    tests = len(tails) / (2 / 3)
    assert finding.log10_p == pytest.approx(np.log10(min(tails) * tests))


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


def hits_in(chunks, marks, alpha):
    with closing(Spool()) as spool:
        spool.fill(chunks)
        return examine(spool, Layout(spool), KnownOwners(marks=marks), alpha, ScanMemory()).hits


def share_of_keys_with_a_finding(chunks, scheme):
    """Every key is the only owner of a scan at RATE. With shares that never move, that is one
    scan of all at KEYS * RATE."""
    marks = [Mark(n, seeded_key(f"key-{n}").scan_key, scheme) for n in range(KEYS)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shares.MarkShares, "of", lambda *_: 1 / KEYS)
        return len({hit.mark for hit in hits_in(chunks, marks, RATE * KEYS)}) / KEYS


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
@pytest.mark.parametrize("scheme", [SCHEME, Scheme(h=0, gamma=0.25)], ids=["h24", "h0"])
def test_false_findings_stay_within_the_rate(name, scheme):
    share = share_of_keys_with_a_finding(CORPORA[name](), scheme)
    assert 0 < share <= binom.isf(1e-3, KEYS, RATE) / KEYS


def test_counting_repeats_again_would_break_the_rate(monkeypatch):
    monkeypatch.setattr(blocks, "first_sightings", lambda keys: np.ones(len(keys), bool))
    assert share_of_keys_with_a_finding(CORPORA["no sources"](), SCHEME) > 3 * RATE


def test_more_owners_do_not_raise_the_rate():
    chunks = corpus(distractors(4))
    reports = (
        scan_index(chunks, [notice_of(f"{run}-{n}") for n in range(10)], alpha=0.2, progress=False)
        for run in range(100)
    )
    assert 0 < sum(bool(report.findings) for report in reports) <= binom.isf(1e-3, 100, 0.2)


def test_a_marks_tests_never_get_more_than_its_share():
    sizes = [1, 2, 7, 100, 4000, 10**6]
    table = np.array([[shares.divisors(d, s) for s in [0, *sizes]] for d in sizes])
    counts = np.array([[(d, s) for s in [0, *sizes]] for d in sizes])
    assert (counts / table).sum(axis=2) == pytest.approx(1)
    # A batch relies on this to let weak results go before the totals are known.
    assert np.diff(table, axis=0).min() >= 0 and np.diff(table, axis=1).min() >= 0


def shares_in(documents, names):
    """The share of the error rate behind each finding's p-value, by source."""
    chunks = [Chunk(name, text, name) for name, text in documents.items()]
    return {
        f.source: binom.sf(f.green - 1, f.windows, 0.5) * len(chunks) / 10**f.log10_p
        for f in scan_index(chunks, [notice_of(name) for name in names]).findings
    }


FOOTER = "\n\n" + plain("footer", 1, 3)
A, B, BOLT = marked(1), marked(2), marked(3, "bolt")


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ({"a": A}, {"a": 0.1}),
        ({"a": A, "b": B}, {"a": 0.82, "b": 0.82}),
        ({"a": A + FOOTER, "b": B + FOOTER}, {"a": 0.82, "b": 0.82}),
        ({"a": A, "version": A + FOOTER}, {"a": 0.1, "version": 0.1}),
        ({"a": A, "b": B, "bolt": BOLT}, {"a": 0.42, "b": 0.42, "bolt": 0.02}),
    ],
    ids=["alone", "two", "a common footer", "versions of one", "two owners"],
)
def test_only_other_text_raises_an_owners_share(documents, expected):
    names = ["acme", "bolt", *(f"idle-{n}" for n in range(8))]
    assert shares_in(documents, names) == pytest.approx(expected)


def test_an_established_owners_faint_document_is_found():
    owners = [notice_of("acme"), *(notice_of(f"idle-{n}") for n in range(99))]
    # Grown a word at a time to between the two thresholds, which are 80 times apart.
    prefixes = (B[: word.end()] for word in re.finditer(r"\S+", B))
    faint = next(
        t for t in prefixes if detect(t, key=seeded_key("acme"), scheme=SCHEME).log10_p < -3
    )
    rest = [Chunk("faint", faint, "f"), *corpus(distractors(1))]
    assert scan_index(rest, owners).findings == []
    assert "faint" in scan_index([Chunk("a", A, "a"), *rest], owners).chunk_ids()


SCANS, ALPHA = 150, 0.3
MOST = binom.isf(1e-3, SCANS, ALPHA)


def scans_with_a_false_finding(unmarked, present, owners=12):
    """Fresh keys each time. The first `present` owners have a strongly marked text each."""
    count = 0
    for run in range(SCANS):
        keys = [seeded_key(f"{run}/{n}") for n in range(owners)]
        texts = [marked(n, key, 1, 12, every=5) for n, key in enumerate(keys[:present])]
        chunks = [Chunk(f"#{n}", text, str(n)) for n, text in enumerate([*texts, *unmarked])]
        marks = [Mark(n, key.scan_key, SCHEME) for n, key in enumerate(keys)]
        hits = hits_in(chunks, marks, ALPHA)
        count += any(hit.mark >= present or hit.texts != [hit.mark] for hit in hits)
    return count


@pytest.mark.parametrize("present", [1, 3])
def test_established_owners_beside_unmarked_text_stay_within_the_rate(present):
    # Their own unmarked originals are there too.
    unmarked = [plain(n, 1, 12) for n in range(25)]
    assert SCANS * ALPHA / 3 < scans_with_a_false_finding(unmarked, present) <= MOST


def test_versions_of_a_lucky_text_do_not_vouch_for_each_other():
    """Vouching for oneself would cost little in false findings, so this looks at the shares."""
    text = plain("lucky", 2)
    versions = [Chunk(f"#{n}", f"{text}\n\nVersion {n}.", str(n)) for n in range(2)]
    marks = [Mark(n, seeded_key(f"key-{n}").scan_key, SCHEME) for n in range(KEYS)]
    hits = hits_in(versions, marks, 100)
    assert len(hits) > 10
    for hit in hits:
        tail = binom.sf(hit.green - 1, hit.windows, 0.5)
        assert 10**hit.log10_p >= tail * 2 * KEYS
