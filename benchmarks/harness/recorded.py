"""A strong model that has no API here: its replies are recorded, and sheets carry new prompts."""

import csv
import gzip
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from ward_plugins import ChatProposer, EditMarker
from ward_plugins.core.records import digest
from ward_plugins.errors import WardError
from ward_plugins.mark.edit.chat.prompts import REMINDER

FOLDER = Path(__file__).parents[1] / "recorded"


class NotRecorded(WardError):
    pass


def read_packed(path: Path) -> dict:
    return json.loads(gzip.decompress(path.read_bytes())) if path.exists() else {}


def write_packed(path: Path, content: dict) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(json.dumps(content, sort_keys=True).encode(), mtime=0))


class RecordedModel:
    """Stands where a `Generator` does. Replies are model-written, and keyed by their prompt."""

    name, temperature = "a strong model (recorded)", 1.0

    def __init__(self, path: Path) -> None:
        self.path, self.replies = path, read_packed(path)
        self.wanted: dict[str, dict[str, str]] = {}
        """By sheet, the prompts that have no reply yet."""

    def generate(self, prompts: Sequence[str], max_new_tokens: int = 0) -> list[str]:
        if any(digest(prompt) not in self.replies for prompt in prompts):
            raise NotRecorded("A reply is not recorded yet.")
        return [self.replies[digest(prompt)] for prompt in prompts]

    def marker(self) -> EditMarker:
        """With this model as the chat proposer. A paragraph is skipped until it has its replies."""

        def reply(prompt: str) -> str:
            if not prompt.endswith(REMINDER):
                self.want("checks" if "⟦" in prompt else "offers", [prompt])
            return self.replies.get(digest(prompt), "")

        return EditMarker(ChatProposer(reply))

    def want(self, sheet: str, prompts: Iterable[str]) -> None:
        missing = {digest(each): each for each in prompts if digest(each) not in self.replies}
        if missing:
            self.wanted.setdefault(sheet, {}).update(missing)

    def write_sheets(self, folder: Path) -> None:
        """In order of id, so that neighbouring rows have nothing to do with each other."""
        folder.mkdir(parents=True, exist_ok=True)
        for sheet, prompts in self.wanted.items():
            with (folder / f"{sheet}.csv").open("w", encoding="utf-8", newline="") as file:
                rows = [(name, prompts[name], "") for name in sorted(prompts)]
                csv.writer(file).writerows([("id", "prompt", "answer"), *rows])

    def read_sheets(self, folder: Path) -> None:
        """The first reply to a prompt stands."""
        for path in folder.glob("*.csv"):
            with path.open(encoding="utf-8-sig", newline="") as file:
                filled = {row["id"]: row["answer"] for row in csv.DictReader(file) if row["answer"]}
            self.replies = filled | self.replies
        write_packed(self.path, self.replies)
