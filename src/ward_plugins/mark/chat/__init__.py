"""Options from any chat model, in any language."""

from ward_plugins.mark.chat.proposer import ChatProposer

__all__ = ["ChatProposer"]
