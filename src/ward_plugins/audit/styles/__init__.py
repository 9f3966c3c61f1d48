"""Styles of question. A new one is a module with a `Style`, and a line here."""

from ward_plugins.audit.styles import choice, natural, quote
from ward_plugins.audit.styles.base import Style
from ward_plugins.errors import WardError

__all__ = ["STYLES", "Style", "style_named"]

# An audit opens with the first.
_ALL = [
    natural.STYLE,
    choice.STYLE,
    quote.STYLE,
]
STYLES = {style.name: style for style in _ALL}


def style_named(name: str) -> Style:
    if name not in STYLES:
        raise WardError(
            f"There is no question style {name!r}. This release has {', '.join(STYLES)}."
        )
    return STYLES[name]
