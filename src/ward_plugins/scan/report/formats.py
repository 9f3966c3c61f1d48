"""A report for people, spreadsheets and shell scripts. Names in it come from strangers."""

import csv
import io
import json
from collections.abc import Sequence

from rich.cells import cell_len

from ward_plugins.documents import sheets
from ward_plugins.errors import WardError
from ward_plugins.scan.report.result import Finding, ScanReport

_MAX_ROWS = 200
_CSV_FIELDS = [name for name in Finding.model_fields if name != "allowance"]


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [min(max(map(cell_len, column)), 60) for column in zip(*cells, strict=True)]
    return [
        "  ".join(c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]


def as_text(report: ScanReport) -> str:
    lines = []
    for title, findings in (
        ("Marked text:", report.findings),
        (
            "Outside the notice's scope (a copy, or a claim on another's text):",
            report.outside_scope,
        ),
        ("Allowed:", report.allowed),
    ):
        if findings:
            rows = [_row(finding) for finding in findings[:_MAX_ROWS]]
            lines += [title, *table([("OWNER", "SOURCE", "CHUNKS", "P", "CONTACT", "NOTE"), *rows])]
            if len(findings) > _MAX_ROWS:
                lines.append(f"and {len(findings) - _MAX_ROWS:,} more: --format csv lists all.")
            lines.append("")
    return "\n".join([*lines, *summary(report)])


def summary(report: ScanReport) -> list[str]:
    found = _count(len(report.findings), "finding") if report.findings else "No findings"
    lines = [
        f"{found} in {_count(report.chunks_scanned, 'chunk')} "
        f"({_count(report.documents, 'distinct document')}), "
        f"for {_count(len(report.owners), 'owner')}."
    ]
    if report.outside_scope or report.allowed:
        lines.append(
            f"Set apart: {len(report.outside_scope):,} outside a notice's scope, "
            f"{len(report.allowed):,} allowed."
        )
    if report.findings:
        lines.append(
            f"The chance of any false finding is at most {report.error_rate * 100:g}%. "
            "A finding shows an owner's mark; it does not prove ownership."
        )
    if any(finding.extent == "pooled" for finding in report.findings):
        lines.append(
            "Some marked chunks are too short to be named one by one. To locate them, give each "
            "chunk its document's id (--source-field), or scan the documents before splitting."
        )
    lines += [f"Skipped {each}." for each in report.skipped]
    lines += [f"Incomplete: {each}" for each in report.problems]
    return [printable(line) for line in lines]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _row(finding: Finding) -> tuple[str, ...]:
    source = finding.source or "(no source)"
    if finding.location not in (None, finding.source):
        source += f" ({finding.location})"
    allowance = finding.allowance
    notes = [
        {"stretch": "part of a longer text", "pooled": "chunks not located"}.get(finding.extent),
        None if finding.verified else "unverified notice",
        finding.collection and f"in {finding.collection}",
        f"{allowance.reason}, until {allowance.expires}" if allowance else None,
    ]
    p = f"{10**finding.log10_p:.1e}" if finding.log10_p > -300 else "<1e-300"
    chunks = str(len(finding.chunk_ids))
    return finding.owner, source, chunks, p, finding.contact or "-", "; ".join(filter(None, notes))


def as_json(report: ScanReport) -> str:
    # The standard encoder escapes all but ASCII, so no control character reaches a terminal.
    return json.dumps(report.model_dump(mode="json"), indent=2)


def as_csv(report: ScanReport) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["status", *_CSV_FIELDS])
    for status, findings in (
        ("found", report.findings),
        ("outside-scope", report.outside_scope),
        ("allowed", report.allowed),
    ):
        for finding in findings:
            cells = (_cell(getattr(finding, name)) for name in _CSV_FIELDS)
            writer.writerow(sheets.as_text([status, *cells]))
    return output.getvalue().removesuffix("\n")


def _cell(value: object) -> object:
    if isinstance(value, list):
        return json.dumps(value)
    return printable(value) if isinstance(value, str) else value


def as_ids(report: ScanReport) -> str:
    collections = sorted({f.collection or "" for f in report.findings if f.chunk_ids})
    if len(collections) > 1:
        raise WardError(
            f"There are findings in several collections ({printable(', '.join(collections))}), "
            "and an id may mean another chunk in each. Pass --collection, or use --format json."
        )
    ids = report.chunk_ids()
    if not all(each.isprintable() for each in ids):
        raise WardError("A chunk id has a line break or a control character. Use --format json.")
    return "\n".join(ids)
