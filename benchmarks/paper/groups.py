"""Make FARAD-style groups from your own articles.

    python -m benchmarks.paper.groups ARTICLES OUTPUT_FOLDER --author MODEL [--author MODEL ...]

The first model lists each article's 5 key and 10 other facts. Four authors, taken from the models
in turn, then each write an article with every key fact and two of the others.
"""

import argparse
import json
import random
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.harness.models import Generator
from benchmarks.paper.profiles import MODEL_HELP, chat_model
from ward_plugins.documents import read_documents
from ward_plugins.errors import WardError

KEY_FACTS, OTHER_FACTS, SAMPLED, AUTHORS = 5, 10, 2, 4
_FACTS = (
    "Article:\n{text}\n\nList {count} different facts from this article, the most important first. "
    "Number them, one to a line. Each is one sentence that makes sense without the article."
)
_WRITE = (
    "Write an article of about {words} words in several paragraphs. It must state all of these "
    "facts, in your own words:\n{facts}\n\nYou may invent details that do not contradict them. "
    "Reply with the article only."
)
_TOKENS_PER_FACT, _TOKENS_PER_WORD = 60, 2
_TEMPERATURE = 0.8


def listed_facts(reply: str) -> list[str]:
    facts = re.findall(r"(?m)^\s*(?:\d+[.)]|[-*•])\s+(\S.*?)\s*$", reply)
    return list(dict.fromkeys(facts))[: KEY_FACTS + OTHER_FACTS]


def make_groups(
    texts: Sequence[str], models: Sequence[Generator], words: int
) -> list[dict[str, Any]]:
    """An article with too few facts makes no group."""
    count = KEY_FACTS + OTHER_FACTS
    prompts = [_FACTS.format(text=text, count=count) for text in texts]
    lists = map(listed_facts, models[0].generate(prompts, count * _TOKENS_PER_FACT))
    groups: list[dict[str, Any]] = [
        {"key_facts": facts[:KEY_FACTS], "other_facts": facts[KEY_FACTS:], "articles": {}}
        for facts in lists
        if len(facts) >= KEY_FACTS + SAMPLED
    ]
    for number, model in enumerate(islice(cycle(models), AUTHORS), 1):
        chosen = [_facts_for(group, number) for group in groups]
        prompts = [_WRITE.format(words=words, facts="- " + "\n- ".join(own)) for own in chosen]
        author = replace(model, temperature=_TEMPERATURE)
        written = author.generate(prompts, words * _TOKENS_PER_WORD, sample=number)
        for group, facts, text in zip(groups, chosen, written, strict=True):
            group["articles"][f"{number}-{model.model}"] = {"facts": facts, "article": text}
    return [group for group in groups if all(a["article"] for a in group["articles"].values())]


def _facts_for(group: dict[str, Any], author: int) -> list[str]:
    rng = random.Random(f"{author} {group['key_facts']}")
    return [*group["key_facts"], *rng.sample(group["other_facts"], SAMPLED)]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=MODEL_HELP)
    parser.add_argument("articles", type=Path, help="a file or folder, as for ward-mark")
    parser.add_argument("output", type=Path)
    parser.add_argument("--author", action="append", required=True, help="up to four times")
    parser.add_argument("--words", type=int, default=750)
    options = parser.parse_args(arguments)
    if options.output.exists() and (options.output.is_file() or any(options.output.iterdir())):
        raise WardError(f"{options.output} is in use. Name a new or empty folder.")
    if len(options.author) > AUTHORS or options.words < 1:
        raise WardError(f"Name up to {AUTHORS} authors, and at least one word.")
    texts = [document.text for document in read_documents(options.articles)]
    groups = make_groups(texts, [chat_model(spec) for spec in options.author], options.words)
    if not groups:
        raise WardError("No article gave seven facts. Use longer articles or a larger model.")
    options.output.mkdir(parents=True, exist_ok=True)
    for number, group in enumerate(groups):
        text = json.dumps({"id": f"{number:04}", **group}, indent=1)
        (options.output / f"{number:04}.json").write_text(text, encoding="utf-8")
    print(f"Made {len(groups)} groups from {len(texts)} articles, in {options.output}.")


if __name__ == "__main__":
    try:
        main()
    except WardError as error:
        sys.exit(str(error))
