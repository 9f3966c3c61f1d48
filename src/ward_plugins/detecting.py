"""Looking for one's own mark in a text."""

from typing import Literal

from ward_plugins.core.colours import Palette
from ward_plugins.core.detection import DEFAULT_ALPHA, Detection, detect_text
from ward_plugins.core.scheme import Scheme
from ward_plugins.core.windows import WindowReader
from ward_plugins.errors import WardError
from ward_plugins.store.keys import Key, load_key
from ward_plugins.store.owner import ledger_path, open_ledger
from ward_plugins.store.tokenizers import load_reader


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

    The default scheme is the edit marker's. Word schemes are read under the public scan key and
    token schemes under the collection's secret audit key, unless `layer` says otherwise.
    """
    if layer not in (None, "scan", "audit"):
        raise WardError(f"layer must be 'scan' or 'audit', not {layer!r}.")
    owner = load_key(key)
    reader = _reader_as_marked(scheme or Scheme(), owner)
    audit = layer == "audit" or (layer is None and reader.scheme.unit == "tokens")
    secret = owner.audit_key(collection) if audit else owner.scan_key
    return detect_text(text, reader, Palette(secret, reader.scheme), alpha)


def _reader_as_marked(scheme: Scheme, key: Key) -> WindowReader:
    """Prefer the ledger's tokenizer: one that has changed since would quietly find nothing."""
    if scheme.tokenizer is None or not ledger_path(key).is_file():
        return load_reader(scheme)
    with open_ledger(key) as ledger:
        for known in reversed(ledger.schemes()):
            if known.model_copy(update={"tokenizer_fingerprint": None}) == scheme:
                return load_reader(known, ledger)
        return load_reader(scheme, ledger)
