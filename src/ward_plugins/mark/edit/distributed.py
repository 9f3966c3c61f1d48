"""Finding options on Ray Data. Keys, draws and the ledger stay on the machine that started it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ward_plugins.cluster import map_on_ray
from ward_plugins.core.records import Slot
from ward_plugins.mark.base import Proposer, Skipped

_PASSAGES_PER_TASK = 16


@dataclass(frozen=True)
class RayProposer(Proposer):
    proposer: Proposer
    gpus: float = 0
    """For each worker."""

    def propose(self, passages: Sequence[str]) -> Iterator[list[Slot] | Skipped]:
        starts = range(0, len(passages), _PASSAGES_PER_TASK)
        tasks = (passages[start : start + _PASSAGES_PER_TASK] for start in starts)
        for proposals in map_on_ray(self._propose_here, tasks, gpus=self.gpus):
            yield from proposals

    def _propose_here(self, passages: Sequence[str]) -> list[list[Slot] | Skipped]:
        return list(self.proposer.propose(passages))
