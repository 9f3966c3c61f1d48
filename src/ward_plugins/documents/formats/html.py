"""HTML pages, and the HTML that other formats hold."""

import re
from collections.abc import Iterable, Mapping
from html import escape, unescape

from ward_plugins.core.paragraphs import Span
from ward_plugins.documents.base import FileFormat, Selectors
from ward_plugins.documents.formats.plain import looks_like_code, looks_like_title
from ward_plugins.documents.pages.article import HEADINGS, outside_article
from ward_plugins.documents.pages.elements import BLOCKS, Attributes, Mode, OpenElements, TagReader
from ward_plugins.documents.pages.head import head_fields
from ward_plugins.documents.pages.tree import Node, read_tree
from ward_plugins.documents.passage import PassageBuilder, Splice
from ward_plugins.documents.protected_spans import is_short_label

_REFERENCE = re.compile(r"&#?\w+;?", re.ASCII)
_EMPHASES = ("b", "strong", "i", "em")
_LABELS = (*HEADINGS, "a", "code", "tt", "kbd", "dt", "dfn", "abbr")
_INTERFACE_CLASSES = frozenset({"guilabel", "menuselection", "uicontrol"})


class Html(FileFormat):
    name = "html"
    suffixes: tuple[str, ...] = (".htm", ".html")
    media_types: tuple[str, ...] = ("text/html", "application/xhtml+xml")

    def find_prose(self, content: str, start: int, builder: PassageBuilder) -> None:
        ProseReader(content, start, builder).read_prose()

    def off_limits(self, content: str, selectors: Selectors) -> Iterable[Span]:
        nodes = read_tree(content)
        yield from outside_article(nodes, selectors)
        yield from ((n.start, n.end) for n in nodes if _names_something(n, _EMPHASES))

    def escape(self, content: str, splice: Splice) -> str:
        # Braces too, since a page may yet go through a template engine.
        return escape(splice.words, quote=False).replace("{", "&#123;").replace("}", "&#125;")

    def fields(self, content: str) -> Mapping[str, object]:
        return head_fields(content)

    def labels(self, content: str) -> Iterable[str]:
        nodes = read_tree(content)
        return (n.label for n in nodes if n.tag in _LABELS or _names_something(n, ("b", "strong")))


class EmbeddedHtml(Html):
    """A format whose documents are HTML, but with no page round them to select from."""

    media_types = ()
    names_its_text = False

    def off_limits(self, content: str, selectors: Selectors) -> Iterable[Span]:
        return super().off_limits(content, Selectors(skip=selectors.skip))


def _names_something(node: Node, emphases: tuple[str, ...]) -> bool:
    is_short_emphasis = node.tag in emphases and is_short_label(node.label)
    return is_short_emphasis or not _INTERFACE_CLASSES.isdisjoint(node.classes)


class ProseReader(TagReader):
    line_end = "\t"
    """A line end in the source is only white space: a tab cannot end a paragraph, nor be edited."""

    def __init__(self, content: str, start: int, builder: PassageBuilder) -> None:
        super().__init__(OpenElements())
        self._content = content
        self._builder = builder
        self._line_starts = [start, *(m.end() for m in re.compile("\n").finditer(content, start))]

    def read_prose(self) -> None:
        self.read(self._content[self._line_starts[0] :])
        self.end_block()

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
            self._builder.locked(self._unwrap(data))
            return
        done = 0
        for reference in _REFERENCE.finditer(source):
            if (shown := unescape(reference[0])) != reference[0]:
                self._literal(start + done, start + reference.start())
                self._builder.locked(self._unwrap(shown))
                done = reference.end()
        self._literal(start + done, start + len(source))

    def _literal(self, start: int, end: int) -> None:
        self._builder.literal(start, end, self._unwrap(self._content[start:end]))

    def _unwrap(self, text: str) -> str:
        return text.replace("\n", self.line_end)


def _is_loose_prose(paragraph: str) -> bool:
    return not looks_like_title(paragraph) and not looks_like_code(paragraph)
