"""What an audit asks and tests. None of it depends on a draw that is still to be scored."""

from typing import Literal, Self

from pydantic import AwareDatetime, Field, model_validator

from ward_plugins.core.models import Frozen
from ward_plugins.core.scheme import Scheme

Preset = Literal["paper"]
Writer = Literal["built-in", "model", "owner"]
Purpose = Literal["audit", "per-work", "monitor", "takedown"]


class CitedWork(Frozen):
    title: str | None = None
    url: str | None = None
    date: str | None = None


class PackOrigin(Frozen):
    """Whose pack a second opinion used. The audit's own key is the expert's."""

    key_fingerprint: str
    public_key: str
    commitment: str | None
    """In a sentence."""

    def __str__(self) -> str:
        return (
            f"This is a second opinion, from a pack signed with the key {self.public_key}. It "
            "takes on trust that this key is the owner's, that the draws were made honestly with "
            "the stated probabilities, and that the owner did not choose these passages by their "
            "draws or by a trial against this system. Compare the passages with the published "
            "pages, and audit a control system too."
        )


class Question(Frozen):
    text: str
    document: int = Field(ge=0)
    """An index into the plan's documents."""
    records: tuple[str, ...]
    """The ids of the records that are scored once this question's reply has arrived."""
    seen: tuple[str, ...] = ()
    """Answers about these records that the owner could have seen before writing the questions.
    Their wording counts for nothing."""
    style: str | None = None
    """None for the owner's own questions and a canary's."""
    scored_before: bool = False
    """An earlier audit scored some of these records, so this is no replication of it."""


class PlannedTest(Frozen):
    """One of the tests that share alpha, in equal parts."""

    kind: Literal["echo", "canary", "green"]
    scheme: Scheme | None = None
    collection: str | None = None

    @model_validator(mode="after")
    def _green_names_its_colours(self) -> Self:
        pinned = self.scheme and (self.scheme.unit == "words" or self.scheme.tokenizer_fingerprint)
        if (self.kind == "green") != bool(pinned and self.collection is not None):
            raise ValueError("a green test, and no other, has a pinned scheme and a collection")
        return self


class Forecast(Frozen):
    """Rough expectations, from the options alone. None means that the plan is not enough."""

    queries: int
    documents: int
    draws: int
    queries_if_quoted: int | None
    """For a target that has every document and quotes the passage it is asked about."""
    queries_if_retold: int | None
    """For a target that has every document and answers freely, keeping some of the wording."""
    smallest_share: float | None
    """The share of the documents that such a target must hold for the whole plan to show it."""

    queries_if_reworded: int | None = None
    """For a target that has every document and keeps nothing but the order of lists."""
    log10_penalty: float = 0.0

    def __str__(self) -> str:
        text = f"The plan has {self.queries:,} questions about {self.documents:,} documents. "
        if self.log10_penalty:
            text += (
                "They are a selection from earlier audits, so p will be multiplied by "
                f"10^{self.log10_penalty:.1f}. Give all of those documents, or only new ones, to "
                "avoid that. "
            )
        if self.queries_if_quoted is None:
            return text + (
                "That is unlikely to be enough even if the target quotes them. Give more "
                "documents, or allow more queries."
            )
        text += f"A target that quotes them should be found after about {self.queries_if_quoted:,}"
        if self.queries_if_retold is None or self.smallest_share is None:
            return text + ". One that answers in its own words will probably be missed."
        text += (
            f", one that answers freely after about {self.queries_if_retold:,}. The latter "
            f"must hold about {max(self.smallest_share, 0.01):.0%} of the documents, the former "
            "fewer. A target that rewords everything "
        )
        if self.queries_if_reworded is None:
            return text + "will probably be found only through canaries."
        return text + f"takes about {self.queries_if_reworded:,}."


class Plan(Frozen):
    version: Literal[1, 2] = 2
    """Of this format and of the scoring, so that an audit is always scored as it was planned."""
    id: str
    created_at: AwareDatetime
    owner: str
    key_fingerprint: str
    target: str
    preset: Preset | None
    alpha: float = Field(gt=0, lt=1)
    tests: tuple[PlannedTest, ...] = Field(min_length=1)
    log10_penalty: float = Field(ge=0)
    """Added to log10 p because the documents are a selection from earlier audits."""
    writer: Writer = "built-in"
    """Who wrote the questions, other than a canary's."""
    reader: str | None = None
    """The language model that finds the items of lists in the answers, if any."""
    documents_given: int
    documents: tuple[str, ...]
    """The names of those that are asked about."""
    left_out: tuple[str, ...]
    """The names of those that were looked up and are not in the ledger."""
    questions: tuple[Question, ...] = Field(min_length=1)
    forecast: Forecast
    purpose: Purpose = "audit"
    works: tuple[CitedWork, ...] = ()
    """One for each of `documents`. Version 1 has none."""
    rests_on: str | None = None
    """Why the documents cannot have been chosen by their draws."""
    cautions: tuple[str, ...] = ()
    remembered: tuple[str, ...] = ()
    """The owner's own questions, here and in earlier audits. They may hold published wording, which
    a chat could repeat in any answer, so their words count for nothing."""
    restarts: tuple[int, ...] = ()
    """Where a monitor starts a further product. The kth has the weight 1 / (k (k + 1))."""
    power: float | None = Field(None, ge=0, le=1)
    """Of a takedown check: the estimated chance of a finding if nothing was removed."""
    pack: PackOrigin | None = None

    @property
    def known_texts(self) -> list[str]:
        own = [text for question in self.questions for text in (question.text, *question.seen)]
        return [*own, *self.remembered]

    def work(self, document: int) -> CitedWork:
        return self.works[document] if self.works else CitedWork()

    @model_validator(mode="after")
    def _counts_everything_once(self) -> Self:
        records = [name for question in self.questions for name in question.records]
        if len(set(records)) < len(records):
            raise ValueError("a record may be scored only once")
        if len(set(self.tests)) < len(self.tests):
            raise ValueError("a test may be listed only once")
        if max(question.document for question in self.questions) >= len(self.documents):
            raise ValueError("a question is about a document that is not listed")
        if self.works and len(self.works) != len(self.documents):
            raise ValueError("there must be a work for each document")
        if self.restarts and (self.restarts[0] or list(self.restarts) != sorted({*self.restarts})):
            raise ValueError("restarts must rise from 0")
        if self.preset == "paper" and any(test.kind != "green" for test in self.tests):
            raise ValueError("the paper preset has green tests only")
        return self
