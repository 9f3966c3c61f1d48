"""Where a scan's batches run: in this process, in a pool or on Ray."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from importlib import import_module

from ward_plugins.errors import WardError
from ward_plugins.scan.assembly.batches import Batch
from ward_plugins.scan.evidence.counting import BatchCounter, BatchResult

# Below this much text, starting workers takes longer than they save.
_PARALLEL_BYTES = 16 << 20
# From here on an index may well turn out large, so workers start while the rest of it is read.
_PROMISING_BYTES = 4 << 20


class Workers:
    def __init__(self, count: int | None, ray: bool = False) -> None:
        if count is not None and count < 1:
            raise WardError(f"workers must be at least 1, not {count}.")
        self._count, self._ray = count, ray
        self._starting: list[Future[None]] = []

    def expect(self, text_bytes: int) -> None:
        """Say how much text has been read so far."""
        if text_bytes >= _PROMISING_BYTES and not (self._starting or self._ray or self._count == 1):
            thread = ThreadPoolExecutor(1)
            self._starting.append(thread.submit(_start, self._count or -1))
            thread.shutdown(wait=False)

    def map(
        self, counter: BatchCounter, batches: Iterable[Batch], text_bytes: int
    ) -> Iterable[BatchResult]:
        if self._ray:
            from ward_plugins.cluster import map_on_ray

            return map_on_ray(counter, batches)
        if self._count == 1 or (self._count is None and text_bytes < _PARALLEL_BYTES):
            return map(counter, batches)
        wait(self._starting)
        # Unlike multiprocessing, joblib needs no __main__ guard in the caller's script.
        from joblib import Parallel, delayed

        parallel = Parallel(self._count or -1, return_as="generator", batch_size=1, max_nbytes=None)
        return parallel(delayed(counter)(batch) for batch in batches)  # type: ignore[no-any-return]


def _start(count: int) -> None:
    """joblib keeps its workers for the next call with the same settings."""
    from joblib import Parallel, delayed, effective_n_jobs

    tasks = [delayed(_import_libraries)()] * effective_n_jobs(count)
    Parallel(count, batch_size=1, max_nbytes=None)(tasks)


def _import_libraries() -> None:
    import_module("scipy.special")
