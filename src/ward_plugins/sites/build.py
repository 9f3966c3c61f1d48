"""What a build does, whichever generator runs it.

Pages are marked as rendered HTML. So the sources stay as they are, every dialect and directive is
understood, and no edit can break a reference.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, ValidationError

from ward_plugins.connect import OpenAIEndpoint
from ward_plugins.core.models import Frozen
from ward_plugins.core.phrasing import first_few
from ward_plugins.documents import Document, Scope
from ward_plugins.documents.details import details_from
from ward_plugins.errors import WardError
from ward_plugins.mark.edit.chat import ChatProposer
from ward_plugins.mark.edit.marker import EditMarker
from ward_plugins.mark.results import MarkedDocument
from ward_plugins.mark.style import HouseStyle
from ward_plugins.mark.watermarker import Watermarker
from ward_plugins.notices.notice import CATALOGUE_PATH, WELL_KNOWN_PATH
from ward_plugins.notices.publishing import write_catalogue, write_notice
from ward_plugins.owner.keys import load_key
from ward_plugins.owner.opening import open_ledger
from ward_plugins.owner.stamps import check_stamp, is_url, write_stamp

Strings = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
_FALSE = ("false", "0")
# Sphinx's -D and environment variables can only give text.
SiteOrFalse = Annotated[
    str | Literal[False], BeforeValidator(lambda v: False if str(v).lower() in _FALSE else v)
]


class SiteOptions(Frozen):
    """docs/sites.md explains each."""

    key: str | None = None
    ledger: Path | None = None
    published: SiteOrFalse | None = None
    owner: str | None = None
    contact: str | None = None
    terms: str | None = None
    exclude: Strings = ()
    skip: Strings = ()
    protect: Strings = ()
    keep: Strings = ()
    chat_url: str | None = None
    chat_model: str | None = None


class Page(NamedTuple):
    source: str
    """The path of its source, within the site's."""
    html: str
    """Its body, without the theme."""
    title: str | None
    url: str | None
    fields: Mapping[str, object]
    """Its front matter."""


class SiteBuild:
    """One build. Relative paths in `options` start from the folder `root`."""

    def __init__(self, options: Mapping[str, object], root: Path, site: Path) -> None:
        try:
            given = {name: value for name, value in options.items() if value is not None}
            self._options = own = SiteOptions.model_validate(given)
        except ValidationError as error:
            problem = error.errors()[0]
            raise WardError(f"The option {problem['loc'][0]!r}: {problem['msg']}.") from None
        self._site, self._key = site, load_key(own.key)
        self._ledger = root / own.ledger.expanduser() if own.ledger else None
        self._remarks: list[str] = []
        self._check_ledger(root)
        self._watermarker = Watermarker(
            key=self._key,
            ledger=self._ledger,
            marker=self._marker(),
            protect=own.protect,
            style=HouseStyle(own.keep),
            scope=Scope(skip=own.skip, exclude=own.exclude),
        )

    def mark(self, pages: Sequence[Page]) -> list[MarkedDocument]:
        heads = list(map(_head, pages))
        documents = list(map(_document, pages, heads))
        for pattern in self._options.exclude:
            if not any(map(Scope(exclude=pattern).names, documents)):
                self._remarks.append(f"the pattern {pattern!r} under 'exclude' matches no page")
        marked = self._watermarker.mark(documents)
        return [replace(m, text=m.text.removeprefix(h)) for m, h in zip(marked, heads, strict=True)]

    def publish(self, site_url: str | None) -> None:
        """Write the notice, the catalogue and the stamp into the site."""
        own, key, ledger = self._options, self._key, self._ledger
        write_notice(
            self._site / WELL_KNOWN_PATH.lstrip("/"),
            key,
            owner=own.owner or key.name,
            contact=own.contact or "",
            terms=own.terms or "",
            scope=[site_url or ""],
            ledger=ledger,
        )
        with open_ledger(key, ledger) as opened:
            write_stamp(self._site, key, opened)
            has_records = len(opened) > 0
        if has_records:
            catalogue = self._site / CATALOGUE_PATH.lstrip("/")
            write_catalogue(catalogue, key, owner=own.owner or key.name, ledger=ledger)

    def summary(self, marked: Sequence[MarkedDocument]) -> list[str]:
        """Lines for the build's log."""
        return [*_summary(marked), *self._remarks]

    def _check_ledger(self, root: Path) -> None:
        published = self._options.published
        if published is None and os.environ.get("CI", "").lower() not in ("", *_FALSE):
            raise WardError(
                "In CI, set the option 'published' to the site's URL, so that a ledger older "
                "than the site is noticed. Set it to false to build without that check."
            )
        with open_ledger(self._key, self._ledger) as ledger:
            if self._site.is_dir():
                check_stamp(self._site, self._key, ledger)
            if not published:
                return
            site = published if is_url(published) else root / published
            if not check_stamp(site, self._key, ledger):
                self._remarks.append(f"{site} has no stamp, which is right only on a first build")

    def _marker(self) -> EditMarker:
        url, model = self._options.chat_url, self._options.chat_model
        if bool(url) != bool(model):
            raise WardError("Set both of the options 'chat_url' and 'chat_model', or neither.")
        return (
            EditMarker(ChatProposer(OpenAIEndpoint(url, model))) if url and model else EditMarker()
        )


def _head(page: Page) -> str:
    """The front matter's switch, as an HTML document spells it."""
    switch = page.fields.get("ward")
    return "" if switch is None else f'<meta name="ward" content="{escape(str(switch))}">\n'


def _document(page: Page, head: str) -> Document:
    details = details_from({"title": page.title, "url": page.url}).over(details_from(page.fields))
    return Document(page.source, head + page.html, "html", page.source, *details)


@contextmanager
def failing_with(error_type: Callable[[str], Exception]) -> Iterator[None]:
    """Turn our errors into the kind that a generator prints as a message."""
    try:
        yield
    except (WardError, sqlite3.Error) as error:
        raise error_type(f"ward: {error}") from None


def _summary(marked: Sequence[MarkedDocument]) -> Iterator[str]:
    edited = sum(each.edits > 0 for each in marked)
    edits = sum(each.edits for each in marked)
    yield f"{edits:,} edits in {edited:,} of {len(marked):,} pages"
    left: dict[str, list[str]] = {}
    for each in marked:
        for note in each.notes:
            left.setdefault(note, []).append(each.id)
    for note, names in left.items():
        yield f"left as written ({note}): {first_few(names)}"
