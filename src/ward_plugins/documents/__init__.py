"""Find the prose in documents, and change it without changing anything else."""

from ward_plugins.documents.files import read_documents
from ward_plugins.documents.formats import apply_edits, find_passages, guess_format
from ward_plugins.documents.passage import Format, Passage
from ward_plugins.documents.records import Document, named_document
from ward_plugins.documents.rewrite import RewriteSummary, rewrite_documents

__all__ = [
    "Document",
    "Format",
    "Passage",
    "RewriteSummary",
    "apply_edits",
    "find_passages",
    "guess_format",
    "named_document",
    "read_documents",
    "rewrite_documents",
]
