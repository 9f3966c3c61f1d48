"""Find the prose in documents, and change it without changing anything else."""

from ward_plugins.store.documents.formats import apply_edits, find_passages, guess_format
from ward_plugins.store.documents.passage import Format, Passage

__all__ = ["Format", "Passage", "apply_edits", "find_passages", "guess_format"]
