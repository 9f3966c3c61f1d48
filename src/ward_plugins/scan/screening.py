"""Judge documents one by one as they are ingested. Both frameworks' filters are built on this."""

import hashlib
import warnings
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple, Self, get_args

from ward_plugins.errors import WardError
from ward_plugins.notices.scopes import place_in_scope
from ward_plugins.owner.opening import PathLike
from ward_plugins.scan.allow import Allowance, read_allow_list
from ward_plugins.scan.assembly.batches import Layout
from ward_plugins.scan.assembly.spool import Spool
from ward_plugins.scan.evidence.significance import hits_by_document
from ward_plugins.scan.owners import KnownOwners, OwnerSources, known_owners
from ward_plugins.scan.report.findings import findings_from
from ward_plugins.scan.report.result import Finding
from ward_plugins.scan.scanner import check_alpha, sort_out
from ward_plugins.scan.stores import Chunk, open_index

Action = Literal["auto", "drop", "tag"]
DEFAULT_ALPHA = 1e-5
TAGS = ("ward_owner", "ward_log10_p", "ward_status")


class Screening(NamedTuple):
    drop: bool = False
    tags: dict[str, str | float] | None = None


@dataclass(frozen=True, repr=False)
class Screen:
    """Holds scan keys, which are public, and no secret. So it may be pickled."""

    known: KnownOwners
    allowances: list[Allowance]
    action: Action
    alpha: float

    @classmethod
    def load(
        cls,
        owners: OwnerSources,
        action: Action,
        alpha: float,
        allow: PathLike | None,
        use_home: bool,
        download_tokenizers: bool,
    ) -> Self:
        check_alpha(alpha)
        if action not in get_args(Action):
            raise WardError(f"action must be 'auto', 'drop' or 'tag', not {action!r}.")
        known = known_owners(owners, use_home=use_home, download_tokenizers=download_tokenizers)
        for problem in known.problems:
            warnings.warn(f"OptOutFilter is incomplete: {problem}", stacklevel=3)
        return cls(known, read_allow_list(allow), action, alpha)

    def fingerprint(self) -> str:
        """Changes with whatever changes a verdict, an allowance's expiry included."""
        today = datetime.now(UTC).date()
        marks = [(mark.owner, mark.scan_key, mark.scheme.label) for mark in self.known.marks]
        owners = [(owner.name, owner.scope, owner.verified) for owner in self.known.owners]
        allowances = [each for each in self.allowances if each.expires >= today]
        settings = repr((marks, owners, allowances, self.action, self.alpha))
        return hashlib.sha256(settings.encode()).hexdigest()[:32]

    def judge(self, documents: Iterable[tuple[str, object]]) -> list[Screening]:
        """Verdicts on (text, document) pairs. None depends on the other documents."""
        documents = list(documents)
        with closing(Spool()) as spool:
            for place, (text, _) in enumerate(documents):
                if text.strip():
                    spool.add(Chunk("", text, str(place)))
            if not spool.chunks:
                return [Screening()] * len(documents)
            layout = Layout(spool)
            hits = hits_by_document(layout, self.known.marks, self.alpha)
            found: dict[int, list[Finding]] = {}
            for finding in findings_from(hits, self.known, spool, layout):
                found.setdefault(int(finding.source or ""), []).append(finding)
        return [
            self._verdict(found[place], document) if place in found else Screening()
            for place, (_, document) in enumerate(documents)
        ]

    def _verdict(self, found: list[Finding], document: object) -> Screening:
        (chunk,) = open_index([document])
        scopes = {(owner.name, owner.notice_sha256): owner.scope for owner in self.known.owners}
        placed = [
            finding.model_copy(
                update={
                    "source": chunk.source or chunk.id,
                    "location": chunk.location,
                    "scope": place_in_scope(
                        chunk.location, scopes[finding.owner, finding.notice_sha256]
                    ),
                }
            )
            for finding in sorted(found, key=lambda finding: finding.log10_p)
        ]
        findings, outside, _ = sort_out(placed, self.allowances, datetime.now(UTC).date())
        ranked = [
            *((finding, "opted-out") for finding in findings if finding.verified),
            *((finding, "unverified") for finding in findings),
            *((finding, "outside-scope") for finding in outside),
        ]
        if not ranked:
            return Screening()
        finding, status = ranked[0]
        dropped = {"auto": ["opted-out"], "drop": ["opted-out", "unverified"], "tag": []}
        values: list[str | float] = [finding.owner, round(finding.log10_p, 2), status]
        return Screening(status in dropped[self.action], dict(zip(TAGS, values, strict=True)))
