"""Hide the markup that survives in scraped text, without moving any character."""

import html
import re

# Stands in for hidden characters. It is a format character, so it neither splits nor adds words.
_NOTHING = "\u2060"

_TAG = re.compile(r"</?([A-Za-z][A-Za-z0-9]*)(?:\s[^<>]{0,2000})?/?>")
_BLOCK_TAG = re.compile(
    r"p|div|li|[oud]l|d[dt]|h[1-6r]|t[dhr]|table|pre|blockquote|section|article|main|body|"
    r"header|footer|nav|aside|figure|figcaption|title|script|style",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&#?\w{2,10};")
_LINK_TARGET = re.compile(r"\]\([^()\s]{1,2000}(?: \"[^\"\n]{0,200}\")?\)")
_LIST_MARKER = re.compile(r"\n[ \t]{0,16}(?:[-*+•]|\d{1,3}[.)]|#{1,6})[ \t]")
_LOOSE_HYPHEN = re.compile(r"-[-\r\n]")
_BROKEN_WORD = re.compile(r"[-\u00ad](?<=\w.)\r?\n[ \t]*(?=\w)")


def hide_markup(text: str) -> str:
    """The same text at the same offsets, less tags, link targets and end-of-line hyphens."""
    if "<" in text:
        text = _TAG.sub(_hide_tag, text)
    if "&" in text:
        text = _ENTITY.sub(lambda hit: html.unescape(hit[0]).ljust(len(hit[0]), _NOTHING), text)
    if "]" in text:  # one character is found much faster than two
        text = _LINK_TARGET.sub(lambda hit: " " * len(hit[0]), text)
    if loose_hyphen := _LOOSE_HYPHEN.search(text):
        text = text.replace("--", "  ")
    if "\n" in text:
        text = _LIST_MARKER.sub(lambda hit: "\n" * len(hit[0]), "\n" + text)[1:]
        if loose_hyphen or "\u00ad" in text:
            text = _BROKEN_WORD.sub(lambda hit: _NOTHING * len(hit[0]), text)
    return text


def _hide_tag(tag: re.Match[str]) -> str:
    if _BLOCK_TAG.fullmatch(tag[1]):
        return "\n" * len(tag[0])
    return (" " if tag[1].lower() == "br" else _NOTHING) * len(tag[0])
