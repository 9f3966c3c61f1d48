"""A side-by-side page of what marking changed."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from importlib.resources import files
from re import split

from jinja2 import Environment

from ward_plugins.mark.results import MarkedDocument, MarkedPassage

Run = tuple[str, str]
"""A stretch of text before and after marking."""


def render_changes(documents: Sequence[MarkedDocument], *, preview: bool) -> Iterator[str]:
    source = (files(__package__) / "changes.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True).from_string(source)
    return template.generate(documents=documents, preview=preview, rows=_rows)


def _rows(document: MarkedDocument) -> Iterator[list[Run]]:
    return (list(_runs(passage)) for passage in document._passages if passage.edits)


def _runs(passage: MarkedPassage) -> Iterator[Run]:
    done = 0
    for start, end, replacement in passage.edits:
        yield (passage.text[done:start],) * 2
        old, new = split(r"(\s+)", passage.text[start:end]), split(r"(\s+)", replacement)
        if (start, end) == (0, len(passage.text)):
            for _, *at in SequenceMatcher(None, old, new).get_opcodes():
                yield "".join(old[at[0] : at[1]]), "".join(new[at[2] : at[3]])
        else:
            yield "".join(old), replacement
        done = end
    yield (passage.text[done:],) * 2
