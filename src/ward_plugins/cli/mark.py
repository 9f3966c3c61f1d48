"""ward-mark: mark a file or a folder."""

import re
from dataclasses import replace
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from ward_plugins.cli.common import KeyOption, LedgerOption, new_app, run
from ward_plugins.cli.mark_summary import print_summary, write_strengths
from ward_plugins.errors import WardError
from ward_plugins.mark.base import Marker, Proposer
from ward_plugins.mark.changes import render_changes
from ward_plugins.mark.edit import EditMarker
from ward_plugins.mark.local import LocalProposer
from ward_plugins.mark.protection import Protected
from ward_plugins.mark.results import MarkedDocument
from ward_plugins.mark.review import ReviewedOptions
from ward_plugins.mark.watermarker import Watermarker
from ward_plugins.store.documents import Document, read_documents, rewrite_documents

app = new_app()

# Documents at a time: few, so that progress shows, unless each batch starts a job on a cluster.
_BATCH, _RAY_BATCH = 8, 4096
_STYLE_SAMPLES = 8


class Method(StrEnum):
    EDIT = "edit"
    WARD = "ward"
    UNIGRAM = "unigram"
    PAPER = "paper"


def _option(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, show_default=False, **settings)


@app.command()
def mark(
    input: Annotated[Path, typer.Argument(help="Markdown, HTML, text, JSONL, CSV or a folder.")],
    output: Annotated[Path | None, _option("Where to write.", "--output", "-o")] = None,
    key: KeyOption = None,
    ledger: LedgerOption = None,
    overwrite: Annotated[bool, _option("Let the output be the input.", "--overwrite")] = False,
    text_field: Annotated[str, typer.Option(help="In JSONL and CSV.")] = "text",
    id_field: Annotated[str, typer.Option(help="In JSONL and CSV.")] = "id",
    protect: Annotated[list[str] | None, _option("A term to keep. Repeatable.")] = None,
    protect_pattern: Annotated[list[str] | None, _option("A regular expression to keep.")] = None,
    protect_file: Annotated[Path | None, _option("Terms to keep, one on each line.")] = None,
    dry_run: Annotated[bool, _option("Preview under a throwaway key.", "--dry-run")] = False,
    changes: Annotated[Path | None, _option("Write the changes side by side, as HTML.")] = None,
    strengths: Annotated[Path | None, _option("Write each document's strength, as CSV.")] = None,
    export_options: Annotated[Path | None, _option("Only write options to review, as CSV.")] = None,
    reviewed: Annotated[Path | None, _option("Take the options from a reviewed sheet.")] = None,
    canaries: Annotated[
        int | None, _option("Only write this many canaries to the output folder.", min=1)
    ] = None,
    method: Annotated[
        Method, typer.Option(help="Light edits, or a paraphrase under one of three presets.")
    ] = Method.EDIT,
    url: Annotated[
        str | None, _option("Ask this OpenAI-compatible API for options. Key: WARD_API_KEY.")
    ] = None,
    model: Annotated[str | None, _option("A model at --url, or on Hugging Face.")] = None,
    device: Annotated[str | None, _option("cpu, cuda or mps. Default: a GPU if any.")] = None,
    delta: Annotated[float | None, _option("Strength. Default: 1, or 3.5 to paraphrase.")] = None,
    collection: Annotated[str | None, _option("Names a paraphrase's audit key.")] = None,
    ray: Annotated[bool, _option("Find options on Ray Data.", "--ray")] = False,
) -> None:
    """Mark the prose in INPUT, and change nothing else."""
    _check_flags(locals())
    fields = {"text_field": text_field, "id_field": id_field}
    if canaries and output:
        style = [each.text for each in islice(read_documents(input, **fields), _STYLE_SAMPLES)]
        _write_canaries(output, canaries, key=key, ledger=ledger, style=style, url=url, model=model)
        return

    if method is Method.EDIT:
        proposer = _proposer(reviewed, url, model, device, ray)
        marker: Marker = EditMarker(proposer, **_given(delta=delta))
    else:
        settings = _given(model=model, delta=delta, collection=collection, device=device)
        marker = _paraphraser(method, settings)
    protected = _protected(protect or [], protect_pattern or [], protect_file)
    watermarker = Watermarker(key=key, ledger=ledger, marker=marker, protect=protected)

    if export_options:
        count = watermarker.export_options(read_documents(input, **fields), export_options)
        print(f"Wrote {count:,} options to {export_options}. Nothing was drawn.")
        print("Put an x under 'strike' beside any you dislike, then mark with --reviewed.")
        return

    marked: list[MarkedDocument] = []

    def rewrite(documents: list[Document]) -> list[str]:
        batch = watermarker.mark(documents)
        marked.extend(batch if changes else (replace(d, text="", _passages=()) for d in batch))
        return [document.text for document in batch]

    if dry_run or not output:
        marked = watermarker.preview(read_documents(input, **fields))
        print("Dry run: nothing was recorded, and real draws will differ.")
    else:
        summary = rewrite_documents(
            input,
            output,
            rewrite,
            text_field=text_field,
            id_field=id_field,
            overwrite=overwrite,
            batch_size=_RAY_BATCH if ray else _BATCH,
            progress=True,
        )
        copied = f" Other files copied: {summary.copied:,}." if summary.copied else ""
        print(f"Wrote {output}.{copied}")
        if summary.without_text:
            print(f"No {text_field!r} field, so not marked: {list(summary.without_text[:5])}")
    print_summary(marked)
    if strengths:
        write_strengths(strengths, marked)
    if changes:
        with changes.open("w", encoding="utf-8", errors="replace") as page:
            page.writelines(render_changes(marked, preview=dry_run))


