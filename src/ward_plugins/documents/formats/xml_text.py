"""XML read by expat with byte offsets, so that new text can be spliced in and nothing else move."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple
from xml.parsers import expat

from ward_plugins.documents.base import MAX_CHARACTERS, EmbeddedText, Part, UnreadableError
from ward_plugins.documents.passage import Format
from ward_plugins.documents.respelling import share_out

_CHUNK = 1 << 16
_LONGEST_ITEM = 6 * MAX_CHARACTERS
_START_TAG = re.compile(rb"""(?:[^>"']|"[^"]*"|'[^']*')*+>""")
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CUT_SHORT = "It may have been cut short. "
_USUAL_CAUSES = {
    expat.errors.XML_ERROR_INVALID_TOKEN: "Look there for a control character, a bare & or <, or "
    "text in another encoding than the file declares. ",
    expat.errors.XML_ERROR_UNDEFINED_ENTITY: "XML has no names such as &nbsp;, only &#160;. ",
    expat.errors.XML_ERROR_MISPLACED_XML_PI: "Not even a blank line may come before <?xml. ",
    expat.errors.XML_ERROR_NO_ELEMENTS: _CUT_SHORT,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN: _CUT_SHORT,
    expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION: _CUT_SHORT,
}

Patch = tuple[int, int, bytes]
"""A range of the file's bytes, and what to put there."""


class _Piece(NamedTuple):
    """A run of literal characters, one reference or one line end."""

    start: int
    text: str
    in_cdata: bool


@dataclass(eq=False, slots=True)
class Element:
    namespace: str
    name: str
    attributes: dict[str, str]
    """By their names without namespaces."""
    start: int
    end: int = 0
    """Where its end tag starts."""
    children: list["Element"] = field(default_factory=list)
    pieces: list[_Piece] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    def child(self, name: str, namespace: str | None = None) -> "Element | None":
        """The first child of that name, in a namespace that starts so or else in this one's."""
        for child in self.children:
            own = child.namespace == self.namespace
            if child.name == name and (child.namespace.startswith(namespace) if namespace else own):
                return child
        return None

    def value(self, name: str, namespace: str | None = None) -> str:
        child = self.child(name, namespace)
        return child.text.strip() if child else ""


@dataclass(frozen=True)
class Item:
    """An element, and the file's bytes from its start tag up to its end tag."""

    element: Element
    raw: bytes
    encoding: str

    def content_start(self, element: Element) -> int:
        tag = _START_TAG.match(self.raw, element.start - self.element.start)
        assert tag is not None
        return self.element.start + tag.end()

    def patches(self, element: Element, new: str) -> Iterator[Patch]:
        """What gives `element` the text `new`, keeping CDATA sections and references."""
        if _FORBIDDEN.search(new):
            raise UnreadableError("The new text has a control character, which XML cannot hold.")
        shares = share_out([piece.text for piece in element.pieces], new)
        for piece, share in zip(element.pieces, shares, strict=True):
            if share != piece.text:
                yield piece.start, self._end(piece), self._spell(share, piece.in_cdata)

    def patched(self, patches: Iterable[Patch]) -> bytes:
        pieces, done = [], 0
        for start, end, new in sorted(patches):
            pieces += [self.raw[done : start - self.element.start], new]
            done = end - self.element.start
        return b"".join([*pieces, self.raw[done:]])

    def embed(
        self, element: Element, format: Format, place: int, fields: dict[str, str]
    ) -> EmbeddedText:
        """The item as a document, whose text is that of `element`."""
        text = element.text

        def spell(new: str) -> bytes:
            return self.patched(self.patches(element, new))

        id, source = fields.get("id", ""), fields.get("url", "")
        return EmbeddedText(text, self.raw, spell, format, place, id, source, fields)

    def _end(self, piece: _Piece) -> int:
        at = piece.start - self.element.start
        if self.raw.startswith(b"&", at) and not piece.in_cdata:
            return self.element.start + self.raw.index(b";", at) + 1
        is_two_bytes = piece.text == "\n" and self.raw.startswith(b"\r\n", at)
        return piece.start + len(piece.text.encode(self.encoding)) + is_two_bytes

    def _spell(self, text: str, in_cdata: bool) -> bytes:
        if not in_cdata:
            escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace("]]>", "]]&gt;")
            return escaped.encode(self.encoding, "xmlcharrefreplace")
        # A reference means nothing inside a CDATA section, so the section is closed round it.
        return b"".join(
            char.encode(self.encoding, "ignore") or b"]]>&#%d;<![CDATA[" % ord(char)
            for char in text.replace("]]>", "]]]]><![CDATA[>")
        )


def read_items(file: IO[bytes], name: str, tags: Iterable[str]) -> Iterator[bytes | Item]:
    """The outermost elements with one of these names, and the bytes between them, as a stream."""
    reader = _ItemReader(name, frozenset(tags))
    held, offset = bytearray(), 0
    while True:
        chunk = file.read(_CHUNK)
        if not offset and not held and chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise UnreadableError(f"{name} is UTF-16 XML. Save it again as UTF-8.")
        held += chunk
        for element in reader.feed(chunk):
            start, end = element.start - offset, element.end - offset
            yield bytes(held[:start])
            yield Item(element, bytes(held[start:end]), reader.encoding)
            del held[:end]
            offset += end
        if len(held) > _LONGEST_ITEM:
            raise UnreadableError(f"{name}: an item has over {_LONGEST_ITEM:,} bytes. Split it.")
        if not chunk:
            yield bytes(held)
            return


def read_documents_in(
    path: Path, name: str, tags: Iterable[str], embed: Callable[[Item, int], EmbeddedText | None]
) -> Iterator[Part]:
    """The parts of an XML file in which `embed` makes a document of some of the items."""
    place = 0
    with path.open("rb") as file:
        for part in read_items(file, name, tags):
            if isinstance(part, bytes):
                yield part
            else:
                place += 1
                yield embed(part, place) or part.raw


def head(path: Path) -> bytes:
    """The start of a file, without the zero bytes of UTF-16."""
    with path.open("rb") as file:
        return file.read(_CHUNK).replace(b"\0", b"")


class _ItemReader:
    def __init__(self, name: str, tags: frozenset[str]) -> None:
        self.encoding = "utf-8"
        self._name, self._tags = name, tags
        self._open: list[Element] = []
        self._finished: list[Element] = []
        self._in_cdata = False
        self._parser = parser = expat.ParserCreate(namespace_separator=" ")
        parser.XmlDeclHandler = self._declaration
        parser.EntityDeclHandler = self._entity
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.StartCdataSectionHandler = parser.EndCdataSectionHandler = self._cdata_edge
        parser.CharacterDataHandler = self._text

    def feed(self, chunk: bytes) -> list[Element]:
        """The items that this chunk completes. An empty chunk ends the file."""
        try:
            self._parser.Parse(chunk, not chunk)
        except (expat.ExpatError, ValueError, LookupError) as error:
            cause = _USUAL_CAUSES.get(str(error).partition(":")[0], "")
            raise UnreadableError(
                f"{self._name} is not well-formed XML ({error}). {cause}Correct it, or export it "
                "again."
            ) from None
        finished, self._finished = self._finished, []
        return finished

    def _declaration(self, version: str, encoding: str | None, standalone: int) -> None:
        self.encoding = encoding or self.encoding

    def _entity(self, *declaration: object) -> None:
        raise UnreadableError(f"{self._name} declares XML entities. Write them out in full.")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        namespace, _, name = tag.rpartition(" ")
        if self._open or name in self._tags:
            local = {key.rpartition(" ")[2]: value for key, value in attributes.items()}
            element = Element(namespace, name, local, self._parser.CurrentByteIndex)
            if self._open:
                self._open[-1].children.append(element)
            self._open.append(element)

    def _end(self, tag: str) -> None:
        if self._open:
            element = self._open.pop()
            element.end = self._parser.CurrentByteIndex
            if not self._open:
                self._finished.append(element)

    def _cdata_edge(self) -> None:
        self._in_cdata = not self._in_cdata

    def _text(self, text: str) -> None:
        if self._open:
            piece = _Piece(self._parser.CurrentByteIndex, text, self._in_cdata)
            self._open[-1].pieces.append(piece)
