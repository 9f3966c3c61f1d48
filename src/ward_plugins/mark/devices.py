"""Where models run, and how they are loaded."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ward_plugins.errors import WardError

_NO_MEMORY = re.compile(
    r"out of memory|can't allocate memory|not enough memory|Invalid buffer size"
)

# The hook on progress bars belongs to the whole process, so loads take turns.
_loading = threading.Lock()


def best_device() -> str:
    import torch

    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def is_out_of_memory(error: RuntimeError) -> bool:
    """Only CUDA has a class for this. Apple's MPS and the CPU raise a plain RuntimeError."""
    import torch

    return isinstance(error, torch.OutOfMemoryError) or bool(_NO_MEMORY.search(str(error)))


@contextmanager
def fitting_in_memory(model: object, device: object) -> Iterator[None]:
    """Turn running out of memory, on any device, into an error that names the next step."""
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise WardError(
            f"{model!r} does not fit in the memory of {device}. Name a smaller model or another "
            "device, or free some memory. What has been marked so far is kept."
        ) from None


def pretrained(loader: Any, name: str, **options: Any) -> Any:
    """`loader.from_pretrained`, with no remote code, no bar but a download's and a clear error."""
    try:
        with _loading, _no_bar_for_weights():
            return loader.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        raise WardError(
            f"Could not load {name!r}: {str(error).partition(chr(10))[0]} Name a Hugging Face "
            "model or a folder that holds one, and check the connection."
        ) from None


@contextmanager
def _no_bar_for_weights() -> Iterator[None]:
    from transformers.utils import logging

    def hook(factory: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
        if options.get("desc") == "Loading weights":
            options = options | {"disable": True}
        return previous(factory, args, options) if previous else factory(*args, **options)

    # disable_progress_bar() would also hide a download of many gigabytes. So a release without
    # the hook keeps its bar.
    set_hook = getattr(logging, "set_tqdm_hook", lambda _: None)
    previous = set_hook(hook)
    try:
        yield
    finally:
        set_hook(previous)
