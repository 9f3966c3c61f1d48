"""Word documents. The body is shown to markers as simple HTML, and edits go back into its runs."""

import re
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html import escape, unescape
from typing import BinaryIO

from ward_plugins.documents.base import EmbeddedText, InputFile, Part, UnreadableError
from ward_plugins.documents.formats.html import EmbeddedHtml
from ward_plugins.documents.formats.xml_text import Element, Item, Patch, read_items
from ward_plugins.documents.respelling import share_out

_LARGEST_ARCHIVE = 2_000_000_000
_PARAGRAPH_TAGS = {
    "h1": re.compile(r"^title$"),
    "h2": re.compile(r"heading|subtitle"),
    "blockquote": re.compile(r"quot|block text|epigraph"),
    "pre": re.compile(r"code|preformatted|verbatim|macro|caption|^toc|bibliography|author|date"),
}
_CODE = re.compile(r"code|verbatim|keyboard|typewriter|courier|consol|menlo|mono\b", re.IGNORECASE)
_RUN_TAGS = {"b": "b", "i": "i", "strike": "s", "dstrike": "s", "vertAlign": "sup", "vanish": "rt"}
# Text inside these is read but never changed. Tracked insertions still await their editor.
_WRAPPERS = {"hyperlink": "a href", "tbl": "table", "tr": "tr", "tc": "td", "oMath": "math"}
_WRAPPERS |= dict.fromkeys(("ins", "moveTo", "fldSimple", "sdt"), "data")
_UNSEEN = frozenset("del moveFrom drawing pict object AlternateContent instrText".split())
# Word scatters these through a sentence, and they mean nothing to a reader.
_NOISE = frozenset("pPr rPr proofErr lastRenderedPageBreak".split())
_CHARACTERS = {"br": "<br>", "cr": "<br>", "tab": "&#32;", "noBreakHyphen": "&#45;"}
_TAG = re.compile(r"(<[^<>]*>|&#32;|&#45;)")


class Docx(EmbeddedHtml):
    name = "docx"
    suffixes = (".docx",)

    def read(self, file: InputFile) -> Iterator[Part]:
        with _opened(file) as archive:
            if any(name.startswith("_xmlsignatures/") for name in archive.namelist()):
                raise UnreadableError(f"{file.name} is signed. Mark it before signing it.")
            main = _main_part(archive, file.name)
            styles = _styles(archive, main, file.name)
            titles = _elements(archive, "docProps/core.xml", file.name, "title")
            fields = {"title": titles[0].text if titles else ""}
            with archive.open(main) as xml:
                for part in read_items(xml, file.name, ("body",)):
                    if isinstance(part, bytes):
                        yield part
                    else:
                        view = _View(part, styles)
                        yield EmbeddedText(
                            view.html, part.raw, view.spell, self.name, fields=fields
                        )

    def write(self, pieces: Iterable[str | bytes], file: InputFile, output: BinaryIO) -> None:
        xml = b"".join(piece for piece in pieces if isinstance(piece, bytes))
        with _opened(file) as archive:
            main = _main_part(archive, file.name)
            if archive.read(main) == xml:
                with file.path.open("rb") as original:
                    shutil.copyfileobj(original, output)
                return
            with zipfile.ZipFile(output, "w") as copy:
                copy.comment = archive.comment
                for member in archive.infolist():
                    copy.writestr(member, xml if member.filename == main else archive.read(member))


@contextmanager
def _opened(file: InputFile) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(file.path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _LARGEST_ARCHIVE:
                raise UnreadableError(f"{file.name} unpacks to over 2 GB. Split it.")
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError) as error:
        raise UnreadableError(
            f"{file.name} is not a readable Word document ({error}). Save it again from Word as "
            ".docx, without a password."
        ) from None


def _elements(archive: zipfile.ZipFile, member: str, name: str, *tags: str) -> list[Element]:
    if member not in archive.namelist():
        return []
    with archive.open(member) as xml:
        return [part.element for part in read_items(xml, name, tags) if isinstance(part, Item)]


def _main_part(archive: zipfile.ZipFile, name: str) -> str:
    for link in _elements(archive, "_rels/.rels", name, "Relationship"):
        if link.attributes.get("Type", "").endswith("/officeDocument"):
            return link.attributes["Target"].lstrip("/")
    raise KeyError("no main part")


