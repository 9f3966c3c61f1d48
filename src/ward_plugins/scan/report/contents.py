"""The fields of a scan's report."""

from datetime import datetime
from typing import Literal

from pydantic import Field, computed_field

from ward_plugins.scan.report.finding import Finding, Owner, ReportPart


class ReportContents(ReportPart):
    format: Literal["ward-scan-report"] = "ward-scan-report"
    version: Literal[1, 2] = 2
    tool_version: str
    scanned_at: datetime
    index: str
    index_options: dict[str, str] = Field(default_factory=dict)
    """The collection and field names that the index was read with."""
    error_rate: float
    """At most this is the chance that the scan finds any mark that is not there."""
    chunks_scanned: int
    chunks_remembered: int = 0
    """Those among them that an earlier scan had read, so that this one did not have to."""
    documents: int
    """Distinct documents tested. Copies count once."""
    findings: list[Finding]
    outside_scope: list[Finding]
    """At URLs outside the notice's scope: a copy on another site, or a claim on another's text."""
    contested: list[Finding] = Field(default_factory=list)
    """Claimed by several owners."""
    common: list[Finding] = Field(default_factory=list)
    """Printed by many sites or sources, like a licence or a press release."""
    quotations: list[Finding] = Field(default_factory=list)
    allowed: list[Finding]
    owners: list[Owner]
    problems: list[str]
    """Notices, catalogues and records that could not be read. Any makes the scan incomplete."""
    warnings: list[str] = Field(default_factory=list)
    skipped: list[str]
    """What was left out because it holds no indexed text."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def complete(self) -> bool:
        return not self.problems

    def chunk_ids(self, collection: str | None = None) -> list[str]:
        """The chunks to delete: those of `findings`, each once, in one collection or in all."""
        chosen = (f for f in self.findings if collection in (None, f.collection))
        return list(dict.fromkeys(each for finding in chosen for each in finding.chunk_ids))
