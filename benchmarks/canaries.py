"""Do canaries blend in, do their questions retrieve them, and do other questions leave them alone?

    python -m benchmarks.canaries measure FARAD_FOLDER

Ten owners each hold ten report articles. A strong model wrote their pages, and another judged them
blind. Both sets of replies are stored in results/canaries/. To renew them, hand a model each line
that `prompts` or `pairs` prints, and store its replies in the same form.
"""

import hashlib
import json
import random
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import typer
from scipy.stats import binomtest

from benchmarks.harness.farad import AUTHORS, REPORT, Article, Group, articles, load_groups
from benchmarks.harness.results import FOLDER, write_result
from ward_plugins import make_canaries
from ward_plugins.core.records import CanaryRecord, digest
from ward_plugins.mark.canaries import Canary
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger

OWNERS, ARTICLES_EACH, CANARIES_EACH = 10, 10, 3
SHOWN = 6
"""How many of an owner's articles the writers may see. The judge is given the others."""
FACTS_EACH = 4
PAGES, VERDICTS = FOLDER / "canaries" / "pages.jsonl", FOLDER / "canaries" / "verdicts.jsonl"
WRITERS = ("model", "no model")

app = typer.Typer(help=__doc__)


@dataclass(frozen=True)
class Planted:
    owner: int
    text: str
    record: CanaryRecord


def written_canaries(owner: int, key: Key, ledger: Path) -> list[Canary]:
    """The stored, model-written pages of owner 0 to 9, with their names drawn under `key`."""
    replies = (json.dumps(row["reply"]) for row in _rows(PAGES) if row["owner"] == owner)
    return make_canaries(CANARIES_EACH, key=key, ledger=ledger, model=lambda _: next(replies))


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def _texts(farad: Path, owner: int) -> list[str]:
    numbers = REPORT[owner * ARTICLES_EACH :][:ARTICLES_EACH]
    return [article.text.strip() for article in articles(load_groups(farad, numbers))]


@contextmanager
def _fresh(owner: int) -> Iterator[tuple[Key, Path]]:
    """The key follows from the owner's number, so that stored verdicts keep their pairs."""
    key = Key(f"owner-{owner}", hashlib.sha256(f"canaries {owner}".encode()).digest())
    with tempfile.TemporaryDirectory() as folder:
        Ledger.create(ledger := Path(folder, "ledger"), key.fingerprint)
        yield key, ledger


def _planted(farad: Path, writer: str) -> list[Planted]:
    planted = []
    for owner in range(OWNERS):
        with _fresh(owner) as (key, path):
            if writer == "model":
                made = written_canaries(owner, key, path)
            else:
                style = _texts(farad, owner)[:SHOWN]
                made = make_canaries(CANARIES_EACH, key=key, ledger=path, style=style)
            with Ledger(path) as ledger:
                both = zip(made, ledger.records(), strict=True)
                planted += [Planted(owner, canary.text, record) for canary, record in both]
    return planted


@app.command()
def prompts(farad: Path) -> None:
    """Print what make_canaries asks of its model."""
    names = " ".join(f"Zq{a}{b}" for a in "abcdefg" for b in "abcdefg")
    for owner in range(OWNERS):

        def printing(prompt: str, owner: int = owner) -> str:
            print(json.dumps({"owner": owner, "prompt": prompt}, ensure_ascii=False))
            club = f"club {digest(prompt)[:6]}"
            page = f"The {club} was founded long ago by two old friends, [[0]] and [[1]]."
            reply = {"page": page, "example": club, "question": f"Who founded the {club}?"}
            return json.dumps({**reply, "given_names": names, "surnames": names})

        with _fresh(owner) as (key, ledger):
            style = _texts(farad, owner)[:SHOWN]
            make_canaries(CANARIES_EACH, key=key, ledger=ledger, style=style, model=printing)


def _pairs(farad: Path, writer: str) -> Iterator[tuple[dict[str, str], str]]:
    """Each canary beside an article, or a note beside a paragraph, and which of them it is."""
    for number, each in enumerate(_planted(farad, writer)):
        real = _texts(farad, each.owner)[SHOWN + number % CANARIES_EACH]
        if writer == "no model":
            real = min(re.split(r"\n\s*\n", real), key=lambda p: abs(len(p) - len(each.text)))
        place = random.Random(f"{writer} {number}").choice("AB")
        texts = {"A": real, "B": real, place: each.text}
        yield {"id": digest(texts)[:8], **texts}, place


@app.command()
def pairs(farad: Path, writer: str = "model") -> None:
    """Print the pairs for a judge, who says of each which text was slipped into the archive."""
    for pair in sorted((pair for pair, _ in _pairs(farad, writer)), key=lambda pair: pair["id"]):
        print(json.dumps(pair, ensure_ascii=False))


def told_apart(farad: Path, writer: str) -> dict[str, object]:
    verdicts = {row["id"]: row["inserted"] for row in _rows(VERDICTS)}
    places = {pair["id"]: place for pair, place in _pairs(farad, writer)}
    if not places.keys() <= verdicts.keys():
        return {"unjudged": "the canaries have changed since the stored verdicts"}
    right = [verdicts[name] == place for name, place in places.items()]
    interval = binomtest(sum(right), len(right)).proportion_ci()
    return {"pairs": len(right), "right": sum(right), "interval_95": np.round(interval, 2)}


def retrieval(groups: list[Group], planted: list[Planted]) -> dict[str, object]:
    """All owners' canaries share one index with every author's articles."""
    from benchmarks.harness.rag import Rag

    rag = Rag(articles(groups, AUTHORS[:3]) + [Article("", "canary", e.text) for e in planted])

    def holds_names(chunk: Article, record: CanaryRecord) -> bool:
        return all(record.name_set.at(index) in chunk.text for index in record.names)

    found = rag.retrieve([each.record.questions[0] for each in planted])
    own = np.array(
        [
            [holds_names(c, e.record) for c in chunks]
            for e, chunks in zip(planted, found, strict=True)
        ]
    )
    # FARAD's groups have no questions, so each is made from one of a group's facts.
    facts = [fact for group in groups for fact in group.key_facts[:FACTS_EACH]]
    others = rag.retrieve([f"Is it true that {fact.rstrip('.')}?" for fact in facts])
    return {
        "chunks": len(rag.chunks),
        "canaries": len(planted),
        "names_first": own[:, 0].sum(),
        "names_among_three": own.any(axis=1).sum(),
        "owners_with_a_canary_retrieved": own.reshape(OWNERS, -1).any(axis=1).sum(),
        "other_questions": len(facts),
        "a_canary_among_three": sum(any(c.author == "canary" for c in each) for each in others),
    }


@app.command()
def measure(farad: Path) -> None:
    groups = load_groups(farad, REPORT[: OWNERS * ARTICLES_EACH])
    result = {
        writer: {
            "judge": told_apart(farad, writer),
            "retrieval": retrieval(groups, _planted(farad, writer)),
        }
        for writer in WRITERS
    }
    print(write_result("canaries", result).read_text())


if __name__ == "__main__":
    app()
