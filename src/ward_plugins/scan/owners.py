"""Who a scan looks for: notices and catalogues, saved, named or discovered, and the user's keys."""

import os
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ward_plugins.core.phrasing import first_few
from ward_plugins.core.scheme import Scheme
from ward_plugins.errors import WardError
from ward_plugins.notices.catalogue import Catalogue, scan_key_sha256
from ward_plugins.notices.fetching import hub_tokenizer, is_url
from ward_plugins.notices.notice import CATALOGUE_PATH, Notice
from ward_plugins.notices.saved import (
    NoticeSource,
    Received,
    ReceivedNotice,
    receive,
    saved_catalogues,
    saved_notices,
)
from ward_plugins.notices.scopes import sites_in
from ward_plugins.owner.keys import Key, environment_key, key_names, load_key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import home_ledger_path, ledger_path
from ward_plugins.owner.tokenizers import load_reader, reader_from_json
from ward_plugins.scan.report.finding import Owner
from ward_plugins.scan.report.formats import printable

if TYPE_CHECKING:
    from ward_plugins.notices.discovery import Discovery, FoundOwner

OwnerSources = NoticeSource | Iterable[NoticeSource] | None


class Mark(NamedTuple):
    """One scheme under one scan key."""

    owner: int
    scan_key: bytes
    scheme: Scheme
    tokenizer_json: str | None = None

    def __repr__(self) -> str:
        return f"Mark(owner={self.owner}, scheme={self.scheme.label})"


class KnownCatalogue(NamedTuple):
    owner: int
    catalogue: Catalogue
    verified: bool
    """A scan key is public, so a catalogue that names one may not be its owner's."""


@dataclass
class KnownOwners:
    owners: list[Owner] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    catalogues: list[KnownCatalogue] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Each means that someone's text may go unnoticed."""

    def without_catalogue(self) -> str:
        """Some names of owners who are known by their mark alone."""
        names = [each.name for each in self.owners if not each.catalogues]
        return first_few(names, 3)


@dataclass
class _Entry:
    owner: Owner
    marks: list[Mark]
    scan_keys: set[str]
    """Their SHA-256, as a catalogue has it."""
    own: bool = False
    catalogues: dict[str, tuple[Catalogue, bool]] = field(default_factory=dict)

    def add(self, catalogue: Catalogue, verified: bool) -> None:
        checksum = catalogue.header.body_xxh128
        if verified or checksum not in self.catalogues:
            self.catalogues[checksum] = catalogue, verified or self.own


