"""Samples of an owner's writing that give away no draw.

A question that a model wrote after reading marked text could repeat its draws, and then an audit's
plan would depend on the mark.
"""

from collections.abc import Iterable
from itertools import chain, islice, zip_longest

from ward_plugins.core.names import names_in
from ward_plugins.core.records import CanaryRecord
from ward_plugins.documents import find_passages, guess_format
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.unrecorded import refuse_unrecorded_marks

_MOST_TEXTS, _MOST_SAMPLES = 8, 6
# In characters.
_SHORTEST, _LONGEST = 60, 600


def unmarked_samples(style: Iterable[str], key: Key, ledger: Ledger) -> list[str]:
    """A few paragraphs from across the texts, as they were before marking."""
    texts = [style] if isinstance(style, str) else list(islice(style, _MOST_TEXTS))
    if not all(isinstance(text, str) for text in texts):
        raise WardError("style takes strings. Pass each document's text.")
    documents = [
        _originals(text, f"Style sample {number}", key, ledger)
        for number, text in enumerate(texts, 1)
    ]
    # Any name of the set rules a sample out. Looking for drawn ones would depend on the draws.
    samples = [
        text[:_LONGEST]
        for text in chain.from_iterable(zip_longest(*documents, fillvalue=""))
        if len(text) >= _SHORTEST and not names_in(text)
    ]
    return samples[:_MOST_SAMPLES]


def _originals(text: str, name: str, key: Key, ledger: Ledger) -> list[str]:
    passages = [text.strip()]
    if not ledger.trace(passages[0], near=False):
        passages = [passage.text for passage in find_passages(text, guess_format(text, None))]
    originals, unknown = [], []
    for passage in passages:
        if not (traces := ledger.trace(passage)):
            originals.append(passage)
            unknown.append(passage)
        elif not isinstance(traces[0].record, CanaryRecord):
            originals.append(traces[0].record.original)
    if unknown:
        refuse_unrecorded_marks({name: unknown}, key, ledger)
    return originals
