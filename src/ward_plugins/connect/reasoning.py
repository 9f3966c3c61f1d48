"""Take a model's reasoning, and a chat product's notes on its tools, out of an answer."""

import re

from ward_plugins.connect.faults import Failure
from ward_plugins.connect.provenance import Notes

_TAG = re.compile(
    r"<(/?)(?:think|thinking|thought|reasoning)>|\[(/?)THINK\]|◁(/?)think▷"
    r"|<\|(?:begin|(end))_of_thought\|>",
    re.IGNORECASE,
)
# Open WebUI folds reasoning and tool results into these.
_FOLDED = re.compile(
    r'<details\s+type="(?:reasoning|tool_calls|code_interpreter)".*?(?:</details>|\Z)', re.DOTALL
)
_REASONING_MODEL = re.compile(
    r"(?<![a-z\d])(?<!non-)(?:r1|qwq|thinking|reasoner|reasoning)(?![a-z\d])", re.I
)


def without_reasoning(text: str) -> str:
    text = _FOLDED.sub("", text)
    kept: list[str] = []
    depth = position = 0
    for tag in _TAG.finditer(text):
        if not any(tag.groups()):
            if depth == 0:
                kept.append(text[position : tag.start()])
            depth += 1
        elif depth:
            depth -= 1
        else:
            kept.clear()  # Some chat templates open the tag in the prompt.
        position = tag.end()
    if depth == 0:
        kept.append(text[position:])
    return "".join(kept)


class ReasoningFilter:
    """Strips the replies of one target, and learns from them whether it reasons."""

    def __init__(self) -> None:
        self._reasons = False

    def answer_in(self, text: str, notes: Notes) -> str:
        answer = without_reasoning(text)
        delimited = notes.reasoned or answer != text
        self._reasons |= delimited or bool(_REASONING_MODEL.search(notes.model))
        # Where the prompt opens the tag, reasoning that is cut off carries no tag at all.
        if notes.cut_off and (not answer.strip() or (self._reasons and not delimited)):
            raise Failure(
                "the model ran out of tokens before answering; raise max_tokens", retry=False
            )
        return answer
