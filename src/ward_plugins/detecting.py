"""Looking for one's own mark in a text."""

from typing import Literal

from ward_plugins.core.colours import Palette
from ward_plugins.core.detection import DEFAULT_ALPHA, Detection, detect_text
from ward_plugins.core.scheme import Scheme
from ward_plugins.store.keys import Key, load_key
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
    owner = load_key(key)
    reader = load_reader(scheme or Scheme())
    audit = layer == "audit" or (layer is None and reader.scheme.unit == "tokens")
    secret = owner.audit_key(collection) if audit else owner.scan_key
    return detect_text(text, reader, Palette(secret, reader.scheme), alpha)
