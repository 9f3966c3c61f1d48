"""Prove that a RAG system uses your documents, or find opted-out ones in your index."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ward_plugins.connect import JsonEndpoint as JsonEndpoint
    from ward_plugins.connect import Limits as Limits
    from ward_plugins.connect import OpenAIEndpoint as OpenAIEndpoint
    from ward_plugins.connect import Target as Target

# Imported on first use, so that each command loads only what it needs.
_EXPORTS = {
    "JsonEndpoint": "ward_plugins.connect",
    "Limits": "ward_plugins.connect",
    "OpenAIEndpoint": "ward_plugins.connect",
    "Target": "ward_plugins.connect",
}

__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)
