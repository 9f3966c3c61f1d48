"""Judge documents or chunks as they are ingested. Both frameworks' filters are built on this."""

import hashlib
import json
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple, Self, get_args

import numpy as np

from ward_plugins.core.fingerprints import Fingerprints
from ward_plugins.errors import WardError
from ward_plugins.files import check_output
from ward_plugins.notices.scopes import sites_in
from ward_plugins.owner.opening import PathLike
from ward_plugins.scan.assembly.batches import Layout
from ward_plugins.scan.assembly.spool import Label, Spool
from ward_plugins.scan.evidence.copies import IndexTexts
from ward_plugins.scan.evidence.counting import BatchCounter, BatchResult
from ward_plugins.scan.evidence.significance import hits_by_document
from ward_plugins.scan.examining import IndexEvidence, find_copies
from ward_plugins.scan.owners import KnownOwners, OwnerRoll, OwnerSources
from ward_plugins.scan.policy import Policy, read_policy
from ward_plugins.scan.report.claims import claims_from
from ward_plugins.scan.report.finding import Finding
from ward_plugins.scan.report.formats import printable
from ward_plugins.scan.report.ruling import Ruling, findings_from
from ward_plugins.scan.scanner import SHORT_BYTES, check_alpha
from ward_plugins.scan.stores import Chunk, open_index

Action = Literal["auto", "drop", "tag"]
DEFAULT_ALPHA = 1e-5
TAGS = ("ward_owner", "ward_status", "ward_evidence", "ward_log10_p")

_STATUSES = ("opted-out", "unverified", "partial", "contested", "outside-scope", "common")
_DROPPED = {"auto": _STATUSES[:1], "drop": _STATUSES[:2], "tag": ()}
# A filter drops a text whole, so a catalogue alone must account for this much of it.
_LEAST_COPIED = 1 / 3
_RECORD_START = b'{"format": "ward-dropped"'


class Screening(NamedTuple):
    dropped: Finding | None = None
    tags: dict[str, str | float] | None = None


@dataclass(frozen=True, repr=False)
class Screen:
    """Holds scan keys, which are public, and no secret. So it may be pickled."""

    known: KnownOwners
    policy: Policy
    action: Action
    alpha: float
    record: Path | None

    @classmethod
    def load(
        cls,
        owners: OwnerSources,
        *,
        action: Action,
        alpha: float,
        policy: PathLike | None,
        allow: PathLike | None,
        record: PathLike | None,
        use_home: bool,
        download_tokenizers: bool,
    ) -> Self:
        check_alpha(alpha)
        if action not in get_args(Action):
            raise WardError(f"action must be 'auto', 'drop' or 'tag', not {action!r}.")
        roll = OwnerRoll(owners, use_home=use_home, download_tokenizers=download_tokenizers)
        roll.require_someone()
        known = roll.known()
        _warn_incomplete(known.problems)
        return cls(known, read_policy(policy, allow), action, alpha, _record_file(record))

    def fingerprint(self) -> str:
        """Changes with whatever changes a verdict, an allowance's expiry included."""
        today = datetime.now(UTC).date()
        marks = [(mark.owner, mark.scan_key, mark.scheme.label) for mark in self.known.marks]
        owners = [(owner.name, owner.scope, owner.verified) for owner in self.known.owners]
        catalogues = [(c.owner, c.verified, c.catalogue.stamp()) for c in self.known.catalogues]
        rules = [each for each in self.policy.allow if each.expires >= today], self.policy.drop
        settings = repr((marks, owners, catalogues, rules, self.action, self.alpha))
        return hashlib.sha256(settings.encode()).hexdigest()[:32]

    def judge(self, documents: Iterable[tuple[str, object]]) -> list[Screening]:
        """Verdicts on (text, document) pairs."""
        documents = list(documents)
        places = [place for place, (text, _) in enumerate(documents) if text.strip()]
        verdicts = [Screening()] * len(documents)
        if not places:
            return verdicts
        chunks = list(open_index([documents[place][1] for place in places]))
        texts = [documents[place][0] for place in places]
        for place, verdict in zip(places, self._judge(chunks, texts), strict=True):
            verdicts[place] = verdict
        self._keep_record([each.dropped for each in verdicts if each.dropped])
        return verdicts

    def _judge(self, chunks: list[Chunk], texts: list[str]) -> Iterator[Screening]:
        self._warn_of_short_chunks(chunks)
        with closing(Spool()) as spool:
            # Each is a source of its own, so that the error rate of a mark is for each alone.
            spool.fill(Chunk("", text, str(number)) for number, text in enumerate(texts))
            layout = Layout(spool)
            counter = BatchCounter(
                self.known.marks, self.alpha, bool(self.known.catalogues), each_alone=True
            )
            results = list(map(counter, layout.batches()))
            evidence = IndexEvidence(hits_by_document(results, self.known.marks, self.alpha))
            shares: dict[tuple[str, int], float] = defaultdict(float)
            if self.known.catalogues:
                index = _index_texts(chunks, layout, results)
                find_copies(index, self.known.catalogues, evidence)
                _warn_incomplete(evidence.problems)
                shares = _copied_shares(evidence, self.known, layout)

            def label(row: int) -> Label:
                number = spool.label(row).source or ""
                return Label(number, number, chunks[int(number)].location, None)

            claims = claims_from(evidence.hits, evidence.copies, self.known, layout)
            found = defaultdict(list)
            for each in findings_from(claims, self.known.owners, label, spool.digest):
                found[int(each.source or "")].append(each)
        for number, chunk in enumerate(chunks):
            names = {"source": chunk.source or chunk.id, "chunk_ids": [chunk.id]}
            findings = [each.model_copy(update=names) for each in found[number]]
            yield self._verdict(findings, {f.owner: shares[f.owner, number] for f in findings})

    def _verdict(self, found: list[Finding], copied: dict[str, float]) -> Screening:
        if not found:
            return Screening()
        lists = Ruling(self.policy, self.known.owners, datetime.now(UTC).date()).sort_out(found)
        ranked = [
            *((_status(finding, copied[finding.owner]), finding) for finding in lists["findings"]),
            *(
                (str(f.doubt), f)
                for n in ("contested", "outside_scope", "common")
                for f in lists[n]
            ),
        ]
        if not ranked:
            return Screening()
        status, finding = min(ranked, key=lambda e: (_STATUSES.index(e[0]), e[1].log10_p or 0))
        values: list[str | float] = [finding.owner, status, "+".join(finding.rests_on)]
        values += [] if finding.log10_p is None else [round(finding.log10_p, 2)]
        dropped = finding if status in _DROPPED[self.action] else None
        return Screening(dropped, dict(zip(TAGS, values, strict=False)))

    def _warn_of_short_chunks(self, chunks: list[Chunk]) -> None:
        sources = [each.source for each in chunks if each.source and len(each.text) < SHORT_BYTES]
        if len(set(sources)) < len(sources) and (names := self.known.without_catalogue()):
            _warn(
                "is given chunks, in which a mark alone rarely shows. Put it before the splitter, "
                f"or give it the catalogue of {names}."
            )

    def _keep_record(self, dropped: list[Finding]) -> None:
        if self.record and dropped:
            now = datetime.now(UTC).isoformat(timespec="seconds")
            head = {"format": "ward-dropped", "version": 1, "dropped_at": now}
            lines = [json.dumps(head | each.model_dump(mode="json")) + "\n" for each in dropped]
            # One write at the end of the file, so that workers do not mix their lines.
            with self.record.open("ab", buffering=0) as file:
                file.write("".join(lines).encode())


