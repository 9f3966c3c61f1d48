"""From documents to a plan."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from numbers import Integral, Real

from ward_plugins.audit.history import Earlier
from ward_plugins.audit.plan import (
    Forecast,
    Plan,
    PlannedTest,
    Preset,
    Question,
    Writer,
    planned_test,
)
from ward_plugins.audit.planning.forecast import make_forecast
from ward_plugins.audit.planning.selection import for_records, scored_records, with_answers_seen
from ward_plugins.audit.planning.sources import Source, Traced, read_sources, trace_sources
from ward_plugins.audit.planning.specs import (
    QuestionSpec,
    distinct_documents,
    take_specs,
    whole_document,
)
from ward_plugins.core.records import digest
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.database import Ledger

OwnQuestions = Mapping[str, str | Sequence[str]] | Sequence[str | Sequence[str]]

_MOST_QUERIES = 100_000
# A collection up to this size is looked up whole, so that its order does not matter.
_LEAST_LOOKED_UP = 400


@dataclass(frozen=True)
class Draft:
    """A plan without the wording of its questions, which may cost a model's time."""

    specs: list[QuestionSpec]
    alpha: float
    preset: Preset | None
    log10_penalty: float
    documents_given: int
    left_out: list[str]

    @property
    def tests(self) -> tuple[PlannedTest, ...]:
        return tuple(dict.fromkeys(planned_test(r) for spec in self.specs for r in spec.records))

    @property
    def forecast(self) -> Forecast:
        return make_forecast(self.specs, self.alpha, len(self.tests), self.log10_penalty)

    @property
    def digest(self) -> str:
        """The same for the same request, whatever the documents are called."""
        specs = [(spec.text, spec.question, [r.id for r in spec.records]) for spec in self.specs]
        return digest(specs, self.alpha, self.preset)

    def plan(self, texts: Sequence[str], writer: Writer, key: Key, target: str) -> Plan:
        names = {spec.source.position: spec.source.name for spec in self.specs}
        numbers = {position: number for number, position in enumerate(names)}
        return Plan(
            id=secrets.token_hex(6),
            created_at=datetime.now(UTC),
            owner=key.name,
            key_fingerprint=key.fingerprint,
            target=target,
            preset=self.preset,
            alpha=self.alpha,
            tests=self.tests,
            log10_penalty=self.log10_penalty,
            writer=writer,
            documents_given=self.documents_given,
            documents=tuple(names.values()),
            left_out=tuple(self.left_out),
            questions=tuple(
                Question(
                    text=text,
                    document=numbers[spec.source.position],
                    records=tuple(record.id for record in spec.records),
                    seen=spec.seen,
                )
                for text, spec in zip(texts, self.specs, strict=True)
            ),
            forecast=self.forecast,
        )


def make_draft(
    docs: object,
    max_queries: int,
    alpha: float,
    *,
    own: OwnQuestions | None,
    preset: Preset | None,
    earlier: Sequence[Earlier],
    key: Key,
    ledger: Ledger,
) -> Draft:
    if not isinstance(max_queries, Integral) or not 1 <= max_queries <= _MOST_QUERIES:
        raise WardError(f"max_queries must be from 1 to {_MOST_QUERIES:,}, not {max_queries!r}.")
    if not isinstance(alpha, Real) or not 1e-300 < alpha < 1:
        raise WardError(f"alpha must lie between 0 and 1, not {alpha!r}.")
    sources = read_sources(docs)
    questions = None if own is None else _by_position(own, sources)
    candidates = [each for each in sources if questions is None or each.position in questions]
    collection = trace_sources(candidates, max(_LEAST_LOOKED_UP, 2 * max_queries), key, ledger)

    chosen = {record.id for document in collection.known for record in document.records}
    penalty, skip = for_records(earlier, chosen), set()
    if penalty and collection.sampled:
        # A sample overlaps with earlier audits by chance. Unseen passages need no penalty.
        seen = scored_records(earlier)
        if len(distinct_documents(collection.known, seen)) >= max_queries:
            penalty, skip = 0.0, seen
    known = collection.known
    if preset == "paper":
        known = [Traced(s, [r for r in records if r.kind == "paraphrase"]) for s, records in known]
    documents = distinct_documents(known, skip)
    if not documents:
        raise WardError(
            "The paper preset audits text that the paraphrase marker wrote, and these documents "
            "have none. Leave the preset out."
            if preset
            else "The ledger knows these documents, but no word of them could be marked. Use "
            "longer prose, another marker, or canaries."
        )
    if questions is not None:
        specs = with_answers_seen(_own_specs(documents, questions, max_queries), earlier)
    elif preset == "paper":
        specs = [whole_document(document, [None])[0] for document in documents[:max_queries]]
    else:
        specs = take_specs(documents, max_queries)
    return Draft(specs, float(alpha), preset, penalty, len(sources), collection.left_out)


def _by_position(own: OwnQuestions, sources: Sequence[Source]) -> dict[int, list[str]]:
    if isinstance(own, Mapping):
        if strangers := own.keys() - {source.name for source in sources}:
            raise WardError(
                f"There are questions for {min(map(str, strangers))!r}, but no document has that "
                f"id. The first document's is {sources[0].name!r}."
            )
        own = [own.get(source.name, []) for source in sources]
    if len(own) != len(sources):
        raise WardError(
            f"There are {len(own)} questions for {len(sources)} documents. Give one question or "
            "list of questions for each document, or a mapping from document ids."
        )
    lists = [list(each) if isinstance(each, list | tuple) else [each] for each in own]
    texts = [text for each in lists for text in each]
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise WardError("Every question must be a string that is not empty. Check questions=.")
    return {position: list(map(str, each)) for position, each in enumerate(lists) if each}


def _own_specs(
    documents: Sequence[Traced], questions: Mapping[int, list[str]], budget: int
) -> list[QuestionSpec]:
    """The budget is shared evenly. A document's questions are asked together."""
    turns = sorted(
        (turn, number)
        for number, document in enumerate(documents)
        for turn in range(len(questions[document.source.position]))
    )
    counts = {number: turn + 1 for turn, number in turns[:budget]}
    return [
        spec
        for number, count in counts.items()
        for spec in whole_document(
            documents[number], questions[documents[number].source.position][:count]
        )
    ]
