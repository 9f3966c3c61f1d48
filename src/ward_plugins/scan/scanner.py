"""A scan from end to end."""

from contextlib import closing
from datetime import UTC, date, datetime
from importlib.metadata import version

from ward_plugins.errors import WardError
from ward_plugins.owner.opening import PathLike
from ward_plugins.progress import progress_bar
from ward_plugins.scan.allow import Allowance, read_allow_list
from ward_plugins.scan.assembly.batches import Layout
from ward_plugins.scan.assembly.spool import Spool
from ward_plugins.scan.evidence.significance import significant_hits
from ward_plugins.scan.owners import OwnerSources, known_owners
from ward_plugins.scan.report.findings import findings_from
from ward_plugins.scan.report.result import Finding, ScanReport
from ward_plugins.scan.stores import Index, open_index

DEFAULT_ALPHA = 0.01


def scan_index(
    index: object,
    owners: OwnerSources = None,
    *,
    alpha: float = DEFAULT_ALPHA,
    allow: PathLike | None = None,
    use_home: bool = True,
    download_tokenizers: bool = False,
    collection: str | None = None,
    text_field: str | None = None,
    id_field: str | None = None,
    source_field: str | None = None,
    workers: int | None = None,
    ray: bool = False,
    progress: bool = True,
) -> ScanReport:
    """Look for known owners' marks in a path, a URL, a live store or an iterable of documents.

    `owners` are notices, or their files, folders or URLs. With `use_home`, the notices and keys
    in WARD_HOME count too. `alpha` bounds the chance of any false finding in the whole scan.
    `allow` is an allow-list file. A large scan uses every core unless `workers` says otherwise.
    """
    check_alpha(alpha)
    if workers is not None and workers < 1:
        raise WardError(f"workers must be at least 1, not {workers}.")
    started = datetime.now(UTC).replace(microsecond=0)
    allowances = read_allow_list(allow)
    if not isinstance(index, Index):
        index = open_index(
            index,
            collection=collection,
            text_field=text_field,
            id_field=id_field,
            source_field=source_field,
        )
    known = known_owners(owners, use_home=use_home, download_tokenizers=download_tokenizers)

    with closing(Spool()) as spool:
        with progress_bar("Reading", index.count, show=progress) as advance:
            for chunk in index:
                spool.add(chunk)
                if spool.chunks % 1000 == 0:
                    advance(1000)
        layout = Layout(spool)
        with progress_bar("Scanning", len(layout), show=progress) as advance:
            hits, documents = significant_hits(
                layout, known.marks, alpha, workers=workers, ray=ray, advance=advance
            )
        found = findings_from(hits, known, spool, layout)

    findings, outside, allowed = sort_out(found, allowances, started.date())
    return ScanReport(
        tool_version=version("ward-plugins"),
        scanned_at=started,
        index=index.name,
        error_rate=alpha,
        chunks_scanned=spool.chunks,
        documents=documents,
        findings=findings,
        outside_scope=outside,
        allowed=allowed,
        owners=known.owners,
        problems=[*known.problems, *(f"Skipped {s}." for s in index.skipped if s.incomplete)],
        skipped=[str(skip) for skip in index.skipped if not skip.incomplete],
    )


def check_alpha(alpha: float) -> None:
    if not 0 < alpha < 1:
        raise WardError(f"The error rate must lie between 0 and 1, not {alpha}.")


def sort_out(
    found: list[Finding], allowances: list[Allowance], today: date
) -> tuple[list[Finding], list[Finding], list[Finding]]:
    """Those to act on, those outside their notice's scope, and those that are allowed."""
    findings, outside, allowed = [], [], []
    for finding in found:
        entries = (
            a for a in allowances if a.covers(finding.owner, finding.source, finding.location)
        )
        if entry := max(entries, key=lambda entry: entry.expires, default=None):
            finding = finding.model_copy(update={"allowance": entry})
        if entry and entry.expires >= today:
            allowed.append(finding)
        elif finding.scope == "outside":
            outside.append(finding)
        else:
            findings.append(finding)
    return findings, outside, allowed
