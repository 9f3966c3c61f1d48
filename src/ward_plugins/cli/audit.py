"""ward-audit: question a RAG system, and write the evidence and a report."""

import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from ward_plugins.audit import AuditReport, WardAuditor
from ward_plugins.audit.plan import Plan
from ward_plugins.audit.planning.questions import QUESTIONS_KEY
from ward_plugins.audit.sheet import read_sheet, write_sheet
from ward_plugins.audit.styles import STYLES
from ward_plugins.cli.audit_folder import AuditFolder
from ward_plugins.cli.audit_history import print_history
from ward_plugins.cli.audit_inputs import make_questions, make_target
from ward_plugins.cli.common import EXIT_ERROR, EXIT_FOUND, KeyOption, LedgerOption, new_app, run
from ward_plugins.cli.mark_flags import EncodingOption, encodings
from ward_plugins.connect import Limits
from ward_plugins.core.detection import DEFAULT_ALPHA
from ward_plugins.documents import read_documents
from ward_plugins.errors import WardError

app = new_app()
_EXITS = {"found": EXIT_FOUND, "not-found": 0, "inconclusive": EXIT_ERROR}


def _option(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, **more)


@app.command()
def audit(
    docs: Annotated[
        Path | None,
        typer.Argument(help="Marked documents or originals. Leave out to continue an audit."),
    ] = None,
    output: Annotated[Path | None, _option("Folder for the results.", "--output", "-o")] = None,
    url: Annotated[str | None, _option("The endpoint to audit.")] = None,
    model: Annotated[str | None, _option("Model name, for an OpenAI-compatible URL.")] = None,
    api_key_env: Annotated[
        str | None, _option("Variable with its bearer token. Default: WARD_API_KEY.")
    ] = None,
    max_tokens: Annotated[int | None, _option("Cap on each answer.", min=1)] = None,
    extra_body: Annotated[str | None, _option("More request fields: JSON or a file.")] = None,
    template: Annotated[
        str | None, _option("Request for any other API, with {{question}}: JSON or a file.")
    ] = None,
    answer_path: Annotated[str | None, _option("Where its answer is, as in data.text.")] = None,
    header: Annotated[
        list[str] | None, _option("'Name: value', with ${VARIABLE} for a credential. Repeatable.")
    ] = None,
    name: Annotated[str | None, _option("The system's name in the ledger and report.")] = None,
    by_hand: Annotated[bool, _option("Write the questions as a sheet.", "--by-hand")] = False,
    answers: Annotated[Path | None, _option("Score a sheet that has been filled in.")] = None,
    questions: Annotated[
        Path | None, _option("Your own: CSV or JSONL with 'document' and 'question'.")
    ] = None,
    questions_url: Annotated[
        str | None,
        _option(f"A chat API to write them, and to read reworded answers. Key: {QUESTIONS_KEY}."),
    ] = None,
    questions_model: Annotated[str | None, _option("That model's name.")] = None,
    style: Annotated[
        str | None, _option(f"Pin one of: {', '.join(STYLES)}. Default: whichever works.")
    ] = None,
    preset: Annotated[Literal["paper"] | None, _option("Ward's test as published.")] = None,
    max_queries: Annotated[
        int | None,
        _option("The most questions to ask. Default: 200, or 20 a monitor's run.", min=1),
    ] = None,
    alpha: Annotated[float, _option("Accepted chance of a false finding.")] = DEFAULT_ALPHA,
    forecast: Annotated[bool, _option("Only say what the plan can detect.", "--forecast")] = False,
    as_given: Annotated[
        bool, _option("Only DOCS, which you chose without regard to their wording.", "--as-given")
    ] = False,
    per_work: Annotated[bool, _option("Go on, to say which works are held.", "--per-work")] = False,
    owner: Annotated[str | None, _option("Your name in the report. Default: the key's.")] = None,
    monitor: Annotated[
        bool, _option("Add a run on new passages to the target's running test.", "--monitor")
    ] = False,
    wait_days: Annotated[float, _option("How long a monitor lets a passage wait.", min=0)] = 7,
    takedown: Annotated[
        str | None, _option("Check that what the audit with this id found is gone.")
    ] = None,
    export_pack: Annotated[
        Path | None, _option("Only write --max-queries unscored passages, for an expert.")
    ] = None,
    pack: Annotated[Path | None, _option("Audit with an owner's pack, and no key.")] = None,
    list_audits: Annotated[bool, _option("Only list the key's audits.", "--list")] = False,
    concurrency: Annotated[int | None, _option("Questions in flight. Default: 4.")] = None,
    requests_per_minute: Annotated[float | None, _option("Rate limit, with retries.")] = None,
    timeout: Annotated[float | None, _option("Seconds for one attempt. Default: 120.")] = None,
    attempts: Annotated[int, _option("Tries for one question.")] = Limits().attempts,
    disclose: Annotated[
        bool, _option("Add a finished audit's audit keys, which retires them.", "--disclose")
    ] = False,
    audit_id: Annotated[
        str | None, _option("The audit to continue. Default: the folder's.", "--audit")
    ] = None,
    text_field: Annotated[str, _option("Field with the text, in JSONL and CSV.")] = "text",
    id_field: Annotated[str, _option("Field with the id, in JSONL and CSV.")] = "id",
    encoding: EncodingOption = None,
    key: KeyOption = None,
    ledger: LedgerOption = None,
) -> None:
    """Find out whether a RAG system's answers depend on your marked documents.

    Exits 1 if they do, 0 if that was not found, and 2 if the audit failed or was inconclusive.
    """
    target = make_target(
        url,
        model=model,
        template=template,
        answer_path=answer_path,
        headers=header or [],
        api_key_env=api_key_env,
        max_tokens=max_tokens,
        extra_body=extra_body,
    )
    jobs = {
        "DOCS": docs,
        "--monitor": monitor,
        "--takedown": takedown,
        "--export-pack": export_pack,
        "--list": list_audits,
        "--answers, --disclose or --audit": answers or disclose or audit_id,
    }
    chosen = [job for job, given in jobs.items() if given]
    if docs and (answers or disclose or audit_id):
        raise WardError("--answers, --disclose and --audit continue an audit. Leave out DOCS.")
    if len(chosen) > 1:
        raise WardError(f"{chosen[0]} and {chosen[1]} are different jobs. Give one of them.")
    # A pack stands for its documents, unless the folder has an audit to continue.
    plans = bool(docs or (pack and not chosen and not (output and AuditFolder(output).audit_id())))
    planning = by_hand or forecast or questions or preset or as_given or per_work
    if not (plans or pack) and (planning or (style and not (monitor or takedown))):
        raise WardError("Those options plan a new audit. Give the documents too.")
    if target and (by_hand or answers):
        raise WardError("Answers come either from --url or by hand. Give one of them.")
    if (plans or monitor or takedown) and not (forecast or target or (by_hand and name)):
        raise WardError("Say what to audit: --url URL --model NAME, or --by-hand --name SYSTEM.")
    auditor = WardAuditor(
        target,
        key=key,
        ledger=ledger,
        name=name,
        preset=preset,
        style=style,
        as_given=as_given,
        per_work=per_work,
        owner=owner,
        pack=pack,
        questions=make_questions(questions, questions_url, questions_model),
        limits=Limits(
            concurrency=concurrency,
            requests_per_minute=requests_per_minute,
            timeout=timeout,
            attempts=attempts,
        ),
    )
    budget = max_queries or (20 if monitor else 200)
    if list_audits:
        return print_history(auditor.history())
    if export_pack:
        count = auditor.export_pack(export_pack, budget)
        return _say(f"Wrote {count:,} passages to {export_pack}. Keep it from the provider.")
    documents = docs and read_documents(
        docs, text_field=text_field, id_field=id_field, encoding=encodings(encoding)
    )
    if forecast:
        return _say(auditor.forecast(documents, budget, alpha))
    if output is None:
        raise WardError("Give a folder for the results with -o. See --help for the rest.")
    folder = AuditFolder(output)

    def announce(plan: Plan) -> None:
        if monitor:
            folder.prepare(plan.id)
        folder.claim(plan.id)
        size = f"Questions over all runs: {len(plan.questions):,}." if monitor else plan.forecast
        remarks = [f"Audit {plan.id}. {size}", *plan.cautions]
        if plan.power is not None:
            remarks.append(f"If nothing was removed, the chance of a finding is {plan.power:.0%}.")
        _say(" ".join(remarks), err=True)

    try:
        if monitor:
            report = auditor.monitor(budget, alpha, wait_days=wait_days, on_plan=announce)
        elif takedown:
            folder.prepare()
            report = auditor.check_takedown(takedown, budget, alpha, on_plan=announce)
        elif plans:
            folder.prepare()
            if by_hand:
                announce(plan := auditor.plan(documents, budget, alpha))
                again = {"--key": key, "--ledger": ledger, "--pack": pack}
                again |= {"--questions-url": questions_url, "--questions-model": questions_model}
                return _export(plan, folder, again)
            report = auditor.run(documents, budget, alpha, on_plan=announce)
        else:
            asked = name or target.name if target else None
            report = _continue(auditor, folder, audit_id, asked, answers, disclose)
    except KeyboardInterrupt:
        _say("Stopped. Run the same command again to resume; no answer is lost.", err=True)
        raise typer.Exit(EXIT_ERROR) from None
    saved = folder.save(report)
    _say(f"{report}\n{saved}")
    raise typer.Exit(_EXITS[report.verdict])


