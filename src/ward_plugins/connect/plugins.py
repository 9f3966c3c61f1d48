"""Find the integration for an object without importing frameworks that it is not from.

An entry point in the group `ward_plugins.targets` is named after a framework's top-level package
and points to a module. docs/targets.md lists the functions that the module provides.
"""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from types import ModuleType


def plugins_for(obj: object) -> tuple[ModuleType, ...]:
    """The integrations of the packages that define `obj`'s class or its base classes."""
    return _load(frozenset(base.__module__.partition(".")[0] for base in type(obj).__mro__))


@cache
def _load(packages: frozenset[str]) -> tuple[ModuleType, ...]:
    return tuple(dict.fromkeys(point.load() for point in _registered() if point.name in packages))


@cache
def _registered() -> EntryPoints:
    return entry_points(group="ward_plugins.targets")
