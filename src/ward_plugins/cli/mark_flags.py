"""ward-mark's flags, and which of them go together."""

import re
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from ward_plugins.cli.common import KeyOption, LedgerOption
from ward_plugins.errors import WardError
from ward_plugins.files import check_output
from ward_plugins.mark.edit.chat import KEY_ENV
from ward_plugins.mark.protection import Protected
from ward_plugins.mark.style import EDIT_CLASSES


class Method(StrEnum):
    EDIT = "edit"
    WARD = "ward"
    UNIGRAM = "unigram"
    PAPER = "paper"


def _option(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, show_default=False, **settings)


EncodingOption = Annotated[
    list[str] | None, _option("Of text files, as cp1252 or '*.csv=cp1252'. Default: UTF-8.")
]


def encodings(flags: list[str] | None) -> dict[str, str]:
    """Each --encoding by the pattern of paths that it is for."""
    named = (each.rpartition("=") for each in flags or ())
    return {pattern or "*": name for pattern, _, name in named}


_PUBLISHING = {"method", "dry_run", "changes", "strengths"}
_WORDING = {"protect", "protect_pattern", "protect_file", "keep", "no_learn_terms", "delta"}
_CLASHES = {
    "canaries": _PUBLISHING
    | _WORDING
    | {"export_options", "reviewed", "concurrency", "ray", "device", "select", "skip"},
    "export_options": _PUBLISHING | {"output", "reviewed"},
    "reviewed": {"method", "url", "model", "device", "ray"},
    "url": {"method", "device", "ray"},
    "ray": {"method"},
    "keep": {"method"},
}


@dataclass(frozen=True)
class MarkFlags:
    """Each field is a flag. One that would be ignored or do harm is refused before any work."""

    input: Annotated[Path, typer.Argument(help="A document, a file of documents or a folder.")]
    output: Annotated[Path | None, _option("Where to write.", "--output", "-o")] = None
    key: KeyOption = None
    ledger: LedgerOption = None
    overwrite: Annotated[bool, _option("Replace the input, or canaries.", "--overwrite")] = False

    # What is read
    text_field: Annotated[str, typer.Option(help="In JSONL and CSV.")] = "text"
    id_field: Annotated[str, typer.Option(help="In JSONL and CSV.")] = "id"
    encoding: EncodingOption = None

    # What may change
    exclude: Annotated[list[str] | None, _option("Paths to leave, as 'legal/*'. Repeatable.")] = (
        None
    )
    select: Annotated[list[str] | None, _option("A CSS selector for a page's article.")] = None
    skip: Annotated[list[str] | None, _option("A CSS selector for elements to leave.")] = None
    protect: Annotated[list[str] | None, _option("A term to keep. Repeatable.")] = None
    protect_pattern: Annotated[list[str] | None, _option("A regular expression to keep.")] = None
    protect_file: Annotated[Path | None, _option("Terms to keep, one on each line.")] = None
    keep: Annotated[
        list[str] | None, _option(f"A class of edit to turn off: {', '.join(EDIT_CLASSES)}.")
    ] = None
    no_learn_terms: Annotated[
        bool, _option("Do not learn terms to keep from the documents.", "--no-learn-terms")
    ] = False

    # Review
    dry_run: Annotated[bool, _option("Preview under a throwaway key.", "--dry-run")] = False
    changes: Annotated[Path | None, _option("Write the changes side by side, as HTML.")] = None
    strengths: Annotated[Path | None, _option("Write each document's strength, as CSV.")] = None
    export_options: Annotated[Path | None, _option("Only write options to review, as CSV.")] = None
    reviewed: Annotated[Path | None, _option("Take the options from a reviewed sheet.")] = None

    # How to mark
    canaries: Annotated[
        int | None, _option("Only write this many canaries to the output folder.", min=1)
    ] = None
    method: Annotated[
        Method, typer.Option(help="Light edits, or a paraphrase under one of three presets.")
    ] = Method.EDIT
    url: Annotated[
        str | None, _option(f"An OpenAI-compatible API for options or canaries. Key: {KEY_ENV}.")
    ] = None
    model: Annotated[str | None, _option("A model at --url, or on Hugging Face.")] = None
    concurrency: Annotated[int | None, _option("Requests in flight. Default: 4.", min=1)] = None
    device: Annotated[str | None, _option("cpu, cuda or mps. Default: a GPU if any.")] = None
    delta: Annotated[float | None, _option("Strength. Default: 0.75; paraphrase: 3.5.")] = None
    collection: Annotated[str | None, _option("Names a paraphrase's audit key.")] = None
    ray: Annotated[bool, _option("Find options on Ray Data.", "--ray")] = False

    def __post_init__(self) -> None:
        self._check_combination()
        self._check_reports()

    @property
    def reading(self) -> dict[str, Any]:
        """The arguments that `read_documents` and `rewrite_documents` share."""
        return {
            "text_field": self.text_field,
            "id_field": self.id_field,
            "encoding": encodings(self.encoding),
            "exclude": self.exclude or (),
        }

    @property
    def other_inputs(self) -> list[Path]:
        return [path for path in (self.protect_file, self.reviewed) if path]

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named settings that the user gave."""
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def protected(self) -> list[Protected]:
        file = self.protect_file
        try:
            listed = file.read_text(encoding="utf-8-sig").splitlines() if file else []
            return [*(self.protect or ()), *listed, *map(re.compile, self.protect_pattern or ())]
        except UnicodeDecodeError:
            raise WardError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
        except re.error as error:
            raise WardError(f"{error.pattern!r} is not a regular expression: {error}.") from None

    def _check_combination(self) -> None:
        given = {each.name for each in fields(self) if getattr(self, each.name) != each.default}
        for name, clashes in _CLASHES.items():
            if name in given and (clash := sorted(clashes & given)):
                names = [f"--{each.replace('_', '-')}" for each in (name, clash[0])]
                raise WardError(f"{names[0]} does not go with {names[1]}. Leave one out.")
        if "collection" in given and "method" not in given:
            raise WardError("--collection is for paraphrases. Choose a --method, or leave it out.")
        if self.method is Method.PAPER and (self.select or self.skip):
            raise WardError("--method paper rewrites whole documents, so it takes no selectors.")
        if self.url and not self.model:
            raise WardError("Name the API's model with --model.")
        if not self.url and (self.concurrency or (self.canaries and self.model)):
            raise WardError("Give the chat model's address with --url.")
        if not (self.output or self.dry_run or self.export_options):
            raise WardError("Say where to write with -o, or try --dry-run.")

    def _check_reports(self) -> None:
        """They hold the unmarked wording, so they must stay private."""
        reports = [path for path in (self.changes, self.strengths, self.export_options) if path]
        for path in reports:
            check_output(path, inputs=self.other_inputs)
            public = (each.resolve() for each in (self.input, self.output) if each)
            if any(map(path.resolve().is_relative_to, public)):
                raise WardError(
                    f"{path} would be published or marked. Put it outside INPUT and OUTPUT."
                )
            if path.is_dir() or not path.parent.is_dir():
                raise WardError(
                    f"Cannot write the file {path}. Name a file in a folder that exists."
                )
        if len({path.resolve() for path in reports}) < len(reports):
            raise WardError("--changes and --strengths name the same file. Give each its own.")
