"""The default proposer: a lexicon of interchangeable English wording, checked in context."""

from ward_plugins.mark.edit.local.proposer import LocalProposer

__all__ = ["LocalProposer"]
