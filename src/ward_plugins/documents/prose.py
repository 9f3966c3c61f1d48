"""Finding a document's passages and writing edits back, in any format."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ward_plugins.documents.base import MAX_CHARACTERS, FileFormat, Selectors, UnreadableError
from ward_plugins.documents.formats import FORMATS
from ward_plugins.documents.front_matter import body_start, front_matter
from ward_plugins.documents.passage import Format, Passage, PassageBuilder, locate
from ward_plugins.documents.protected_spans import protected_mask

_PREAMBLE = r"(?:[\s\ufeff]|<!--.*?-->|<\?xml[^>]*>)*+"
_PAGE = re.compile(_PREAMBLE + r"<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.S)
_FRAGMENT = re.compile(
    _PREAMBLE + r"<(?:p|div|h[1-6]|article|section|main|header|nav|[uod]l|table|figure)[\s>]",
    re.I | re.S,
)
_MARKDOWN_SIGN = re.compile(r"^(?:#{1,6} |```|~~~)|\]\(", re.MULTILINE)
_LINE_BREAKS = re.compile(r"[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]+")


def guess_format(content: str, name: str | None = None) -> Format:
    """The format that a file name, URL or MIME type gives, else the one the content suggests.

    Anything that is not plainly HTML is read as Markdown, which is safe for plain prose.
    """
    if name:
        name = name.strip().lower()
        suffixes = {PurePosixPath(path).suffix for path in (name, re.split("[?#]", name)[0])}
        media_type = name.partition(";")[0].strip()
        for known in FORMATS.values():
            is_named = not suffixes.isdisjoint(known.suffixes) or media_type in known.media_types
            if is_named and known.names_its_text:
                return known.name
    is_fragment = (
        _FRAGMENT.match(content)
        and content.rstrip().endswith(">")
        and not _MARKDOWN_SIGN.search(content)
    )
    return "html" if is_fragment or _PAGE.match(content) else "markdown"


def find_passages(content: str, format: Format, within: Selectors | None = None) -> list[Passage]:
    """The prose paragraphs and list items that have something editable in them, in order.

    Audits and catalogues read the whole document, since any of it may once have been marked.
    `Scope.passages` passes `within`, which locks whatever is off limits to marking.
    """
    markup = _markup(format, content)
    off_limits = () if within is None else markup.off_limits(content, within)
    builder = PassageBuilder(content, format, protected_mask(content, off_limits))
    markup.find_prose(content, body_start(content), builder)
    return builder.passages


def labels_in(content: str, format: Format) -> list[str]:
    labels = _markup(format, content).labels(content[body_start(content) :])
    return [" ".join(label.split()) for label in labels if label.strip()]


def own_fields(content: str, format: Format) -> dict[str, object]:
    """What a document says about itself, in its front matter or otherwise."""
    try:
        fields = _markup(format, content).fields(content)
    except UnreadableError:
        fields = {}  # Finding its passages will say what is wrong.
    return {**fields, **front_matter(content)}


def apply_edits(content: str, edits: Iterable[tuple[Passage, int, int, str]]) -> str:
    """Replace `passage.text[start:end]` for each `(passage, start, end, words)`, and nothing else.

    A range must be editable, or the whole of a rewritable passage, and ranges must not overlap;
    otherwise this raises ValueError. Line breaks in `words` become spaces. An edit that the
    format cannot express, such as emptying a Markdown emphasis, raises UnreadableError.
    """
    splices = []
    format: Format = "text"
    for passage, start, end, words in edits:
        splice = locate(content, passage, start, end, _LINE_BREAKS.sub(" ", words))
        if words != passage.text[start:end]:
            splices.append(splice)
            format = passage._format
    splices.sort(key=lambda splice: (splice.start, splice.end))

    markup = FORMATS[format]
    pieces: list[str] = []
    done = 0
    for splice in splices:
        if splice.start < done:
            raise ValueError("Two edits overlap.")
        pieces += [content[done : splice.start], markup.escape(content, splice)]
        done = splice.end
    edited = "".join([*pieces, content[done:]])
    markup.check_edits(content, edited, splices)
    return edited


def _markup(format: Format, content: str) -> FileFormat:
    if format not in FORMATS:
        raise ValueError(f"Unknown format {format!r}. Use one of: {', '.join(FORMATS)}.")
    if len(content) > MAX_CHARACTERS:
        raise UnreadableError(
            f"The document has {len(content):,} characters and the limit is {MAX_CHARACTERS:,}. "
            "Split it into smaller documents."
        )
    return FORMATS[format]
