"""What a web page says about itself."""

import re

from ward_plugins.documents.elements import Attributes, OpenElements, TagReader

_HEAD_END = re.compile(r"</head\s*>|<body[\s>]", re.IGNORECASE)
_PUBLISHED = re.compile(r'"datePublished"\s*:\s*"([^"]{1,40})"')


def head_fields(content: str) -> dict[str, object]:
    """The title, the canonical link, and each `meta` element's content by its name."""
    end = _HEAD_END.search(content)
    reader = _HeadReader()
    reader.read(content[: end.start()] if end else content)
    if published := _PUBLISHED.search(content):
        reader.fields.setdefault("datePublished", published[1])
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
