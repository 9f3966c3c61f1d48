"""The report that `scan_index` returns."""

from ward_plugins.scan.report.contents import ReportContents
from ward_plugins.scan.report.formats import as_text


class ScanReport(ReportContents):
    """What a scan found. Print it for a table, or read its fields, which are those of the JSON."""

    def __str__(self) -> str:
        return as_text(self)
