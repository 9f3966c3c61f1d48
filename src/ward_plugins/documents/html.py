"""Passages of HTML."""

import re
from html import escape, unescape

from ward_plugins.documents.elements import BLOCKS, Attributes, Mode, OpenElements, TagReader
from ward_plugins.documents.passage import PassageBuilder
from ward_plugins.documents.plain import looks_like_code, looks_like_title

_REFERENCE = re.compile(r"&#?\w+;?", re.ASCII)


def read_html(content: str, start: int, builder: PassageBuilder) -> None:
    reader = _ProseReader(content, start, builder)
    reader.read(content[start:])
    reader.end_block()


def escape_html(words: str) -> str:
    # Braces too, since a page may yet go through a template engine.
    return escape(words, quote=False).replace("{", "&#123;").replace("}", "&#125;")


class _ProseReader(TagReader):
    def __init__(self, content: str, start: int, builder: PassageBuilder) -> None:
        super().__init__(OpenElements())
        self._content = content
        self._builder = builder
        self._line_starts = [start, *(m.end() for m in re.compile("\n").finditer(content, start))]

    def end_block(self) -> None:
        # Text straight inside a <div> is as often a label as a paragraph.
        self._builder.end_block(None if self.elements.in_paragraph else _is_loose_prose)

    def handle_starttag(self, tag: str, attrs: Attributes) -> None:
        self._boundary(tag)
        if tag == "br" and self.elements.mode is not Mode.SKIPPED:
            self._builder.line_break()
        super().handle_starttag(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self._boundary(tag)
        super().handle_endtag(tag)

    def _boundary(self, tag: str) -> None:
        if tag in BLOCKS:
            self.end_block()
        else:
            self._builder.markup()

    def handle_data(self, data: str) -> None:
        if self.elements.mode is Mode.SKIPPED:
            return
        line, column = self.getpos()
        start = self._line_starts[line - 1] + column
        end = self._content.find("<", start)
        source = self._content[start : end if end >= 0 else None]
        if self.elements.mode is Mode.LOCKED or unescape(source) != data:
            self._builder.locked(_unwrap(data))
            return
        done = 0
        for reference in _REFERENCE.finditer(source):
            if (shown := unescape(reference[0])) != reference[0]:
                self._literal(start + done, start + reference.start())
                self._builder.locked(_unwrap(shown))
                done = reference.end()
        self._literal(start + done, start + len(source))

    def _literal(self, start: int, end: int) -> None:
        self._builder.literal(start, end, _unwrap(self._content[start:end]))


def _unwrap(text: str) -> str:
    # A line end in the source is only white space: a tab cannot end a paragraph, nor be edited.
    return text.replace("\n", "\t")


def _is_loose_prose(paragraph: str) -> bool:
    return not looks_like_title(paragraph) and not looks_like_code(paragraph)
