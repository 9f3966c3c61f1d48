"""A report for people, spreadsheets and shell scripts. Names in it come from strangers."""

import csv
import io
import json
from collections.abc import Sequence

from rich.cells import cell_len

from ward_plugins.core.phrasing import counted
from ward_plugins.documents import sheets
from ward_plugins.errors import WardError
from ward_plugins.scan.report.contents import ReportContents
from ward_plugins.scan.report.finding import CopyEvidence, DeclaredEvidence, Finding

_MAX_ROWS = 200
_CSV_FIELDS = (
    "owner source chunk_ids log10_p extent collection location contact verified scope "
    "notice_sha256 scheme windows green rests_on also_claimed_by"
).split()
_CSV_COPY_FIELDS = ["document", "title", "url", "share"]
# The report's field, its status in a spreadsheet, what to call it in a count, and its heading.
_SECTIONS = [
    ("findings", "found", "", "Opted-out text"),
    (
        "outside_scope",
        "outside-scope",
        "outside a notice's scope",
        "Outside the notice's scope (a copy, or a claim on another's text)",
    ),
    ("contested", "contested", "contested", "Claimed by several owners"),
    ("common", "common", "common", "Common to many sources (boilerplate, or a press release)"),
    ("quotations", "quotation", "quoted", "Short quotations"),
    ("allowed", "allowed", "allowed", "Allowed"),
]
_HEADINGS = ("OWNER", "SOURCE", "CHUNKS", "EVIDENCE", "CONTACT", "NOTE")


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


def as_text(report: ReportContents) -> str:
    lines = []
    for name, _, _, title in _SECTIONS:
        if findings := getattr(report, name):
            lines += [f"{title}:", *table([_HEADINGS, *map(_row, findings[:_MAX_ROWS])])]
            if len(findings) > _MAX_ROWS:
                lines.append(f"and {len(findings) - _MAX_ROWS:,} more: --format csv lists all.")
            lines.append("")
    return "\n".join([*lines, *summary(report)])


def summary(report: ReportContents) -> list[str]:
    found = counted(len(report.findings), "finding") if report.findings else "No findings"
    lines = [
        f"{found} in {counted(report.chunks_scanned, 'chunk')} "
        f"({counted(report.documents, 'distinct document')}), "
        f"for {counted(len(report.owners), 'owner')}."
    ]
    if report.chunks_remembered:
        lines.append(f"An earlier scan had read {report.chunks_remembered:,} of the chunks.")
    counts = [(len(getattr(report, name)), words) for name, _, words, _ in _SECTIONS[1:]]
    if apart := [f"{count:,} {words}" for count, words in counts if count]:
        lines.append(f"Set apart: {', '.join(apart)}.")
    kinds = {kind for finding in report.findings for kind in finding.rests_on}
    if "mark" in kinds:
        lines.append(f"The chance of any false mark is at most {report.error_rate * 100:g}%.")
    if "copy" in kinds:
        lines.append("A copy is a match with an owner's catalogue, and has no p-value.")
    if kinds:
        lines.append("A finding does not prove ownership. ward-remove deletes a report's chunks.")
    lines += [f"Warning: {each}" for each in report.warnings]
    lines += [f"Skipped {each}." for each in report.skipped]
    lines += [f"Incomplete: {each}" for each in report.problems]
    return [printable(line) for line in lines]


def _row(finding: Finding) -> tuple[str, ...]:
    source = finding.source or "(no source)"
    if finding.location not in (None, finding.source):
        source += f" ({finding.location})"
    allowance = finding.allowance
    copy = _closest_copy(finding)
    rivals = ", ".join(finding.also_claimed_by)
    notes = [
        f"of {copy.title or copy.url or copy.document}" if copy else None,
        "part of a longer text" if finding.extent == "stretch" and finding.source else None,
        None if finding.verified else "unverified notice",
        rivals and f"also claimed by {rivals}",
        finding.collection and f"in {finding.collection}",
        f"{allowance.reason}, until {allowance.expires}" if allowance else None,
        f"{finding.doubt}: {finding.drop_rule.reason}" if finding.drop_rule else None,
    ]
    evidence = [f"declared ({e.protocol})" for e in finding.evidence if type(e) is DeclaredEvidence]
    if copy:
        evidence.insert(0, f"copy ({copy.share:.0%})")
    if (power := finding.log10_p) is not None:
        evidence.insert(0, f"mark (p={10**power:.1e})" if power > -300 else "mark (p<1e-300)")
    chunks, contact = str(len(finding.chunk_ids)), finding.contact or "-"
    return (
        finding.owner,
        source,
        chunks,
        ", ".join(evidence),
        contact,
        "; ".join(filter(None, notes)),
    )


def _closest_copy(finding: Finding) -> CopyEvidence | None:
    return next((each for each in finding.evidence if isinstance(each, CopyEvidence)), None)


def as_json(report: ReportContents) -> str:
    # The standard encoder escapes all but ASCII, so no control character reaches a terminal.
    return json.dumps(report.model_dump(mode="json"), indent=2)


def as_csv(report: ReportContents) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["status", *_CSV_FIELDS, *_CSV_COPY_FIELDS])
    for name, status, _, _ in _SECTIONS:
        for finding in getattr(report, name):
            cells = [getattr(finding, field) for field in _CSV_FIELDS]
            cells += [getattr(_closest_copy(finding), field, None) for field in _CSV_COPY_FIELDS]
            writer.writerow(sheets.as_text([status, *map(_cell, cells)]))
    return output.getvalue().removesuffix("\n")


def _cell(value: object) -> object:
    if isinstance(value, list):
        return json.dumps(value)
    return printable(value) if isinstance(value, str) else value


def as_ids(report: ReportContents) -> str:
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
