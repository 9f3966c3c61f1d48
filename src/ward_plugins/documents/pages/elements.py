"""Which HTML elements are open, and what that means for the text inside them."""

from enum import IntEnum
from html.parser import HTMLParser
from typing import NamedTuple

from ward_plugins.documents.base import UnreadableError

Attributes = list[tuple[str, str | None]]


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_PARAGRAPHS = _names("p li dd")
_SKIPPED_BLOCKS = _names(
    "address blockquote caption dt footer h1 h2 h3 h4 h5 h6 header hgroup legend listing menu nav "
    "plaintext pre search summary table td th title tr xmp"
)
BLOCKS = (
    _PARAGRAPHS
    | _SKIPPED_BLOCKS
    | _names(
        "article aside body center details dialog div dl fieldset figcaption figure form head hr "
        "html main ol section ul"
    )
)
_SKIPPED = _SKIPPED_BLOCKS | _names(
    "annotation annotation-xml audio button canvas datalist iframe label meter noembed noframes "
    "noscript object option output progress rp rt script select style svg template textarea video"
)
_LOCKED = _names(
    "abbr acronym bdi bdo cite code data del dfn kbd math mjx-container q ruby s samp strike sub "
    "sup time tt var"
)
_VOID = _names("area base br col embed hr img input link meta param source track wbr")
_INLINE = _names("a b big em font i ins mark small span strong u")
KNOWN = BLOCKS | _SKIPPED | _LOCKED | _VOID | _INLINE
_SKIPPED_ROLES = _names(
    "banner blockquote button contentinfo grid heading menu menubar navigation search tab table "
    "textbox toolbar"
)
_SKIPPED_CLASSES = _names("admonition-title breadcrumb breadcrumbs footer nav navbar")
_LOCKED_CLASSES = _names("arithmatex code katex math mermaid notranslate")
# An open element that a start tag closes without an end tag.
_CLOSED_BY = {"li": {"li"}, "dd": {"dd", "dt"}, "dt": {"dd", "dt"}}


class Mode(IntEnum):
    PROSE = 0
    LOCKED = 1
    SKIPPED = 2


class _Element(NamedTuple):
    tag: str
    mode: Mode
    in_paragraph: bool
    block_depth: int


class OpenElements:
    """A stack of elements on which every step takes constant amortised time."""

    def __init__(self) -> None:
        self._stack = [_Element("", Mode.PROSE, False, 0)]
        self._depths: dict[str, list[int]] = {}

    @property
    def mode(self) -> Mode:
        return self._stack[-1].mode

    @property
    def in_paragraph(self) -> bool:
        return self._stack[-1].in_paragraph

    @property
    def depth(self) -> int:
        return len(self._stack)

    def open(self, tag: str, attributes: Attributes, at_least: Mode = Mode.PROSE) -> bool:
        """Returns whether the element stays open, which a void one does not."""
        if tag in BLOCKS and self._stack[-1].tag == "p" and self.mode is not Mode.LOCKED:
            self.close("p")
        if self._stack[-1].tag in _CLOSED_BY.get(tag, ()) or self._stack[-1].tag == tag == "p":
            self.close(self._stack[-1].tag)
        if tag in _VOID:
            return False
        parent = self._stack[-1]
        self._depths.setdefault(tag, []).append(self.depth)
        self._stack.append(
            _Element(
                tag,
                max(parent.mode, at_least, _mode(tag, attributes)),
                tag in _PARAGRAPHS or (parent.in_paragraph and tag not in BLOCKS),
                self.depth if tag in BLOCKS else parent.block_depth,
            )
        )
        return True

    def close(self, tag: str) -> None:
        if depths := self._depths.get(tag):
            # Browsers ignore a stray </span> that would close a block opened inside it.
            if tag in _INLINE and tag != "a" and depths[-1] < self._stack[-1].block_depth:
                return
            self.close_to(depths[-1])

    def close_to(self, depth: int) -> None:
        while len(self._stack) > depth:
            self._depths[self._stack.pop().tag].pop()


def _mode(tag: str, attributes: Attributes) -> Mode:
    if tag in _SKIPPED:
        return Mode.SKIPPED
    if not attributes:
        return Mode.LOCKED if tag in _LOCKED else Mode.PROSE
    # Of repeated attributes, the first counts.
    values = {name: (value or "").strip().lower() for name, value in reversed(attributes)}
    classes = () if tag in ("html", "body") else values.get("class", "").split()
    if (
        "hidden" in values
        or values.get("role") in _SKIPPED_ROLES
        or not _SKIPPED_CLASSES.isdisjoint(classes)
    ):
        return Mode.SKIPPED
    if (
        tag in _LOCKED
        or (tag == "a" and not values.keys() <= {"name", "id", "class"})
        or values.get("translate") == "no"
        or values.get("data-ward") == "off"
        or values.get("role") in ("code", "link", "math")
        or not _LOCKED_CLASSES.isdisjoint(classes)
    ):
        return Mode.LOCKED
    return Mode.PROSE


class TagReader(HTMLParser):
    """Keeps `elements` up to date with the tags that it reads."""

    def __init__(self, elements: OpenElements) -> None:
        super().__init__()
        self.elements = elements

    def read(self, html: str) -> None:
        # Never close(): browsers too drop an unfinished tag or comment at the end, and
        # html.parser's recovery from one takes quadratic time. The "<" flushes trailing text.
        self.reset()
        try:
            self.feed(html + "<")
        except ValueError:
            raise UnreadableError(
                "The HTML has a character reference with thousands of digits. Remove it."
            ) from None

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        # Browsers read "<![" as a comment; html.parser can fail an assertion on it.
        end = self.rawdata.find(">", i)
        return end + 1 if end >= 0 else -1

    def handle_starttag(self, tag: str, attrs: Attributes) -> None:
        self.elements.open(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        self.elements.close(tag)