def _say(message: object, *, err: bool = False) -> None:
    # Typer would answer a closed pipe with exit code 1, which here means "found".
    with suppress(BrokenPipeError):
        print(message, file=sys.stderr if err else sys.stdout)


def _export(plan: Plan, folder: AuditFolder, again: Mapping[str, object]) -> None:
    """`again` has the options that scoring the sheet will need too."""
    repeated = [str(part) for option in again.items() if option[1] for part in option]
    write_sheet(folder.sheet, [question.text for question in plan.questions])
    command = shlex.join(
        ["ward-audit", "--answers", str(folder.sheet), "-o", str(folder.path), *repeated]
    )
    _say(
        f"Wrote {folder.sheet}. Ask the questions in order, each in a new conversation, and paste "
        f"every reply beside its question, refusals too. To score them, at any point:\n  {command}"
    )


def _continue(
    auditor: WardAuditor,
    folder: AuditFolder,
    audit_id: str | None,
    target: str | None,
    sheet: Path | None,
    disclose: bool,
) -> AuditReport:
    audit_id = audit_id or folder.audit_id()
    if not audit_id:
        raise WardError(
            f"{folder.path} has no audit to continue. Give the documents to start one, or the "
            "folder (-o) or id (--audit) of an earlier one."
        )
    plan = auditor.stored_plan(audit_id)
    # A finished audit asks nothing, so its verdict would pass for this target's.
    if target and target != plan.target and not disclose:
        raise WardError(
            f"Audit {plan.id} is of {plan.target!r}, not of {target!r}. For another system, give "
            "a new folder with -o. If they are the same, pass the first as --name."
        )
    folder.prepare(audit_id)
    if plan.log10_penalty:
        _say(plan.forecast, err=True)
    if disclose and not any(test.kind == "green" for test in plan.tests):
        raise WardError("This audit used no audit key, so its evidence needs no --disclose.")
    texts = [question.text for question in plan.questions]
    pasted = dict(enumerate(read_sheet(sheet, texts))) if sheet else None
    report = auditor.finish(audit_id, pasted)
    if disclose:
        report = auditor.disclose(audit_id)
        _say("The evidence now holds audit keys. Their collections are retired.", err=True)
    return report


def main() -> None:
    run(app)
