"""The file formats. To add one, subclass `FileFormat` in a new module and list it here."""

from pathlib import Path
from pkgutil import resolve_name

from ward_plugins.documents.base import FileFormat

_LISTED = (
    "plain:PlainText",
    "markdown:Markdown",
    "html:Html",
    "rst:ReStructuredText",
    "jsonl:JsonLines",
    "tables:Table",
    "docx:Docx",
    "wordpress:WordPressExport",
    "feeds:Feed",
)
FILE_FORMATS: list[FileFormat] = [resolve_name(f"{__name__}.{each}")() for each in _LISTED]
FORMATS = {format.name: format for format in FILE_FORMATS if format.is_markup}
"""The formats that a document's text can be in, by name."""
SUFFIXES = sorted({suffix for format in FILE_FORMATS for suffix in format.suffixes})


def format_of(path: Path) -> FileFormat | None:
    suffix = path.suffix.lower()
    return next((f for f in FILE_FORMATS if suffix in f.suffixes and f.claims(path)), None)
