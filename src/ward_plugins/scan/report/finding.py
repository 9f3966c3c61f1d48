"""One owner's text in one source, and what that rests on."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, computed_field, model_validator

from ward_plugins.notices.scopes import ScopeVerdict, place_in_scope
from ward_plugins.scan.policy import Allowance, Doubt, DropRule

Extent = Literal["document", "stretch", "pooled"]


class ReportPart(BaseModel):
    """Ignores what it does not know, since a report's JSON has computed fields too."""

    model_config = ConfigDict(frozen=True)


class Owner(ReportPart):
    name: str
    contact: str | None = None
    terms: str | None = None
    scope: tuple[str, ...] = ()
    origins: tuple[str, ...]
    notice_sha256: str | None = None
    verified: bool
    """The key is the user's own, or every site in the scope served the notice over https."""
    catalogues: tuple[str, ...] = ()
    confined_to: tuple[str, ...] = ()
    """For an owner who was discovered and is not approved, the sites that served the notice."""

    def place(self, location: str | None) -> ScopeVerdict:
        if not self.confined_to:
            return place_in_scope(location, self.scope)
        at_home = place_in_scope(location, self.confined_to) == "inside"
        in_scope = place_in_scope(location, self.scope) != "outside"
        return "inside" if at_home and in_scope else "outside"


class MarkEvidence(ReportPart):
    """The text has more green windows under the owner's scan key than chance gives."""

    kind: Literal["mark"] = "mark"
    log10_p: float
    scheme: str
    windows: int
    green: int


class CopyEvidence(ReportPart):
    """The text has the fingerprints of a document in the owner's catalogue."""

    kind: Literal["copy"] = "copy"
    document: str
    title: str | None
    url: str | None
    share: float
    """How much of that document it holds, from 0 to 1."""
    fingerprints: int
    catalogue: str


class DeclaredEvidence(ReportPart):
    """The site that the text came from reserves its rights for that address."""

    kind: Literal["declared"] = "declared"
    protocol: str
    stance: str
    declared_at: str
    terms: str
    policy: str | None


FindingEvidence = Annotated[
    MarkEvidence | CopyEvidence | DeclaredEvidence, Field(discriminator="kind")
]


class Finding(ReportPart):
    """Text that an owner has opted out. That does not prove who owns it."""

    owner: str
    source: str | None
    chunk_ids: list[str]
    """Copies included. Ids are unique within a collection."""
    log10_p: float | None = None
    """Of the mark, corrected for every test of the scan. Other evidence has no p-value."""
    extent: Extent
    """Every chunk of the source, or only some. Reports of version 1 also have `pooled`."""
    collection: str | None
    location: str | None
    contact: str | None
    verified: bool
    scope: ScopeVerdict
    notice_sha256: str | None
    scheme: str | None = None
    windows: int | None = None
    green: int | None = None
    evidence: list[FindingEvidence]
    doubt: Doubt | None = None
    """Why it is set apart or, on an entry of `findings`, would have been without `drop_rule`."""
    also_claimed_by: list[str] = []
    allowance: Allowance | None = None
    """The policy's entry that allows it. On an entry of `findings`, one that has expired."""
    drop_rule: DropRule | None = None
    chunk_digests: list[str] = []
    """Of the chunks' texts, so that removal notices a change."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rests_on(self) -> list[str]:
        return list(dict.fromkeys(each.kind for each in self.evidence))

    @model_validator(mode="before")
    @classmethod
    def _from_version_1(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and "evidence" not in fields:
            return {**fields, "evidence": [{**fields, "kind": "mark"}]}
        return fields
