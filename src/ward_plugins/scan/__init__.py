"""Find opted-out text in an index."""

from ward_plugins.scan.report.finding import Finding
from ward_plugins.scan.report.result import ScanReport
from ward_plugins.scan.scanner import scan_index

__all__ = ["Finding", "ScanReport", "scan_index"]
