"""The folder that ward-audit writes to. It holds one audit, and no other may replace that."""

import tempfile
from pathlib import Path

from ward_plugins.audit.report.result import AuditReport
from ward_plugins.errors import WardError
from ward_plugins.files import write_output


class AuditFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.evidence, self.page = path / "evidence.json", path / "report.html"
        self.sheet = path / "questions.csv"
        self._id_file = path / "audit-id.txt"

    def prepare(self, audit_id: str | None = None) -> None:
        """Fail now, and not after the queries are spent, if this audit cannot be saved here."""
        taken = [file for file in (self.evidence, self.page, self.sheet) if file.exists()]
        if taken and not (audit_id and self._holds(audit_id)):
            raise WardError(
                f"{taken[0]} exists, and is never replaced by another audit. Give a new folder "
                "with -o or, to continue the audit in this one, leave out the documents."
            )
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path).close()
        except OSError as error:
            raise WardError(
                f"Cannot write to {self.path}: {error.strerror}. Give another folder with -o."
            ) from None

    def claim(self, audit_id: str) -> None:
        write_output(self._id_file, audit_id + "\n")

    def audit_id(self) -> str | None:
        if not self._id_file.is_file():
            return None
        return self._id_file.read_text(encoding="utf-8-sig", errors="replace").strip()

    def save(self, report: AuditReport) -> str:
        """Returns a line that says what was written."""
        try:
            self.prepare(report.plan.id)
        except WardError as error:
            raise WardError(f"{error} This audit is safe: --audit {report.plan.id}.") from None
        verb = "Updated" if self.evidence.exists() else "Wrote"
        self.claim(report.plan.id)
        report.save(self.path)
        return f"{verb} {self.evidence} and {self.page}."

    def _holds(self, audit_id: str) -> bool:
        if self.evidence.exists():
            return f'"id": "{audit_id}"'.encode() in self.evidence.read_bytes()
        return self.audit_id() == audit_id
