"""What a scan found."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, computed_field

from ward_plugins.notices.scopes import ScopeVerdict
from ward_plugins.scan.allow import Allowance

Extent = Literal["document", "stretch", "pooled"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Owner(_Frozen):
    name: str
    contact: str | None = None
    terms: str | None = None
    scope: tuple[str, ...] = ()
    origins: tuple[str, ...]
    notice_sha256: str | None = None
    verified: bool
    """The key is the user's own, or every site in the scope served the notice over https."""


class Finding(_Frozen):
    """Text that carries an owner's mark. That does not prove who owns it."""

    owner: str
    source: str | None
    chunk_ids: list[str]
    """Copies included. Ids are unique within a collection."""
    log10_p: float
    """Corrected for every test of the scan."""
    extent: Extent
    """All of a document; a stretch of something longer, whose edges are estimates; or pooled,
    which says that chunks without a source carry the mark but not which."""
    collection: str | None
    location: str | None
    contact: str | None
    verified: bool
    scope: ScopeVerdict
    notice_sha256: str | None
    scheme: str
    windows: int
    green: int
    allowance: Allowance | None = None
    """The allow-list's entry for it. On an entry of `findings`, one that has expired."""


class ScanReport(_Frozen):
    format: Literal["ward-scan-report"] = "ward-scan-report"
    version: Literal[1] = 1
    tool_version: str
    scanned_at: datetime
    index: str
    error_rate: float
    """At most this is the chance of any false finding in the whole scan."""
    chunks_scanned: int
    documents: int
    """Distinct documents tested. Copies count once."""
    findings: list[Finding]
    outside_scope: list[Finding]
    """At URLs outside the notice's scope: a copy on another site, or a claim on another's text."""
    allowed: list[Finding]
    owners: list[Owner]
    problems: list[str]
    """Notices and records that could not be read. Any makes the scan incomplete."""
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

    def __str__(self) -> str:
        from ward_plugins.scan.report.formats import as_text

        return as_text(self)
