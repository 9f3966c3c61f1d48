from .audit import AuditReport, WardAuditor, verify_evidence
from .connect import (
    Citation,
    JsonEndpoint,
    Limits,
    OpenAIEndpoint,
    Provenance,
    Reply,
    Target,
    TargetUnavailable,
    as_target,
    ask_all,
    note_provenance,
)
from .core.detection import Detection
from .core.records import Slot
from .core.scheme import Scheme
from .detecting import detect
from .documents.scope import Scope
from .errors import WardError
from .mark.base import Proposer, Skipped
from .mark.canaries import make_canaries
from .mark.edit.chat import ChatProposer
from .mark.edit.local import LocalProposer
from .mark.edit.marker import EditMarker
from .mark.edit.review import ReviewedOptions
from .mark.paraphrase.logits import WardLogitsProcessor
from .mark.paraphrase.marker import ParaphraseMarker
from .mark.results import MarkedDocument
from .mark.style import HouseStyle
from .mark.watermarker import Watermarker
from .notices.notice import Notice
from .notices.publishing import write_catalogue, write_notice
from .owner.opening import new_key
from .scan import Finding, ScanReport, scan_index
from .scan.removal import remove_chunks
from .scan.stores import Collection, Editor, Row, Skip, Store, open_index

__version__: str

__all__ = [
    "AuditReport",
    "ChatProposer",
    "Citation",
    "Collection",
    "Detection",
    "EditMarker",
    "Editor",
    "Finding",
    "HouseStyle",
    "JsonEndpoint",
    "Limits",
    "LocalProposer",
    "MarkedDocument",
    "Notice",
    "OpenAIEndpoint",
    "ParaphraseMarker",
    "Proposer",
    "Provenance",
    "Reply",
    "ReviewedOptions",
    "Row",
    "ScanReport",
    "Scheme",
    "Scope",
    "Skip",
    "Skipped",
    "Slot",
    "Store",
    "Target",
    "TargetUnavailable",
    "WardAuditor",
    "WardError",
    "WardLogitsProcessor",
    "Watermarker",
    "as_target",
    "ask_all",
    "detect",
    "make_canaries",
    "new_key",
    "note_provenance",
    "open_index",
    "remove_chunks",
    "scan_index",
    "verify_evidence",
    "write_catalogue",
    "write_notice",
]
