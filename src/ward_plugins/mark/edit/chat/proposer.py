"""Asking a chat model for options, checking them by rule, and having it judge what is left."""

import re
import secrets
from collections.abc import Iterator, Sequence
from functools import partial

from ward_plugins.connect import Limits, as_own_model, as_target
from ward_plugins.core.records import Slot
from ward_plugins.errors import WardError
from ward_plugins.mark.base import Proposer, Skipped
from ward_plugins.mark.edit.chat.check import Check
from ward_plugins.mark.edit.chat.prompts import VERSION, offer_prompt, read_offers
from ward_plugins.mark.edit.chat.replies import ReplyCache, usable_replies
from ward_plugins.mark.edit.chat.slots import valid_slots

KEY_ENV = "WARD_MARK_API_KEY"

_LONGEST_PASSAGE = 6000
# Passages at a time, so that records are committed as the run goes.
_ROUND = 64
# "ChatOpenAI gpt-x" and "gpt-x at URL" name a model. "app.ask" and "RunnableLambda" do not.
_NAMES_A_MODEL = re.compile(r"\w \S")

TOO_LONG = Skipped(
    f"a paragraph has over {_LONGEST_PASSAGE:,} characters, which is too long for a chat "
    "proposer: break it up with blank lines"
)
NO_OFFERS = Skipped("the chat model's reply was not a list of options for the passage")
NO_VERDICT = Skipped("the chat model could not tell faithful options from unfaithful ones")


class ChatProposer(Proposer):
    """Options in any language, from a LangChain chat model, a LlamaIndex LLM, an OpenAIEndpoint
    or a `str -> str` callable. The model sees passages, and no key or draw.

    Replies are kept in WARD_HOME under the model's name. A function has no such name, so its
    replies outlive this object only if you give one as `name`. `limits` sets the concurrency,
    rate, time-out and retries of the requests to `model`.
    """

    def __init__(
        self, model: object, *, limits: Limits | None = None, name: str | None = None
    ) -> None:
        if not isinstance(limits, Limits | None):
            raise WardError("limits must be a Limits(...), such as Limits(concurrency=8).")
        self._model, self._limits = model, limits
        self._name = as_target(model, name=name).name
        named = bool(name or _NAMES_A_MODEL.search(self._name))
        if not named:
            # Two closures of one function share a name, and must share no cache.
            self._name += f" #{secrets.token_hex(8)}"
        self._cache = ReplyCache(self._name, on_disk=named)

    def __repr__(self) -> str:
        return f"ChatProposer(model={self._name!r}, prompts={VERSION!r})"

    def propose(self, passages: Sequence[str]) -> Iterator[list[Slot] | Skipped]:
        for first in range(0, len(passages), _ROUND):
            batch = passages[first : first + _ROUND]
            outcomes = self._outcomes([text for text in batch if len(text) <= _LONGEST_PASSAGE])
            yield from (outcomes.get(text, TOO_LONG) for text in batch)

    def _outcomes(self, passages: list[str]) -> dict[str, list[Slot] | Skipped]:
        target = as_own_model(self._model, KEY_ENV)
        ask = partial(usable_replies, target=target, limits=self._limits, cache=self._cache)
        offered = ask({offer_prompt(text): partial(_slots, text) for text in passages}, NO_OFFERS)
        outcomes = {text: offered[offer_prompt(text)] for text in passages}
        checks = {
            text: Check(text, slots)
            for text, slots in outcomes.items()
            if slots and not isinstance(slots, Skipped)
        }
        judged = ask({check.prompt: check.read for check in checks.values()}, NO_VERDICT)
        for text, check in checks.items():
            kept = judged[check.prompt]
            outcomes[text] = kept if isinstance(kept, Skipped) else check.approved(kept)
        return outcomes


def _slots(passage: str, reply: str) -> list[Slot] | None:
    offers = read_offers(reply)
    if offers is None:
        return None
    is_here = [each.text in passage for each in offers.words]
    is_here += [all(item.lower() in passage.lower() for item in each) for each in offers.lists]
    # A passage without slots is recorded for good, which a reply about other text must not cause.
    if is_here and not any(is_here):
        return None
    return valid_slots(passage, offers)
