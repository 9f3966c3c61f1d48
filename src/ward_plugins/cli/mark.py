"""ward-mark: mark a file or a folder."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ward_plugins.cli.common import KeyOption, LedgerOption, new_app, run
from ward_plugins.cli.mark_canaries import write_canaries
from ward_plugins.cli.mark_flags import Method, check_flags
from ward_plugins.cli.mark_summary import print_summary, write_strengths
from ward_plugins.connect import Limits, OpenAIEndpoint
from ward_plugins.documents import Document, read_documents, rewrite_documents
from ward_plugins.errors import WardError
from ward_plugins.mark.base import Marker, Proposer
from ward_plugins.mark.changes import render_changes
from ward_plugins.mark.edit.chat import KEY_ENV, ChatProposer
from ward_plugins.mark.edit.local import LocalProposer
from ward_plugins.mark.edit.marker import EditMarker
from ward_plugins.mark.edit.review import ReviewedOptions
from ward_plugins.mark.protection import Protected
from ward_plugins.mark.results import MarkedDocument
from ward_plugins.mark.watermarker import Watermarker

app = new_app()

# Documents at a time: few, so that progress shows, unless each batch starts a job on a cluster.
_BATCH, _RAY_BATCH = 8, 4096


def _option(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, show_default=False, **settings)


@app.command()
def mark(
    input: Annotated[Path, typer.Argument(help="Markdown, HTML, text, JSONL, CSV or a folder.")],
    output: Annotated[Path | None, _option("Where to write.", "--output", "-o")] = None,
    key: KeyOption = None,
    ledger: LedgerOption = None,
    overwrite: Annotated[bool, _option("Replace the input, or canaries.", "--overwrite")] = False,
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
        str | None, _option(f"An OpenAI-compatible API for options or canaries. Key: {KEY_ENV}.")
    ] = None,
    model: Annotated[str | None, _option("A model at --url, or on Hugging Face.")] = None,
    concurrency: Annotated[int | None, _option("Requests in flight. Default: 4.", min=1)] = None,
    device: Annotated[str | None, _option("cpu, cuda or mps. Default: a GPU if any.")] = None,
    delta: Annotated[float | None, _option("Strength. Default: 0.75; paraphrase: 3.5.")] = None,
    collection: Annotated[str | None, _option("Names a paraphrase's audit key.")] = None,
    ray: Annotated[bool, _option("Find options on Ray Data.", "--ray")] = False,
) -> None:
    """Mark the prose in INPUT, and change nothing else."""
    check_flags(locals())
    fields = {"text_field": text_field, "id_field": id_field}
    chat = OpenAIEndpoint(url, model) if url and model else None
    if canaries and output:
        style = (document.text for document in read_documents(input, **fields))
        write_canaries(output, canaries, overwrite, key=key, ledger=ledger, style=style, model=chat)
        return

    if method is Method.EDIT:
        limits = Limits(concurrency=concurrency)
        proposer = (
            ChatProposer(chat, limits=limits) if chat else _proposer(reviewed, model, device, ray)
        )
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
    if chat and any(each.notes for each in marked) and not any(each.slots for each in marked):
        raise WardError("Nothing was marked, for the reasons above. Check --url and --model.")


def _given(**settings: object) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _proposer(reviewed: Path | None, model: str | None, device: str | None, ray: bool) -> Proposer:
    if reviewed:
        return ReviewedOptions(reviewed)
    local = LocalProposer(**_given(model=model, device=device))
    if ray:
        from ward_plugins.mark.edit.distributed import RayProposer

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


def main() -> None:
    run(app)
