"""RSS and Atom feeds. Each item's full text, or else its summary, is a document."""

import re
from collections.abc import Iterator
from dataclasses import replace
from html import unescape
from pathlib import Path

from ward_plugins.documents.base import EmbeddedText, InputFile, Part, UnreadableError
from ward_plugins.documents.formats.html import EmbeddedHtml
from ward_plugins.documents.formats.xml_text import Element, Item, head, read_documents_in

CONTENT_MODULE = "http://purl.org/rss/1.0/modules/content"
_DUBLIN_CORE = "http://purl.org/dc/elements"
_THREADING = "http://purl.org/syndication/thread"
_INLINE_TAG = re.compile(r"</?(?:b|i|em|strong|span|code|sub|sup|cite)\b[^<>]*>")
_ROOT = re.compile(
    rb"(?:[^<]|<[?][^>]*>|<!--.*?-->|<![^>]*>)*+<(?:\w+:)?(?:rss|feed|RDF)[\s/>]", re.DOTALL
)


class Feed(EmbeddedHtml):
    name = "feed"
    suffixes = (".rss", ".atom", ".xml")

    def claims(self, path: Path) -> bool:
        return path.suffix.lower() != ".xml" or bool(_ROOT.match(head(path)))

    def read(self, file: InputFile) -> Iterator[Part]:
        if not _ROOT.match(head(file.path)):
            raise UnreadableError(f"{file.name} is not an RSS or Atom feed. Download it again.")
        yield from read_documents_in(file.path, file.name, ("item", "entry"), self._embed)

    def _embed(self, item: Item, place: int) -> EmbeddedText | None:
        entry = item.element
        fields = {
            "id": entry.value("guid") or entry.value("id"),
            "title": title_of(entry),
            "url": _link(entry),
            "published": entry.value("pubDate") or entry.value("published"),
            "date": entry.value("updated") or entry.value("date", _DUBLIN_CORE),
        }
        bodies = (
            entry.child("encoded", CONTENT_MODULE),
            *map(entry.child, ("content", "description", "summary")),
        )
        body = next(
            (each for each in bodies if each and (each.children or each.text.strip())), None
        )
        is_comment = "#comment" in fields["url"] or entry.child("in-reply-to", _THREADING)
        if body is None or is_comment:
            return None
        kind = body.attributes.get("type", "text" if entry.name == "entry" else "html")
        if body.children:
            return self._embed_markup(item, body, item.embed(body, self.name, place, fields))
        if kind in ("html", "text/html"):
            return item.embed(body, self.name, place, fields)
        return item.embed(body, "text", place, fields) if kind in ("text", "text/plain") else None

    def _embed_markup(self, item: Item, body: Element, plain: EmbeddedText) -> EmbeddedText | None:
        """XHTML, which stands in the feed as it is, with no escaping."""
        start, base = item.content_start(body), item.element.start
        markup = item.raw[start - base : body.end - base].decode(item.encoding)
        # An HTML reader would not know prefixed tags, nor CDATA sections.
        if re.search(r"<(?:\w+:|!\[)", markup):
            return None

        def spell(new: str) -> bytes:
            return item.patched([(start, body.end, new.encode(item.encoding, "xmlcharrefreplace"))])

        return replace(plain, text=markup, spell=spell)


def title_of(item: Element) -> str:
    """Publishing systems escape a title as HTML first, unless Atom declares it plain text."""
    title = item.child("title")
    if title is None:
        return ""
    if title.attributes.get("type", "text" if item.name == "entry" else "html") == "text":
        return title.text
    return unescape(_INLINE_TAG.sub("", _all_text(title)))


def _all_text(element: Element) -> str:
    elements = [element]
    for each in elements:
        elements += each.children
    return "".join(piece.text for piece in sorted(p for each in elements for p in each.pieces))


def _link(entry: Element) -> str:
    links = (
        link.text.strip() or link.attributes.get("href", "")
        for link in entry.children
        if link.name == "link" and link.attributes.get("rel", "alternate") == "alternate"
    )
    return next(links, "")
