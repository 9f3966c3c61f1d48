"""What a web page says about itself."""

import re
from html import unescape

from ward_plugins.documents.pages.elements import Attributes, OpenElements, TagReader

# How much is read of a page that does not say where its head ends.
_HEADLESS = 5_000
_HEAD_END = re.compile(r"</head\s*>|<body[\s>]", re.IGNORECASE)
_HEADING = re.compile(r"<h1(?:\s[^<>]{0,500})?>(.{1,1000}?)</h1", re.IGNORECASE | re.DOTALL)
_TAG = re.compile(r"<[^<>]*>|¶")
_PUBLISHED = re.compile(r'"datePublished"\s*:\s*"([^"]{1,40})"')


def head_fields(content: str) -> dict[str, object]:
    """The title, first heading and canonical link, and each `meta` element by its name."""
    end = _HEAD_END.search(content)
    reader = _HeadReader()
    reader.read(content[: end.start() if end else _HEADLESS])
    if published := _PUBLISHED.search(content):
        reader.fields.setdefault("datePublished", published[1])
    if heading := _HEADING.search(content):
        reader.fields["heading"] = unescape(_TAG.sub("", heading[1]))
    return dict(reader.fields)


class _HeadReader(TagReader):
    def __init__(self) -> None:
        super().__init__(OpenElements())
        self.fields: dict[str, str] = {}
        self._in_title = False

    def handle_starttag(self, tag: str, attrs: Attributes) -> None:
        values = {name: value or "" for name, value in attrs}
        self._in_title = tag == "title" and "title" not in self.fields
        if tag == "meta" and (name := values.get("property") or values.get("name")):
            self.fields.setdefault(name.lower(), values.get("content", ""))
        elif tag == "link" and values.get("rel", "").lower() == "canonical":
            self.fields.setdefault("canonical", values.get("href", ""))

    def handle_endtag(self, tag: str) -> None:
        self._in_title = False

    def handle_data(self, data: str) -> None:
        if self._in_title:
            self.fields["title"] = self.fields.get("title", "") + data