class OwnerRoll:
    """Gathers owners, and ties each catalogue to its notice."""

    def __init__(self, sources: OwnerSources, *, use_home: bool, download_tokenizers: bool) -> None:
        self._download = download_tokenizers
        self._entries: list[_Entry] = []
        self._problems: list[str] = []
        own_keys = _own_keys(self._problems) if use_home else []
        self._own_scan_keys = {key.scan_key.hex() for key in own_keys}
        saved: list[Received] = [*saved_notices().values(), *saved_catalogues()] if use_home else []
        several = [sources] if isinstance(sources, Notice | str | os.PathLike) else sources or ()
        received = saved + [each for source in several for each in receive(source)]
        self._problems += [str(each) for each in received if isinstance(each, WardError)]

        notices: dict[str, ReceivedNotice] = {}
        for each in received:
            if isinstance(each, ReceivedNotice):
                notices[each.id] = each.also_from(notices.get(each.id))
        for each in notices.values():
            self._add_notice(each)
        self._add_own(own_keys)
        for number, each in enumerate(received):
            if isinstance(each, Catalogue):
                self._add_catalogue(each, is_saved=number < len(saved))

    def require_someone(self) -> None:
        if not any(entry.marks or entry.catalogues for entry in self._entries):
            raise WardError(
                " ".join(["There are no owners to scan for.", *map(printable, self._problems[:3])])
                + " Name notices with --owners (owners= in Python), save one with "
                "'ward-scan --add-notice FILE_OR_URL', or pass --discover."
            )

    def add_discovered(self, discovery: "Discovery", approved: set[str]) -> None:
        self._problems += discovery.problems
        if not discovery.sites:
            self._problems.append(
                "Discovery had no site to ask: the index has no URL that it may contact. Keep each "
                "page's address in the field 'url' or 'source'."
            )
        by_notice = {entry.owner.notice_sha256: entry for entry in self._entries}
        for found in discovery.owners:
            entry = self._entry_for(found, by_notice)
            home = (found.site,) if entry.owner.confined_to or not entry.owner.origins else ()
            homes = (*entry.owner.confined_to, *home)
            origins = (*entry.owner.origins, found.url)
            served = ReceivedNotice(notice=found.notice, origins=origins).verified
            update = {
                "origins": tuple(dict.fromkeys(origins)),
                "verified": entry.owner.verified or served,
                "confined_to": () if sites_in(homes) & approved else homes,
            }
            entry.owner = entry.owner.model_copy(update=update)
            try:
                if found.catalogue:
                    entry.add(Catalogue.load(found.catalogue, found.site + CATALOGUE_PATH), True)
            except WardError as error:
                self._problems.append(str(error))

    def known(self) -> KnownOwners:
        known = KnownOwners(problems=list(self._problems))
        for entry in self._entries:
            if entry.marks or entry.catalogues:
                number, catalogues = len(known.owners), entry.catalogues.values()
                marks = {(mark.scan_key, mark.scheme.label): mark for mark in entry.marks}
                known.marks += [mark._replace(owner=number) for mark in marks.values()]
                known.catalogues += [KnownCatalogue(number, *each) for each in catalogues]
                origins = tuple(catalogue.origin for catalogue, _ in catalogues)
                known.owners.append(entry.owner.model_copy(update={"catalogues": origins}))
        return known

    def _entry_for(self, found: "FoundOwner", by_notice: dict[str | None, _Entry]) -> _Entry:
        """Any site can mirror a notice, so it joins that owner only if the scope names it."""
        notice = found.notice
        is_named = sites_in([found.site]) <= sites_in(notice.scope)
        if is_named and notice.sha256 in by_notice:
            return by_notice[notice.sha256]
        entry = self._add_notice(ReceivedNotice(notice=notice, origins=()))
        if is_named:
            by_notice[notice.sha256] = entry
        return entry

    def _add_notice(self, received: ReceivedNotice) -> _Entry:
        notice = received.notice
        own = self._own_scan_keys.issuperset(notice.scan_keys)
        owner = Owner(
            name=notice.owner,
            contact=notice.contact,
            terms=notice.terms,
            scope=notice.scope,
            origins=received.origins,
            notice_sha256=notice.sha256,
            verified=received.verified or own,
        )
        keys = {scan_key_sha256(bytes.fromhex(key)) for key in notice.scan_keys}
        entry = _Entry(owner, _marks_in(notice, self._download, self._problems), keys, own)
        self._entries.append(entry)
        return entry

    def _add_own(self, keys: list[Key]) -> None:
        covered = {(m.scan_key, m.scheme.label) for entry in self._entries for m in entry.marks}
        for key in keys:
            marks = _own_marks(key, self._problems)
            self._entries.append(
                _Entry(
                    Owner(name=key.name, origins=("own key",), verified=True),
                    [mark for mark in marks if (mark.scan_key, mark.scheme.label) not in covered],
                    {scan_key_sha256(key.scan_key)},
                    own=True,
                )
            )

    def _add_catalogue(self, catalogue: Catalogue, is_saved: bool) -> None:
        header = catalogue.header

        def came_together(entry: _Entry) -> bool:
            if is_url(catalogue.origin):
                return bool(sites_in([catalogue.origin]) & sites_in(entry.owner.origins))
            return any(Path(each).parent == catalogue.path.parent for each in entry.owner.origins)

        holders = [entry for entry in self._entries if header.scan_key_sha256 in entry.scan_keys]
        if is_url(catalogue.origin):
            holders = list(filter(came_together, holders))
        if not holders:
            owner = Owner(name=header.owner, origins=(catalogue.origin,), verified=False)
            holders = [_Entry(owner, [], {header.scan_key_sha256})]
            self._entries += holders
        entry = max(holders, key=lambda each: (came_together(each), each.owner.verified))
        entry.add(catalogue, is_saved or is_url(catalogue.origin))


def _marks_in(notice: Notice, download: bool, problems: list[str]) -> list[Mark]:
    marks = []
    for scheme in notice.schemes:
        try:
            content = hub_tokenizer(scheme.tokenizer, download) if scheme.tokenizer else None
            if content is not None:
                reader_from_json(scheme, content)  # checks the fingerprint
        except WardError as error:
            problems.append(f"A scheme of {notice.owner} was left out. {error}")
        else:
            marks += [Mark(0, bytes.fromhex(key), scheme, content) for key in notice.scan_keys]
    return marks


def _own_keys(problems: list[str]) -> list[Key]:
    keys = []
    for name in (None, *key_names()):
        try:
            keys.append(load_key(name) if name else environment_key())
        except (WardError, OSError) as error:
            problems.append(str(error))
    return list({key.fingerprint: key for key in keys if key}.values())


def _own_marks(key: Key, problems: list[str]) -> list[Mark]:
    marks = [Mark(0, key.scan_key, Scheme())]
    try:
        # WARD_LEDGER belongs to one key at most, so each key's own ledger is tried as well.
        places = [ledger_path(key), ledger_path(key, home_ledger_path(key.name))]
        for path in filter(os.path.isfile, dict.fromkeys(places)):
            with Ledger(path) as ledger:
                for scheme in ledger.schemes() if ledger.fact("key") == key.fingerprint else ():
                    tokenizer = load_reader(scheme, ledger).tokenizer
                    content = tokenizer.to_str() if tokenizer else None
                    marks.append(Mark(0, key.scan_key, scheme, content))
    except (WardError, OSError, sqlite3.Error) as error:
        problems.append(f"Some schemes of the key {key.name} may have been left out. {error}")
    return marks
