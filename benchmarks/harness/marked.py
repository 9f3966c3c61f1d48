"""Articles marked with the product's defaults, under keys that nobody chose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

import ward_plugins
from benchmarks.harness.cache import cache_folder
from benchmarks.harness.farad import Article
from ward_plugins.core.records import EditRecord, Slot
from ward_plugins.files import new_private_file
from ward_plugins.mark.base import Marker, Proposer, Skipped
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger


@dataclass(frozen=True)
class Marked:
    key: Key
    ledger: Path
    """It also holds whatever else was marked under the same name."""
    originals: list[Article]
    articles: list[Article]


def marked_articles(
    originals: Sequence[Article], name: str = "owner", *, marker: Marker | None = None
) -> Marked:
    """Mark under the random key `name`, which is made once. Its ledger is the cache."""
    key, ledger = cached_owner(name)
    options = {"marker": marker} if marker else {}
    watermarker = ward_plugins.Watermarker(key=key, ledger=ledger, **options)
    documents = watermarker.mark([article.text for article in originals])
    articles = [replace(a, text=d.text) for a, d in zip(originals, documents, strict=True)]
    return Marked(key, ledger, list(originals), articles)


def redrawn(first: Marked, name: str, **settings: Any) -> Marked:
    """The same options drawn afresh under the random key `name`, without running the model.

    The new ledger holds only these articles. `settings` go to EditMarker: delta, scheme.
    """
    marker = ward_plugins.EditMarker(proposer=ReplayProposer(first.ledger), **settings)
    return marked_articles(first.originals, name, marker=marker)


class ReplayProposer(Proposer):
    """Offers the slots that a ledger recorded, and nothing of what was drawn from them."""

    def __init__(self, ledger: Path) -> None:
        self.ledger = ledger

    def __repr__(self) -> str:
        return f"ReplayProposer({self.ledger.stem!r})"

    def propose(self, passages: Sequence[str]) -> Iterator[list[Slot] | Skipped]:
        with Ledger(self.ledger) as ledger:
            for passage in passages:
                records = (trace.record for trace in ledger.trace(passage, near=False))
                edits = [r for r in records if isinstance(r, EditRecord) and r.original == passage]
                if edits:
                    yield [
                        Slot(start=d.start, end=d.end, options=d.options) for d in edits[0].draws
                    ]
                else:
                    yield Skipped("the first ledger has no record of it")


def cached_owner(name: str) -> tuple[Key, Path]:
    fresh = Key.generate(name)
    folder = cache_folder() / "owners"
    folder.mkdir(exist_ok=True)
    key_file, ledger = folder / f"{name}.key", folder / f"{name}.ledger"
    with FileLock(folder / "lock"):
        if not key_file.exists():
            with new_private_file(key_file) as draft:
                draft.write_text(fresh.export())
        key = Key.parse(key_file.read_text(), str(key_file))
        if not ledger.exists():
            Ledger.create(ledger, key.fingerprint)
    return key, ledger
