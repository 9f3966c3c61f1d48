import json
import re

import pytest
from pydantic import ValidationError

from support.marks import drawn, prose
from support.paths import ROOT, V1
from ward_plugins import Scheme
from ward_plugins.audit.evidence.commitment_format import Commitment, record_leaf
from ward_plugins.core.records import Draw, EditRecord


def test_fields_that_a_later_release_adds_change_no_stored_hash():
    class LaterDraw(Draw):
        weight: float = 1

    class LaterScheme(Scheme):
        fold: bool = True

    class LaterRecord(EditRecord):
        language: str = "en"
        scheme: LaterScheme
        draws: tuple[LaterDraw, ...]

    class LaterCommitment(Commitment):
        note: str = ""

    record = drawn(prose(0))
    later = LaterRecord.model_validate_json(record.model_dump_json())
    assert later.model_dump_json() == record.model_dump_json()
    assert record_leaf(later, b"") == record_leaf(record, b"")
    assert record_leaf(later.model_copy(update={"language": "de"}), b"") != record_leaf(record, b"")

    stored = json.loads((V1 / "commitment/proof.json").read_bytes())["commitment"]
    assert json.loads(LaterCommitment.model_validate(stored).message) == stored


def test_a_newer_scheme_asks_for_an_upgrade():
    with pytest.raises(ValidationError, match="version 2 needs a newer"):
        Scheme(version=2)


def test_the_ledger_and_the_pipeline_never_ask_which_kind_a_record_is():
    package = ROOT / "src/ward_plugins"
    paths = [*package.glob("owner/**/*.py"), *package.glob("mark/*.py"), *package.glob("core/*.py")]
    asks = re.compile(r"isinstance\([\w.]+, (Edit|Paraphrase|Canary)Record|record\.kind\b")
    assert [path.name for path in paths if asks.search(path.read_text(encoding="utf-8"))] == []
