"""Work out what a runnable takes, from its declarations alone.

Trying shapes in turn is unsafe: an agent given the wrong key runs happily with no question.
"""

from collections.abc import Callable
from typing import Any

from langchain_core.messages import HumanMessage
from langchain_core.prompts import BasePromptTemplate, MessagesPlaceholder
from langchain_core.runnables import Runnable, RunnableBinding
from langchain_core.runnables.history import RunnableWithMessageHistory

from ward_plugins.errors import WardError

_QUESTION_KEYS = {"question", "query", "input", "user_input"}
_HISTORY_KEYS = {"chat_history", "history"}


def is_a(obj: object, class_name: str) -> bool:
    """isinstance for the classes of langgraph and langchain-classic, which may be absent."""
    return any(base.__name__ == class_name for base in type(obj).__mro__)


def unbound(runnable: Any) -> Any:
    """The runnable under `with_config`, `with_retry`, `with_fallbacks` and the like."""
    while True:
        if isinstance(runnable, RunnableBinding) or is_a(runnable, "RunnableRetry"):
            runnable = runnable.bound
        elif is_a(runnable, "RunnableWithFallbacks"):
            runnable = runnable.runnable
        else:
            return runnable


def input_builder(
    runnable: Runnable[Any, Any], parts: list[Any], input_key: str | None
) -> Callable[[str], Any]:
    """A function from a question to the runnable's input."""
    core = unbound(runnable)
    if isinstance(core, RunnableWithMessageHistory):
        return _history_builder(core, input_key)
    declared, required = _declared_keys(core)
    key = input_key or _infer_key(core, declared, required)
    if key is None:
        return lambda question: question
    if input_key and key not in declared and _lists_every_key(core, declared):
        takes = f"the keys {', '.join(sorted(declared))}" if declared else "a plain string"
        raise WardError(f"input_key={key!r} does not fit: the target takes {takes}. Correct it.")
    placeholders = {p.variable_name for p in parts if isinstance(p, MessagesPlaceholder)}
    variables = {v for p in parts if isinstance(p, BasePromptTemplate) for v in p.input_variables}
    empty = (declared | variables | placeholders) & _HISTORY_KEYS - _remembered(core) - {key}
    as_messages = key == "messages" or key in placeholders
    return lambda question: {
        **{name: [] for name in empty},
        key: [HumanMessage(question)] if as_messages else question,
    }


def _history_builder(
    runnable: RunnableWithMessageHistory, input_key: str | None
) -> Callable[[str], Any]:
    key = input_key or runnable.input_messages_key
    if key is None:
        return lambda question: [HumanMessage(question)]
    if runnable.history_messages_key:
        return lambda question: {key: question}
    return lambda question: {key: [HumanMessage(question)]}


def _remembered(core: Any) -> set[str]:
    return set(getattr(getattr(core, "memory", None), "memory_variables", ()))


def _schema(core: Any) -> dict[str, Any]:
    try:
        schema: dict[str, Any] = core.get_input_jsonschema()
    except Exception as error:
        raise WardError(
            f"The target's input cannot be worked out ({type(error).__name__}). Wrap it in a "
            "function, as in lambda question: chain.invoke({'input': question})."
        ) from None
    if reference := schema.get("$ref"):
        return dict(schema["$defs"][reference.rpartition("/")[2]])
    return schema


def _declared_keys(core: Any) -> tuple[set[str], set[str]]:
    """The keys that `core` is known to take, and those of them that it needs."""
    if is_a(core, "Chain"):
        keys = set(core.input_keys) - _remembered(core)
        keys = keys or ({"input"} if is_a(core, "AgentExecutor") else keys)
        return keys, keys
    if is_a(core, "Pregel"):  # A graph lists its whole state as required, outputs too.
        builder = getattr(core, "builder", None)
        return set(builder.schemas[builder.input_schema] if builder else ()), set()
    schema = _schema(core)
    keys = set(schema.get("properties", ())) - {"root"}  # "root" stands for the input itself.
    return keys, keys & set(schema.get("required", ()))


def _lists_every_key(core: Any, declared: set[str]) -> bool:
    if is_a(core, "Chain") or is_a(core, "Pregel"):
        return bool(declared) and not is_a(core, "AgentExecutor")
    schema = _schema(core)
    return any(kind.get("type") == "string" for kind in schema.get("anyOf", [schema]))


def _infer_key(core: Any, declared: set[str], required: set[str]) -> str | None:
    """The key for the question, or None if the question is passed as it is."""
    if not declared and not is_a(core, "Pregel"):
        first = unbound(getattr(core, "first", core))
        if not is_a(first, "RunnableAssign") and _schema(core).get("type") != "array":
            return None
    candidates = (required or declared) - _HISTORY_KEYS
    if is_a(core, "Pregel"):
        candidates &= _QUESTION_KEYS | {"messages"}
    if len(candidates) == 1:
        return candidates.pop()
    seen = f" It declares the keys {', '.join(sorted(declared))}." if declared else ""
    raise WardError(
        f"It is not clear where this target takes the question.{seen} Name the key with "
        "input_key=, or if it needs several, wrap it in a function from question to answer."
    )
