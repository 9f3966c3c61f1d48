"""Getting a usable reply to each prompt, and paying for it only once."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ward_plugins.connect import Limits, Reply, Target, complete
from ward_plugins.core.records import digest
from ward_plugins.files import new_private_file, ward_home
from ward_plugins.mark.base import Skipped
from ward_plugins.mark.edit.chat.prompts import REMINDER

T = TypeVar("T")


class ReplyCache:
    """One private file for each reply, named by the model and the whole prompt."""

    def __init__(self, model: str, *, on_disk: bool) -> None:
        self._model, self._on_disk = model, on_disk
        self._memory: dict[str, str] = {}

    def get(self, prompt: str) -> str:
        if self._on_disk:
            with suppress(OSError, UnicodeDecodeError):
                return self._memory.get(prompt) or self._path(prompt).read_text(encoding="utf-8")
        return self._memory.get(prompt, "")

    def put(self, prompt: str, reply: str) -> None:
        if self._on_disk:
            path = self._path(prompt)
            try:
                path.unlink(missing_ok=True)
                with suppress(FileExistsError), new_private_file(path) as draft:
                    draft.write_text(reply, encoding="utf-8", errors="replace")
                return
            except OSError as error:
                warnings.warn(
                    f"Replies cannot be kept in {ward_home()} ({error.strerror}), so another run "
                    "will ask for them again. Set WARD_HOME to a folder that can be written.",
                    stacklevel=1,
                )
        self._memory[prompt] = reply

    def _path(self, prompt: str) -> Path:
        name = digest(self._model, prompt)
        return ward_home() / "cache" / "chat-v1" / name[:2] / f"{name}.txt"


def usable_replies(
    readers: Mapping[str, Callable[[str], T | None]],
    unusable: Skipped,
    *,
    target: Target,
    limits: Limits | None,
    cache: ReplyCache,
) -> dict[str, T | Skipped]:
    """For each prompt, what its reader makes of the reply. A reader returns None to ask again."""
    outcomes: dict[str, T | Skipped] = {}
    refusals: dict[str, Skipped] = {}

    def accept(prompt: str, reply: str) -> bool:
        if (outcome := readers[prompt](reply)) is not None:
            outcomes[prompt] = outcome
        return outcome is not None

    def ask(prompts: list[str], reminder: str) -> None:
        def on_reply(index: int, reply: Reply) -> None:
            prompt = prompts[index]
            if reply.status == "refused":
                refusals[prompt] = Skipped(f"the chat model declined ({reply.error})")
            elif reply.status == "failed":
                outcomes[prompt] = Skipped(f"the chat model gave no reply ({reply.error})")
            elif accept(prompt, reply.text):
                cache.put(prompt, reply.text)

        complete(target, [each + reminder for each in prompts], limits=limits, on_reply=on_reply)

    for prompt in readers:
        accept(prompt, cache.get(prompt))
    for reminder in ("", REMINDER):
        if waiting := [prompt for prompt in readers if prompt not in outcomes]:
            ask(waiting, reminder)
    return {prompt: outcomes.get(prompt, refusals.get(prompt, unusable)) for prompt in readers}
