"""Writing each question in the styles that an audit may ask it in."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ward_plugins.audit.spec import QuestionSpec
from ward_plugins.audit.styles import STYLES, Style, choice, quote
from ward_plugins.connect import Reply, complete
from ward_plugins.core.text import well_formed
from ward_plugins.errors import WardError
from ward_plugins.progress import progress_bar

# Apart from the target's, so that neither service is sent the other's key.
QUESTIONS_KEY = "WARD_QUESTIONS_API_KEY"
_LONGEST_QUESTION = 600
_AS_GIVEN = ""

Versions = dict[str, str]
"""One question, by style. A canary's or an owner's own has the empty name."""


class _Task(NamedTuple):
    number: int
    style: Style


def write_questions(
    specs: Sequence[QuestionSpec], pinned: Style | None, model: object | None, *, progress: bool
) -> list[Versions]:
    """Where the model writes no question, the built-in writer does."""
    versions = [
        {_AS_GIVEN: spec.question}
        if spec.question is not None
        else {
            style.name: style.write(spec) + style.ending
            for style in _styles_for(spec, pinned, model)
        }
        for spec in specs
    ]
    prompts = {
        _Task(number, style): style.prompt(specs[number])
        for number, own in enumerate(versions)
        for style in STYLES.values()
        if style.name in own and style.prompt
    }
    if model is not None and prompts:
        distinct = list(dict.fromkeys(prompts.values()))
        with progress_bar("Writing questions", len(distinct), show=progress) as advance:
            replies = complete(model, distinct, on_reply=lambda *_: advance(1))
        texts = dict(zip(distinct, map(_question_in, replies), strict=True))
        written = {task: text for task, prompt in prompts.items() if (text := texts[prompt])}
        if not written:
            raise WardError(
                "The model given as questions= wrote no question. Check that it follows "
                "instructions, or leave it out to use the built-in writer."
            )
        for (number, style), text in written.items():
            versions[number][style.name] = text + style.ending
    return versions


def _styles_for(spec: QuestionSpec, pinned: Style | None, model: object | None) -> list[Style]:
    if spec.places:
        return [pinned] if pinned else [style for style in STYLES.values() if style.suits(spec)]
    # Rewritten text has no slots to choose from, and the green test's plan may not follow scores.
    if pinned and pinned is not choice.STYLE:
        return [pinned]
    return [next(iter(STYLES.values())) if model else quote.STYLE]


def _question_in(reply: Reply) -> str | None:
    for line in reply.text.splitlines():
        line = re.sub(r"^[\W\d_]*(?:question\W*:\W*)?", "", line, flags=re.IGNORECASE)
        if (end := max(line.rfind("?"), line.rfind("？"))) > 0 and end < _LONGEST_QUESTION:
            return well_formed(line[: end + 1])
    return None
