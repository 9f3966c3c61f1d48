"""What is remembered about a marked passage. Ledgers and evidence store these as JSON.

A kind of mark is one module here, with a subclass of MarkRecord, and its entry in `Record`.
"""

from typing import Annotated, get_args

from pydantic import Field, TypeAdapter

from ward_plugins.core.records.base import (
    Draw,
    Edit,
    Layer,
    MarkRecord,
    Recognisable,
    Slot,
    digest,
    edited,
)
from ward_plugins.core.records.canary import CanaryRecord
from ward_plugins.core.records.edit import EditRecord, edit_record_id
from ward_plugins.core.records.paraphrase import ParaphraseRecord

__all__ = [
    "INVENTED_KINDS",
    "RECORD",
    "CanaryRecord",
    "Draw",
    "Edit",
    "EditRecord",
    "Layer",
    "MarkRecord",
    "ParaphraseRecord",
    "Recognisable",
    "Record",
    "Slot",
    "digest",
    "edit_record_id",
    "edited",
]

Record = Annotated[EditRecord | ParaphraseRecord | CanaryRecord, Field(discriminator="kind")]
RECORD: TypeAdapter[Record] = TypeAdapter(Record)

INVENTED_KINDS: list[str] = [
    kind.model_fields["kind"].default for kind in get_args(get_args(Record)[0]) if kind.invented
]
