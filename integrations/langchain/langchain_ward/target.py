"""LangChain runnables, chains, agents, graphs and models as targets."""

import inspect
import re
import uuid
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.documents import Document
from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import LLMResult
from langchain_core.prompt_values import PromptValue
from langchain_core.prompts import BasePromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda, RunnableSequence
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.tools import BaseTool
from langchain_core.vectorstores import VectorStore

from langchain_ward.inputs import input_builder, is_a, unbound
from ward_plugins.connect import Target
from ward_plugins.connect.answers import inspect_reply, resolve
from ward_plugins.connect.components import (
    components,
    label,
    no_answer_error,
    warn_of_lost_conversation,
)
from ward_plugins.connect.faults import Refusal
from ward_plugins.connect.provenance import note_headers, note_provenance
from ward_plugins.connect.threads import in_thread
from ward_plugins.errors import WardError

_SYNC_METHODS = (None, "invoke", "stream", "run", "__call__")
_ASYNC_METHODS = ("ainvoke", "astream", "arun", "acall")
_SOURCE_KEYS = {"context", "source_documents", "sources", "documents", "docs", "intermediate_steps"}
_LEAVES = (BaseLanguageModel, BaseRetriever, VectorStore, BaseTool, BaseChatMessageHistory)
_PASS_THE_CHAIN = "Pass the chain that ends in a language model"
_ASYNC_ONLY = re.compile(
    r"coroutine function synchronously|No synchronous function|not support sync|only.* async"
    r"|Synchronous (calls|implementation)|without async_mode",
    re.IGNORECASE,
)
_WRONG_INPUT = re.compile(
    r"missing variables|Missing some input keys|Expected mapping type|must be a dict"
    r"|string indices must be|'str' object has no attribute"
)


def to_target(
    obj: object, *, method: str | None, input_key: str | None, output_key: str | None
) -> Target | None:
    """The target for a LangChain object, or None if it is not one that answers questions."""
    if isinstance(obj, VectorStore):
        raise no_answer_error("it is a vector store", _PASS_THE_CHAIN)
    if not isinstance(obj, Runnable) or method not in _SYNC_METHODS + _ASYNC_METHODS:
        return None
    return _RunnableTarget(obj, input_key, output_key, use_async=method in _ASYNC_METHODS)


def unwrap(result: Any) -> Any:
    """The part of a LangChain result that may hold the answer."""
    if isinstance(result, AIMessage):
        _inspect(result)
        return "" if result.tool_calls else _spoken(result)
    if isinstance(result, BaseMessage):  # Any other message is a question or a tool's output.
        return ""
    if isinstance(result, Document | PromptValue):
        raise no_answer_error(f"it returned a {type(result).__name__}", _PASS_THE_CHAIN)
    return result.value if is_a(result, "GraphOutput") else result


def _inspect(message: AIMessage) -> None:
    note_headers(message.response_metadata.get("headers") or {})
    inspect_reply(message.response_metadata)
    if not (message.id or "").startswith(("lc_", "run-")):  # LangChain makes these up.
        note_provenance(response_id=message.id)
    inspect_reply({"content": message.content, **message.additional_kwargs})
    blocks = [block for block in message.content if isinstance(block, dict)]
    if any(block.get("type") == "refusal" for block in blocks):
        raise Refusal("the model refused")


def _spoken(message: AIMessage) -> str:
    """The message's text, without the remarks that a model makes while it works."""
    if isinstance(message.content, str):
        return message.content
    blocks = [
        block
        for block in message.content
        if isinstance(block, str)
        or "commentary" not in (block.get("phase"), block.get("extras", {}).get("phase"))
    ]
    return AIMessage(blocks).text


class _LastModelCall(BaseCallbackHandler):
    """How the last call of a model ended, which output parsers and middleware hide."""

    run_inline = True
    message: AIMessage | None = None
    error: BaseException | None = None

    def on_llm_end(self, response: LLMResult, **_: Any) -> None:
        generation = next((each[0] for each in response.generations if each), None)
        self.error, self.message = None, getattr(generation, "message", None)
        if generation and not isinstance(self.message, AIMessage):
            metadata = generation.generation_info or {}
            self.message = AIMessage(generation.text, response_metadata=metadata)

    def on_llm_error(self, error: BaseException, **_: Any) -> None:
        self.error = error


