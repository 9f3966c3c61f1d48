"""Find the prose in documents, and change it without changing anything else."""

from ward_plugins.documents.base import MAX_CHARACTERS, UnreadableError
from ward_plugins.documents.document import Document, find_labels, named_document
from ward_plugins.documents.files import read_documents
from ward_plugins.documents.formats import FORMATS
from ward_plugins.documents.passage import Format, Passage
from ward_plugins.documents.prose import apply_edits, find_passages, guess_format
from ward_plugins.documents.rewrite import RewriteSummary, rewrite_documents
from ward_plugins.documents.scope import Scope

__all__ = [
    "FORMATS",
    "MAX_CHARACTERS",
    "Document",
    "Format",
    "Passage",
    "RewriteSummary",
    "Scope",
    "UnreadableError",
    "apply_edits",
    "find_labels",
    "find_passages",
    "guess_format",
    "named_document",
    "read_documents",
    "rewrite_documents",
]
