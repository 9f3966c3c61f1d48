"""Prove that a RAG system uses your documents, or find opted-out ones in your index."""

from typing import TYPE_CHECKING

from ward_plugins.exports import lazy_exports

if TYPE_CHECKING:
    from ward_plugins.audit import AuditReport as AuditReport
    from ward_plugins.audit import WardAuditor as WardAuditor
    from ward_plugins.audit import verify_evidence as verify_evidence
    from ward_plugins.connect import JsonEndpoint as JsonEndpoint
    from ward_plugins.connect import Limits as Limits
    from ward_plugins.connect import OpenAIEndpoint as OpenAIEndpoint
    from ward_plugins.connect import Target as Target
    from ward_plugins.core.detection import Detection as Detection
    from ward_plugins.core.scheme import Scheme as Scheme
    from ward_plugins.detecting import detect as detect
    from ward_plugins.errors import WardError as WardError
    from ward_plugins.mark.canaries import make_canaries as make_canaries
    from ward_plugins.mark.chat import ChatProposer as ChatProposer
    from ward_plugins.mark.edit import EditMarker as EditMarker
    from ward_plugins.mark.local import LocalProposer as LocalProposer
    from ward_plugins.mark.logits import WardLogitsProcessor as WardLogitsProcessor
    from ward_plugins.mark.paraphrase import ParaphraseMarker as ParaphraseMarker
    from ward_plugins.mark.review import ReviewedOptions as ReviewedOptions
    from ward_plugins.mark.watermarker import Watermarker as Watermarker
    from ward_plugins.scan import ScanReport as ScanReport
    from ward_plugins.scan import scan_index as scan_index
    from ward_plugins.store.notices import Notice as Notice
    from ward_plugins.store.owner import new_key as new_key

_EXPORTS = {
    "AuditReport": "ward_plugins.audit",
    "ChatProposer": "ward_plugins.mark.chat",
    "Detection": "ward_plugins.core.detection",
    "EditMarker": "ward_plugins.mark.edit",
    "JsonEndpoint": "ward_plugins.connect",
    "Limits": "ward_plugins.connect",
    "LocalProposer": "ward_plugins.mark.local",
    "Notice": "ward_plugins.store.notices",
    "OpenAIEndpoint": "ward_plugins.connect",
    "ParaphraseMarker": "ward_plugins.mark.paraphrase",
    "ReviewedOptions": "ward_plugins.mark.review",
    "ScanReport": "ward_plugins.scan",
    "Scheme": "ward_plugins.core.scheme",
    "Target": "ward_plugins.connect",
    "WardAuditor": "ward_plugins.audit",
    "WardError": "ward_plugins.errors",
    "WardLogitsProcessor": "ward_plugins.mark.logits",
    "Watermarker": "ward_plugins.mark.watermarker",
    "detect": "ward_plugins.detecting",
    "make_canaries": "ward_plugins.mark.canaries",
    "new_key": "ward_plugins.store.owner",
    "scan_index": "ward_plugins.scan",
    "verify_evidence": "ward_plugins.audit",
}

__all__ = list(_EXPORTS)
__getattr__ = lazy_exports(__name__, _EXPORTS)
