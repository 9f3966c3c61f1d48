"""Ask a RAG system about marked documents, and weigh what its answers show."""

from ward_plugins.audit.auditor import WardAuditor
from ward_plugins.audit.evidence.verify import verify_evidence
from ward_plugins.audit.report.result import AuditReport

__all__ = ["AuditReport", "WardAuditor", "verify_evidence"]
