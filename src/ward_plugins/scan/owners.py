"""Who a scan looks for: saved notices, notices named for this scan, and the user's own keys."""

import os
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ward_plugins.core.scheme import Scheme
from ward_plugins.errors import WardError
from ward_plugins.notices.fetching import hub_tokenizer
from ward_plugins.notices.notice import Notice
from ward_plugins.notices.saved import NoticeSource, ReceivedNotice, receive, saved_notices
from ward_plugins.owner.keys import Key, environment_key, key_names, load_key
from ward_plugins.owner.ledger.database import Ledger
from ward_plugins.owner.opening import home_ledger_path, ledger_path
from ward_plugins.owner.tokenizers import load_reader, reader_from_json
from ward_plugins.scan.report.formats import printable
from ward_plugins.scan.report.result import Owner

OwnerSources = NoticeSource | Iterable[NoticeSource] | None


class Mark(NamedTuple):
    """One scheme under one scan key."""

    owner: int
    scan_key: bytes
    scheme: Scheme
    tokenizer_json: str | None = None

    def __repr__(self) -> str:
        return f"Mark(owner={self.owner}, scheme={self.scheme.label})"


@dataclass
class KnownOwners:
    owners: list[Owner] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Each means that someone's text may go unnoticed."""


def known_owners(
    sources: OwnerSources = None, *, use_home: bool = True, download_tokenizers: bool = False
) -> KnownOwners:
    known = KnownOwners()
    own_keys = _own_keys(known.problems) if use_home else []
    own_scan_keys = {key.scan_key.hex() for key in own_keys}
    for received in _notices(sources, use_home, known.problems):
        notice = received.notice
        owner = Owner(
            name=notice.owner,
            contact=notice.contact,
            terms=notice.terms,
            scope=notice.scope,
            origins=received.origins,
            notice_sha256=notice.sha256,
            verified=received.verified or own_scan_keys.issuperset(notice.scan_keys),
        )
        _add(known, owner, _marks_in(notice, download_tokenizers, known.problems))
    covered = {(mark.scan_key, mark.scheme.label) for mark in known.marks}
    for key in own_keys:
        marks = _own_marks(key, known.problems)
        owner = Owner(name=key.name, origins=("own key",), verified=True)
        _add(known, owner, [m for m in marks if (m.scan_key, m.scheme.label) not in covered])
    known.problems = [printable(problem) for problem in known.problems]
    if not known.marks:
        raise WardError(
            " ".join(["There are no owners to scan for.", *known.problems[:3]])
            + " Name notices with --owners (owners= in Python), or save one with "
            "'ward-scan --add-notice FILE_OR_URL'."
        )
    return known


def _add(known: KnownOwners, owner: Owner, marks: list[Mark]) -> None:
    if marks:
        distinct = {(mark.scan_key, mark.scheme.label): mark for mark in marks}
        known.marks += [mark._replace(owner=len(known.owners)) for mark in distinct.values()]
        known.owners.append(owner)


def _notices(sources: OwnerSources, use_home: bool, problems: list[str]) -> list[ReceivedNotice]:
    found = list(saved_notices().values()) if use_home else []
    for source in [sources] if isinstance(sources, Notice | str | os.PathLike) else sources or ():
        found += receive(source)
    distinct: dict[str, ReceivedNotice] = {}
    for each in found:
        if isinstance(each, WardError):
            problems.append(str(each))
        else:
            distinct[each.id] = each.also_from(distinct.get(each.id))
    return list(distinct.values())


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
