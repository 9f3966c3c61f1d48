"""How many edits to real text are publishable, and how dense its slots are.

    python -m benchmarks.faithfulness sample TEXT_FOLDER FOLDER [--development] [--chat] [--part N]
    python -m benchmarks.faithfulness score FOLDER

`sample` marks five kinds of text with the defaults, and writes tasks for a judge who is told
nothing else. It resumes where it was stopped. `score` reads the labels from beside the tasks.
With --chat a strong model proposes: its prompts go to FOLDER/sheets until all have an answer.
"""

import argparse
import csv
import json
import random
import re
from collections import Counter
from pathlib import Path
from typing import Any

from scipy.stats import binomtest

from benchmarks.harness.marked import cached_owner
from benchmarks.harness.recorded import RecordedModel
from benchmarks.harness.results import FOLDER, write_result
from benchmarks.real_text import KINDS, documents
from ward_plugins import Watermarker
from ward_plugins.core.records import Edit, EditRecord, edited
from ward_plugins.documents import Document
from ward_plugins.mark.results import MarkedDocument
from ward_plugins.mark.style import edit_classes

WORDS = {"news": 22_000, "software": 15_000, "science": 15_000, "law": 16_000, "informal": 14_000}
CHAT_WORDS = dict.fromkeys(KINDS, 4_000)
EDITS_OF_EACH_KIND, EDITS_IN_A_TASK = 200, 500
CONTEXT = 220
TASK = """\
Each numbered line below is a sentence in which one place was reworded, shown as ⟦old → new⟧. Read
the sentence with the new wording, as a careful copy editor would, and decide:

- ok: it is grammatical, reads naturally and means the same, so it could be published as it is.
- awkward: it means the same, but it is ungrammatical, unidiomatic or in the wrong register.
- meaning: it changes what the sentence says, or replaces a term of art with something else.

Judge only the rewording, not faults that the sentence had before. Read every line yourself.
Write {labels} with one line for each item that is not ok, such as `17 awkward` or `48 meaning`,
and a last line `done`. Write nothing for items that are ok.

"""


def sample(texts: Path, folder: Path, *, held_out: bool, chat: bool, part: int) -> None:
    name = "faithfulness_chat" if chat else "faithfulness"
    key, ledger = cached_owner(name if held_out else f"{name}-development")
    model = RecordedModel(folder / "replies.json.gz")
    model.read_sheets(folder / "sheets")
    watermarker = Watermarker(key=key, ledger=ledger, **{"marker": model.marker()} if chat else {})
    edits: list[dict[str, Any]] = []
    sizes = {}
    for kind in KINDS:
        size = (CHAT_WORDS if chat else WORDS)[kind]
        marked = watermarker.mark(_part(texts, kind, held_out, size, part))
        if model.wanted:
            continue
        rows = [row | {"kind": kind} for each in marked for row in edits_in_context(each)]
        edits += random.sample(rows, min(len(rows), EDITS_OF_EACH_KIND))
        words, slots = sum(each.words for each in marked), sum(each.slots for each in marked)
        sizes[kind] = {"documents": len(marked), "words": words, "words_per_slot": words / slots}
        print(kind, sizes[kind], flush=True)
    if model.wanted:
        model.write_sheets(folder / "sheets")
        raise SystemExit(f"Have the sheets in {folder / 'sheets'} answered, and run this again.")
    random.shuffle(edits)
    (folder / "sample.json").write_text(json.dumps({"name": name, "sizes": sizes, "edits": edits}))
    lines = [f"{number}. {_as_shown(edit)}\n" for number, edit in enumerate(edits, 1)]
    for first in range(0, len(lines), EDITS_IN_A_TASK):
        task = TASK.format(labels=(folder / f"labels-{first + 1}.txt").resolve())
        items = "".join(lines[first : first + EDITS_IN_A_TASK])
        (folder / f"task-{first + 1}.md").write_text(task + items, encoding="utf-8")


