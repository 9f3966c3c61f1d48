"""Take the owners and the declarations of an index's own sites into a scan."""

from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import urlsplit

from ward_plugins.notices.discovery import Discovery
from ward_plugins.notices.scopes import sites_in
from ward_plugins.scan.assembly.spool import Spool
from ward_plugins.scan.policy import Policy
from ward_plugins.scan.report.claims import RowClaim
from ward_plugins.scan.report.finding import DeclaredEvidence, Owner


def locations(spool: Spool) -> Iterator[str]:
    return (label.location for label in spool.labels() if label.location)


def declared_claims(discovery: Discovery, spool: Spool, owners: list[Owner]) -> list[RowClaim]:
    """Adds an owner for each declaring site that served no notice."""
    speakers = {
        site: number
        for number, owner in enumerate(owners)
        for site in sites_in(owner.origins)
        if owner.verified or owner.confined_to
    }

    @lru_cache(1 << 12)
    def claim_on(location: str) -> tuple[int, list[DeclaredEvidence]] | None:
        opt_outs = [each for each in discovery.declared(location) if each.opts_out]
        if not opt_outs:
            return None
        (site,) = sites_in([location])
        if site not in speakers:
            speakers[site] = len(owners)
            home = f"{urlsplit(location).scheme}://{site}/"
            origins = (opt_outs[0].declared_at,)
            verified = origins[0].startswith("https:")
            owners.append(Owner(name=site, origins=origins, verified=verified, confined_to=(home,)))
        return speakers[site], [DeclaredEvidence(**each.model_dump()) for each in opt_outs]

    claims: dict[str, RowClaim] = {}
    for row, (_, _, location, _) in enumerate(spool.labels()):
        if location and (found := claim_on(location)):
            new = RowClaim(found[0], [], location, whole=True, declared=found[1])
            claims.setdefault(location, new).rows.append(row)
    return list(claims.values())


def unused_approvals(policy: Policy, discovery: Discovery) -> Iterator[str]:
    served = sites_in([each.site for each in discovery.owners])
    for entry in policy.approve:
        if entry.site not in served:
            yield (
                f"The policy's [[approve]] entry for {entry.site} matches nothing: "
                "no notice was discovered there."
            )
