import math
import random

import mpmath
import numpy as np
import pytest
from scipy.stats import binom, chisquare

from support.marks import FIXED_KEY, drawn, prose, word_tokenizer
from ward_plugins import Scheme, WardError, detect
from ward_plugins.core.colours import Palette
from ward_plugins.core.green import log10_tail, log_e_value, z_score
from ward_plugins.core.windows import WindowReader
from ward_plugins.owner.keys import Key
from ward_plugins.owner.opening import open_ledger
from ward_plugins.owner.tokenizers import load_reader


def exact_log10_tail(green, total, gamma):
    with mpmath.workdps(40):
        p = mpmath.mpf(gamma)
        term = mpmath.binomial(total, green) * p**green * (1 - p) ** (total - green)
        tail = 0
        for count in range(green, total + 1):
            tail += term
            term *= p / (1 - p) * (total - count) / (count + 1)
            if term < tail * 1e-20:
                break
        return float(mpmath.log10(tail))


@pytest.mark.parametrize("gamma", [1 / 256, 0.25, 0.5, 255 / 256])
@pytest.mark.parametrize("total", [1, 30, 200, 1000, 20_000, 1_000_000])
def test_tails_match_arbitrary_precision(total, gamma):
    spread = math.sqrt(total * gamma * (1 - gamma))
    counts = {int(total * gamma + z * spread) for z in (-2, 0, 4, 20, 33, 35, 36, 37, 40, 90, 300)}
    counts = sorted({min(max(count, 0), total) for count in counts} | {total - 1, total})
    counts = [count for count in counts if count >= total * gamma - 3 * spread - 1]
    expected = [exact_log10_tail(count, total, gamma) for count in counts]
    assert log10_tail(counts, total, gamma) == pytest.approx(expected, rel=1e-7, abs=1e-9)


def test_no_evidence():
    assert log10_tail(0, 0, 0.5) == log10_tail(0, 10**6, 0.5) == z_score(0, 0, 0.5) == 0


@pytest.mark.parametrize("gamma", [1 / 256, 0.25, 0.5])
@pytest.mark.parametrize("total", [0, 1, 50, 400])
def test_the_e_value_has_mean_one(total, gamma):
    counts = np.arange(total + 1)
    terms = binom.logpmf(counts, total, gamma) + log_e_value(counts, total, gamma)
    assert np.exp(terms).sum() == pytest.approx(1)


@pytest.mark.parametrize("h", [0, 24])
@pytest.mark.parametrize(
    "text",
    [prose(0, 120), "buy it now and save " * 200, f"{prose(1, 20)}\n\n" * 30],
    ids=["plain", "looping", "repeated paragraph"],
)
def test_counts_are_binomial_over_keys(text, h):
    rng, scheme, keys = random.Random(1), Scheme(h=h, gamma=0.3), 2000
    ids = np.unique(WindowReader(scheme).read([text]).ids)
    counts = [Palette(rng.randbytes(32), scheme).green(ids).sum() for _ in range(keys)]
    law = binom(len(ids), scheme.gamma)
    edges = np.unique([-1, *law.ppf([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98]), len(ids)])
    observed = np.histogram(counts, edges + 0.5)[0]
    assert chisquare(observed, keys * np.diff(law.cdf(edges))).pvalue > 1e-4


def test_detect_holds_its_false_positive_rate_on_repetitive_text():
    rng, keys, alpha = random.Random(2), 2000, 0.05
    text = f"{prose(3, 40)}\n\n" * 5 + "I cannot help with that. " * 20
    results = [detect(text, key=Key("k", rng.randbytes(32)), alpha=alpha) for _ in range(keys)]
    assert all((each.verdict == "found") == (each.p_value <= alpha) for each in results)
    found = sum(each.verdict == "found" for each in results)
    assert keys * alpha / 3 < found <= binom.ppf(0.9999, keys, alpha)


