"""Finding a scheme's tokenizer. Only tokenizer.json is ever read, so no remote code runs."""

from functools import lru_cache
from pathlib import Path

from ward_plugins.core.scheme import Scheme
from ward_plugins.core.windows import WindowReader
from ward_plugins.errors import WardError
from ward_plugins.owner.ledger.database import Ledger


def load_reader(scheme: Scheme, ledger: Ledger | None = None) -> WindowReader:
    """A reader for the scheme, with the ledger's copy of the tokenizer if it has one."""
    if scheme.tokenizer is None:
        return WindowReader(scheme)
    stored = ledger.tokenizer_json(scheme) if ledger is not None else None
    return reader_from_json(scheme, stored or _fetch(scheme.tokenizer))


@lru_cache(maxsize=8)
def reader_from_json(scheme: Scheme, tokenizer_json: str) -> WindowReader:
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_str(tokenizer_json)
    except Exception as error:  # The library raises nothing more specific.
        raise WardError(f"The tokenizer of {scheme.tokenizer!r} is unreadable: {error}") from None
    return WindowReader(scheme, tokenizer)


@lru_cache(maxsize=8)
def _fetch(name: str) -> str:
    from huggingface_hub import hf_hub_download

    path = Path(name) / "tokenizer.json"
    try:
        if not path.is_file():
            path = Path(hf_hub_download(name, "tokenizer.json"))
    except Exception as error:
        raise WardError(
            f"Could not get tokenizer.json of {name!r} ({type(error).__name__}). Name a Hugging "
            "Face model or a folder that has this file, and check the connection."
        ) from None
    return path.read_text(encoding="utf-8")
