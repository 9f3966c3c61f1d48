"""Passages of plain text, where only layout tells prose from titles, tables and code."""

import re
from collections.abc import Iterable, Iterator

from ward_plugins.core.paragraphs import Span
from ward_plugins.documents.base import FileFormat
from ward_plugins.documents.passage import PassageBuilder, line_spans
from ward_plugins.documents.protected_spans import SWITCH

_BULLET = re.compile(r"[ \t]*(?:[-*+•◦‣]|(\d{1,3})[.)])[ \t]+")
_FENCE = re.compile(r"[ \t]*(```|~~~)")
_RULE = re.compile(r"\s*([-=~^*_#+])\1{2,}\s*")
_QUOTE_OR_HEADING = re.compile(r"[ \t]*(?:>|#{1,6} |\.\. )")
_SENTENCE_END = re.compile(r"[.!?:;,…。！？؟।][\"'”’»)\]*_]*\Z")
_COLUMNS = re.compile(r"[^\s.!?:](?: {3,}|[ ]*\t\s*)\S|[|│]|\.{5}|\+--|^[\w-]+: |^[\d\s.,eE+-]+$")
_CODE = re.compile(
    r"""^\s*(?: \$[ ] | >>> | //[ ] | /\* | \#include | \#! | [})\]]+[;,]?\s*$
              | (?:def|class)[ ]\w+[(:] | import[ ][\w.]+\s*$ | from[ ][\w.]+[ ]import[ ]
              | (?:(?:const|let|var)[ ])?[\w.\[\]]+[ ]?[-+:]?=[ ]?\S | [\w.]+\(.*\);?\s*$ )
      | (?:\{|\w\(\);|["']\);)\s*$""",
    re.VERBOSE,
)
_BACKTICKED = re.compile(r"`([^`\n]{1,200})`")
_LONGEST_TITLE = 80


class PlainText(FileFormat):
    name = "text"
    suffixes = (".txt",)
    media_types = ("text/plain",)

    def find_prose(self, content: str, start: int, builder: PassageBuilder) -> None:
        _read_plain(content, start, builder)

    def labels(self, content: str) -> Iterable[str]:
        blocks = (lines for lines, is_item in _blocks(content, 0) if not is_item)
        lone = (content[slice(*lines[0])] for lines in blocks if len(lines) == 1)
        yield from filter(looks_like_title, lone)
        yield from _BACKTICKED.findall(content)


def _read_plain(content: str, start: int, builder: PassageBuilder) -> None:
    for lines, is_item in _blocks(content, start):
        texts = [content[a:b] for a, b in lines]
        indented = all(text.startswith(("    ", "\t")) for text in texts)
        if indented and not ends_sentence(texts[-1]):
            continue
        for a, b in lines:
            for switch in SWITCH.finditer(content, a, b):
                builder.literal(a, switch.start())
                builder.markup()
                a = switch.end()
            builder.literal(a, b)
            builder.line_break()
        builder.end_block(_is_running_text if is_item else _is_paragraph)


def _blocks(content: str, start: int) -> Iterator[tuple[list[Span], bool]]:
    """Runs of lines, each with whether it is a list item."""
    lines: list[Span] = []
    is_item = quoted = False
    fence = None
    for a, b in line_spans(content, start):
        line = content[a:b]
        edge = _FENCE.match(line)
        if fence:
            fence = None if edge and edge[1] == fence else fence
            continue
        blank = not SWITCH.sub("", line).strip()
        rule = _RULE.fullmatch(line)
        if rule and len(lines) == 1 and not (edge and edge[1] == "```"):
            lines = []  # An underlined heading.
        elif edge:
            fence = edge[1]
        aside = _QUOTE_OR_HEADING.match(line)
        bullet = _BULLET.match(line)
        # As in Markdown, a wrapped line may start with a number such as "12." and not be an item.
        if bullet and lines and not is_item and bullet[1] not in (None, "1"):
            bullet = None
        if blank or rule or edge or aside or bullet:
            if lines:
                yield lines, is_item
            lines, is_item = [], bool(bullet)
            quoted = bool(aside and aside[0].endswith(">"))
            if bullet:
                lines.append((a + bullet.end(), b))
        elif not quoted:
            lines.append((a, b))
    if lines:
        yield lines, is_item


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text.rstrip()[-8:]))


def looks_like_title(paragraph: str) -> bool:
    is_short = len(" ".join(paragraph.split())) <= _LONGEST_TITLE
    return (is_short and not ends_sentence(paragraph)) or is_title_case(paragraph)


def is_title_case(paragraph: str) -> bool:
    words = paragraph.split()
    if len(" ".join(words)) > 2 * _LONGEST_TITLE or not {".", "。"}.isdisjoint(words[-1][-2:]):
        return False
    # Title case leaves short words, and the odd "through", in lower case.
    long_words = [word for word in words if len(word) > 3]
    capitalised = sum(word[0].isupper() for word in long_words)
    return capitalised > 0 and 4 * capitalised >= 3 * len(long_words)


def looks_like_code(paragraph: str) -> bool:
    lines = paragraph.split("\n")
    coded = sum(bool(_CODE.search(line[:200].strip())) for line in lines)
    return coded > 0 and (not ends_sentence(paragraph.rstrip(";:,")) or 2 * coded > len(lines) > 1)


def _is_running_text(paragraph: str) -> bool:
    lines = paragraph.split("\n")
    tabular = sum(bool(_COLUMNS.search(line.strip())) for line in lines)
    is_table = 2 * tabular > len(lines) and (len(lines) > 1 or not ends_sentence(paragraph))
    return not is_table and not looks_like_code(paragraph)


def _is_paragraph(paragraph: str) -> bool:
    lines = paragraph.split("\n")
    separated = len(lines) > 1 and any(
        len({line.count(separator) for line in lines}) == 1 and separator in lines[0]
        for separator in ",;"
    )
    if separated and not ends_sentence(paragraph):
        return False
    return _is_running_text(paragraph) and not looks_like_title(paragraph)
