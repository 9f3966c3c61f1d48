"""Noticing text that carries a key's mark although its ledger does not know it."""

from collections.abc import Mapping

from ward_plugins.core.colours import Palette
from ward_plugins.core.detection import count_green
from ward_plugins.core.green import log10_tail
from ward_plugins.core.records import Layer
from ward_plugins.core.scheme import Scheme
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.tokenizers import load_reader

# Low enough that a collection of a million new documents is unlikely to be refused by chance.
_LOG10_ALPHA = -8


def refuse_unrecorded_marks(
    unknown: Mapping[str, list[str]], key: Key, ledger: Ledger, layer: Layer | None = None
) -> None:
    """Raise if the passages that the ledger lacks, given by document, are already marked.

    Every scheme and collection of the ledger is tried, and so is `layer`, the one about to be
    used: a ledger that was started afresh knows of none.
    """
    groups = {f"{name!r} carries": passages for name, passages in unknown.items() if passages}
    if len(groups) > 1:
        everything = [passage for passages in groups.values() for passage in passages]
        groups[f"Some of {len(groups)} documents from {next(iter(unknown))!r} on carry"] = (
            everything
        )
    if not groups:
        return
    layer = layer or Layer(Scheme())
    readers = [load_reader(each, ledger) for each in [Scheme(), layer.scheme, *ledger.schemes()]]
    collections = {"default", layer.collection or "default", *ledger.collections()}
    for reader in {each.scheme.label: each for each in readers}.values():
        scheme = reader.scheme
        secrets = [key.scan_key, *map(key.audit_key, collections if scheme.tokenizer else [])]
        for palette in (Palette(secret, reader.scheme) for secret in secrets):
            for subject, passages in groups.items():
                if log10_tail(*count_green(passages, reader, palette), scheme.gamma) < _LOG10_ALPHA:
                    raise WardError(
                        f"{subject} the mark of key {key.name!r}, but {ledger.path} has no record "
                        "of it, and marked text must never be taken for an original. Use the "
                        "ledger that marked it, or add that one with 'ward-key merge'."
                    )
