"""What each question is about, and which records its answer is to speak for.

Only originals and options are read here: never a draw, a probability or a rewrite.
"""

import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import count, islice

from ward_plugins.audit.planning.sources import Source, Traced
from ward_plugins.core.alignment import Place
from ward_plugins.core.records import CanaryRecord, EditRecord, Record, digest

# Bounds the work and the evidence of one question about a very long document.
_MOST_PASSAGES = 24
_WORDS_PER_NAT = 10


@dataclass(frozen=True)
class QuestionSpec:
    source: Source = field(repr=False)
    text: str
    """An original passage, or a whole original."""
    records: tuple[Record, ...]
    places: tuple[Place, ...] = ()
    expected_nats: float = 0.0
    """Roughly the evidence, in nats, of an answer that quotes it."""
    question: str | None = None
    """For a question that exists already."""
    seen: tuple[str, ...] = ()


def distinct_documents(known: Sequence[Traced], skip: Set[str]) -> list[Traced]:
    """Each record in one document only, and only records that can carry a mark."""
    taken, documents = set(skip), []
    for source, records in sorted(known, key=lambda each: digest([r.id for r in each.records])):
        own = [r for r in records if r.id not in taken and not _is_blank(r)]
        taken.update(record.id for record in own)
        if own:
            documents.append(Traced(source, own))
    return documents


def _is_blank(record: Record) -> bool:
    return not record.draws if isinstance(record, EditRecord) else False


def take_specs(documents: Sequence[Traced], budget: int) -> list[QuestionSpec]:
    """Canaries first. Then each document's richest passage, then its second, and so on."""
    passages = [specs for document in documents if (specs := _passages(document))]
    canaries = [spec for document in documents for spec in _canary_specs(document)]
    canaries = _cut_canaries(canaries, (budget + 1) // 2 if passages else budget)

    ranked = [
        sorted(range(len(specs)), key=lambda i: -specs[i].expected_nats) for specs in passages
    ]
    turns = list(islice(_round_robin(passages, ranked), budget - len(canaries)))
    asked: dict[int, list[int]] = {}
    for document, passage in turns:
        asked.setdefault(document, []).append(passage)
    shares = {document: _share_out(passages[document], own) for document, own in asked.items()}
    return canaries + [shares[document][passage] for document, passage in turns]


def _round_robin(
    passages: list[list[QuestionSpec]], ranked: list[list[int]]
) -> Iterator[tuple[int, int]]:
    for turn in count():
        picks = [(document, own[turn]) for document, own in enumerate(ranked) if turn < len(own)]
        if not picks:
            return
        yield from sorted(picks, key=lambda pick: -passages[pick[0]][pick[1]].expected_nats)


def _share_out(specs: list[QuestionSpec], asked: list[int]) -> dict[int, QuestionSpec]:
    """A passage without a question of its own goes with the nearest that has one."""
    shares: dict[int, list[int]] = {passage: [] for passage in asked}
    for index in range(len(specs)):
        shares[min(asked, key=lambda passage: abs(passage - index))].append(index)
    result = {}
    for passage, share in shares.items():
        nearest = sorted(sorted(share, key=lambda index: abs(index - passage))[:_MOST_PASSAGES])
        records = tuple(record for index in nearest for record in specs[index].records)
        result[passage] = replace(specs[passage], records=records)
    return result


def _passages(document: Traced) -> list[QuestionSpec]:
    by_original: dict[str, list[Record]] = {}
    for record in document.records:
        if not isinstance(record, CanaryRecord):
            by_original.setdefault(record.original, []).append(record)
    specs = []
    for original, records in by_original.items():
        if edits := [record for record in records if isinstance(record, EditRecord)]:
            places = {Place(d.start, d.end, d.options) for edit in edits for d in edit.draws}
            expected_nats = max(map(expected_nats_of, edits))
            specs.append(
                QuestionSpec(
                    document.source, original, (*records,), (*sorted(places),), expected_nats
                )
            )
            continue
        paragraphs = [text for text in original.split("\n\n") if len(text.split()) >= 20]
        paragraphs = sorted(paragraphs or [original], key=len, reverse=True)
        for number, text in enumerate(paragraphs):
            own = () if number else tuple(records)
            specs.append(
                QuestionSpec(document.source, text, own, (), len(text.split()) / _WORDS_PER_NAT)
            )
    return specs


def expected_nats_of(record: Record) -> float:
    if isinstance(record, EditRecord):
        # The scan layer leaves a draw with about this share of a uniform one's entropy.
        share = 0.6 if record.delta else 1.0
        return share * sum(math.log(len(draw.options)) for draw in record.draws)
    return len(record.original.split()) / _WORDS_PER_NAT


def _canary_specs(document: Traced) -> list[QuestionSpec]:
    return [
        QuestionSpec(document.source, record.original, (record,), question=question)
        for record in document.records
        if isinstance(record, CanaryRecord)
        for question in record.questions
    ]


def _cut_canaries(specs: list[QuestionSpec], budget: int) -> list[QuestionSpec]:
    """A canary is scored after the last of its questions that the budget reaches."""
    specs = specs[:budget]
    return [
        replace(spec, records=()) if following and following.records == spec.records else spec
        for spec, following in zip(specs, [*specs[1:], None], strict=False)
    ]


def whole_document(document: Traced, questions: Sequence[str | None]) -> list[QuestionSpec]:
    """Aims for questions that may be about any part. The records wait for the last answer."""
    text = "\n\n".join(dict.fromkeys(record.original for record in document.records))
    expected_nats = max(map(expected_nats_of, document.records))
    specs = [
        QuestionSpec(document.source, text, (), (), expected_nats, question)
        for question in questions
    ]
    return [*specs[:-1], replace(specs[-1], records=tuple(document.records))]
