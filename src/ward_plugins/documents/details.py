"""A document's title, address and date, from fields under any of their usual names."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from ward_plugins.core.text import well_formed

_TITLES = ("og:title", "title", "headline", "heading")
_URLS = ("canonical", "canonicalurl", "url", "og:url", "permalink", "link", "source")
_DATES = (
    *("article:publishedtime", "datepublished", "published", "publishedat", "publishdate"),
    *("pubdate", "date", "dc.date", "dcterms.date"),
)
_LONGEST_TITLE = 300
_WEB_ADDRESS = re.compile(r"https?://[^\s\x00-\x1f]{1,2000}", re.IGNORECASE)
_ISO_DATE = re.compile(r"(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)")
_SPELLED_DATES = ("%B %d %Y", "%d %B %Y", "%b %d %Y", "%d %b %Y")


class Details(NamedTuple):
    title: str | None = None
    url: str | None = None
    date: str | None = None

    def over(self, other: "Details") -> "Details":
        """These details, with the gaps filled from `other`."""
        return Details(*(mine or theirs for mine, theirs in zip(self, other, strict=True)))


def details_from(fields: Mapping[str, object]) -> Details:
    """Names match in any case and without `_`, `-` or spaces. A doubtful value is left out."""
    values = {
        re.sub(r"[\s_-]", "", str(name)).lower(): str(value)
        for name, value in fields.items()
        if isinstance(value, str | date)
    }

    def first(names: tuple[str, ...], clean: Callable[[str], str | None]) -> str | None:
        found = (clean(well_formed(values[name]).strip()) for name in names if name in values)
        return next(filter(None, found), None)

    return Details(first(_TITLES, _title), first(_URLS, _url), first(_DATES, _day))


def _title(value: str) -> str:
    return " ".join(value.split())[:_LONGEST_TITLE]


def _url(value: str) -> str | None:
    return value if _WEB_ADDRESS.fullmatch(value) else None


def _day(value: str) -> str | None:
    with suppress(ValueError, OverflowError):
        if iso := _ISO_DATE.match(value):
            return date(*map(int, iso.groups())).isoformat()
        return parsedate_to_datetime(value).date().isoformat()
    for layout in _SPELLED_DATES:
        with suppress(ValueError):
            return datetime.strptime(re.sub("[,.-]", " ", value), layout).date().isoformat()
    return None
