"""Ask questions of any RAG system or language model, and get only its answers."""

from ward_plugins.connect.adapt import as_own_model, as_target
from ward_plugins.connect.asking import Asker, ask_all, complete
from ward_plugins.connect.faults import TargetUnavailable
from ward_plugins.connect.json_endpoint import JsonEndpoint
from ward_plugins.connect.openai_endpoint import OpenAIEndpoint
from ward_plugins.connect.provenance import note_provenance
from ward_plugins.connect.target import Citation, Limits, Provenance, Reply, Target
from ward_plugins.connect.threads import run_sync

__all__ = [
    "Asker",
    "Citation",
    "JsonEndpoint",
    "Limits",
    "OpenAIEndpoint",
    "Provenance",
    "Reply",
    "Target",
    "TargetUnavailable",
    "as_own_model",
    "as_target",
    "ask_all",
    "complete",
    "note_provenance",
    "run_sync",
]
