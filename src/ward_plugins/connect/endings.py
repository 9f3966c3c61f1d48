"""Read why a model stopped, under the names that the providers give it."""

from collections.abc import Iterator, Mapping

from ward_plugins.connect.faults import Failure, Refusal
from ward_plugins.connect.provenance import Notes, current_notes

_REASON_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
_REASONING_KEYS = ("reasoning", "reasoning_content", "thinking")
_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_length"}
_FILTERED = {
    "blocklist",
    "content_filter",
    "content_filtered",
    "guardrail_intervened",
    "prohibited_content",
    "recitation",
    "refusal",
    "safety",
    "spii",
}


def check_ending(reply: object) -> None:
    """Raise if a model's reply, or an event of it, was filtered or broke. Note if it was cut."""
    notes = current_notes.get(Notes())
    for part in _parts(reply):
        reasons = [part.get(key) for key in _REASON_KEYS]
        if isinstance(details := part.get("incomplete_details"), Mapping):
            reasons.append(details.get("reason"))
        endings = {reason.lower() for reason in reasons if isinstance(reason, str)}
        if "error" in endings:
            raise Failure("the server failed in the middle of the answer")
        if endings & _FILTERED:
            raise Refusal("blocked by a content filter")
        if part.get("refusal") and "content" in part:
            raise Refusal("the model refused")
        notes.cut_off |= bool(endings & _CUT_OFF)
        notes.reasoned |= any(isinstance(part.get(k), str) and part[k] for k in _REASONING_KEYS)


def _parts(reply: object, depth: int = 0) -> Iterator[Mapping[str, object]]:
    if isinstance(reply, list) and reply:
        reply = reply[0]
    if isinstance(reply, Mapping) and depth < 3:
        yield reply
        for key in ("choices", "candidates", "message", "delta", "response"):
            yield from _parts(reply.get(key), depth + 1)
