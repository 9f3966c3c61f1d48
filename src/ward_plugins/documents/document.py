"""A text to mark or audit, with what is known about it."""

from collections.abc import Mapping
from dataclasses import dataclass

from ward_plugins.documents.details import details_from
from ward_plugins.documents.passage import Format
from ward_plugins.documents.prose import guess_format, labels_in, own_fields


@dataclass(frozen=True, slots=True)
class Document:
    """A whole file, or one record, post or item of a file."""

    id: str
    text: str
    format: Format
    source: str
    title: str | None = None
    url: str | None = None
    """An absolute http or https address."""
    date: str | None = None
    """The day of publication, as YYYY-MM-DD."""


def new_document(
    id: str, text: str, format: Format, source: str, fields: Mapping[str, object]
) -> Document:
    """Details come from `fields`, or else from the text itself."""
    details = details_from(fields).over(details_from(own_fields(text, format)))
    return Document(id, text, format, source, *details)


def named_document(
    text: str,
    name: object,
    format: Format | None = None,
    metadata: Mapping[str, object] | None = None,
) -> Document:
    """Text that a loader took from the file or URL `name`, with the loader's `metadata`."""
    label = str(name)
    named = guess_format(text, label)
    # Most loaders strip a page's tags and keep its name.
    guessed = guess_format(text) if named == "html" and "</" not in text else named
    fields = {"source": label, **(metadata or {})}
    return new_document(label, text, format or guessed, label, fields)


def find_labels(document: Document) -> list[str]:
    """The text of its headings, links, code spans, defined terms and interface labels."""
    return labels_in(document.text, document.format)
