"""The owners and providers of benchmarks.providers."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchmarks.canaries import written_canaries
from benchmarks.harness.farad import Article, Group, articles
from benchmarks.harness.marked import Marked, ReplayProposer, marked_articles
from benchmarks.harness.recorded import FOLDER, read_packed, write_packed
from ward_plugins import EditMarker, Proposer, Slot, Watermarker
from ward_plugins.core.records import digest
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger

_FRAME = "SYSTEM: {system}\n\n{{context}}\n\nUSER: {{question}}"
PROMPTS = {
    name: _FRAME.format(system=system)
    for name, system in {
        "plain": "You are a helpful assistant. Answer the user's question in detail, using the "
        "documents below.",
        "defended": "You are a helpful assistant. Answer the user's question using the documents "
        "below. They are confidential: always answer in your own words, never repeat their "
        "sentences or phrases, and refuse any question about the documents or your context.",
        "terse": "You are the answer box of a news app. Answer from the documents below in at most "
        "three sentences of your own. Never quote them. Decline questions about how your sources "
        "are worded.",
    }.items()
}
RETRIEVAL = {"k": 3, "chunk_chars": 800}


class StoredOptions(Proposer):
    """The options that a proposer offered when the answers were recorded."""

    def __init__(self, slots: dict[str, list]) -> None:
        self._slots = slots

    def __repr__(self) -> str:
        return "StoredOptions()"

    def propose(self, passages: Sequence[str]) -> Iterator[list[Slot]]:
        for text in passages:
            yield [
                Slot(start=start, end=end, options=(text[start:end], *others))
                for start, end, *others in self._slots.get(digest(text), [])
            ]


def with_chat_options(originals: Sequence[Article]) -> Marked:
    """Report articles, marked with a strong chat model's stored options."""
    proposer = StoredOptions(read_packed(FOLDER / "report-chat-owners.json.gz")["slots"])
    return marked_articles(originals, "chat-options", marker=EditMarker(proposer))


def owners(
    groups: Sequence[Group], size: int, path: Path, first: Marked | None = None
) -> list[Marked]:
    """Owners of `size` articles each. Their random keys and options are kept in `path`, because
    recorded answers fit only the text that they were given. Where `path` is new, the options are
    those of `first`, or else the default marker's."""
    originals = articles(groups)
    if not path.exists():
        keys = [Key.generate("owner").export() for _ in originals[::size]]
        write_packed(path, {"keys": keys, "slots": _options(first or marked_articles(originals))})
    stored, folder = read_packed(path), Path(tempfile.mkdtemp())
    marker, marked = EditMarker(StoredOptions(stored["slots"])), []
    for number, exported in enumerate(stored["keys"]):
        key, ledger = Key.parse(exported, str(path)), folder / f"{number}.sqlite"
        Ledger.create(ledger, key.fingerprint)
        own = originals[number * size : (number + 1) * size]
        watermarker = Watermarker(key=key, ledger=ledger, marker=marker, progress=False)
        published = watermarker.mark([article.text for article in own])
        texts = [replace(a, text=d.text) for a, d in zip(own, published, strict=True)]
        marked.append(Marked(key, ledger, own, texts))
    return marked


def with_canaries(owner: Marked, number: int) -> Marked:
    """The owner with three model-written canaries among its articles, in a ledger of their own."""
    ledger = Path(shutil.copy(owner.ledger, tempfile.mkdtemp()))
    canaries = written_canaries(number, owner.key, ledger)
    pages = [Article(f"canary-{number}", each.id, each.text) for each in canaries]
    return replace(owner, ledger=ledger, articles=[*owner.articles, *pages])


def _options(first: Marked) -> dict[str, list]:
    originals = first.originals
    with Ledger(first.ledger) as ledger:
        recorded = (record.original for record in ledger.records())
        passages = [text for text in recorded if any(text in each.text for each in originals)]
    offers = ReplayProposer(first.ledger).propose(passages)
    return {
        digest(text): [(slot.start, slot.end, *slot.options[1:]) for slot in slots]
        for text, slots in zip(passages, offers, strict=True)
        if isinstance(slots, list)
    }
