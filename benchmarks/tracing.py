"""How often the ledger recognises edited published text, and how often it claims other text.

    python -m benchmarks.tracing FARAD_FOLDER [--first 700] [--groups 60]

Slots are placed at random, one per 7 words, which is denser than the lexicon's and so leaves less
fixed wording to match on. Single sentences stand in for short passages such as list items.
"""

import argparse
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness.results import write_result
from ward_plugins.core.records import Draw, EditRecord
from ward_plugins.core.scheme import Scheme
from ward_plugins.mark.revisions import revision_of
from ward_plugins.owner.ledger.database import Ledger

OWNER = "gpt4o"
ADDED = "Readers wrote in about this, and we have updated the page to answer their questions."


def marked(text: str, rng: random.Random) -> EditRecord:
    draws = [
        Draw(
            start=word.start(),
            end=word.end(),
            options=(word[0], word[0][::-1] + "x", "in " + word[0] + "y"),
            probabilities=(0.4, 0.4, 0.2),
            drawn=rng.choices(range(3), (0.4, 0.4, 0.2))[0],
        )
        for word in re.finditer(r"\w+", text)
        if rng.random() < 1 / 7
    ]
    return EditRecord(original=text, scheme=Scheme(), delta=0, draws=tuple(draws))


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[a-z]{2}[.!?])\s+", text)


def retyped(text: str, count: int, rng: random.Random) -> str:
    words = text.split()
    for index in rng.sample(range(len(words)), max(count, 1)):
        words[index] = "q" + words[index]
    return " ".join(words)


def changes(text: str, following: str, rng: random.Random) -> dict[str, str]:
    parts, size = sentences(text), len(text.split())
    changed = {
        "typo": retyped(text, 1, rng),
        "added sentence": f"{text} {ADDED}",
        "typo and added sentence": f"{retyped(text, 1, rng)} {ADDED}",
        "merged with the next": f"{text} {following}",
        "a tenth of the words": retyped(text, size // 10, rng),
        "a fifth of the words": retyped(text, size // 5, rng),
    }
    if len(parts) > 1:
        changed["split off"] = rng.choice(parts)
        changed["reordered"] = " ".join(reversed(parts))
        changed["one sentence kept in new text"] = f"{ADDED} {rng.choice(parts)} {ADDED[::-1]}"
    return changed


def passages(article: str, unit: str) -> list[str]:
    found = [line.strip() for line in article.splitlines()]
    if unit == "sentences":
        found = [sentence for line in found for sentence in sentences(line)]
    return [passage for passage in found if len(passage.split()) >= 4]


def is_new(before: str, sentence: str, after: str, ledger: Ledger) -> bool:
    """Whether marking would give `sentence` new draws in this paragraph."""
    text = f"{before} {sentence} {after}"
    middle = len(before) + 1 + len(sentence) // 2
    runs = revision_of(text, ledger.relatives(text)).new_runs
    return any(start <= middle < end for start, end in runs)


def by_sentence(
    groups: list[dict[str, str]], records: list[EditRecord], ledger: Ledger, rng: random.Random
) -> dict[str, list[bool]]:
    def whole(texts: Iterable[str]) -> list[str]:
        return [each for text in texts for each in passages(text, "sentences") if each[-1] == "."]

    half = len(groups) // 2
    strangers = whole(group[OWNER] for group in groups[half:])
    results = defaultdict(list)
    for record in records:
        # Only a sentence with an edit in it could pass marked wording on.
        edited = [each for each in whole([record.published]) if each not in record.original]
        if edited:
            own, (one, two) = rng.choice(edited), rng.sample(strangers, 2)
            before, _, after = record.published.partition(own)
            fifth = retyped(own, len(own.split()) // 5, rng)
            for name, known in {
                "reused sentence gets no draws": not is_new(one, own, two, ledger),
                "the same, with a typo": not is_new(one, retyped(own, 1, rng), two, ledger),
                "the same, a fifth changed": not is_new(one, fifth, two, ledger),
                "a fifth changed in place": not is_new(before, fifth, after, ledger),
                "added sentence gets draws": is_new(record.published, one, "", ledger),
            }.items():
                results[name].append(known)
    for group in groups[:half]:
        rival = next(text for author, text in group.items() if author != OWNER)
        for text in passages(group[OWNER], "paragraphs"):
            published = ledger.trace(text)[0].record.published
            if published.endswith("."):
                added = is_new(published, rng.choice(whole([rival])), "", ledger)
                results["the same, on the same facts"].append(added)
    return results


def measure(groups: list[dict[str, str]], unit: str, ledger: Ledger) -> dict[str, list[int]]:
    rng, traced = random.Random(0), defaultdict(list)
    half = len(groups) // 2
    with ledger.writing():
        own = [text for group in groups[:half] for text in passages(group[OWNER], unit)]
        records = [ledger.add(marked(text, rng)) for text in own]
    for record, following in pairwise(records):
        if record.published != record.original:
            for name, text in changes(record.published, following.published, rng).items():
                traced[name].append(bool(ledger.trace(text)))
    if unit == "paragraphs":
        traced |= by_sentence(groups, records, ledger, rng)
    for number, group in enumerate(groups):
        for author, article in group.items():
            if (author == OWNER) == (number >= half):
                name = "unrelated (false match)" if number >= half else "rival (false match)"
                traced[name] += [bool(ledger.trace(text)) for text in passages(article, unit)]
    return {name: [sum(results), len(results)] for name, results in traced.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("farad", type=Path)
    parser.add_argument("--first", type=int, default=700)
    parser.add_argument("--groups", type=int, default=60)
    arguments = parser.parse_args()
    groups = []
    for number in range(arguments.first, arguments.first + arguments.groups):
        articles = json.loads((arguments.farad / f"{number:04}.json").read_bytes())["articles"]
        groups.append({author: entry["article"] for author, entry in articles.items()})
    result = {"first": arguments.first, "groups": arguments.groups}
    with TemporaryDirectory() as folder:
        for unit in ("paragraphs", "sentences"):
            Ledger.create(Path(folder) / unit, "")
            with Ledger(Path(folder) / unit) as ledger:
                result[unit] = measure(groups, unit, ledger)
            for name, (traced, total) in result[unit].items():
                print(f"{unit:11}{name:31}{traced:6} of {total:5}  {traced / total:7.2%}")
    write_result("tracing", result)


if __name__ == "__main__":
    main()
