"""Alternations that move or join the writer's own words. english/README.md gives their format."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

from ward_plugins.mark.edit.local.candidates import Candidate
from ward_plugins.mark.edit.local.conditions import Condition, Lists, Pattern, condition, pattern
from ward_plugins.mark.edit.local.lexicon import Option, read_lines
from ward_plugins.mark.edit.local.tokens import Token

_PART = re.compile(r"\{(\d)( without 's)?\}")
_FILE = "constructions.rules"


class Construction(NamedTuple):
    parts: list[Pattern]
    templates: list[str]
    conditions: list[Condition]
    line: str

    def matches(self, tokens: Sequence[Token], edges: list[int]) -> Iterator[list[int]]:
        """Where each part begins and the last one stops, given that for the first few."""
        if len(edges) <= len(self.parts):
            # Sorted, because labels are sets and their order differs between processes.
            for end in sorted(set(self.parts[len(edges) - 1].ends(tokens, edges[-1], 1)))[::-1]:
                yield from self.matches(tokens, [*edges, end])
        elif all(each.holds(tokens, edges[0], edges[-1]) for each in self.conditions):
            yield edges


@cache
def english_constructions() -> list[Construction]:
    content = (files(__package__) / "english" / _FILE).read_text(encoding="utf-8")
    return list(read_lines(_FILE, content, parse_construction))


def parse_construction(line: str, place: str, lists: Lists) -> Iterator[Construction]:
    head, *clauses = (part.strip() for part in line.split("|"))
    left, right = head.split("=>")
    yield Construction(
        [pattern(part.split("/"), 1, lists) for part in left.split()],
        [template.strip() for template in right.split(";")],
        [condition(clause, lists) for clause in clauses],
        place,
    )


def find_constructions(
    text: str, tokens: Sequence[Token], constructions: Sequence[Construction]
) -> Iterator[Candidate]:
    """Every match, overlapping or not. Earlier lines come first."""
    for construction in constructions:
        opening = construction.parts[0]
        for first in range(1, len(tokens) - 1):
            if not opening.after_list and tokens[first].labels.isdisjoint(opening.after_label):
                continue
            if edges := next(construction.matches(tokens, [first]), None):
                parts = [
                    text[tokens[start].start : tokens[stop - 1].end]
                    for start, stop in pairwise(edges)
                ]
                wordings = (_filled(template, parts) for template in construction.templates)
                options = [
                    Option(each, each, (), True, False, construction.line) for each in wordings
                ]
                candidate = Candidate(first, edges[-1], options)
                if _keeps_fixed_words(text, tokens, candidate):
                    yield candidate


def _filled(template: str, parts: Sequence[str]) -> str:
    def part(found: re.Match[str]) -> str:
        written = parts[int(found[1]) - 1]
        return written[:-2] if found[2] else written

    return _PART.sub(part, template)


def _keeps_fixed_words(text: str, tokens: Sequence[Token], candidate: Candidate) -> bool:
    """A name or a number may move, and that is all."""
    return all(
        text[token.start : token.end] in option.wording
        for token in tokens[candidate.first : candidate.stop]
        if token.labels & {"NAME", "NUMBER"}
        for option in candidate.options
    )