def _part(texts: Path, kind: str, held_out: bool, words: int, part: int) -> list[Document]:
    """The `part`-th stretch of `words` words, so that a new sample can have new documents."""
    earlier = documents(texts, kind, held_out=held_out, words=words * (part - 1))
    return documents(texts, kind, held_out=held_out, words=words * part)[len(earlier) :]


def edits_in_context(document: MarkedDocument) -> list[dict[str, object]]:
    """For each slot, one of its other wordings at random, among its published neighbours."""
    rows: list[dict[str, object]] = []
    for passage in document._passages:
        if isinstance(passage.record, EditRecord) and passage.record.original == passage.text:
            for slot in passage.record.draws:
                start, end = slot.start, slot.end
                earlier = [edit for edit in passage.edits if edit.end <= start]
                later = [Edit(s - end, e - end, w) for s, e, w in passage.edits if s >= end]
                rows.append(
                    {
                        "article": document.id,
                        "before": edited(passage.text[:start], earlier)[-CONTEXT:],
                        "original": slot.options[0],
                        "published": random.choice(slot.options[1:]),
                        "after": edited(passage.text[end:], later)[:CONTEXT],
                    }
                )
    return rows


def _as_shown(edit: dict[str, Any]) -> str:
    gap = r"(?<=[a-z)]{2}[.!?])\s+(?=[A-Z])"
    before = re.split(gap, edit["before"] + "X")[-1][:-1]
    after = re.split(gap, edit["published"] + edit["after"])[0][len(edit["published"]) :]
    return " ".join(f"{before}⟦{edit['original']} → {edit['published']}⟧{after}".split())


def score(folder: Path) -> None:
    drawn = json.loads((folder / "sample.json").read_text())
    edits, labels = drawn["edits"], {}
    for first in range(0, len(edits), EDITS_IN_A_TASK):
        reply = (folder / f"labels-{first + 1}.txt").read_text()
        if reply.split()[-1:] != ["done"]:
            raise SystemExit(f"The labels from item {first + 1} on are not finished.")
        labels |= dict(re.findall(r"(\d+)\W+(awkward|meaning)", reply))
    for number, edit in enumerate(edits, 1):
        edit["model_label"] = labels.get(str(number), "ok")
        edit["class"] = min(edit_classes(edit["original"], edit["published"]))
    result = {
        "all": _counts(edits),
        "kinds": {
            kind: drawn["sizes"][kind] | _counts([e for e in edits if e["kind"] == kind])
            for kind in KINDS
        },
        "classes": {
            name: _counts([edit for edit in edits if edit["class"] == name])
            for name in sorted({edit["class"] for edit in edits})
        },
    }
    print(json.dumps(result, indent=1), write_result(drawn["name"], result))
    # Only the changed words are kept, since not every source may be redistributed.
    with (FOLDER / f"{drawn['name']}.csv").open("w", newline="", encoding="utf-8") as file:
        columns = ("kind", "article", "original", "published", "model_label")
        sheet = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        sheet.writeheader()
        sheet.writerows(edits)


def _counts(edits: list[dict[str, Any]]) -> dict[str, Any]:
    counts = Counter(edit["model_label"] for edit in edits)
    interval = binomtest(counts["ok"], len(edits)).proportion_ci()
    labels = {label: counts[label] for label in ("ok", "awkward", "meaning")}
    return {"edits": len(edits), **labels, "ok_95_percent_interval": list(interval)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(dest="step", required=True)
    sampling = steps.add_parser("sample")
    sampling.add_argument("texts", type=Path)
    sampling.add_argument("--development", action="store_true")
    sampling.add_argument("--chat", action="store_true")
    sampling.add_argument("--part", type=int, default=1, help="which documents: 1, 2, ...")
    for step in (sampling, steps.add_parser("score")):
        step.add_argument("folder", type=Path)
    options = parser.parse_args()
    if options.step == "sample":
        held_out = not options.development
        sample(
            options.texts, options.folder, held_out=held_out, chat=options.chat, part=options.part
        )
    else:
        score(options.folder)


if __name__ == "__main__":
    main()