def _styles(archive: zipfile.ZipFile, main: str, name: str) -> dict[str, list[str]]:
    """For each style's id, its name and the names of those it is based on. Ids are localised."""
    member = main.rpartition("/")[0] + "/styles.xml"
    styles = {s.attributes.get("styleId", ""): s for s in _elements(archive, member, name, "style")}
    names: dict[str, list[str]] = {}
    for id, start in styles.items():
        style: Element | None = start
        names[id] = []
        while style and len(names[id]) < 16:
            names[id].append(_setting(style, "name").lower())
            style = styles.get(_setting(style, "basedOn") or "\0")
    return names


def _setting(properties: Element | None, name: str) -> str:
    """A property's value: "on" if it is there without one, and "" if it is absent or off."""
    child = properties and properties.child(name)
    value = child.attributes.get("val", "on") if child else ""
    return "" if value in ("0", "false", "off", "baseline") else value


class _View:
    """The body as HTML in which each stretch between tags is the text of runs that look alike."""

    def __init__(self, body: Item, styles: dict[str, list[str]]) -> None:
        self._body, self._styles = body, styles
        self._tags: list[str] = []
        self._stretches: list[list[Element]] = [[]]
        self._look = b""
        self._closing: list[str] = []
        self._open_fields = 0
        self._walk(body.element)
        texts = (escape("".join(t.text for t in each), quote=False) for each in self._stretches)
        self.html = "".join(map("".join, zip(texts, [*self._tags, ""], strict=True)))

    def spell(self, html: str) -> bytes:
        pieces = _TAG.split(html)
        if pieces[1::2] != self._tags:
            raise UnreadableError("A Word document can only be marked paragraph by paragraph.")
        patches: list[Patch] = []
        for texts, new in zip(self._stretches, pieces[::2], strict=True):
            shares = share_out([text.text for text in texts], unescape(new))
            for text, share in zip(texts, shares, strict=True):
                if share != text.text:
                    patches += self._body.patches(text, share)
                    # Word would drop a space at either end.
                    if share != share.strip() and "space" not in text.attributes:
                        at = self._body.content_start(text) - 1
                        patches.append((at, at, b' xml:space="preserve"'))
        return self._body.patched(patches)

    def _walk(self, parent: Element) -> None:
        for element in parent.children:
            name = element.name
            if name == "r":
                self._run(element)
            elif name == "p":
                self._wrap(element, self._paragraph_tag(element))
            elif name in _WRAPPERS:
                self._wrap(element, _WRAPPERS[name])
            elif name in _UNSEEN or not (element.children or name in _NOISE):
                self._markup("<wbr>")
            elif name not in _NOISE:
                self._walk(element)

    def _wrap(self, element: Element, tag: str) -> None:
        self._markup(f"<{tag}>")
        self._walk(element)
        self._markup(f"</{tag.split()[0]}>")

    def _paragraph_tag(self, paragraph: Element) -> str:
        properties = paragraph.child("pPr")
        style = _setting(properties, "pStyle")
        for name in self._styles.get(style) or [style.lower()]:
            for tag, pattern in _PARAGRAPH_TAGS.items():
                if pattern.search(name):
                    return tag
        return "p"

    def _run(self, run: Element) -> None:
        for element in run.children:
            name = element.name
            if name == "t":
                self._text(element, run.child("rPr"))
            elif name not in _NOISE:
                kind = element.attributes.get("fldCharType")
                self._open_fields += (kind == "begin") - (kind == "end")
                self._markup(_CHARACTERS.get(name, "<wbr>"))

    def _text(self, text: Element, properties: Element | None) -> None:
        base = self._body.element.start
        look = (
            self._body.raw[properties.start - base : properties.end - base] if properties else b""
        )
        if not text.pieces:
            return
        if look != self._look or not self._stretches[-1]:
            if self._stretches[-1]:
                self._markup("<wbr>")
            for tag in self._run_tags(properties):
                self._add(f"<{tag}>")
                self._closing.append(f"</{tag}>")
        self._look = look
        self._stretches[-1].append(text)

    def _run_tags(self, properties: Element | None) -> list[str]:
        tags = [tag for name, tag in _RUN_TAGS.items() if _setting(properties, name)]
        style = " ".join(self._styles.get(_setting(properties, "rStyle"), ()))
        fonts = properties and properties.child("rFonts")
        if _CODE.search(f"{style} {fonts.attributes.get('ascii', '') if fonts else ''}"):
            tags.append("code")
        if re.search("strong|emphasis|book title", style):
            tags.append("i")
        if self._open_fields > 0 or (properties and properties.child("rPrChange")):
            tags.append("data")
        return tags

    def _markup(self, tag: str) -> None:
        while self._closing:
            self._add(self._closing.pop())
        self._add(tag)

    def _add(self, tag: str) -> None:
        self._tags.append(tag)
        self._stretches.append([])
