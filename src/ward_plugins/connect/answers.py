"""Find the answer in what a target returned, and nothing but the answer."""

import asyncio
import inspect
import re
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any

from pydantic import BaseModel

from ward_plugins.connect.endings import check_ending
from ward_plugins.connect.faults import Failure, PossibleMisconfiguration
from ward_plugins.connect.plugins import plugins_for
from ward_plugins.connect.provenance import note_fields
from ward_plugins.connect.redaction import summarise
from ward_plugins.connect.streams import join_pieces
from ward_plugins.connect.threads import in_thread
from ward_plugins.errors import WardError

MAX_STREAM_CHARS = 4_000_000

_ANSWER_KEYS = ("answer", "result", "output", "response", "generation", "output_text", "reply")


def select(value: Any, path: str) -> Any:
    """Follow a path such as `choices[0].text` or `choices.0.text`. Raises LookupError."""
    if isinstance(value, Mapping) and path in value:
        return value[path]
    for step in re.findall(r"[^.\[\]]+", path.removeprefix("$")):
        if isinstance(value, BaseModel) or is_dataclass(value):
            value = vars(value)
        if isinstance(value, Mapping) and step in value:
            value = value[step]
        elif isinstance(value, list | tuple) and re.fullmatch(r"-?\d+", step):
            value = value[int(step)]
        else:
            raise LookupError(f"no '{step}' in {outline(value)}")
    return value


def outline(value: object) -> str:
    """The shape of `value` for a message, without its content."""
    if isinstance(value, Mapping | BaseModel):
        return summarise(f"an object with the keys {', '.join(map(str, dict(value))) or '(none)'}")
    return f"a value of type {type(value).__name__}"


def inspect_reply(fields: object) -> None:
    """Note where a provider's raw reply came from, and raise if it says that it is no answer."""
    note_fields(fields)
    check_ending(fields)


def _unwrap(result: Any) -> Any:
    for plugin in plugins_for(result):
        result = plugin.unwrap(result)
    inspect_reply(result)
    return result


def read_answer(result: Any, output_key: str | None = None) -> str:
    """The text of a finished result."""
    result = _unwrap(result)
    if output_key is not None and result is not None:
        try:
            result = select(result, output_key)
        except LookupError as error:
            cause = f"nothing at output_key={output_key!r}: {error}. Correct output_key"
            raise PossibleMisconfiguration(cause, retry=False) from None
        return read_answer(result)
    if result is None:
        return ""
    if isinstance(result, str):
        return "".join(result)  # A plain str, whatever subclass came.
    if isinstance(result, Mapping | BaseModel):
        return _read_fields(dict(result))
    raise WardError(
        f"The target returned {outline(result)}, not an answer. If it is a retriever, pass the "
        "chain or engine that writes the answer. Otherwise say where the text is with output_key=."
    )


def _read_fields(fields: dict[str, Any], prefix: str = "") -> str:
    if (structured := fields.get("structured_response")) is not None:
        inner = getattr(structured, "__dict__", structured)
        return _read_fields(dict(inner), "structured_response.")
    keys = [key for key in _ANSWER_KEYS if key in fields]
    if len(keys) == 1:
        return read_answer(fields[keys[0]])
    if not keys and (messages := fields.get("messages")) and plugins_for(messages[-1]):
        return read_answer(messages[-1])
    raise WardError(
        f"The target returned {outline(fields)}, and it is not clear which holds the answer. "
        f"Name it with output_key='{prefix}KEY'."
    )


async def resolve(result: Any, output_key: str | None = None) -> str:
    """The text of any result: finished, awaitable, or a sync or async stream."""
    while inspect.isawaitable(result):
        result = await result
    result = _unwrap(result)
    if isinstance(result, AsyncIterator | Iterator):
        return await _join(result, (output_key,) if output_key else _ANSWER_KEYS)
    return read_answer(result, output_key)


async def _join(stream: AsyncIterator[Any] | Iterator[Any], keys: tuple[str, ...]) -> str:
    texts: list[str] = []
    size, abandoned = 0, False

    def add(piece: object) -> None:
        nonlocal size
        if isinstance(piece, Mapping):  # A streaming chain sends its sources as pieces too.
            inspect_reply(piece)
            piece = next((piece[key] for key in keys if key in piece), None)
        texts.append(read_answer(piece))
        size += len(texts[-1]) or 1
        if size > MAX_STREAM_CHARS:
            raise Failure(f"the stream ran past {MAX_STREAM_CHARS:,} characters", retry=False)

    def drain(pieces: Iterator[Any]) -> None:
        for piece in pieces:
            if abandoned:
                break
            add(piece)

    if isinstance(stream, AsyncIterator):
        async for piece in stream:
            add(piece)
            await asyncio.sleep(0)  # A stream that never waits could not be timed out.
    else:
        try:
            await in_thread(lambda: drain(stream))
        finally:
            abandoned = True
    return join_pieces(texts)