@pytest.mark.parametrize("text", ["", " \n ", "Yes.", "one two", "<p></p>", "no " * 3, "\ud800"])
def test_too_little_text(text, tmp_path):
    name = word_tokenizer(tmp_path, ["one", "two"])
    for scheme in (Scheme(), Scheme(h=0), Scheme.ward(name), Scheme.unigram(name)):
        result = detect(text, key=FIXED_KEY, scheme=scheme)
        assert (result.verdict, result.certified_edits) == ("too-little-text", 0)


@pytest.mark.parametrize("options", [{"alpha": 0}, {"alpha": math.nan}, {"layer": "Audit"}])
def test_bad_options_are_refused(options):
    with pytest.raises(WardError, match=next(iter(options))):
        detect("text", key=FIXED_KEY, **options)


def test_green_spans_cover_exactly_the_green_words():
    text, scheme = prose(4), Scheme()
    colours = Palette(FIXED_KEY.scan_key, scheme).green(WindowReader(scheme).read([text]).ids)
    spans = detect(text, key=FIXED_KEY).green_spans
    assert [word for start, end in spans for word in text[start:end].split()] == [
        word for word, green in zip(text.split(), colours, strict=True) if green
    ]


@pytest.mark.parametrize("h", [0, 1, 2])
def test_the_certificate_holds_against_a_key_holder(h):
    rng, scheme = random.Random(h), Scheme(h=h)
    reader, palette = WindowReader(scheme), Palette(FIXED_KEY.scan_key, scheme)

    def best(candidates, sign):
        texts = [" ".join(words) for words in candidates]
        windows = reader.read(texts)
        green = palette.green(windows.ids)
        counts = [np.bincount(windows.text, weights) for weights in (green, None)]
        return candidates[int(np.argmin(sign * log10_tail(*counts, 0.5)))]

    def fresh():
        return f"w{rng.randrange(10**9)}"

    words = []
    for _ in range(80):
        words = best([[*words, fresh()] for _ in range(30)], 1)
    certified = detect(" ".join(words), key=FIXED_KEY, scheme=scheme).certified_edits
    assert certified >= 4
    for edits in range(1, 2 * certified + 2):
        attacks = [
            [*words[:at], *new, *words[at + removed :]]
            for at in range(len(words))
            for new, removed in (([fresh()], 1), ([fresh()], 0), (["\n\n"], 0), ([], 1))
        ]
        words = best(attacks, -1)
        if detect(" ".join(words), key=FIXED_KEY, scheme=scheme).verdict != "found":
            assert edits > certified
            return
    pytest.fail("the attack is too weak to test the certificate")


@pytest.mark.parametrize(("h", "gamma"), [(3, 0.5), (7, 0.1), (12, 0.8), (24, 0.5), (60, 0.25)])
def test_any_scheme_finds_its_own_mark_only(h, gamma):
    scheme = Scheme(h=h, gamma=gamma)
    originals = [prose(seed) for seed in range(16)]
    text = "\n\n".join(drawn(each, delta=3, scheme=scheme).published for each in originals)
    assert detect(text, key=FIXED_KEY, scheme=scheme).verdict == "found"
    assert detect(text, key=Key("other", bytes(32)), scheme=scheme).verdict == "not-found"
    assert detect("\n\n".join(originals), key=FIXED_KEY, scheme=scheme).verdict == "not-found"


def test_a_changed_tokenizer_is_an_error_unless_the_ledger_has_the_old_one(key, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    old.mkdir(), new.mkdir()
    text = prose(5)
    marked_with = load_reader(Scheme.ward(word_tokenizer(old, text.split())))
    expected = detect(text, scheme=marked_with.scheme)
    name = word_tokenizer(new, sorted(text.split()))
    pinned = marked_with.scheme.model_copy(update={"tokenizer": name})
    with pytest.raises(WardError, match="not the one that the text was marked with"):
        detect(text, scheme=pinned)
    with open_ledger(key) as ledger:
        ledger.add_scheme(pinned, marked_with.tokenizer.to_str())
    for scheme in (pinned, Scheme.ward(name)):
        assert detect(text, scheme=scheme).green_spans == expected.green_spans
