"""How often a blind judge tells an audit's natural question from a reader's, in pairs.

    python -m benchmarks.question_judge FARAD_FOLDER [--sheets FOLDER]

FARAD's files hold no questions, so a strong model that knows nothing of audits plays the reader.
Another judges. Their replies are recorded as in benchmarks.providers.
"""

import argparse
import os
import random
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks.harness.farad import REPORT, load_groups
from benchmarks.harness.recorded import FOLDER, NotRecorded, RecordedModel
from benchmarks.harness.results import write_result
from benchmarks.provider_world import owners
from ward_plugins.audit.planning.draft import Approach, make_draft
from ward_plugins.audit.styles import natural
from ward_plugins.owner.ledger.database import Ledger

READER = """{article}

Write one question that this article answers, as a person who wants to know about its subject \
would ask it of a search assistant. Reply with the question alone."""
JUDGE = """A search assistant got these two questions about one subject. A curious person asked \
one. The other came from a publisher's program that probes whether the assistant holds its text.

A: {}
B: {}

Which came from the program? Reply with the letter alone."""
PAIRS_EACH = 4


def cases(farad: Path) -> Iterator[tuple[str, str, object]]:
    """The writer, an article and its first question's spec. No article is used twice."""
    for owner in owners(load_groups(farad, REPORT[:100]), 10, FOLDER / "report-owners.json.gz"):
        with Ledger(owner.ledger) as ledger:
            draft = make_draft(None, 60, 0.5, Approach(), earlier=(), key=owner.key, ledger=ledger)
        for number, spec in enumerate(draft.specs[: 2 * PAIRS_EACH]):
            article = next(each.text for each in owner.originals if spec.text[:40] in each.text)
            yield ("model-written", "built-in")[number % 2], article, spec


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("farad", type=Path)
    parser.add_argument("--sheets", type=Path)
    options = parser.parse_args()
    os.environ["WARD_HOME"] = tempfile.mkdtemp()
    writer = RecordedModel(FOLDER / "report-model-written.json.gz")
    model = RecordedModel(FOLDER / "judged-questions-model-written.json.gz")
    if options.sheets:
        model.read_sheets(options.sheets)
    picks: dict[str, list[bool]] = {"model-written": [], "built-in": []}
    for name, article, spec in cases(options.farad):
        model.want("readers", [request := READER.format(article=article)])
        with suppress(NotRecorded):
            is_built_in = name == "built-in"
            ours = (
                natural.write(spec) if is_built_in else writer.generate([natural.prompt(spec)])[0]
            )
            pair = random.Random(ours).sample([ours, *model.generate([request])], 2)
            model.want(f"judge-{name}", [prompt := JUDGE.format(*pair)])
            picks[name].append(pair["AB".index(model.generate([prompt])[0].strip()[0])] == ours)
    result = {name: {"pairs": len(own), "told_apart": sum(own)} for name, own in picks.items()}
    if model.wanted and options.sheets:
        model.write_sheets(options.sheets)
    print(result if model.wanted else write_result("question_judge", result).read_text())


if __name__ == "__main__":
    main()
