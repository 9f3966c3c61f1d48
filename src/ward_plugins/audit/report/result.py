"""An audit's report, and saving it."""

import os
import re
from pathlib import Path

from pydantic import PrivateAttr

from ward_plugins.audit.report.outcomes import AuditOutcome
from ward_plugins.audit.report.page import render_notebook, render_page
from ward_plugins.errors import WardError
from ward_plugins.files import check_output, replacing, write_output


class AuditReport(AuditOutcome):
    """The result of an audit. `str()` gives it in plain language."""

    commitment: str | None = None
    """In a sentence, what was committed to before the first question. None if nothing was."""

    _evidence: str = PrivateAttr("")

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write evidence.json and report.html into `folder`, and return the evidence's path.

        Only an earlier state of this same audit is ever replaced.
        """
        evidence, page = Path(folder, "evidence.json"), Path(folder, "report.html")
        try:
            evidence.parent.mkdir(parents=True, exist_ok=True)
            check_output(page)
            if not self._continues(evidence):
                check_output(evidence)
            with replacing(evidence) as draft:
                draft.write_text(self._evidence, encoding="utf-8")
            write_output(page, self.page())
        except (OSError, WardError) as error:
            cause = (
                f"Cannot write to {folder}: {error.strerror}."
                if isinstance(error, OSError)
                else error
            )
            raise WardError(
                f"{cause} The ledger still has this audit, under the id {self.plan.id}. Save it "
                "to another folder."
            ) from error
        return evidence

    def _continues(self, path: Path) -> bool:
        """Whether the file is of this audit, and has no answer or disclosed key that this lacks."""
        saved = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        queries = re.search(r'"queries":\s*(\d+)', saved)
        undisclosed = '"audit_keys": {}'
        return (
            f'"id": "{self.plan.id}"' in saved
            and bool(queries and int(queries[1]) <= self.queries)
            and (undisclosed in saved or undisclosed not in self._evidence)
        )

    def page(self) -> str:
        """report.html."""
        return render_page(self, self.commitment)

    def _repr_html_(self) -> str:
        return render_notebook(self.page())