def _status(finding: Finding, copied: float) -> str:
    is_certain = "mark" in finding.rests_on or finding.scope == "inside"
    if copied < _LEAST_COPIED and not is_certain:
        return "partial"
    return "opted-out" if finding.verified else "unverified"


def _index_texts(chunks: list[Chunk], layout: Layout, results: list[BatchResult]) -> IndexTexts:
    """The chunks of one source are judged together, which tells a copy's end from a quotation."""
    numbers: dict[object, int] = {}
    units = [numbers.setdefault(c.source or n, len(numbers)) for n, c in enumerate(chunks)]
    loose = np.array([each.source in (None, each.id) for each in chunks])
    return IndexTexts(
        Fingerprints.joined([each.fingerprints for each in results if each.fingerprints]),
        np.array(units)[layout.documents],
        loose[layout.documents],
        np.ones(len(layout), np.intp),
        lambda text: sites_in([chunks[layout.documents[text]].location or ""]),
    )


def _copied_shares(
    evidence: IndexEvidence, known: KnownOwners, layout: Layout
) -> dict[tuple[str, int], float]:
    """How much of each given text matched, by owner. A very long text is in several slices."""
    totals = np.bincount(layout.documents, layout.sizes)
    shares: dict[tuple[str, int], float] = defaultdict(float)
    for catalogue, copy in evidence.copies:
        for text, share in copy.texts.items():
            number = int(layout.documents[text])
            part = layout.sizes[text] / totals[number]
            shares[known.owners[catalogue.owner].name, number] += share * part
    return shares


def _record_file(record: PathLike | None) -> Path | None:
    if record is None:
        return None
    path = Path(record).expanduser().absolute()
    check_output(path)
    try:
        with path.open("ab+") as file:
            file.seek(0)
            start = file.read(len(_RECORD_START))
    except OSError as error:
        raise WardError(f"Cannot write the record {path}: {error.strerror}.") from None
    if start not in (b"", _RECORD_START):
        raise WardError(f"{path} exists and is not a filter's record. Name another file.")
    return path


def _warn_incomplete(problems: list[str]) -> None:
    for problem in problems:
        _warn(f"is incomplete: {problem}")


def _warn(message: str) -> None:
    warnings.warn(f"OptOutFilter {printable(message)}", stacklevel=2)
