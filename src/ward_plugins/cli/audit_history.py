"""ward-audit --list."""

from collections.abc import Sequence

from ward_plugins.audit.history import PastAudit
from ward_plugins.core.text import without_controls


def print_history(audits: Sequence[PastAudit]) -> None:
    if not audits:
        print("This key has no audits yet.")
        return
    print(
        f"{'Id':13}{'Planned':11}{'Kind':9}{'Verdict':13}{'Queries':>7}{'p':>9}{'Alpha':>8}  Target"
    )
    for audit in audits:
        # A target's name must not steer a terminal.
        target = without_controls(audit.target)
        print(
            f"{audit.id:13}{audit.planned_at:%Y-%m-%d} {audit.purpose:9}"
            f"{audit.verdict or 'unfinished':13}{audit.queries:7}{10**audit.log10_p:9.2g}"
            f"{audit.alpha:8.2g}  {target}"
        )
