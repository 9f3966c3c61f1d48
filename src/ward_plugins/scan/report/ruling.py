"""From claims to findings, one for each owner and source, and what the policy makes of each."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

from ward_plugins.notices.scopes import ScopeVerdict
from ward_plugins.scan.assembly.spool import Label
from ward_plugins.scan.policy import Allowance, Doubt, DropRule, Policy
from ward_plugins.scan.report.claims import Copied, RowClaim, copy_evidence
from ward_plugins.scan.report.finding import Finding, Owner

REPORT_FIELDS: dict[Doubt | None, str] = {
    None: "findings",
    "outside-scope": "outside_scope",
    "contested": "contested",
    "common": "common",
    "quotation": "quotations",
}


@dataclass
class _Group:
    owner: Owner
    label: Label
    scope: ScopeVerdict
    doubt: Doubt | None
    claims: dict[RowClaim, None] = field(default_factory=dict)
    ids: dict[int, str] = field(default_factory=dict)
    rivals: set[str] = field(default_factory=set)


def findings_from(
    claims: list[RowClaim],
    owners: list[Owner],
    label_of: Callable[[int], Label],
    digest_of: Callable[[int], str],
) -> list[Finding]:
    place = lru_cache(1 << 12)(lambda owner, location: owners[owner].place(location))
    listed: dict[int, set[int]] = defaultdict(set)
    claimants: dict[int, set[str]] = defaultdict(set)
    for claim in (each for each in claims if each.kind == "copy"):
        owner = owners[claim.owner]
        listed[claim.owner].update(claim.rows)
        for row in claim.rows if claim.marks or claim.copied else ():
            # A stranger who was only discovered cannot cast doubt on another owner's findings.
            if not owner.confined_to or place(claim.owner, label_of(row).location) == "inside":
                claimants[row].add(owner.name)

    groups: dict[object, _Group] = {}
    for claim in claims:
        owner = owners[claim.owner]
        for row in claim.rows:
            if claim.kind != "copy" and row in listed[claim.owner]:
                continue
            label, rivals = label_of(row), claimants.get(row, set()) - {owner.name}
            # One source id may cover several URLs, and each is judged against the scope.
            scope = place(claim.owner, label.location)
            doubt = _doubt(claim, scope, bool(rivals))
            key = claim.owner, label.collection, label.source or claim.unnamed, scope, doubt
            group = groups.setdefault(key, _Group(owner, label, scope, doubt))
            group.claims[claim], group.ids[row] = None, label.id
            group.rivals |= rivals
    findings = [_finding(group, digest_of) for group in groups.values()]
    return sorted(
        findings,
        key=lambda f: (f.owner, f.log10_p or 0, f.source or "", f.collection or "", f.chunk_ids),
    )


def _doubt(claim: RowClaim, scope: ScopeVerdict, has_rivals: bool) -> Doubt | None:
    if claim.kind == "quotation":
        return "quotation"
    if claim.kind == "common":
        # On the owner's own site a press release is theirs, but a page's banner is not the page.
        mostly = any(each.share >= 0.5 for each in copy_evidence(claim.copied))
        return None if scope == "inside" and mostly else "common"
    if scope == "outside" and not claim.declared:
        return "outside-scope"
    settled = scope == "inside" or claim.marks or claim.declared
    return "contested" if has_rivals and not settled else None


def _finding(group: _Group, digest_of: Callable[[int], str]) -> Finding:
    owner, label, claims, rows = group.owner, group.label, group.claims, sorted(group.ids)
    marks = sorted((mark for c in claims for mark in c.marks), key=lambda mark: mark.log10_p)[:1]
    copied: Copied = defaultdict(set)
    for claim in claims:
        for document, found in claim.copied.items():
            copied[document] |= found
    declared = dict.fromkeys(each for claim in claims for each in claim.declared)
    return Finding(
        owner=owner.name,
        source=label.source,
        chunk_ids=list(dict.fromkeys(group.ids[row] for row in rows)),
        extent="document" if any(claim.whole for claim in claims) else "stretch",
        collection=label.collection,
        location=label.location,
        contact=owner.contact,
        verified=owner.verified and any(claim.verified or claim.marks for claim in claims),
        scope=group.scope,
        notice_sha256=owner.notice_sha256,
        evidence=[*marks, *copy_evidence(copied), *declared],
        doubt=group.doubt,
        also_claimed_by=sorted(group.rivals),
        chunk_digests=list(dict.fromkeys(map(digest_of, rows))),
        **(marks[0].model_dump(exclude={"kind"}) if marks else {}),
    )


@dataclass
class Ruling:
    """Applies a policy, and notes which of its entries had a use."""

    policy: Policy
    owners: list[Owner]
    today: date
    _used: set[Allowance | DropRule] = field(default_factory=set)

    def sort_out(self, found: list[Finding]) -> dict[str, list[Finding]]:
        """By the report's field."""
        lists: dict[str, list[Finding]] = {n: [] for n in (*REPORT_FIELDS.values(), "allowed")}
        # Anyone can take an owner's name, so no rule extends the reach of the unapproved.
        confined = {(each.name, each.notice_sha256) for each in self.owners if each.confined_to}
        for finding in found:
            names = finding.owner, finding.source, finding.location
            allowances = [each for each in self.policy.allow if each.covers(*names)]
            rules = [e for e in self.policy.drop if finding.doubt in e.kinds and e.covers(*names)]
            if finding.scope != "inside" and (finding.owner, finding.notice_sha256) in confined:
                rules = []
            self._used.update(allowances, rules)
            allowance = max(allowances, key=lambda entry: entry.expires, default=None)
            if allowance and allowance.expires >= self.today:
                name, rules = "allowed", []
            else:
                name = REPORT_FIELDS[None if rules else finding.doubt]
            entries = {"allowance": allowance, "drop_rule": rules[0] if rules else None}
            lists[name].append(finding.model_copy(update=entries))
        return lists

    def unused_entries(self) -> Iterator[str]:
        for table, entries in (("allow", self.policy.allow), ("drop", self.policy.drop)):
            for entry in entries:
                if entry not in self._used:
                    yield (
                        f"The policy's [[{table}]] entry for the owner {entry.owner!r} and the "
                        f"source {entry.source!r} matches nothing. Check its spelling."
                    )
