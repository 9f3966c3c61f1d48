"""Read the data in a pickle, and write it back, without importing or calling what it names."""

import copyreg
import io
import pickle
from collections.abc import Iterable
from functools import lru_cache
from pathlib import PurePosixPath
from typing import IO, Any, ClassVar, Self
from uuid import UUID

from ward_plugins.errors import WardError

# Safety does not rest on these, since nothing is run. They are refused to warn the user, whose
# application would run them.
_ALARMING_MODULES = frozenset("os posix nt subprocess sys socket runpy importlib".split())
_ALARMING_BUILTINS = frozenset("eval exec compile open __import__".split())


class Inert:
    """Stands in for any pickled object, and only records what it is given."""

    origin: ClassVar[tuple[str, str]] = ("", "")  # the module and name of the real class
    args: tuple[Any, ...]
    keywords: dict[str, Any]
    entries: dict[Any, Any]
    items: list[Any]
    maker: Any = None  # what the pickle called to make it, unless that was `__new__`
    state: Any = None

    def __new__(cls, /, *args: Any, **keywords: Any) -> Self:
        self = super().__new__(cls)
        self.args, self.keywords, self.entries, self.items = args, keywords, {}, []
        return self

    def __init__(self, *args: Any) -> None:
        self.maker = type(self)

    def __call__(self, *args: Any) -> "Inert":
        made = Inert(*args)
        made.maker = self
        return made

    def __setstate__(self, state: Any) -> None:
        """Without this, a pickle could also set attributes on the class and spoil later reads."""
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.entries[key] = value

    def extend(self, items: Iterable[Any]) -> None:
        self.items.extend(items)

    def __reduce__(self) -> tuple[Any, ...]:
        if self.maker is not None:
            making = self.maker, self.args
        elif self.keywords:
            making = vars(copyreg)["__newobj_ex__"], (type(self), self.args, self.keywords)
        else:
            making = vars(copyreg)["__newobj__"], (type(self), *self.args)
        return *making, self.state, iter(self.items), iter(self.entries.items())


@lru_cache(maxsize=1000)
def stand_in(module: str, name: str) -> type[Inert]:
    return type("Inert", (Inert,), {"origin": (module, name)})


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if module in _ALARMING_MODULES or ("builtin" in module and name in _ALARMING_BUILTINS):
            raise WardError(
                f"Refused a pickle that refers to {f'{module}.{name}'[:100]!r}, which is not part "
                "of an index. Nothing in it was run. If you trust the file, load it with its own "
                "library and scan the live store from Python."
            )
        return stand_in(module, name)


class _Pickler(pickle._Pickler):
    """The pickler written in Python: the compiled one imports each class that it names."""

    write: Any

    def save_global(self, obj: Any, name: str | None = None) -> None:
        # Older protocols spell sets and bytes with real classes.
        module, name = getattr(obj, "origin", None) or (obj.__module__, obj.__qualname__)
        self.write(pickle.GLOBAL + f"{module}\n{name}\n".encode())


def load_inert(file: IO[bytes]) -> Any:
    return _Unpickler(file).load()


def dump_inert(value: Any, protocol: int) -> bytes:
    """A pickle that names the real classes again."""
    file = io.BytesIO()
    _Pickler(file, protocol).dump(value)
    return file.getvalue()


def attributes(value: Inert) -> dict[str, Any]:
    """An object's fields. Pydantic models keep them one level down."""
    fields: dict[str, Any] = value.state.get("__dict__", value.state)
    return fields


def as_dict(value: Any) -> Any:
    """The entries of an OrderedDict or another subclass of dict; any other value as it is."""
    return value.entries if isinstance(value, Inert) and value.entries else value


def plain(value: Any, done: dict[int, Any] | None = None) -> Any:
    """Restore the values that can name a source: paths and UUIDs."""
    if isinstance(value, Inert):
        if value.origin == ("uuid", "UUID"):
            return str(UUID(int=value.state["int"]))
        if value.origin[0].startswith("pathlib"):
            return str(PurePosixPath(*value.args))
        value = as_dict(value)
    if isinstance(value, dict):
        # A pickle can share one dict many times over, or put it inside itself.
        done = {} if done is None else done
        if id(value) not in done:
            copy = done[id(value)] = {}
            copy.update({key: plain(item, done) for key, item in value.items()})
        return done[id(value)]
    return value
