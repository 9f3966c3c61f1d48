"""Styles of question. A new one is a module with a `Style`, and a line here."""

from importlib import import_module

from ward_plugins.audit.styles.base import Style
from ward_plugins.errors import WardError

__all__ = ["STYLES", "Style", "style_named"]

# An audit opens with the first.
_MODULES = [
    "natural",
    "ordered",
    "choice",
    "quote",
]
STYLES: dict[str, Style] = {
    style.name: style for style in (import_module(f"{__name__}.{name}").STYLE for name in _MODULES)
}


def style_named(name: str) -> Style:
    if name not in STYLES:
        raise WardError(
            f"There is no question style {name!r}. This release has {', '.join(STYLES)}."
        )
    return STYLES[name]
