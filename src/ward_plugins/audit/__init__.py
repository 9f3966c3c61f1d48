"""Ask a RAG system about marked documents, and weigh what its answers show."""

from ward_plugins.audit.auditor import WardAuditor
from ward_plugins.audit.report import AuditReport
from ward_plugins.audit.verify import verify_evidence

__all__ = ["AuditReport", "WardAuditor", "verify_evidence"]
