"""Kinds of mark, as audits see them. A new one is a module with a `MarkKind`, and a line here."""

from typing import Any

from ward_plugins.audit.kinds.base import MarkKind
from ward_plugins.audit.kinds.canary import Canaries
from ward_plugins.audit.kinds.edit import Edits
from ward_plugins.audit.kinds.paraphrase import Paraphrases
from ward_plugins.core.records import Record
from ward_plugins.errors import WardError

# Where one original was marked in several ways, the first of these writes the question.
KINDS: dict[str, MarkKind[Any]] = {
    "edit": Edits(),
    "paraphrase": Paraphrases(),
    "canary": Canaries(),
}


def kind_of(record: Record) -> MarkKind[Any]:
    if record.kind not in KINDS:
        raise WardError(f"This release cannot audit marks of the kind {record.kind!r}. Upgrade.")
    return KINDS[record.kind]
