"""Telling formats apart, finding their passages and writing edits back."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from ward_plugins.documents.details import Details, details_from
from ward_plugins.documents.front_matter import body_start, front_matter
from ward_plugins.documents.html import escape_html, read_html
from ward_plugins.documents.html_head import head_fields
from ward_plugins.documents.markdown import read_markdown, structure
from ward_plugins.documents.markdown_escape import escape_markdown, is_inert
from ward_plugins.documents.passage import Format, Passage, PassageBuilder, Splice, locate
from ward_plugins.documents.plain import read_plain
from ward_plugins.documents.protected_spans import protected_mask
from ward_plugins.errors import WardError

MAX_CHARACTERS = 10_000_000
SUFFIXES: dict[str, Format] = {
    ".htm": "html",
    ".html": "html",
    ".markdown": "markdown",
    ".md": "markdown",
    ".mdx": "markdown",
    ".txt": "text",
}
_MIME_TYPES: dict[str, Format] = {
    "application/xhtml+xml": "html",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/plain": "text",
    "text/x-markdown": "markdown",
}
_READERS = {"text": read_plain, "markdown": read_markdown, "html": read_html}

_PREAMBLE = r"(?:[\s\ufeff]|<!--.*?-->|<\?xml[^>]*>)*+"
_PAGE = re.compile(_PREAMBLE + r"<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.S)
_FRAGMENT = re.compile(
    _PREAMBLE + r"<(?:p|div|h[1-6]|article|section|main|header|nav|[uod]l|table|figure)[\s>]",
    re.I | re.S,
)
_MARKDOWN_SIGN = re.compile(r"^(?:#{1,6} |```|~~~)|\]\(", re.MULTILINE)
_FIRST_HEADING = re.compile(r"\s*+# +([^\r\n]+)")
_LINE_BREAKS = re.compile(r"[\t\n\v\f\r\x1c-\x1e\x85\u2028\u2029]+")


def guess_format(content: str, name: str | None = None) -> Format:
    """The format that a file name, URL or MIME type gives, else the one the content suggests.

    Anything that is not plainly HTML is read as Markdown, which is safe for plain prose.
    """
    if name:
        name = name.strip().lower()
        for path in (name, re.split("[?#]", name)[0]):
            if known := SUFFIXES.get(PurePosixPath(path).suffix):
                return known
        if known := _MIME_TYPES.get(name.partition(";")[0].strip()):
            return known
    is_fragment = (
        _FRAGMENT.match(content)
        and content.rstrip().endswith(">")
        and not _MARKDOWN_SIGN.search(content)
    )
    return "html" if is_fragment or _PAGE.match(content) else "markdown"


def find_passages(content: str, format: Format) -> list[Passage]:
    """The prose paragraphs and list items that have something editable in them, in order."""
    if format not in _READERS:
        raise ValueError(f"Unknown format {format!r}. Use one of: {', '.join(_READERS)}.")
    if len(content) > MAX_CHARACTERS:
        raise WardError(
            f"The document has {len(content):,} characters and the limit is {MAX_CHARACTERS:,}. "
            "Split it into smaller documents."
        )
    builder = PassageBuilder(content, format, protected_mask(content))
    _READERS[format](content, body_start(content), builder)
    return builder.passages


def apply_edits(content: str, edits: Iterable[tuple[Passage, int, int, str]]) -> str:
    """Replace `passage.text[start:end]` for each `(passage, start, end, words)`, and nothing else.

    A range must be editable, or the whole of a rewritable passage, and ranges must not overlap;
    otherwise this raises ValueError. Line breaks in `words` become spaces. An edit that Markdown
    cannot express, such as emptying an emphasis, raises WardError.
    """
    splices = []
    format: Format = "text"
    for passage, start, end, words in edits:
        splice = locate(content, passage, start, end, _LINE_BREAKS.sub(" ", words))
        if words != passage.text[start:end]:
            splices.append(splice)
            format = passage._format
    splices.sort(key=lambda splice: (splice.start, splice.end))

    pieces: list[str] = []
    done = 0
    inert = True
    for splice in splices:
        if splice.start < done:
            raise ValueError("Two edits overlap.")
        if format == "markdown" and inert:
            # Each edit is judged by its neighbours, so those must not be edited away.
            crowded = bool(pieces) and splice.start - done < 3 and not _is_word(splice)
            inert = not crowded and is_inert(content, splice)
        pieces += [content[done : splice.start], _escape(content, splice, format)]
        done = splice.end
    edited = "".join([*pieces, content[done:]])

    if not inert and _structure(edited) != _structure(content):
        raise WardError(
            "An edit would change the document's Markdown structure, so none was applied. "
            "Put <!-- ward:off --> and <!-- ward:on --> round the paragraph, or reword it."
        )
    return edited


def _is_word(splice: Splice) -> bool:
    return splice.words[:1].isalpha() and splice.words[-1:].isalpha()


def _escape(content: str, splice: Splice, format: Format) -> str:
    if format == "markdown":
        return escape_markdown(content, splice)
    return escape_html(splice.words) if format == "html" else splice.words


def _structure(content: str) -> list[tuple[object, ...]]:
    return structure(content[body_start(content) :])


def find_details(content: str, format: Format) -> Details:
    """The title, address and date that a document gives for itself."""
    fields = head_fields(content) if format == "html" else {}
    if heading := _FIRST_HEADING.match(content, body_start(content)):
        fields["title"] = heading[1].strip("# ")
    return details_from(front_matter(content)).over(details_from(fields))
