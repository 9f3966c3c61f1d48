"""FARAD: groups of four articles on one fictional topic, each by another language model."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ward_plugins.errors import WardError

OWNER = "gpt4o"
RIVALS = ("claude3.5sonnet", "llama3.1-405b")
AUTHORS = (OWNER, *RIVALS, "qwen1.5-110b")

DEVELOPMENT = (*range(700), *range(900, 1000))
REPORT = tuple(range(700, 900))
"""Nothing is tuned on these groups."""


@dataclass(frozen=True)
class Article:
    group: str
    author: str
    text: str

    @property
    def id(self) -> str:
        return f"{self.group}-{self.author}"


@dataclass(frozen=True)
class Group:
    id: str
    texts: Mapping[str, str]
    """By author."""
    key_facts: tuple[str, ...]
    other_facts: tuple[str, ...]


def load_groups(folder: str | Path, numbers: Iterable[int]) -> list[Group]:
    """`folder` holds 0000.json, 0001.json and so on, directly or in farad/."""
    root = Path(folder)
    if (root / "farad").is_dir():
        root /= "farad"
    return [_load_group(root / f"{number:04}.json") for number in numbers]


def _load_group(path: Path) -> Group:
    try:
        group = json.loads(path.read_bytes())
        texts = {author: entry["article"] for author, entry in group["articles"].items()}
        return Group(path.stem, texts, tuple(group["key_facts"]), tuple(group["other_facts"]))
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise WardError(
            f"{path} cannot be read as a FARAD group ({type(error).__name__}: {error}). "
            "Name the folder that holds FARAD's numbered JSON files."
        ) from None


def articles(
    groups: Iterable[Group], authors: str | Iterable[str] = OWNER, *, words: int | None = None
) -> list[Article]:
    """Each group's articles by `authors`, shortened to about `words` words."""
    names = [authors] if isinstance(authors, str) else list(authors)
    return [
        Article(group.id, author, shorten(group.texts[author], words))
        for group in groups
        for author in names
    ]


def shorten(text: str, words: int | None) -> str:
    """Cut at the first end of a paragraph that leaves at least `words` words."""
    if words is not None:
        for gap in re.finditer(r"\s*\n\s*\n", text):
            if len(text[: gap.start()].split()) >= words:
                return text[: gap.start()]
    return text
