"""From documents to a plan."""

import secrets
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import UTC, datetime
from numbers import Integral, Real

from ward_plugins.audit.history import AuditRequest, Earlier
from ward_plugins.audit.kinds import kind_of
from ward_plugins.audit.plan import (
    CitedWork,
    Forecast,
    PackOrigin,
    Plan,
    PlannedTest,
    Preset,
    Purpose,
    Question,
    Writer,
)
from ward_plugins.audit.planning.forecast import make_forecast
from ward_plugins.audit.planning.questions import Versions
from ward_plugins.audit.planning.schedule import schedule, testable, whole_document
from ward_plugins.audit.planning.selection import log10_penalty, records_in, scores_seen
from ward_plugins.audit.planning.sources import (
    Source,
    Traced,
    TracedSources,
    read_sources,
    trace_sources,
)
from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.audit.styles import Style
from ward_plugins.core.records import digest
from ward_plugins.errors import WardError
from ward_plugins.owner.keys import Key
from ward_plugins.owner.ledger.audits import AuditLog
from ward_plugins.owner.ledger.database import Ledger

OwnQuestions = Mapping[str, str | Sequence[str]] | Sequence[str | Sequence[str]]

_MOST_QUERIES = 100_000
# A collection up to this size is looked up whole, so that its order does not matter.
_LEAST_LOOKED_UP = 400


@dataclass(frozen=True)
class Approach:
    """How the owner wants to audit, whatever the documents."""

    own: OwnQuestions | None = None
    preset: Preset | None = None
    style: Style | None = None
    as_given: bool = False
    per_work: bool = False


@dataclass(frozen=True)
class Draft:
    """A plan without the wording of its questions, which may cost a model's time."""

    specs: list[QuestionSpec]
    alpha: float
    traced: TracedSources = field(repr=False)
    documents_given: int
    purpose: Purpose = "audit"
    preset: Preset | None = None
    covered: Set[str] = frozenset()
    log10_penalty: float = 0.0
    power: float | None = None
    rests_on: str | None = None
    """For passages that were not chosen through documents."""
    pack: PackOrigin | None = None

    @property
    def tests(self) -> tuple[PlannedTest, ...]:
        if self.purpose == "monitor":
            # Weights are fixed at the start, before anyone knows what will be published.
            return PlannedTest(kind="echo"), PlannedTest(kind="canary")
        records = (record for spec in self.specs for record in spec.records)
        return tuple(dict.fromkeys(kind_of(record).test(record) for record in records))

    @property
    def forecast(self) -> Forecast:
        return make_forecast(self.specs, self.alpha, len(self.tests), self.log10_penalty)

    @property
    def digest(self) -> str:
        """The same for the same request, whatever the documents are called."""
        specs = [(spec.text, spec.question, [r.id for r in spec.records]) for spec in self.specs]
        return digest(specs, self.alpha, self.preset, self.purpose)

    def request(
        self,
        versions: Sequence[Versions],
        writer: Writer,
        *,
        key: Key,
        owner: str,
        target: str,
        host: str | None,
        request: str,
        reader: str | None,
    ) -> AuditRequest:
        """Each question starts out in the first of its versions."""
        sources = {spec.source.position: spec.source for spec in self.specs}
        numbers = {position: number for number, position in enumerate(sources)}
        firsts = (next(iter(own.items())) for own in versions)
        has_lists = self.purpose == "monitor" or any(spec.lists for spec in self.specs)
        plan = Plan(
            id=secrets.token_hex(6),
            created_at=datetime.now(UTC),
            owner=owner,
            key_fingerprint=key.fingerprint,
            target=target,
            purpose=self.purpose,
            restarts=(0,) if self.purpose == "monitor" else (),
            preset=self.preset,
            alpha=self.alpha,
            tests=self.tests,
            log10_penalty=self.log10_penalty,
            power=self.power,
            writer=writer,
            reader=reader if has_lists else None,
            documents_given=max(self.documents_given, len(self.traced.known)),
            documents=tuple(source.name for source in sources.values()),
            works=tuple(CitedWork(title=s.title, url=s.url, date=s.date) for s in sources.values()),
            left_out=tuple(self.traced.left_out),
            rests_on=str(self.pack or self.rests_on or self.traced.rests_on),
            cautions=tuple(self.traced.warnings),
            pack=self.pack,
            questions=tuple(
                Question(
                    text=text,
                    style=style or None,
                    document=numbers[spec.source.position],
                    records=tuple(record.id for record in spec.records),
                )
                for (style, text), spec in zip(firsts, self.specs, strict=True)
            ),
            forecast=self.forecast,
        )
        return AuditRequest(
            request=request,
            host=host,
            plan=plan,
            versions=tuple(versions) if any(len(own) > 1 for own in versions) else (),
            covered=tuple(sorted(self.covered)),
        )


