"""Read the data in a pickle without importing or calling anything that it names."""

import pickle
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import IO, Any
from uuid import UUID

from ward_plugins.errors import WardError


class Inert:
    """Stands in for any pickled object, and only records what it is given."""

    args: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *args: Any) -> None:
        self.args = args

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        pass


class _InertUUID(Inert):
    pass


class _InertPath(Inert):
    pass


class _InertDict(dict[Any, Any]):
    def __init__(self, *args: Any) -> None:
        super().__init__()

    def __setstate__(self, state: Any) -> None:
        """Without this, a pickle could set attributes on the class and spoil later reads."""


_NAMES = {
    "langchain_community.docstore.in_memory": "InMemoryDocstore",
    "langchain.docstore.in_memory": "InMemoryDocstore",
    "langchain_core.documents.base": "Document",
    "langchain.schema.document": "Document",
    "langchain.schema": "Document",
    "langchain.docstore.document": "Document",
    "qdrant_client.http.models.models": "PointStruct SparseVector",
    # The rest turn up as metadata values.
    "builtins": "set frozenset bytearray complex list dict int str",
    "__builtin__": "set frozenset",
    "_codecs": "encode",
    "datetime": "datetime date time timedelta timezone",
    "decimal": "Decimal",
    "numpy": "dtype ndarray",
    "numpy.core.multiarray": "scalar _reconstruct",
    "numpy._core.multiarray": "scalar _reconstruct",
    "numpy.core.numeric": "_frombuffer",
    "numpy._core.numeric": "_frombuffer",
    "pandas._libs.tslibs.timestamps": "_unpickle_timestamp",
    "pandas._libs.tslibs.nattype": "_nat_unpickle __nat_unpickle",
    "pytz": "_UTC _p",
}
STAND_INS: dict[tuple[str, str], type] = {
    **{(module, name): Inert for module, names in _NAMES.items() for name in names.split()},
    **{
        (module, name): _InertPath
        for module in ("pathlib", "pathlib._local")
        for name in ("PosixPath", "WindowsPath", "PurePosixPath", "PureWindowsPath")
    },
    ("uuid", "UUID"): _InertUUID,
    ("collections", "OrderedDict"): _InertDict,
    ("collections", "defaultdict"): _InertDict,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if (module, name) not in STAND_INS:
            raise WardError(
                f"Refused a pickle that refers to {f'{module}.{name}'[:100]!r}, which is not part "
                "of an index. Nothing in it was run. If you trust the file, load it with its own "
                "library and scan the live store from Python."
            )
        return STAND_INS[module, name]


def load_inert(file: IO[bytes]) -> Any:
    return _Unpickler(file).load()


def attributes(value: Inert) -> Mapping[str, Any]:
    """An object's fields. Pydantic models keep them one level down."""
    fields: Mapping[str, Any] = value.state.get("__dict__", value.state)
    return fields


def plain(value: Any, done: dict[int, Any] | None = None) -> Any:
    """Restore the values that can name a source: paths and UUIDs."""
    if isinstance(value, dict):
        # A pickle can share one dict many times over, or put it inside itself.
        done = {} if done is None else done
        if id(value) not in done:
            copy = done[id(value)] = {}
            copy.update({key: plain(item, done) for key, item in value.items()})
        return done[id(value)]
    if isinstance(value, _InertUUID):
        return str(UUID(int=value.state["int"]))
    if isinstance(value, _InertPath):
        return str(PurePosixPath(*value.args))
    return value
