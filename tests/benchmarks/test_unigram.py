import math
import random
from itertools import islice

import numpy as np
import pytest
import torch
from benchmarks.harness.runtimes import load_tokenizer
from benchmarks.unigram_texts import samples

from benchmarks import unigram_edits, unigram_renyi
from support.tiny_lm import SIZE, WORDS, save_tokenizer, tiny_model
from ward_plugins import Scheme
from ward_plugins.core.colours import Palette
from ward_plugins.core.windows import token_contexts

TEXT = [f"word{number}" for number in range(100)]


@pytest.mark.parametrize("name", unigram_edits.BLIND_EDITS)
@pytest.mark.parametrize("share", [0, 0.3])
def test_a_blind_edit_touches_its_share_of_the_words(name, share):
    edited = unigram_edits.BLIND_EDITS[name](TEXT, share, random.Random(0), ["other"])
    if name == "deletion":
        assert edited == [word for word in TEXT if word in edited]
        assert len(TEXT) - len(edited) == 100 * share
    else:
        assert sum(old != new for old, new in zip(TEXT, edited, strict=True)) == 100 * share
        assert (sorted(edited) == sorted(TEXT)) == (name == "swapping" or not share)


@pytest.mark.parametrize("h", [0, 1, 2])
def test_the_editor_with_the_key_is_as_strong_as_the_certificate_allows(h):
    scheme = Scheme(unit="tokens", h=h, gamma=0.25, tokenizer="x", tokenizer_fingerprint="0" * 32)
    palette, rng, size = Palette(b"secret", scheme), random.Random(0), 2000
    tokens = list(range(h))
    while len(tokens) < 90:
        context = token_contexts(np.array([tokens[len(tokens) - h :]], np.uint64), h)[:, 0]
        greens = np.flatnonzero(palette.green_vocabulary(context, size)).tolist()
        tokens.append(rng.choice([token for token in greens if token not in tokens]))
    detector = unigram_edits.TokenDetector(scheme, size)
    count = detector(tokens, palette).certified_edits
    rows = islice(unigram_edits.worst_edits(tokens, palette, size, rng), count + 1)
    assert count > 10
    assert [detector(row, palette).verdict for row in rows] == ["found"] * count + ["not-found"]


def test_renyi_against_values_worked_by_hand():
    p, q = torch.tensor([[0.5, 0.5], [0.25, 0.75]], dtype=torch.float64).log()
    expected = {1: math.log(4 / 3) / 2, 2: math.log(4 / 3), math.inf: math.log(2)}
    assert {order: unigram_renyi.renyi(p, q, order) for order in expected} == pytest.approx(
        expected
    )


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.setenv("WARD_BENCHMARK_CACHE", str(tmp_path / "cache"))
    save_tokenizer(tmp_path)
    tiny_model().save_pretrained(tmp_path)
    return str(tmp_path)


def test_the_renyi_check_notices_too_much_bias(model, monkeypatch):
    def above():
        rows = unigram_renyi.check_bound(model, [" ".join(WORDS[:8])])["rows"]
        return sum(row["above_bound"] for row in rows)

    assert above() == 0
    real = unigram_renyi.WardLogitsProcessor
    doubled = lambda scheme, key, delta=1: real(scheme, key=key, delta=2 * delta)  # noqa: E731
    monkeypatch.setattr(unigram_renyi, "WardLogitsProcessor", doubled)
    assert above() > 0


def test_each_sample_has_its_own_key_and_the_unbiased_models_perplexity(model):
    openings = [" ".join(WORDS[start : start + 20]) for start in (0, 20)]
    one, other = samples(model, openings, 1, 6.0, 60)
    assert one.detect(one.text).verdict == other.detect(other.text).verdict == "found"
    assert one.detect(other.text).z < 5 < one.detect(one.text).z
    ids = load_tokenizer(model).encode(f"{openings[0]} {one.text}", return_tensors="pt")
    labels = ids.masked_fill(torch.arange(80) < 20, -100)
    # The two control tokens are banned, which leaves the others a little more.
    expected = tiny_model()(ids, labels=labels).loss.item() + math.log(1 - 2 / SIZE)
    assert one.log_perplexity == pytest.approx(expected, abs=0.001)
    assert samples(model, openings, 1, 6.0, 60) == [one, other]
