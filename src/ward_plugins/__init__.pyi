from .audit import AuditReport, WardAuditor, verify_evidence
from .connect import JsonEndpoint, Limits, OpenAIEndpoint, Reply, Target, as_target, ask_all
from .core.detection import Detection
from .core.records import Slot
from .core.scheme import Scheme
from .detecting import detect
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
from .mark.watermarker import Watermarker
from .notices.notice import Notice
from .owner.opening import new_key
from .scan import ScanReport, scan_index
from .scan.stores import Collection, Row, Skip, Store, open_index

__version__: str

__all__ = [
    "AuditReport",
    "ChatProposer",
    "Collection",
    "Detection",
    "EditMarker",
    "JsonEndpoint",
    "Limits",
    "LocalProposer",
    "MarkedDocument",
    "Notice",
    "OpenAIEndpoint",
    "ParaphraseMarker",
    "Proposer",
    "Reply",
    "ReviewedOptions",
    "Row",
    "ScanReport",
    "Scheme",
    "Skip",
    "Skipped",
    "Slot",
    "Store",
    "Target",
    "WardAuditor",
    "WardError",
    "WardLogitsProcessor",
    "Watermarker",
    "as_target",
    "ask_all",
    "detect",
    "make_canaries",
    "new_key",
    "open_index",
    "scan_index",
    "verify_evidence",
]
