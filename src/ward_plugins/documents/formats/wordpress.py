"""A WordPress export (WXR). Each post and page is a document; comments are not."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ward_plugins.core.paragraphs import Span
from ward_plugins.documents.base import EmbeddedText, InputFile, Part, Selectors, UnreadableError
from ward_plugins.documents.formats.feeds import CONTENT_MODULE, title_of
from ward_plugins.documents.formats.html import EmbeddedHtml, ProseReader
from ward_plugins.documents.formats.xml_text import Item, head, read_documents_in
from ward_plugins.documents.passage import PassageBuilder, Splice
from ward_plugins.documents.protected_spans import enclosed

_EXPORT = "http://wordpress.org/export/"
_DECLARED = re.compile(rb"xmlns:\w+=.%s" % re.escape(_EXPORT.encode()))
_SHORTCODE = re.compile(r"\[(?P<end>/)?(?P<name>[A-Za-z][\w-]*)(?=[\s\]])")
# A bare word in brackets, such as [sic], may be text that readers see.
_UNSEEN = re.compile(r"\[(?:/[\w-]++|(?=[^\[\]]{0,200}[=_])[A-Za-z][^\[\]]{0,2000}+)\]")
# Page builders lay a whole post out with these. What any other encloses may be code or a quotation.
_LAYOUT = re.compile(r"(?:\w+_)?(?:section|container|row|col|column|text)(?:_inner)?")
_VERBATIM_BLOCK = re.compile(r"<!--\s+(?P<end>/)?wp:(?P<name>html|shortcode)\s")


class WordPressExport(EmbeddedHtml):
    name = "wordpress"
    suffixes = (".wxr", ".xml")

    def claims(self, path: Path) -> bool:
        return path.suffix.lower() != ".xml" or bool(_DECLARED.search(head(path)))

    def read(self, file: InputFile) -> Iterator[Part]:
        if not _DECLARED.search(head(file.path)):
            raise UnreadableError(f"{file.name} is not a WordPress export. Export it again.")
        yield from read_documents_in(file.path, file.name, ("item",), self._embed)

    def find_prose(self, content: str, start: int, builder: PassageBuilder) -> None:
        _PostReader(content, start, builder).read_prose()

    def off_limits(self, content: str, selectors: Selectors) -> Iterable[Span]:
        yield from super().off_limits(content, selectors)
        shortcodes = _SHORTCODE.finditer(content)
        yield from enclosed(edge for edge in shortcodes if not _LAYOUT.fullmatch(edge["name"]))
        yield from enclosed(_VERBATIM_BLOCK.finditer(content))

    def escape(self, content: str, splice: Splice) -> str:
        return super().escape(content, splice).replace("[", "&#91;").replace("]", "&#93;")

    def _embed(self, item: Item, place: int) -> EmbeddedText | None:
        post = item.element
        body = post.child("encoded", CONTENT_MODULE)
        is_writing = post.value("post_type", _EXPORT) in ("post", "page")
        is_kept = post.value("status", _EXPORT) not in ("trash", "auto-draft")
        if not (is_writing and is_kept and body and body.text.strip()) or body.children:
            return None
        fields = {
            "id": post.value("guid") or post.value("link"),
            "title": title_of(post),
            "url": post.value("link"),
            "published": post.value("post_date", _EXPORT),
            "date": post.value("pubDate"),
        }
        return item.embed(body, self.name, place, fields)


class _PostReader(ProseReader):
    # The classic editor stores no <p>: WordPress makes paragraphs of blank lines as it serves.
    line_end = "\n"

    def _literal(self, start: int, end: int) -> None:
        for shortcode in _UNSEEN.finditer(self._content, start, end):
            super()._literal(start, shortcode.start())
            self._builder.markup()
            start = shortcode.end()
        super()._literal(start, end)