class _RunnableTarget(Target):
    def __init__(
        self,
        runnable: Runnable[Any, Any],
        input_key: str | None,
        output_key: str | None,
        *,
        use_async: bool,
    ) -> None:
        parts = _parts(runnable)
        _refuse_source_text(runnable, parts, output_key)
        self.name = label(
            unbound(runnable),
            [p for p in parts if isinstance(p, BaseLanguageModel | BaseRetriever)],
        )
        self._runnable, self._use_async = runnable, use_async
        self._build_input = input_builder(runnable, parts, input_key)
        self._output_key = output_key or _declared_output_key(unbound(runnable))
        self._has_answered = False
        histories = [part for part in parts if isinstance(part, RunnableWithMessageHistory)]
        bound = {key for p in parts if (c := vars(p).get("config")) for key in _configured(c)}
        specs = {spec.id for history in histories for spec in history.history_factory_config}
        self._id_keys = specs - bound | {"session_id", "thread_id", "conversation_id"}
        self._memories = [p.memory for p in parts if is_a(p, "Chain") and p.memory is not None]
        self._memories += [h for h in map(_shared_history, histories) if h is not None]
        self.stateful = bool(self._memories)

    async def ask(self, question: str) -> str:
        if self._memories:
            await in_thread(self._forget)
        last = _LastModelCall()
        try:
            result = await self._invoke(question, last)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            if self._has_answered or not _WRONG_INPUT.search(str(error)):
                raise
            raise WardError(
                f"{self.name} rejected the shape of its input ({type(error).__name__}). Name the "
                "question's key with input_key=, or wrap it in a function from question to answer."
            ) from None
        self._has_answered = True
        if last.message:
            _inspect(last.message)
        if is_a(unbound(self._runnable), "AgentExecutor") and isinstance(
            result.get("output"), list
        ):
            # It passes on the model's content blocks as they are, reasoning among them.
            result = {**result, "output": AIMessage(result["output"])}
        answer = await resolve(result, self._output_key)
        said = last.message.text if last.message else ""
        # An agent's middleware can answer a failed call with any text that its author chose.
        is_agent = is_a(unbound(self._runnable), "Pregel")
        if is_agent and isinstance(last.error, Exception) and not (said and said in answer):
            raise last.error
        return answer.replace(said, _spoken(last.message)) if last.message else answer

    async def _invoke(self, question: str, last: _LastModelCall) -> Any:
        def fresh() -> RunnableConfig:
            ids = dict.fromkeys(self._id_keys, str(uuid.uuid4()))
            return {"configurable": ids, "callbacks": [last]}

        # Sync first: `ainvoke` hands sync steps to threads that Python waits for at exit.
        if not self._use_async:
            try:
                return await in_thread(
                    lambda: self._runnable.invoke(self._build_input(question), fresh())
                )
            except Exception as error:
                if not (isinstance(error, NotImplementedError) or _ASYNC_ONLY.search(str(error))):
                    raise
            self._use_async = True
        return await self._runnable.ainvoke(self._build_input(question), fresh())

    def _forget(self) -> None:
        for memory in self._memories:
            history = getattr(memory, "chat_memory", memory)
            if not self._has_answered and getattr(history, "messages", None):
                warn_of_lost_conversation(self.name)
            memory.clear()


def _configured(config: object) -> list[str]:
    return list(config.get("configurable", ())) if isinstance(config, dict) else []


def _parts(runnable: Runnable[Any, Any]) -> list[Any]:
    parts = components(runnable, _LEAVES)
    called = [dep for part in parts if isinstance(part, RunnableLambda) for dep in part.deps]
    return [p for p in components([runnable, called], _LEAVES) if hasattr(p, "__dict__")]


def _shared_history(runnable: RunnableWithMessageHistory) -> BaseChatMessageHistory | None:
    """The one history of a runnable whose factory ignores the session id, if it does."""
    factory = runnable.get_session_history
    count = len(inspect.signature(factory).parameters)
    if count > 1:
        return None
    first, second = (factory(*[str(uuid.uuid4())] * count) for _ in range(2))
    return first if first is second or count == 0 else None


def _declared_output_key(core: Any) -> str | None:
    keys = set(core.output_keys) - _SOURCE_KEYS if is_a(core, "Chain") else set()
    return keys.pop() if len(keys) == 1 else None


def _refuse_source_text(runnable: Any, parts: list[Any], output_key: str | None) -> None:
    last = unbound(runnable)
    while isinstance(last, RunnableSequence):
        last = unbound(last.last)
    if isinstance(last, BaseRetriever | BasePromptTemplate | BaseTool):
        kinds = {BaseRetriever: "retriever", BasePromptTemplate: "prompt", BaseTool: "tool"}
        kind = next(name for base, name in kinds.items() if isinstance(last, base))
        raise no_answer_error(f"its output is that of a {kind}", _PASS_THE_CHAIN)
    if output_key and re.split(r"[.\[]", output_key)[0] in _SOURCE_KEYS:
        raise no_answer_error(f"{output_key!r} holds sources", "Set output_key to the answer's key")
    for part in parts:
        if isinstance(part, BaseTool) and part.return_direct:
            raise no_answer_error(
                f"the tool {part.name!r} has return_direct, so its output stands in for the answer",
                "Build the agent without return_direct",
            )
