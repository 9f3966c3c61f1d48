"""Rows as JSON, with the types that JSON lacks written as {"$type": NAME, "value": ...}.

Pickle would be shorter, but a backup must be readable by a person and safe to open.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from importlib import import_module
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np

from ward_plugins.errors import WardError

TAG = "$type"


def _datetime(value: list[Any]) -> datetime:
    moment, zone = datetime.fromisoformat(value[0]), value[1]
    return moment.astimezone(ZoneInfo(zone)) if zone else moment


# Each name's class, how to make a value plainer, and how to make it again. Subclasses come first.
_TYPES: dict[str, tuple[Any, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "bytes": (bytes | bytearray, lambda value: b64encode(value).decode(), b64decode),
    "tuple": (tuple, list, tuple),
    "set": (set | frozenset, list, set),
    "dict": (Mapping, lambda value: [list(pair) for pair in value.items()], dict),
    "datetime": (datetime, lambda v: [v.isoformat(), getattr(v.tzinfo, "key", None)], _datetime),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "timedelta": (
        timedelta,
        lambda v: [v.days, v.seconds, v.microseconds],
        lambda v: timedelta(*v),
    ),
    "decimal": (Decimal, str, Decimal),
    "uuid": (UUID, str, UUID),
    "path": (PurePath, str, Path),
    "numpy": (
        np.ndarray | np.generic,
        lambda value: [value.tolist(), value.dtype.str],
        lambda value: np.array(*value)[()],
    ),
}
_PANDAS_GAPS = {"NAType": "NA", "NaTType": "NaT"}


def to_json(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [each if type(each) is float else to_json(each) for each in value]
    if isinstance(value, Mapping) and TAG not in value and all(type(key) is str for key in value):
        return {key: to_json(each) for key, each in value.items()}
    if gap := _PANDAS_GAPS.get(type(value).__name__):
        return {TAG: "pandas", "value": gap}
    for name, (kind, plainer, _) in _TYPES.items():
        if isinstance(value, kind):
            return {TAG: name, "value": to_json(plainer(value))}
    raise WardError(
        f"A row holds a value of the type {type(value).__name__}, which cannot be saved for "
        "undoing. Save the store to a folder and remove from that, or delete the ids in "
        "report.chunk_ids() with the store's own method."
    )


def from_json(value: Any) -> Any:
    if isinstance(value, list):
        return [each if type(each) is float else from_json(each) for each in value]
    if not isinstance(value, dict):
        return value
    if TAG not in value:
        return {key: from_json(each) for key, each in value.items()}
    if value[TAG] == "pandas":
        pandas = import_module("pandas")
        return pandas.NA if value["value"] == "NA" else pandas.NaT
    return _TYPES[value[TAG]][2](from_json(value["value"]))
