"""LlamaIndex query engines, chat engines, agents and LLMs as targets."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import cache
from typing import Any

from llama_index.core.agent.workflow import AgentOutput, AgentWorkflow, BaseWorkflowAgent
from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.base.base_retriever import BaseRetriever
from llama_index.core.base.llms.base import BaseLLM
from llama_index.core.base.llms.types import (
    ChatMessage,
    ChatResponse,
    CompletionResponse,
    MessageRole,
)
from llama_index.core.base.response.schema import (
    AsyncStreamingResponse,
    PydanticResponse,
    Response,
    StreamingResponse,
)
from llama_index.core.chat_engine.types import (
    AgentChatResponse,
    BaseChatEngine,
    StreamingAgentChatResponse,
)
from llama_index.core.indices.base import BaseIndex
from llama_index.core.instrumentation import get_dispatcher  # type: ignore[attr-defined]
from llama_index.core.instrumentation.event_handlers import BaseEventHandler
from llama_index.core.instrumentation.events import BaseEvent
from llama_index.core.instrumentation.events.llm import LLMChatEndEvent, LLMCompletionEndEvent
from llama_index.core.llms import MockLLM
from llama_index.core.response_synthesizers.context_only import ContextOnly
from llama_index.core.response_synthesizers.no_text import NoText
from llama_index.core.schema import BaseNode, NodeWithScore
from llama_index.core.tools import BaseTool, QueryEngineTool
from pydantic import BaseModel

from ward_plugins.connect import Target
from ward_plugins.connect.answers import inspect_reply, resolve
from ward_plugins.connect.components import (
    components,
    label,
    no_answer_error,
    warn_of_lost_conversation,
)
from ward_plugins.connect.provenance import note_provenance
from ward_plugins.connect.threads import in_thread
from ward_plugins.errors import WardError

_PASS_AN_ENGINE = "Pass a query engine, such as index.as_query_engine()"
_ACCUMULATED = re.compile(r"(?:^|\n-+\n)Response \d+: ")
_METHODS: dict[type, tuple[str, ...]] = {
    BaseQueryEngine: ("query", "aquery"),
    BaseChatEngine: ("chat", "achat", "stream_chat", "astream_chat"),
    BaseWorkflowAgent: ("run",),
    AgentWorkflow: ("run",),
    BaseLLM: tuple(p + m for m in ("chat", "complete") for p in ("", "a", "stream_", "astream_")),
}
_model_replies: ContextVar[list[Any]] = ContextVar("model_replies")


def to_target(
    obj: object, *, method: str | None, input_key: str | None, output_key: str | None
) -> Target | None:
    """The target for a LlamaIndex object, or None if it is not one that answers questions."""
    if isinstance(obj, BaseRetriever | BaseIndex):
        kind = "a retriever" if isinstance(obj, BaseRetriever) else "an index"
        raise no_answer_error(f"it is {kind}", _PASS_AN_ENGINE)
    methods = next((names for base, names in _METHODS.items() if isinstance(obj, base)), ())
    if not methods or method not in (None, *methods):
        return None
    if input_key:
        raise WardError("A LlamaIndex target takes the question as it is. Leave out input_key.")
    return _EngineTarget(obj, method or methods[0], output_key)


def unwrap(result: Any) -> Any:
    """The part of a LlamaIndex result that may hold the answer. Their reprs hold sources."""
    note_provenance(sources=getattr(result, "source_nodes", ()))
    match result:
        case Response(response=str(text)) if text.startswith("Response 1: "):
            return "\n\n".join(p for p in _ACCUMULATED.split(text) if p and p != "Empty Response")
        case Response() | PydanticResponse() | AgentChatResponse():
            return result.response
        case StreamingResponse():
            return result.response_gen if result.response_txt is None else result.response_txt
        case AsyncStreamingResponse():
            return result.async_response_gen()
        case StreamingAgentChatResponse():
            return result.async_response_gen() if result.achat_stream else result.response_gen
        case AgentOutput():
            return result.structured_response or unwrap(result.response)
        case ChatResponse():
            return unwrap(result.message) if result.delta is None else result.delta
        case CompletionResponse():
            return result.text if result.delta is None else result.delta
        case ChatMessage():
            spoken = result.role in (MessageRole.ASSISTANT, MessageRole.MODEL, MessageRole.CHATBOT)
            return result.content if spoken else None
        case BaseNode() | NodeWithScore():
            raise no_answer_error("it returned a retrieved node", _PASS_AN_ENGINE)
    return result


class _ModelListener(BaseEventHandler):
    """Keeps the model's raw replies to an audit's question, which an engine throws away."""

    def handle(self, event: BaseEvent, **_: Any) -> None:
        if isinstance(event, LLMChatEndEvent | LLMCompletionEndEvent) and event.response:
            _model_replies.get([]).append(event.response.raw)


@cache
def _listen() -> None:
    get_dispatcher().add_event_handler(_ModelListener())


class _EngineTarget(Target):
    def __init__(self, engine: Any, method: str, output_key: str | None) -> None:
        parts = components(engine, (BaseLLM, BaseRetriever, BaseIndex))
        _refuse_source_text([part for part in parts if part is not engine])
        self.name = label(engine, [p for p in parts if isinstance(p, BaseLLM | BaseRetriever)])
        self.stateful = isinstance(engine, BaseChatEngine)
        self._engine, self._output_key = engine, output_key
        self._method = method.replace("stream_", "") if isinstance(engine, BaseLLM) else method
        self._asked = False

    async def ask(self, question: str) -> str:
        _listen()
        replies: list[Any] = [None]
        _model_replies.set(replies)
        answer = await self._answer(question)
        raw = replies[-1]
        fields = raw.model_dump(warnings=False) if isinstance(raw, BaseModel) else raw
        inspect_reply(fields)
        return _without_commentary(answer, fields)

    async def _answer(self, question: str) -> str:
        if self.stateful:
            await in_thread(self._forget)
        if self._method == "run":
            return await resolve(await self._run_agent(question), self._output_key)
        as_chat = isinstance(self._engine, BaseLLM) and self._method.endswith("chat")
        prompt = [ChatMessage(role="user", content=question)] if as_chat else question
        if not self._method.startswith("a"):
            call = getattr(self._engine, self._method)
            try:
                return await resolve(await in_thread(lambda: call(prompt)), self._output_key)
            except NotImplementedError:  # Some engines and LLMs are async only.
                self._method = "a" + self._method
                return await self._answer(question)
        acall: Callable[[Any], Awaitable[Any]] = getattr(self._engine, self._method)
        return await resolve(await acall(prompt), self._output_key)

    async def _run_agent(self, question: str) -> Any:
        handler = self._engine.run(user_msg=question)  # With no context, a run has no history.
        try:
            return await handler
        except asyncio.CancelledError:
            await handler.cancel_run()  # Or the agent goes on spending queries.
            raise

    def _forget(self) -> None:
        # Passing chat_history=[] would be gentler, but condense_question mode ignores it.
        if not self._asked and self._engine.chat_history:
            warn_of_lost_conversation(self.name)
        self._asked = True
        self._engine.reset()


def _without_commentary(answer: str, raw: Any) -> str:
    """LlamaIndex mixes a model's remarks on its work, in OpenAI's Responses API, into the text."""
    output = raw.get("response", raw) if isinstance(raw, dict) else None
    items = output.get("output") if isinstance(output, dict) else None
    texts = [
        (part.get("text", ""), item.get("phase") == "commentary")
        for item in (items if isinstance(items, list) else ())
        if isinstance(item, dict) and item.get("type") == "message"
        for part in item["content"]
    ]
    if not any(is_remark and text in answer for text, is_remark in texts):
        return answer
    return "\n\n".join(text for text, is_remark in texts if not is_remark)


def _refuse_source_text(parts: list[Any]) -> None:
    for part in parts:
        if isinstance(part, ContextOnly | NoText):
            mode = "context_only" if isinstance(part, ContextOnly) else "no_text"
            raise no_answer_error(f"its response_mode is {mode}", "Use a mode such as compact")
        if type(part) is MockLLM and not part.max_tokens:
            raise no_answer_error(
                "its LLM is MockLLM, which repeats the prompt and the sources in it",
                "Give it a real LLM",
            )
        # A query engine's output is an answer, even when an agent hands it on unread.
        is_source = isinstance(part, BaseTool) and not isinstance(part, QueryEngineTool)
        if is_source and part.metadata.return_direct:
            raise no_answer_error(
                f"the tool {part.metadata.name!r} has return_direct, so its output stands in for "
                "the answer",
                "Build the agent without return_direct",
            )