def _check_flags(flags: dict[str, Any]) -> None:
    """Refuse a flag that would be ignored, before any work is done."""
    given = {name for name, value in flags.items() if value is not None and value is not False}
    if flags["method"] is Method.EDIT:
        given.remove("method")
    elsewhere = {"method", "dry_run", "changes", "strengths"}
    for name, clashes in {
        "canaries": elsewhere | {"export_options", "reviewed", "ray", "delta", "device"},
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


def _given(**settings: object) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _proposer(
    reviewed: Path | None, url: str | None, model: str | None, device: str | None, ray: bool
) -> Proposer:
    if reviewed:
        return ReviewedOptions(reviewed)
    if url and model:
        from ward_plugins import ChatProposer, OpenAIEndpoint

        return ChatProposer(OpenAIEndpoint(url, model))
    local = LocalProposer(**_given(model=model, device=device))
    if ray:
        from ward_plugins.mark.distributed import RayProposer

        return RayProposer(local, gpus=1 if device == "cuda" else 0)
    return local


def _paraphraser(method: Method, settings: dict[str, Any]) -> Marker:
    from ward_plugins import ParaphraseMarker

    if method is Method.PAPER:
        return ParaphraseMarker.paper(**settings)
    return ParaphraseMarker(scheme="ward" if method is Method.WARD else "unigram", **settings)


def _protected(terms: list[str], patterns: list[str], file: Path | None) -> list[Protected]:
    try:
        listed = file.read_text(encoding="utf-8-sig").splitlines() if file else []
        return [*terms, *listed, *map(re.compile, patterns)]
    except UnicodeDecodeError:
        raise WardError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except re.error as error:
        raise WardError(f"{error.pattern!r} is not a regular expression: {error}.") from None


def _write_canaries(
    folder: Path, count: int, *, url: str | None, model: str | None, **settings: Any
) -> None:
    from ward_plugins import OpenAIEndpoint, make_canaries

    writer = OpenAIEndpoint(url, model) if url and model else None
    folder.mkdir(parents=True, exist_ok=True)
    for canary in make_canaries(count, model=writer, **settings):
        (folder / f"{canary.id}.md").write_text(canary.text, encoding="utf-8")
    print(f"Wrote {count} canaries to {folder}. Read them, then publish them unchanged.")


def main() -> None:
    run(app)
