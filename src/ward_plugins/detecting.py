"""Looking for one's own mark in a text."""

import math
from typing import Literal

from ward_plugins.core.colours import Palette
from ward_plugins.core.detection import DEFAULT_ALPHA, Detection, detect_text
from ward_plugins.core.scheme import Scheme
from ward_plugins.core.windows import WindowReader
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key, load_key
from ward_plugins.owner.opening import ledger_path, open_ledger
from ward_plugins.owner.tokenizers import load_reader


def detect(
    text: str,
    *,
    key: str | Key | None = None,
    scheme: Scheme | None = None,
    layer: Literal["scan", "audit"] | None = None,
    collection: str = "default",
    alpha: float = DEFAULT_ALPHA,
) -> Detection:
    """Run the green test on `text`.

    Args:
        text: The text to test.
        key: A key or its name. Optional if WARD_KEY is set or there is only one.
        scheme: By default, each word scheme in the key's ledger, corrected for their number.
        layer: Which key gives the colours. By default word schemes are read under the public scan
            key, and token schemes under the collection's secret audit key.
        collection: The collection whose audit key to use.
        alpha: The greatest chance that unmarked text is "found".
    """
    if layer not in (None, "scan", "audit"):
        raise WardError(f"layer must be 'scan' or 'audit', not {layer!r}.")
    owner = load_key(key)
    schemes = [scheme] if scheme else _word_schemes(owner)

    def test(reader: WindowReader) -> Detection:
        audit = layer == "audit" or (layer is None and reader.scheme.unit == "tokens")
        secret = owner.audit_key(collection) if audit else owner.scan_key
        return detect_text(text, reader, Palette(secret, reader.scheme), alpha / len(schemes))

    best = min((test(_reader_as_marked(each, owner)) for each in schemes), key=lambda d: d.log10_p)
    return best.model_copy(update={"log10_p": min(best.log10_p + math.log10(len(schemes)), 0.0)})


def _word_schemes(key: Key) -> list[Scheme]:
    if not ledger_path(key).is_file():
        return [Scheme()]
    with open_ledger(key) as ledger:
        return [each for each in ledger.schemes() if each.unit == "words"] or [Scheme()]


def _reader_as_marked(scheme: Scheme, key: Key) -> WindowReader:
    """Prefer the ledger's tokenizer: one that has changed since would quietly find nothing."""
    if scheme.tokenizer is None or not ledger_path(key).is_file():
        return load_reader(scheme)
    with open_ledger(key) as ledger:
        for known in reversed(ledger.schemes()):
            if known.model_copy(update={"tokenizer_fingerprint": None}) == scheme:
                return load_reader(known, ledger)
        return load_reader(scheme, ledger)
