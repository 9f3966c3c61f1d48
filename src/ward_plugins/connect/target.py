"""What a target is, how hard it may be pressed, and what comes of one question."""

from abc import ABC, abstractmethod
from typing import Any, Literal

from pydantic import AwareDatetime, Field, SerializerFunctionWrapHandler, model_serializer

from ward_plugins.core.models import Frozen


class Target(ABC):
    """A system that answers questions."""

    name: str
    """Free of secrets and the same in every process: it is written into ledgers and evidence."""

    remote: bool = False
    """A service that expects parallel requests, unlike a model in this process."""

    stateful: bool = False
    """Holds one conversation at a time, so it is asked serially whatever the limits say."""

    @abstractmethod
    async def ask(self, question: str) -> str:
        """The answer to `question`, asked in a fresh conversation; "" if there is none.

        Raise WardError for a fault that no retry can cure. Any other exception is retried.
        """

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


class Limits(Frozen):
    """How hard a target is pressed, and how long it is waited for."""

    concurrency: int | None = Field(default=None, ge=1)
    """Questions in flight. By default 4 for an endpoint and 1 for anything in this process."""

    requests_per_minute: float | None = Field(default=None, gt=0)
    """Requests, retries included, are spaced evenly at this rate. By default not at all."""

    timeout: float | None = Field(default=None, gt=0)
    """Seconds for one attempt. By default 120 for an endpoint and 600 in this process."""

    attempts: int = Field(default=4, ge=1)
    """Tries for one question, the first included."""

    backoff: float = Field(default=0.5, ge=0)
    """The longest pause before the first retry, in seconds. It doubles with each retry."""

    max_answer_chars: int = Field(default=50_000, ge=1)
    """A longer answer counts as failed."""


class Citation(Frozen):
    """A source that the provider named. It has a `url`, a `title` or both."""

    url: str | None = None
    title: str | None = None


class Provenance(Frozen):
    """What ties a reply to its provider, in the provider's own words. It is never scored."""

    response_id: str | None = None
    request_id: str | None = None
    model: str | None = None
    citations: tuple[Citation, ...] = ()


class Reply(Frozen):
    """What came of one question. `text` is empty unless it was answered; `error` says why not."""

    status: Literal["answered", "refused", "failed"]
    text: str = ""
    error: str | None = None
    asked_at: AwareDatetime
    answered_at: AwareDatetime
    attempts: int = 1
    provenance: Provenance | None = None
    """From the last attempt. None if the target told nothing."""

    @model_serializer(mode="wrap")
    def _omit_absent_provenance(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        # So a reply from version 1 evidence is written back as it was signed.
        fields: dict[str, Any] = serialize(self)
        if self.provenance is None:
            fields.pop("provenance", None)
        return fields
