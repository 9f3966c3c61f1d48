"""Ask questions of any RAG system or language model, and get only its answers."""

from ward_plugins.connect.adapt import as_own_model, as_target
from ward_plugins.connect.asking import ask_all, complete
from ward_plugins.connect.json_endpoint import JsonEndpoint
from ward_plugins.connect.openai_endpoint import OpenAIEndpoint
from ward_plugins.connect.target import Limits, Reply, Target
from ward_plugins.connect.threads import run_sync

__all__ = [
    "JsonEndpoint",
    "Limits",
    "OpenAIEndpoint",
    "Reply",
    "Target",
    "as_own_model",
    "as_target",
    "ask_all",
    "complete",
    "run_sync",
]
