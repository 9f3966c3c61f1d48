"""Options from any chat model, in any language."""

from ward_plugins.mark.edit.chat.proposer import KEY_ENV, ChatProposer

__all__ = ["KEY_ENV", "ChatProposer"]
