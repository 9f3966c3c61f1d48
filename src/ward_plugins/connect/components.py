"""Look inside a framework's chain or engine without running it."""

import warnings
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from ward_plugins.connect.plugins import plugins_for
from ward_plugins.errors import WardError

_MAX_ITEMS = 200


def components(root: object, leaves: tuple[type, ...]) -> list[Any]:
    """`root` and the framework objects that it holds, not looking inside `leaves`."""
    found: list[Any] = []
    seen: set[int] = set()
    pending: list[Any] = [root]
    while pending:
        item = pending.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, dict | list | tuple):
            pending += islice(item.values() if isinstance(item, Mapping) else item, _MAX_ITEMS)
        elif plugins_for(item):
            found.append(item)
            if not isinstance(item, leaves):
                pending += getattr(item, "__dict__", {}).values()
                pending += (getattr(item, "__pydantic_private__", None) or {}).values()
    return found


def label(root: object, telling: Iterable[object]) -> str:
    """A name from classes and model names only, since any other setting could be a secret."""

    def describe(part: object) -> str:
        fields = getattr(part, "__dict__", {})
        models = (fields.get(key) for key in ("model_name", "model", "model_id"))
        model = next((model for model in models if isinstance(model, str)), "")
        return f"{type(part).__name__} {model if '://' not in model else ''}".strip()

    inner = sorted({describe(part) for part in telling if part is not root})
    return describe(root) + (f"({', '.join(inner)})" if inner else "")


def no_answer_error(cause: str, step: str) -> WardError:
    """The refusal of a shape that would pass off source text as its answer."""
    return WardError(f"This target gives no answer of its own: {cause}. {step}.")


def warn_of_lost_conversation(name: str) -> None:
    warnings.warn(
        f"{name} holds a conversation, which is cleared so that each question starts afresh.",
        stacklevel=2,
    )
