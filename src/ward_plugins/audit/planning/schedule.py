"""Which passages are asked about, in which order, and which records each answer speaks for.

Only originals and options are read here: never a draw, a probability or a rewrite.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from itertools import count, islice

from ward_plugins.audit.kinds import KINDS, kind_of
from ward_plugins.audit.planning.sources import Traced
from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.audit.styles import Style
from ward_plugins.audit.styles.cues import main_name
from ward_plugins.core.records import Record

# Bounds the work and the evidence of one question about a very long document.
_MOST_PASSAGES = 24

# In prose, a slot's wording tells about this much less than the order of a list.
_WORDING_IN_PROSE = 0.15


def testable(known: Sequence[Traced], skip: Set[str] = frozenset()) -> list[Traced]:
    """Only records that carry a mark, and only documents that have some."""
    documents = (
        Traced(source, [r for r in records if r.id not in skip and kind_of(r).expected_nats(r)])
        for source, records in known
    )
    return [document for document in documents if document.records]


def schedule(
    documents: Sequence[Traced],
    revision: Mapping[str, int],
    budget: int,
    style: Style | None,
    *,
    spare_the_rest: bool = False,
) -> list[QuestionSpec]:
    """Canaries first. Then each document's best passage, then its second, and so on.

    A revision may have been prompted by the draws before it, so it waits until those are scored.
    Passages beyond the budget are read in the answers about their neighbours, unless spared.
    """
    specs: list[QuestionSpec] = []
    numbers = {revision.get(record.id, 0) for document in documents for record in document.records}
    for number in sorted(numbers):
        edition = [
            Traced(source, [record for record in records if revision.get(record.id, 0) == number])
            for source, records in documents
        ]
        specs += _one_revision(edition, budget - len(specs), style, spare_the_rest)
    return specs


def _one_revision(
    documents: Sequence[Traced], budget: int, style: Style | None, spare_the_rest: bool
) -> list[QuestionSpec]:
    passages = [specs for document in documents if (specs := _passages(document))]
    leading = [
        spec
        for source, records in documents
        for record in records
        if kind_of(record).leads
        for spec in kind_of(record).specs(source, record)
    ]
    leading = _cut(leading, (budget + 1) // 2 if passages else budget)
    worths = [[_worth(spec, style) for spec in specs] for specs in passages]
    turns = list(islice(_round_robin(worths), budget - len(leading)))
    if spare_the_rest:
        return leading + [passages[document][passage] for document, passage in turns]
    asked: dict[int, list[int]] = {}
    for document, passage in turns:
        asked.setdefault(document, []).append(passage)
    shares = {document: _share_out(passages[document], own) for document, own in asked.items()}
    return leading + [shares[document][passage] for document, passage in turns]


def _worth(spec: QuestionSpec, style: Style | None) -> float:
    if style and style.probing:
        return spec.expected_nats
    return spec.order_nats + _WORDING_IN_PROSE * spec.expected_nats


def _round_robin(worths: list[list[float]]) -> Iterator[tuple[int, int]]:
    ranked = [sorted(range(len(own)), key=own.__getitem__, reverse=True) for own in worths]
    for turn in count():
        picks = [(document, own[turn]) for document, own in enumerate(ranked) if turn < len(own)]
        if not picks:
            return
        yield from sorted(picks, key=lambda pick: -worths[pick[0]][pick[1]])


def _share_out(specs: list[QuestionSpec], asked: list[int]) -> dict[int, QuestionSpec]:
    """A passage without a question of its own goes with the nearest that has one."""
    shares: dict[int, list[int]] = {passage: [] for passage in asked}
    for index in range(len(specs)):
        shares[min(asked, key=lambda passage: abs(passage - index))].append(index)
    result = {}
    for passage, share in shares.items():
        nearest = sorted(share, key=lambda index: abs(index - passage))[:_MOST_PASSAGES]
        records = tuple(record for index in nearest for record in specs[index].records)
        result[passage] = replace(specs[passage], records=records)
    return result


def _passages(document: Traced) -> list[QuestionSpec]:
    by_original: dict[str, list[Record]] = {}
    for record in document.records:
        if not kind_of(record).leads:
            by_original.setdefault(record.original, []).append(record)
    subject = main_name(" ".join(by_original))
    specs = []
    for records in by_original.values():
        records.sort(key=lambda record: list(KINDS).index(record.kind))
        first, *rest = kind_of(records[0]).specs(document.source, records[0])
        specs += [replace(first, records=tuple(records)), *rest]
    return [replace(spec, subject=subject) for spec in specs]


def _cut(specs: list[QuestionSpec], budget: int) -> list[QuestionSpec]:
    """A record is scored after the last of its questions that the budget reaches."""
    specs = specs[:budget]
    return [
        replace(spec, records=()) if following and following.records == spec.records else spec
        for spec, following in zip(specs, [*specs[1:], None], strict=False)
    ]


def whole_document(document: Traced, questions: Sequence[str | None]) -> list[QuestionSpec]:
    """For questions that may be about any part. The records wait for the last answer."""
    text = "\n\n".join(dict.fromkeys(record.original for record in document.records))
    nats = max(kind_of(record).expected_nats(record) for record in document.records)
    specs = [QuestionSpec(document.source, text, (), (), nats, question) for question in questions]
    return [*specs[:-1], replace(specs[-1], records=tuple(document.records))]
