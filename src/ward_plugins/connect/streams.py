"""Put a streamed answer together, whether its pieces add to it or repeat it."""

import contextlib
import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

from ward_plugins.connect.faults import Failure, Refusal

# Shorter pieces repeat each other by chance, as "1" and "10" do.
_SHORTEST_REPEAT = 8
# RAGFlow inserts these in its last event, and in the middle of the model's sentences.
_CITATION_MARKER = re.compile(r" ?(?:##\d+\$\$|\[ID:\d+\])")


def without_citation_markers(text: str) -> str:
    return _CITATION_MARKER.sub("", text)


def join_pieces(pieces: Iterable[str]) -> str:
    """The answer from pieces that each continue it, or that each hold all of it so far."""
    texts = [text for text in pieces if text]
    plain = [without_citation_markers(text) for text in texts]
    if len(texts) < 2 or len(plain[-1]) < _SHORTEST_REPEAT:
        return "".join(texts)
    # Most and not all, since a server may tidy what it has sent.
    repeats = sum(after.startswith(before) for before, after in pairwise(plain))
    cumulative = 2 * repeats >= len(texts) and plain[0] != plain[-1]
    closes_with_all = "".join(plain[:-1]).split() == plain[-1].split()
    return texts[-1] if cumulative or closes_with_all else "".join(texts)


def read_events(events: list[Any], text_of: Callable[[Any], str]) -> str:
    """The answer in a JSON API's stream. `text_of` raises LookupError for other events."""
    pieces: list[str] = []
    for event in events:
        with contextlib.suppress(LookupError):  # Other events hold sources or progress.
            text, flags = text_of(event), ragflow_data(event)
            if flags.get("final") and text:
                pieces.clear()
            opening = "<think>" if flags.get("start_to_think") else ""
            pieces.append(opening + ("</think>" if flags.get("end_to_think") else "") + text)
    if not pieces:
        raise LookupError("no event of the stream has it")
    return join_pieces(pieces)


def ragflow_data(event: object) -> dict[str, Any]:
    """The content of a reply or event in RAGFlow's shape, and otherwise nothing."""
    data = event.get("data") if isinstance(event, dict) and "code" in event else None
    return data if isinstance(data, dict) and {"answer", "reference"} <= data.keys() else {}


def refuse_unfinished(documents: list[Any], *, streamed: bool) -> None:
    """Raise if the reply is from a product that sends a closing event, and lacks a proper one."""
    events = [event for event in documents if isinstance(event, dict)]
    dify = [event.get("event") for event in events if streamed and "task_id" in event]
    if "message_replace" in dify:
        raise Refusal("blocked by a content filter")
    if any(name in dify for name in ("message", "agent_message", "text_chunk")):
        finished = "message_end" in dify or "workflow_finished" in dify
    elif streamed and any(map(ragflow_data, events)):
        finished = events[-1].get("data") is True
    else:  # Ollama's lines, of which there may be just one.
        finished = not (events and events[-1].get("done") is False and "model" in events[-1])
    if not finished:
        raise Failure("the stream ended before the answer did")