def check_budget(max_queries: int, alpha: float) -> None:
    if not isinstance(max_queries, Integral) or not 1 <= max_queries <= _MOST_QUERIES:
        raise WardError(f"max_queries must be from 1 to {_MOST_QUERIES:,}, not {max_queries!r}.")
    if not isinstance(alpha, Real) or not 1e-300 < alpha < 1:
        raise WardError(f"alpha must lie between 0 and 1, not {alpha!r}.")


def make_draft(
    docs: object,
    max_queries: int,
    alpha: float,
    approach: Approach,
    *,
    earlier: Sequence[Earlier],
    key: Key,
    ledger: Ledger,
) -> Draft:
    check_budget(max_queries, alpha)
    if docs is None and approach.own is not None:
        raise WardError("Your own questions need the documents that they are about.")
    sources = None if docs is None else read_sources(docs)
    given, questions = len(sources or ()), None
    if sources and approach.own is not None:
        questions = _by_position(approach.own, sources)
        sources = [source for source in sources if source.position in questions]
    wanted = max(_LEAST_LOOKED_UP, 2 * max_queries)
    as_given = approach.as_given or questions is not None
    audits = scores_seen(earlier, AuditLog(ledger))
    seen = records_in(audits)
    traced = trace_sources(sources, wanted, key, ledger, as_given=as_given, seen=seen)

    covered = {record.id for document in traced.known for record in document.records}
    penalty, skip = log10_penalty(audits, covered), set()
    # A sample overlaps with earlier audits by chance. Unseen passages need no penalty.
    if penalty and traced.sampled and len(testable(traced.known, seen)) >= max_queries:
        penalty, skip = 0.0, seen
    documents = _documents(traced.known, skip, approach.preset)
    if questions is not None:
        specs = _own_specs(documents, questions, max_queries)
    elif approach.preset == "paper":
        specs = [whole_document(document, [None])[0] for document in documents[:max_queries]]
    else:
        specs = schedule(documents, traced.revision, max_queries, approach.style)
    purpose: Purpose = "per-work" if approach.per_work else "audit"
    return Draft(
        specs, float(alpha), traced, given, purpose, approach.preset, covered - skip, penalty
    )


def _documents(known: Sequence[Traced], skip: Set[str], preset: Preset | None) -> list[Traced]:
    if preset == "paper":
        known = [
            Traced(source, [r for r in records if kind_of(r).test(r).kind == "green"])
            for source, records in known
        ]
    if documents := testable(known, skip):
        return documents
    raise WardError(
        "The paper preset audits text that the paraphrase marker wrote, and these documents "
        "have none. Leave the preset out."
        if preset
        else "The ledger knows these documents, but no word of them could be marked. Use "
        "longer prose, another marker, or canaries."
    )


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
    lists = [
        [text for at in (source.position, *source.also) for text in questions.get(at, ())]
        for source, _ in documents
    ]
    turns = sorted((turn, number) for number, own in enumerate(lists) for turn in range(len(own)))
    counts = {number: turn + 1 for turn, number in turns[:budget]}
    return [
        spec
        for number, count in counts.items()
        for spec in whole_document(documents[number], lists[number][:count])
    ]
