"""Running cells."""

import random
from dataclasses import dataclass
from functools import cached_property
from math import comb
from pathlib import Path
from typing import Any

from benchmarks.harness.farad import Group, load_groups
from benchmarks.paper.baselines import BaselineTrial
from benchmarks.paper.cells import BASELINES, Cell
from benchmarks.paper.marks import MarkTrial
from benchmarks.paper.profiles import Profile
from benchmarks.paper.worlds import World, make_world
from ward_plugins.errors import WardError

Row = dict[str, Any]


@dataclass
class Experiment:
    folder: Path
    profile: Profile

    def __post_init__(self) -> None:
        if set(self.profile.groups) & set(self.profile.training_groups):
            raise WardError("The baselines must be trained on other groups. Name separate ranges.")
        # Whatever is wrong with the data shows now, and not after hours.
        self.world("hard")
        self._training("hard", 0)

    def world(self, setting: str, seed: int = 0) -> World:
        return make_world(self._groups, setting, self.profile.documents, self.profile.words, seed)

    def run(self, cell: Cell, seed: int) -> Row:
        row = {"method": cell.method, "share": cell.share, "changes": cell.changes, "seed": seed}
        if cell.defence == "memfree" and "://" in self.profile.target.runtime:
            return row | {"skipped": "MemFree needs the logits, which an endpoint does not give"}
        world = self.world(cell.setting, seed)
        trial: BaselineTrial | MarkTrial
        if cell.method in BASELINES:
            trial = BaselineTrial(self.profile, cell, world, self._training(cell.setting, seed))
        else:
            trial = MarkTrial(self.profile, cell, world, seed)
        row |= trial.measure()
        if cell.share in (0, 1) and cell.changes.keys() <= {"setting"}:
            row["accused_by_budget"] = {
                budget: self._accused(trial, budget)
                for budget in self.profile.budgets
                if budget <= trial.size
            }
        return row

    def _accused(self, trial: BaselineTrial | MarkTrial, budget: int) -> float:
        """Over random sets of documents. Their prompts are the whole audit's, so are cached."""
        rng, sets = random.Random(budget), set[tuple[int, ...]]()
        while len(sets) < min(self.profile.subsets, comb(trial.size, budget)):
            sets.add(tuple(sorted(rng.sample(range(trial.size), budget))))
        return round(sum(map(trial.accuses, sets)) / len(sets), 2)

    def _training(self, setting: str, seed: int) -> World:
        size = self.profile.training_documents
        return make_world(self._training_groups, setting, size, self.profile.words, seed)

    @cached_property
    def _groups(self) -> list[Group]:
        return load_groups(self.folder, self.profile.groups)

    @cached_property
    def _training_groups(self) -> list[Group]:
        return load_groups(self.folder, self.profile.training_groups)
