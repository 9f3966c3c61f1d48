"""Which of ward-mark's flags go together."""

from enum import StrEnum
from pathlib import Path
from typing import Any

from ward_plugins.errors import WardError


class Method(StrEnum):
    EDIT = "edit"
    WARD = "ward"
    UNIGRAM = "unigram"
    PAPER = "paper"


def check_flags(flags: dict[str, Any]) -> None:
    """Refuse a flag that would be ignored, before any work is done."""
    given = {name for name, value in flags.items() if value is not None and value is not False}
    if flags["method"] is Method.EDIT:
        given.remove("method")
    elsewhere = {"method", "dry_run", "changes", "strengths"}
    for_edits = {"ray", "delta", "device", "protect", "protect_pattern", "protect_file"}
    for name, clashes in {
        "canaries": elsewhere | for_edits | {"export_options", "reviewed", "concurrency"},
        "export_options": elsewhere | {"output", "reviewed"},
        "reviewed": {"method", "url", "model", "device", "ray"},
        "url": {"method", "device", "ray"},
        "ray": {"method"},
    }.items():
        if name in given and (clash := sorted(clashes & given)):
            names = [f"--{each.replace('_', '-')}" for each in (name, clash[0])]
            raise WardError(f"{names[0]} does not go with {names[1]}. Leave one out.")
    if "collection" in given and "method" not in given:
        raise WardError("--collection is for paraphrases. Choose a --method, or leave it out.")
    if "url" in given and "model" not in given:
        raise WardError("Name the API's model with --model.")
    if "url" not in given and ("concurrency" in given or {"canaries", "model"} <= given):
        raise WardError("Give the chat model's address with --url.")
    if not given & {"output", "dry_run", "export_options"}:
        raise WardError("Say where to write with -o, or try --dry-run.")
    for private in ("changes", "strengths", "export_options"):
        if private in given:
            _check_private_file(flags[private], flags["input"], flags["output"])


def _check_private_file(path: Path, input: Path, output: Path | None) -> None:
    if any(each and path.resolve().is_relative_to(each.resolve()) for each in (input, output)):
        raise WardError(f"{path} would be published or marked. Put it outside INPUT and OUTPUT.")
    if path.is_dir() or not path.parent.is_dir():
        raise WardError(f"Cannot write the file {path}. Name a file in a folder that exists.")
