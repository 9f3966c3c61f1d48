"""Run one function over a stream of batches on Ray Data, in order."""

import logging
import os
import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar
from unittest.mock import patch

from ward_plugins.errors import WardError, require_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

RETRIES = 3
# Batches are sent in waves, so that a stream of any length needs bounded memory.
_WAVE_PER_CPU = 16
_PRIVATE_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on every system, "listen on loopback only"
}

_loaded: dict[str, Callable[[Any], Any]] = {}


def map_on_ray(
    function: Callable[[Item], Result], batches: Iterable[Item], *, gpus: float = 0
) -> Iterator[Result]:
    """Yield `function(batch)` for each batch, in order. All three must pickle.

    A worker unpickles `function` once, so a model that it loads on first use stays loaded. The
    batch of a worker that dies is run again, up to RETRIES times. `gpus` is per worker.
    """
    with ray_session() as ray:
        counter = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(_Attempts)
        arguments = {
            "shared": ray.put(ray.cloudpickle.dumps(function)),
            "attempts": counter.remote(RETRIES),
        }
        # Without max_calls=0, Ray would end a GPU worker after every batch.
        resources = {"num_gpus": gpus, "max_calls": 0} if gpus else {}
        size = _WAVE_PER_CPU * max(int(ray.cluster_resources().get("CPU", 1)), 1)
        rows = ({"place": place, "data": pickle.dumps(b)} for place, b in enumerate(batches))
        while wave := list(islice(rows, size)):
            dataset = ray.data.from_items(wave, override_num_blocks=len(wave))
            done = dataset.map(_run_row, fn_kwargs=arguments, **resources).take_all()
            for row in sorted(done, key=lambda row: row["place"]):
                result = pickle.loads(row["data"])
                if isinstance(result, WardError):
                    raise result
                yield result


@contextmanager
def ray_session() -> Iterator[Any]:
    """Yield `ray`, connected: as it already is, else to RAY_ADDRESS, else to a private instance."""
    require_extra("ray", "ray", "pyarrow")
    import ray

    if ray.is_initialized():
        yield ray
        return
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if (address := os.environ.get("RAY_ADDRESS") or "local") != "local":
            try:
                ray.init(**quiet)
            except (ConnectionError, ValueError) as error:
                raise WardError(
                    f"Cannot join Ray at {address}: {error} Correct or unset RAY_ADDRESS."
                ) from None
        else:
            _start_private(ray, quiet)
        import ray.data

        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        yield ray
    finally:
        ray.shutdown()


def _start_private(ray: Any, settings: dict[str, Any]) -> None:
    # Even with no dashboard and no usage statistics, Ray's API server asks the cloud providers'
    # metadata addresses where it runs. It has no switch, and Ray Data does not need it.
    with (
        patch.dict(os.environ, _PRIVATE_RAY),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        try:
            ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", **settings)
        except Exception as error:  # Ray raises the bare class when a busy machine is too slow
            raise WardError(f"Cannot start Ray: {error} Try again, or run without Ray.") from error


class _Attempts:
    """Ray Data retries a lost task for ever, so an actor counts how often each batch began."""

    def __init__(self, retries: int) -> None:
        self.retries = retries
        self.counts: Counter[int] = Counter()

    def may_begin(self, place: int) -> bool:
        self.counts[place] += 1
        return self.counts[place] <= 1 + self.retries


def _run_row(row: dict[str, Any], shared: Any, attempts: Any) -> dict[str, Any]:
    import ray

    try:
        if not ray.get(attempts.may_begin.remote(int(row["place"]))):
            raise WardError(
                "Ray's workers died again and again on one batch. "
                "Check their memory and Ray's logs, or run without Ray."
            )
        if shared.hex() not in _loaded:
            _loaded.clear()
            _loaded[shared.hex()] = pickle.loads(ray.get(shared))
        result = _loaded[shared.hex()](pickle.loads(row["data"]))
    except WardError as error:
        result = error
    return {"place": row["place"], "data": pickle.dumps(result)}
