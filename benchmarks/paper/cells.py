"""A cell is one method against one provider. These are all the cells of the experiment."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

MARKS = ("ward", "unigram", "default", "canaries")
BASELINES = ("facts", "aag", "sib")
METHODS = (*MARKS, *BASELINES)
DEFENCES = ("memfree", "chat-documents", "chat-answers", "bart-documents", "bart-answers")


@dataclass(frozen=True)
class Cell:
    """None stands for the method's own value, or the profile's."""

    method: str
    share: float = 1.0
    """Of the owner's documents that the provider holds: 1 is the paper's IN, and 0 its OUT."""
    setting: str = "hard"
    retrieval: str = "perfect"
    k: int | None = None
    prompt: str = "naive"
    defence: str | None = None
    questions: str | None = None
    """Either "open", as in the paper, or "built-in"."""
    per_document: int = 1
    """More questions on each go with fewer documents, so that the budget stays the same."""
    delta: float | None = None
    h: int | None = None

    @property
    def changes(self) -> dict[str, Any]:
        """How it differs from the plain cell, other than in method and share."""
        plain = asdict(Cell(self.method, self.share))
        return {name: value for name, value in asdict(self).items() if value != plain[name]}


def inside(methods: Iterable[str], **settings: Any) -> list[Cell]:
    return [Cell(method, **settings) for method in methods]


def both(methods: Iterable[str], **settings: Any) -> list[Cell]:
    cells = inside(methods, **settings)
    return [replace(cell, share=share) for cell in cells for share in (1.0, 0.0)]


def shares(methods: Iterable[str]) -> list[Cell]:
    return [Cell(method, share) for method in methods for share in (0.2, 0.4, 0.6, 0.8)]


def every_cell() -> tuple[Cell, ...]:
    pair = ("ward", "default")
    cells = []
    for prompt, setting in product(("naive", "defended"), ("hard", "easy")):
        cells += both(METHODS, setting=setting, prompt=prompt)
    for setting in ("hard", "easy"):
        cells += both(MARKS, setting=setting, retrieval="embedding")
    for defence in DEFENCES:
        cells += both(MARKS, defence=defence)
    cells += both(["default"], questions="open") + both(["ward"], questions="built-in")
    cells += shares(pair)
    for count in (2, 4):
        cells += both(pair, per_document=count)
    for k in (4, 5, 10):
        cells += both(pair, k=k)
    for method, delta in [*product(["ward"], (1.5, 2.5, 4.5)), *product(["default"], (0.0, 2.0))]:
        cells += both([method], delta=delta)
    for h in (1, 3, 4):
        cells += both(["ward"], h=h)
    return tuple(cells)
