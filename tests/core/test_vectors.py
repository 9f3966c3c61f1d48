"""If a fixed value here changes, text that is already published can no longer be found."""

import hashlib
import hmac
import json
import random

import numpy as np
import pytest

from support import reference
from support.marks import FIXED_KEY, drawn, word_tokenizer
from support.paths import V1
from ward_plugins import Scheme, detect
from ward_plugins.core.colours import Palette
from ward_plugins.core.names import NAME_COUNT, name_at, names_in
from ward_plugins.core.records import CanaryRecord, ParaphraseRecord
from ward_plugins.core.sampling import uniform
from ward_plugins.core.windows import WindowReader, token_contexts
from ward_plugins.core.words import split_words
from ward_plugins.owner.tokenizers import load_reader

SAMPLES = V1 / "keys"
SCHEME = Scheme(h=24, gamma=0.5, version=1)
TEXT = "A large crowd began to gather quickly, as it often does.\n\nThe café’s 水印 shows about 12."


def vectors(folder):
    tokens = load_reader(Scheme.ward(word_tokenizer(folder, TEXT.split())))
    windows = WindowReader(SCHEME).read([TEXT]).ids
    token_windows = tokens.read([TEXT]).ids
    record = drawn(TEXT.split("\n")[0], scheme=SCHEME)
    paraphrase = ParaphraseRecord(
        original="é", published="b", scheme=tokens.scheme, delta=1, collection="c", scannable=True
    )
    return {
        "key": FIXED_KEY.export(),
        "scan key": FIXED_KEY.scan_key.hex(),
        "draw key": FIXED_KEY.draw_key.hex(),
        "signing key": FIXED_KEY.signing_key.hex(),
        "audit key": FIXED_KEY.audit_key("default").hex(),
        "labels": [SCHEME.label, tokens.scheme.label],
        "words": split_words([TEXT]).ids.tolist(),
        "windows": windows.tolist(),
        "colours": Palette(FIXED_KEY.scan_key, SCHEME).green(windows).tolist(),
        "token windows": token_windows.tolist(),
        "token colours": Palette(FIXED_KEY.scan_key, tokens.scheme).green(token_windows).tolist(),
        "record ids": [
            record.id,
            paraphrase.id,
            CanaryRecord(original="[[0]]", questions=("Who?",), names=(1,)).id,
        ],
        "uniforms": [uniform(FIXED_KEY.draw_key, record.id, index) for index in range(3)],
        "published": record.published,
        "names": [NAME_COUNT, *(name_at(index) for index in range(0, NAME_COUNT, 12_347))],
    }


def test_fixed_vectors(tmp_path):
    assert vectors(tmp_path) == json.loads((SAMPLES / "vectors.json").read_bytes())


def test_text_marked_by_version_1_stays_detectable():
    result = detect((SAMPLES / "marked.txt").read_text(), key=FIXED_KEY, scheme=SCHEME)
    assert (result.verdict, result.green, result.windows) == ("found", 214, 297)


def test_derived_keys_follow_the_documented_formula():
    def derive(purpose):
        return hmac.digest(bytes(range(32)), b"ward/v1/" + purpose, "sha256")

    assert FIXED_KEY.scan_key == derive(b"scan")
    assert FIXED_KEY.draw_key == derive(b"draw")
    assert FIXED_KEY.signing_key == derive(b"sign")
    assert FIXED_KEY.audit_key("news") == derive(b"audit/news")
    assert FIXED_KEY.fingerprint == hashlib.sha256(derive(b"scan")).hexdigest()[:16]


def test_the_reference_cipher_gives_the_fips_197_example():
    block = bytes.fromhex("00112233445566778899aabbccddeeff")
    assert reference.aes(bytes(range(16)), block).hex() == "69c4e0d86a7b0430d8cdb78070b4c55a"


@pytest.mark.parametrize("h", [0, 1, 2, 5, 24, 101])
@pytest.mark.parametrize("gamma", [0.001, 0.3, 0.5, 0.999])
def test_word_windows_and_colours_match_the_reference(h, gamma):
    rng, scheme = random.Random(h), Scheme(h=h, gamma=gamma)
    paragraphs = [[f"w{rng.randrange(50)}" for _ in range(size)] for size in (1, 30, 3)]
    windows = WindowReader(scheme).read(["\n\n".join(map(" ".join, paragraphs))]).ids
    assert windows.tolist() == reference.word_windows(paragraphs, h)
    limit = {0.001: 1, 0.3: 77, 0.5: 128, 0.999: 255}[gamma]
    assert scheme.gamma == limit / 256
    assert Palette(b"k", scheme).green(windows).tolist() == [
        reference.is_green(b"k", f"words/v1/h{h}/g{limit}", w, limit) for w in windows.tolist()
    ]


@pytest.mark.parametrize("h", [0, 1, 2, 4])
def test_token_windows_and_vocabularies_match_the_reference(h, tmp_path):
    name = word_tokenizer(tmp_path, map(str, range(1, 41)))
    reader = load_reader(Scheme(unit="tokens", h=h, gamma=0.25, tokenizer=name))
    texts = [random.Random(size).choices(range(1, 41), k=size) for size in (9, 0, h, 1, 12)]
    assert reader.read([" ".join(map(str, text)) for text in texts]).ids.tolist() == [
        window for text in texts for window in reference.token_windows(text, h)
    ]
    context = texts[0][:h]
    contexts = token_contexts(np.array(context, np.uint64), h)
    assert Palette(b"k", reader.scheme).green_vocabulary(contexts, 41)[0].tolist() == [
        reference.is_green(
            b"k", reader.scheme.label, *reference.token_windows([*context, t], h), 64
        )
        for t in range(41)
    ]


def test_every_name_is_distinct_and_reads_back():
    assert len({name_at(index) for index in range(NAME_COUNT)}) == NAME_COUNT
    for index in random.Random(0).sample(range(NAME_COUNT), 2000):
        assert names_in(f"(see {name_at(index).upper()}’s note)") == {index}
